"""The file to give spark-submit: `spark-submit [cluster options] jobs/submit.py run ...`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts this file's folder first on the path, where its modules would hide others of the same names.
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if entry and Path(entry).resolve() != here]
    if (here / "cli.py").exists():
        sys.path.insert(0, str(here.parent))

    from jobs.cli import main

    sys.exit(main())

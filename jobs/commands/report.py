"""`roadwright report`: a map that opens in a browser, with no server and no network."""

import json
import os
import shutil
import sys
import webbrowser
from argparse import Namespace
from pathlib import Path

from conf.errors import InputError
from jobs.locations import local_path, make_folder, replacing

PAGE = Path(__file__).parents[1] / "report/page"
FOLDER = "report"


def main(options: Namespace) -> None:
    """Write the report, and open it if asked to."""
    write_report(options.lake, options.to, options.run, options.open)


def write_report(lake: str, to: Path | None = None, run: int | None = None, is_opened: bool = False) -> None:
    """By default it goes into the lake, or into the working folder if the lake is remote."""
    from jobs.report.content import content_of
    from jobs.report.tiles import CHUNK_BYTES, write_tiles
    from jobs.snapshot import Snapshot

    snapshot, folder = Snapshot(lake, run), (to or (local_path(lake) or Path()) / FOLDER).absolute()
    own = {"content.js", "tiles", *(path.name for path in PAGE.iterdir())}
    if any(path.name not in own and not path.name.startswith(".") for path in make_folder(folder).iterdir()):
        raise InputError(f"{folder}: it holds other files than a report, which would replace it. Choose another --to.")
    with replacing(folder) as draft:
        shutil.copytree(PAGE, draft)
        layers = write_tiles(snapshot, make_folder(draft / "tiles"))
        content = json.dumps(content_of(snapshot) | {"layers": layers, "chunkBytes": CHUNK_BYTES})
        (draft / "content.js").write_text(f"const content = {content};\n")
    page = (folder / "index.html").as_uri()
    sys.stdout.write(f"The map is at {page}\n")
    if is_opened and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()):
        webbrowser.open(page)

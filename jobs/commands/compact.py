"""`roadwright compact`."""

import sys
from argparse import Namespace

from conf.errors import InputError
from conf.settings import load_settings
from jobs.opening import writing_to


def main(options: Namespace) -> None:
    """Merge the lake's files, and expire its old versions."""
    if options.keep_runs < 1:
        raise InputError("--keep-runs must be at least 1.")
    with writing_to(options.lake, load_settings(options.config, options.set), [], 0, must_exist=True) as lake:
        from jobs.upkeep import compact

        freed = compact(lake, options.keep_runs)
    sys.stdout.write(f"The lake {options.lake} is compacted, and {freed / 1e6:,.1f} MB of old files are removed.\n")

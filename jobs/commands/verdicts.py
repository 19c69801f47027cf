"""`roadwright verdicts`."""

import sys
from argparse import Namespace

from conf.errors import InputError
from conf.settings import load_settings
from jobs.locations import check_input
from jobs.opening import writing_to
from jobs.summary import say


def main(options: Namespace) -> None:
    """Give the lake an editor's verdicts, and hide the findings that they reject."""
    given, inputs = load_settings(options.config, options.set), {"verdicts": options.file}
    with writing_to(options.lake, given, [options.file], check_input(options.file), must_exist=True) as lake:
        from jobs.runner import open_job, run_stages

        if "side-roads" not in lake.ledger.latest:
            raise InputError(f"{options.lake}: it has no findings, since it was never run with --gps.")
        with open_job(lake.spark, lake.ledger.settings_of(["side-roads"], given), inputs, lake.location) as job:
            [entry] = run_stages(job, lake, ["side-roads"], say)
    counts = entry["counts"]
    sys.stdout.write(f"The lake has {counts['verdicts']:,} verdicts, and shows {counts['side_roads']:,} side roads ")
    sys.stdout.write(f"and {counts['map_issues']:,} map issues.\n")

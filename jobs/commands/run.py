"""`roadwright run`."""

import sys
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence

from conf.settings import Settings, load_settings
from jobs.locations import check_input
from jobs.opening import writing_to
from jobs.stage_list import choose_stages
from jobs.summary import summary


def main(options: Namespace) -> None:
    """Run the stages that the options ask for."""
    inputs = {
        name: getattr(options, name) for name in ("roads", "gps", "changes") if getattr(options, name) is not None
    }
    update_lake(options.lake, inputs, load_settings(options.config, options.set), options.only)


def say(line: str) -> None:
    """Show progress, apart from the results on standard output."""
    sys.stderr.write(f"{line}\n")


def update_lake(location: str, inputs: Mapping[str, str], settings: Settings, only: Sequence[str] = ()) -> None:
    """Check the inputs, start Spark, run the stages and print the summary."""
    started = time.monotonic()
    input_bytes = sum(map(check_input, inputs.values()))
    stages = choose_stages(only, inputs)
    with writing_to(location, settings, inputs.values(), input_bytes) as lake:
        from jobs.runner import open_job, run_stages

        with open_job(lake.spark, settings, inputs, lake.location) as job:
            entries = run_stages(job, lake, stages, say)
    sys.stdout.write(f"{summary(entries)}\nThe lake {location} is up to date ({time.monotonic() - started:.0f} s).\n")

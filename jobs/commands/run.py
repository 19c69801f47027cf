"""`roadwright run`."""

import sys
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from conf.settings import Settings, load_settings
from jobs.commands.report import write_report
from jobs.downloads import downloaded, is_url
from jobs.locations import check_input
from jobs.opening import writing_to
from jobs.stage_list import choose_stages
from jobs.summary import say, summary


def main(options: Namespace) -> None:
    """Run the stages that the options ask for."""
    inputs = {
        name: getattr(options, name) for name in ("roads", "gps", "changes") if getattr(options, name) is not None
    }
    area = [f"area.{name}={value}" for name in ("bbox", "polygon") if (value := getattr(options, name)) is not None]
    update_lake(options.lake, inputs, load_settings(options.config, [*options.set, *area]), options.only)
    if options.report:
        write_report(options.lake, is_opened=True)


def update_lake(location: str, inputs: Mapping[str, str], settings: Settings, only: Sequence[str] = ()) -> None:
    """Check the inputs, start Spark, run the stages and print the summary."""
    started = time.monotonic()
    stages, fetched = choose_stages(only, inputs), [name for name, place in inputs.items() if is_url(place)]
    input_bytes = sum(check_input(place) for name, place in inputs.items() if name not in fetched)
    inputs = dict(inputs)
    for name in fetched:
        say(f"Downloading the {name} ...")
        inputs[name] = str(downloaded(inputs[name]))
        input_bytes += check_input(inputs[name])
    with writing_to(location, settings, inputs.values(), input_bytes) as lake:
        from jobs.runner import open_job, run_stages
        from jobs.session import runs_locally

        with open_job(lake.spark, settings, inputs, lake.location) as job:
            for name in () if runs_locally(job.spark.sparkContext.getConf()) else fetched:
                job.storage.upload(file := Path(inputs[name]), shared := f"{job.new_location()}/{file.name}")
                job.listings[name] = job.storage.files(shared)
            entries = run_stages(job, lake, stages, say)
    sys.stdout.write(f"{summary(entries)}\nThe lake {location} is up to date ({time.monotonic() - started:.0f} s).\n")

"""`roadwright setup`."""

import io
import tempfile
from argparse import Namespace
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

from conf.cache import cache_folder
from conf.settings import Settings, load_settings
from jobs.class_archive import recording
from jobs.commands.demo import write_inputs
from jobs.commands.run import update_lake
from jobs.locations import log_file
from jobs.session import can_archive_classes, start_spark
from jobs.simulation.fleet import Plan
from jobs.summary import say


def main(options: Namespace) -> None:
    """Fill the cache: a small run compiles the kernels, and shows which classes the JVM needs."""
    spark = load_settings(options.config, options.set).spark.model_copy(update={"master": "local[1]"})
    with recording() if can_archive_classes() else nullcontext() as option, tempfile.TemporaryDirectory() as folder:
        say("Fetching the jars ...")
        start_spark(spark, log_file(), ["s3a://"] * options.s3, archive_option=option)
        say("Compiling the kernels, in a run on a small town ...")
        with redirect_stdout(io.StringIO()):
            inputs = write_inputs(Path(folder), Plan(trips=300, side_roads=2, decoys=0))
            update_lake(f"{folder}/lake", inputs, Settings())
    say(f"All is in {cache_folder()}.")

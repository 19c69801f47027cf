"""`roadwright evaluate`."""

import json
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from conf.settings import load_settings
from jobs.commands.train import check_regions
from jobs.locations import local_path
from jobs.summary import say
from models.folder import load_model


def main(options: Namespace) -> None:
    """Print a model's scores as JSON."""
    settings, name = load_settings(options.config, options.set), options.model.replace("-", "_")
    input_bytes = check_regions(options)
    if local_path(folder := getattr(settings, name).model or "."):
        load_model(options.model, getattr(settings, name).model)  # a wrong one is named before Spark starts

    from jobs.learning.regions import learning_job

    with learning_job(options, settings, [*options.roads, folder], input_bytes) as job:
        model = job.model(options.model)
        for seen in {Path(roads).name for roads in options.roads} & {data["region"] for data in model.card["data"]}:
            say(f"The model was trained on {seen}, so its scores there are too good.")
        scores = import_module(f"jobs.learning.{name}").evaluate(job, model, options)
    sys.stdout.write(f"{json.dumps(scores, indent=2)}\n")

"""`roadwright evaluate`."""

import json
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from conf.settings import load_settings
from jobs.commands.run import say
from jobs.commands.train import check_regions
from models.folder import load_model


def main(options: Namespace) -> None:
    """Print a model's scores as JSON."""
    settings, name = load_settings(options.config, options.set), options.model.replace("-", "_")
    input_bytes = check_regions(options)
    model = load_model(options.model, getattr(settings, name).model)
    for seen in {Path(roads).name for roads in options.roads} & {data["region"] for data in model.card["data"]}:
        say(f"The model was trained on {seen}, so its scores there are too good.")

    from jobs.learning.regions import learning_job

    with learning_job(options, settings, options.roads, input_bytes) as job:
        scores = import_module(f"jobs.learning.{name}").evaluate(job, model, options)
    sys.stdout.write(f"{json.dumps(scores, indent=2)}\n")

"""`roadwright train`."""

import json
import sys
from argparse import Namespace
from importlib import import_module
from urllib.parse import quote

from conf.cache import cache_folder
from conf.errors import InputError
from conf.settings import load_settings
from jobs.locations import check_input, local_path, make_folder, qualified
from models.folder import FILES


def main(options: Namespace) -> None:
    """Train a model and write its folder."""
    settings, locations = load_settings(options.config, options.set), [*options.roads, *options.held_out]
    input_bytes = check_regions(options) + sum(map(check_input, options.held_out))
    if both := set(map(qualified, options.roads)) & set(map(qualified, options.held_out)):
        raise InputError(f"{min(both).removeprefix('file:')}: a region cannot be both trained on and held out.")
    target, remote = options.out, not local_path(options.out)
    # Checkpoints are local files, so those of a remote model are kept in the cache.
    options.out = make_folder(local_path(target) or cache_folder() / "training" / quote(target, safe=""))

    from jobs.learning.distributed import check_workers
    from jobs.learning.regions import learning_job

    with learning_job(options, settings, [*locations, target], input_bytes) as job:
        check_workers(job.spark, options.workers)
        model = import_module(f"jobs.learning.{options.model.replace('-', '_')}").train(job, options)
        model.save(options.out)
        for name in FILES if remote else ():
            job.storage.upload(options.out / name, f"{qualified(target)}/{name}")
    for scores in filter(None, map(model.card.get, ("hidden_meshes", "importance", "held_out"))):
        sys.stdout.write(f"{json.dumps(scores, indent=2)}\n")
    sys.stdout.write(f"Wrote {target}. Use it with --set {options.model.replace('-', '_')}.model={target}\n")


def check_regions(options: Namespace) -> int:
    """Check `--roads`, `--labels`, `--gps` and `--reference` before Spark starts. Returns their bytes."""
    for name, model in (("gps", "side-roads"), ("reference", "selection")):
        if getattr(options, name) and options.model != model:
            raise InputError(f"Only the {model} model takes --{name}.")
    for name in () if options.model in ("junctions", "selection") else ("labels", "gps"):  # those go by position
        if len(getattr(options, name)) not in (0, len(options.roads)):
            raise InputError(f"--{name} needs one path for each of --roads, in the same order.")
    return sum(
        check_input(str(location)) for location in (*options.roads, *options.labels, *options.gps, *options.reference)
    )

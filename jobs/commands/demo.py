"""`roadwright demo`."""

from argparse import Namespace
from pathlib import Path

from conf.errors import InputError
from conf.settings import load_settings
from jobs.commands.report import write_report
from jobs.commands.run import update_lake
from jobs.locations import local_path, make_folder
from jobs.simulation.fleet import Plan, simulate_fleet
from jobs.simulation.town import generate_town
from jobs.simulation.ways import segments_of, write_osm
from jobs.summary import say


def main(options: Namespace) -> None:
    """Generate a town and a fleet in the lake's `demo-input` folder, run the job on them, and show the map."""
    settings, lake = load_settings(options.config, options.set), local_path(options.lake)
    if lake is None:
        raise InputError(f"{options.lake}: the demo needs a local folder.")
    folder = lake / "demo-input"
    if (lake / "runs").exists() and not folder.exists():
        raise InputError(f"{options.lake}: it holds a lake that the demo would overwrite. Choose another --lake.")
    say("Generating a town and its fleet ...")
    update_lake(options.lake, write_inputs(make_folder(folder), Plan()), settings)
    write_report(options.lake, is_opened=True)


def write_inputs(folder: Path, plan: Plan) -> dict[str, str]:
    """A generated town's `roads`, and its fleet's `gps`."""
    roads, gps, town = folder / "town.osm.pbf", folder / "gps.parquet", generate_town()
    write_osm(town, roads)
    simulate_fleet(segments_of(town), plan).gps.to_parquet(gps)
    return {"roads": str(roads), "gps": str(gps)}

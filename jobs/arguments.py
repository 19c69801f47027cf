"""Every command and its options."""

import argparse
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

MODELS = ("multilane", "junctions", "selection", "side-roads")
FORMATS = ("geoparquet", "gpkg", "geopackage", "geojson", "pmtiles", "maproulette", "osmchange")
AddCommand = Callable[..., argparse.ArgumentParser]


def build_parser() -> argparse.ArgumentParser:
    """Every command and option."""
    parser = argparse.ArgumentParser(
        prog="roadwright", description="Keep a road map up to date from OpenStreetMap and GPS."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('roadwright')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, settings: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        if settings:
            added.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
            added.add_argument(
                "--set", action="append", default=[], metavar="KEY=VALUE", help="one setting; may be repeated"
            )
        return added

    for add in (_add_running, _add_reading, _add_upkeep, _add_learning, _add_setting_up):
        add(command)
    return parser


def _add_running(command: AddCommand) -> None:
    demo = command("demo", "run the main job on a generated town and fleet")
    demo.add_argument("--lake", default="demo-lake", metavar="DIR", help="where to write (default: %(default)s)")

    run = command("run", "bring a lake up to date with roads and GPS")
    run.add_argument(
        "--roads", required=True, metavar="PATH", help="OSM, Overture or a line layer; a file, a folder or a URL"
    )
    run.add_argument("--gps", metavar="PATH", help="Parquet, CSV, JSON Lines or GPX; a file, a folder or a glob")
    run.add_argument("--changes", metavar="PATH", help="OsmChange diffs (.osc, .osc.gz) to apply; a file or a folder")
    run.add_argument("--lake", required=True, metavar="DIR", help="the folder of Delta tables to write")
    run.add_argument("--bbox", metavar="W,S,E,N", help="keep to a box of degrees")
    run.add_argument("--polygon", metavar="FILE", help="keep to the polygons of a layer")
    run.add_argument("--report", action="store_true", help="then write the report, and open it")
    run.add_argument("--only", type=_names, default=[], metavar="STAGE,...", help="these stages, and what they need")


def _add_reading(command: AddCommand) -> None:
    export = command("export", "write a lake's tables as files", settings=False)
    export.add_argument("--lake", required=True, metavar="DIR")
    export.add_argument("--to", required=True, type=Path, metavar="DIR")
    export.add_argument("--tables", type=_names, default=[], metavar="NAME,...", help="default: all")
    export.add_argument("--run", type=int, metavar="N", help="the tables after an earlier run (default: the last)")
    export.add_argument("--format", choices=FORMATS, default="geoparquet")
    export.add_argument(
        "--roads", metavar="PATH", help="for osmchange, the extract (default: the one that the run read)"
    )

    report = command("report", "write a map of the results for a browser", settings=False)
    report.add_argument("--lake", required=True, metavar="DIR")
    report.add_argument("--to", type=Path, metavar="DIR", help="default: the lake's folder `report`")
    report.add_argument("--run", type=int, metavar="N", help="an earlier run (default: the last)")
    report.add_argument("--open", action="store_true", help="open it in the browser")


def _add_upkeep(command: AddCommand) -> None:
    verdicts = command("verdicts", "take an editor's verdicts on findings, and hide the rejected ones")
    verdicts.add_argument("file", metavar="FILE", help="CSV with finding and verdict, as the report saves it")
    verdicts.add_argument("--lake", required=True, metavar="DIR")

    compact = command("compact", "merge a lake's small files and expire its old versions")
    compact.add_argument("--lake", required=True, metavar="DIR")
    compact.add_argument(
        "--keep-runs", type=int, default=7, metavar="N", help="that stay readable (default: %(default)s)"
    )

    erase = command("erase", "take trips or old GPS out of every table and version")
    erase.add_argument("--lake", required=True, metavar="DIR")
    _add_list(erase, "--trips", metavar="ID")
    erase.add_argument("--trips-file", type=Path, metavar="FILE", help="one trip id a line")
    erase.add_argument("--before", metavar="DATE", help="every fix before this date or time, in UTC")


def _add_learning(command: AddCommand) -> None:
    train, evaluate = command("train", "train a model"), command("evaluate", "score a model")
    for each in (train, evaluate):
        each.add_argument("model", choices=MODELS)
        _add_list(each, "--roads", required=True, metavar="PATH", help="one file or folder a region")
        _add_list(each, "--labels", type=Path, metavar="FILE", help="your own")
        _add_list(each, "--gps", metavar="PATH", help="for side-roads, one a region")
        _add_list(each, "--reference", type=Path, metavar="FILE", help="for selection, a coarser map")
        each.add_argument("--scratch", metavar="DIR", help="a folder that all executors reach; needed on a cluster")
    train.add_argument("--out", default="model", metavar="DIR", help="the model's folder (default: %(default)s)")
    _add_list(train, "--held-out", metavar="PATH", help="regions to score on")
    train.add_argument("--workers", type=int, default=1, metavar="N", help="more than one trains under Horovod")
    train.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")


def _add_setting_up(command: AddCommand) -> None:
    doctor = command("doctor", "check Java, the jars, Horovod, the GPU and a lake")
    doctor.add_argument("--lake", metavar="DIR")

    setup = command("setup", "fetch the jars, compile the kernels and archive the classes, so that runs start sooner")
    setup.add_argument("--s3", action="store_true", help="also the jars for s3a:// paths, some 650 MB")


def _add_list(command: argparse.ArgumentParser, option: str, **about: Any) -> None:
    """An option that takes several values, and may be repeated."""
    command.add_argument(option, nargs="+", action="extend", default=[], **about)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]

"""The command line. It imports Spark only once the arguments and the input files have passed their checks."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from conf.errors import InputError

MODELS = ("multilane", "junctions", "selection", "side-roads")
DISK_FULL = ("No space left on device", "Disk quota exceeded")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A mistake in its input gives one message and status 2."""
    options = build_parser().parse_args(arguments)
    try:
        import_module(f"jobs.commands.{options.command}").main(options)
    except InputError as error:
        sys.stderr.write(f"roadwright: {error}\n")
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not any(words in str(error) for words in DISK_FULL):
            raise
        sys.stderr.write(
            "roadwright: the disk is full. The lake's last finished run is whole; make room and run again.\n"
        )
        return 2
    return 0


def build_parser() -> argparse.ArgumentParser:
    """Every command and option."""
    parser = argparse.ArgumentParser(
        prog="roadwright", description="Keep a road map up to date from OpenStreetMap and GPS."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('roadwright')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, settings: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        if settings:
            added.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML")
            added.add_argument(
                "--set", action="append", default=[], metavar="KEY=VALUE", help="one setting; may be repeated"
            )
        return added

    demo = command("demo", "run the main job on a generated town and fleet")
    demo.add_argument("--lake", default="demo-lake", metavar="DIR", help="where to write (default: %(default)s)")

    run = command("run", "bring a lake up to date with roads and GPS")
    run.add_argument("--roads", required=True, metavar="PATH", help="OSM (.osm.pbf, .osm) or a line layer")
    run.add_argument("--gps", metavar="PATH", help="Parquet or CSV with trip_id, time, lon and lat; a file or a folder")
    run.add_argument("--changes", metavar="PATH", help="OsmChange diffs (.osc, .osc.gz) to apply; a file or a folder")
    run.add_argument("--lake", required=True, metavar="DIR", help="the folder of Delta tables to write")
    run.add_argument("--only", type=_names, default=[], metavar="STAGE,...", help="these stages, and what they need")

    export = command("export", "write a lake's tables as files", settings=False)
    export.add_argument("--lake", required=True, metavar="DIR")
    export.add_argument("--to", required=True, type=Path, metavar="DIR")
    export.add_argument("--tables", type=_names, default=[], metavar="NAME,...", help="default: all")
    export.add_argument("--run", type=int, metavar="N", help="the tables after an earlier run (default: the last)")
    export.add_argument("--format", choices=["geoparquet"], default="geoparquet")

    compact = command("compact", "merge a lake's small files and expire its old versions")
    compact.add_argument("--lake", required=True, metavar="DIR")
    compact.add_argument(
        "--keep-runs", type=int, default=7, metavar="N", help="that stay readable (default: %(default)s)"
    )

    erase = command("erase", "take trips or old GPS out of every table and version")
    erase.add_argument("--lake", required=True, metavar="DIR")
    erase.add_argument("--trips", nargs="+", action="extend", default=[], metavar="ID")
    erase.add_argument("--trips-file", type=Path, metavar="FILE", help="one trip id a line")
    erase.add_argument("--before", metavar="DATE", help="every fix before this date or time, in UTC")

    train, evaluate = command("train", "train a model"), command("evaluate", "score a model")
    for each in (train, evaluate):
        each.add_argument("model", choices=MODELS)
        each.add_argument(
            "--roads", required=True, nargs="+", action="extend", metavar="PATH", help="one file or folder a region"
        )
        each.add_argument(
            "--labels",
            nargs="+",
            action="extend",
            type=Path,
            default=[],
            metavar="FILE",
            help="your own",
        )
        each.add_argument(
            "--gps", nargs="+", action="extend", default=[], metavar="PATH", help="for side-roads, one a region"
        )
        each.add_argument(
            "--reference",
            nargs="+",
            action="extend",
            type=Path,
            default=[],
            metavar="FILE",
            help="for selection, a coarser map",
        )
        each.add_argument("--scratch", metavar="DIR", help="a folder that all executors reach; needed on a cluster")
    train.add_argument("--out", default="model", metavar="DIR", help="the model's folder (default: %(default)s)")
    train.add_argument("--held-out", nargs="+", action="extend", default=[], metavar="PATH", help="regions to score on")
    train.add_argument("--workers", type=int, default=1, metavar="N", help="more than one trains under Horovod")
    train.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")

    setup = command("setup", "fetch the jars and compile the kernels, which the first run would otherwise do")
    setup.add_argument("--s3", action="store_true", help="also the jars for s3a:// paths, some 650 MB")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]

"""What the benchmarks share: the product's and the referee's commands, and a folder to work in."""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from conf.settings import Settings
from jobs.cli import main
from jobs.job import Job
from jobs.learning.regions import learning_job
from jobs.session import BRIEF_BYTES

ROOT, BIN = Path(__file__).parents[1], Path(sys.executable).parent
DATA = Path(os.environ.get("ROADWRIGHT_DATA", "data")).absolute()
REFEREE = Path(os.environ.get("ROADWRIGHT_REFEREE", DATA.parent / "referee"))
REFEREE_PYTHON = os.environ.get("ROADWRIGHT_REFEREE_PYTHON", sys.executable)
WORK = Path(os.environ.get("ROADWRIGHT_WORK", "build/benchmarks")).absolute()


def call(*command: object, **variables: str) -> str:
    """A command's output."""
    WORK.mkdir(parents=True, exist_ok=True)
    environment = (
        os.environ | variables | {"PYTHONDONTWRITEBYTECODE": "1", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    )
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def timed(*command: object, **variables: str) -> float:
    """A command's seconds."""
    started = time.monotonic()
    call(*command, **variables)
    return round(time.monotonic() - started, 1)


def referee(script: str, *arguments: object) -> list[dict[str, Any]]:
    """The lines of JSON that one of the referee's scripts prints."""
    output = call(REFEREE_PYTHON, REFEREE / script, *arguments)
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def extract(region: str) -> Path:
    """A region's OSM file."""
    return DATA / f"osm/{region}.osm.pbf"


def fleet(region: str, options: str) -> Path:
    """The folder of a fleet that the referee drove with these options."""
    folder = WORK / f"fleet-{region}{options.replace(' ', '')}"
    if not (folder / "true_routes.parquet").exists():
        referee("drive.py", extract(region), folder, *options.split())
    return folder


def first_trips(truth: Path, count: int) -> Path:
    """A folder with some of a fleet's trips, and their true routes."""
    folder, routes = WORK / f"{truth.name}-first{count}", pq.read_table(truth / "true_routes.parquet")[:count]
    folder.mkdir(exist_ok=True)
    pq.write_table(routes, folder / "true_routes.parquet")
    gps = pq.read_table(truth / "gps.parquet", filters=[("trip_id", "in", routes["trip_id"].to_pylist())])
    pq.write_table(gps, folder / "gps.parquet")
    return folder


def exported(name: str, *options: object) -> Path:
    """Run the job in this process, whose Spark stays up for the next call, and export the lake."""
    lake, out = WORK / f"lake-{name}", WORK / f"export-{name}"
    with redirect_stdout(sys.stderr):
        if main(["run", "--lake", str(lake), *map(str, options)]) or main(
            ["export", "--lake", str(lake), "--to", str(out)]
        ):
            sys.exit(2)
    return out


def shared_job() -> AbstractContextManager[Job]:
    """A job in this process, whose Spark also serves `exported`."""
    return learning_job(Namespace(scratch=None), Settings(), [], BRIEF_BYTES)


def options_for(name: str) -> Namespace:
    """The options of `roadwright train`."""
    return Namespace(out=WORK / f"model-{name}", workers=1, resume=False, labels=[], gps=[], reference=[])


def show(**figures: object) -> None:
    """Print one result."""
    print(json.dumps(figures), flush=True)

"""Whole runs into a new lake, through `roadwright` and `spark-submit`: `python -m benchmarks.whole_runs [CASE...]`."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.events import core_seconds, logging_environment, logging_options
from benchmarks.harness import BIN, DATA, REFEREE_PYTHON, ROOT, WORK, extract, first_trips, fleet, referee, show, timed
from benchmarks.tiling import one_extract
from jobs.snapshot import open_table

USUAL = "--trips 6000 --side-roads 30 --seed 7"
FLOOR = """
import sys
from conf.settings import Spark
from jobs.locations import log_file
from jobs.session import start_spark
source, path, sink, folder = sys.argv[1:]
start_spark(Spark(), log_file(), input_bytes=1 << 30).read.load(path, source).write.save(folder, sink, "append")
"""
# Each peer's cheapest call that gives a network with nodes. Neither stores it.
READERS = {
    "pyrosm": "import pyrosm; pyrosm.OSM(path).get_network('driving+service', nodes=True)",
    "osmnx": "import osmnx; osmnx.graph_from_xml(path, retain_all=True)",
}


def runs(case: str, *options: object) -> None:
    """Show the seconds before, in and after the stages, and where the tasks' core seconds went."""
    for through in ("roadwright", "spark-submit"):
        submit = ["--properties-file", ROOT / "conf/profiles/local.conf", *logging_options(), ROOT / "jobs/submit.py"]
        command, environment = ([], logging_environment()) if through == "roadwright" else (submit, {})
        with tempfile.TemporaryDirectory(dir=WORK) as lake:
            started = time.time()
            seconds = timed(BIN / through, *command, "run", *options, "--lake", lake, **environment)
            stages = open_table(lake, "runs").to_table().to_pandas().set_index("stage")
        start_up = stages["started_at"].min().timestamp() - started
        parts = {"start-up": start_up, **stages["seconds"], "commit": seconds - start_up - stages["seconds"].sum()}
        show(case=case, through=through, seconds=seconds, **pd.Series(parts).round(1), cores=core_seconds())


def days(gps: Path, count: int) -> Path:
    """A folder with the same fleet on several days."""
    folder = WORK / f"days-{count}"
    if not folder.exists():
        folder.mkdir()
        fixes = pd.read_parquet(gps)
        for day in range(count):
            later = fixes.assign(trip_id=fixes["trip_id"] + f"-{day}", time=fixes["time"] + pd.Timedelta(days=day))
            later.to_parquet(folder / f"{day}.parquet")
    return folder


def demo() -> None:
    """With its report."""
    with tempfile.TemporaryDirectory() as lake:
        show(case="demo", seconds=timed(BIN / "roadwright", "demo", "--lake", lake))


def shenzhen() -> None:
    """All road stages of a small city."""
    runs("shenzhen", "--roads", extract("cn_shenzhen"))


def chicago() -> None:
    """All stages, on a little real GPS."""
    runs("chicago", "--roads", DATA / "gps/chicago/roads.osm.pbf", "--gps", DATA / "gps/chicago/gps.parquet")


def porto() -> None:
    """All stages."""
    runs("porto", "--roads", extract("pt_porto"), "--gps", fleet("pt_porto", USUAL) / "gps.parquet")


def fixes() -> None:
    """40 million fixes; Spark rewriting them with no work; and fastmm's bare calls, with both cores busy."""
    roads, truth = extract("pt_porto"), fleet("pt_porto", USUAL)
    gps, sample = days(truth / "gps.parquet", 25), first_trips(truth, 500)
    runs("fixes", "--roads", roads, "--gps", gps, "--only", "lane-changes")
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        show(case="fixes", through="floor", seconds=timed(sys.executable, "-c", FLOOR, "parquet", gps, "delta", folder))
    with ThreadPoolExecutor(2) as pool:
        both = pool.map(lambda _: referee("peers.py", roads, sample, "fastmm")[0]["points_per_cpu_s"], range(2))
        count = 25 * len(pd.read_parquet(truth / "gps.parquet", columns=["lon"]))
        show(case="fixes", through="fastmm", fixes=count, seconds=round(count / sum(both), 1))


def segments() -> None:
    """A million segments; Sedona decoding them with no work; and the peers. OSMnx gets a twelfth of them, as XML."""
    roads = one_extract(12, ".osm.pbf")
    runs("segments", "--roads", roads, "--only", "network")
    show(case="segments", through="floor", seconds=timed(sys.executable, "-c", FLOOR, "osmpbf", roads, "noop", WORK))
    for peer, path in (("pyrosm", roads), ("osmnx", one_extract(1, ".osm"))):
        show(
            case=path.name, through=peer, seconds=timed(REFEREE_PYTHON, "-c", f"path = {str(path)!r}; {READERS[peer]}")
        )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (demo, shenzhen, chicago, porto, fixes, segments)}
    for name in sys.argv[1:] or cases:
        cases[name]()

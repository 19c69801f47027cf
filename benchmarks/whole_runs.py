"""Whole runs into a new lake, through `roadwright` and through `spark-submit`, from small to ten times the usual."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from benchmarks.harness import BIN, DATA, WORK, extract, fleet, show, timed
from jobs.snapshot import open_table

SUBMIT = [
    BIN / "spark-submit",
    "--master",
    "local[*]",
    "--driver-memory",
    "4g",
    Path(__file__).parents[1] / "jobs/submit.py",
]


def tenfold(gps: Path) -> Path:
    """A folder with the same fleet on ten days."""
    folder, fixes = WORK / "tenfold", pd.read_parquet(gps)
    folder.mkdir(exist_ok=True)
    for day in range(10):
        later = fixes.assign(trip_id=fixes["trip_id"] + f"-{day}", time=fixes["time"] + pd.Timedelta(days=day))
        later.to_parquet(folder / f"{day}.parquet")
    return folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as lake:
        show(case="demo", seconds=timed(BIN / "roadwright", "demo", "--lake", lake))
    usual = fleet("pt_porto", "--trips 6000 --side-roads 30 --seed 7") / "gps.parquet"
    cases = {
        name: (DATA / f"gps/{name}/roads.osm.pbf", DATA / f"gps/{name}/gps.parquet") for name in ("chicago", "kubicka")
    }
    cases |= {"porto": (extract("pt_porto"), usual), "porto x10": (extract("pt_porto"), tenfold(usual))}
    for case, (roads, gps) in cases.items():
        for command in ([BIN / "roadwright"], SUBMIT) if case in (sys.argv[1:] or cases) else ():
            with tempfile.TemporaryDirectory() as lake:
                seconds = timed(*command, "run", "--roads", roads, "--gps", gps, "--lake", lake)
                stages = (
                    open_table(lake, "runs").to_table().to_pandas().set_index("stage")["seconds"].round(1).to_dict()
                )
                fixes = sum(part.count_rows() for part in pq.ParquetDataset(gps).fragments)
                show(case=case, through=Path(command[0]).name, fixes=fixes, seconds=seconds, stages=stages)

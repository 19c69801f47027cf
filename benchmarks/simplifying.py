"""From a file to `simplified_segments` once Spark is up, beside `neatnet.neatify` on the same lines."""

import tempfile
import time

import geopandas as gpd

from benchmarks.harness import DATA, REFEREE_PYTHON, WORK, call, exported, extract, show
from jobs.cli import main

NEATIFY = """
import sys, time, geopandas, neatnet
lines = geopandas.read_parquet(sys.argv[1])
started = time.monotonic()
neatnet.neatify(lines)
print(time.monotonic() - started)
"""

if __name__ == "__main__":
    porto = gpd.read_parquet(
        exported("porto", "--roads", extract("pt_porto"), "--only", "network") / "segments.parquet"
    )
    porto[["class", "geometry"]].to_crs(porto.estimate_utm_crs()).to_parquet(WORK / "pt_porto.parquet")
    cases = (DATA / "lines/be_liege.parquet", WORK / "pt_porto.parquet")
    for roads in cases:
        with tempfile.TemporaryDirectory() as lake:
            started = time.monotonic()
            main(["run", "--roads", str(roads), "--lake", lake, "--only", "multilane"])
            show(case=roads.stem, peer="roadwright", seconds=round(time.monotonic() - started, 1))
    for roads in cases:
        show(case=roads.stem, peer="neatnet", seconds=round(float(call(REFEREE_PYTHON, "-c", NEATIFY, roads)), 1))

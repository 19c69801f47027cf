"""A national run and its nightly updates: `python -m benchmarks.country TILES`; or `... TILES skew`."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil

from benchmarks.events import logging_environment, task_seconds
from benchmarks.harness import BIN, show
from benchmarks.tiling import FOLDER, porto, write_day, write_edit, write_roads
from jobs.snapshot import open_table

DAYS = (1, 1, 0.1)  # the share of the fleet that drives on each
LAKE, ROADS, GPS = FOLDER / "lake", FOLDER / "roads", FOLDER / "gps"


def measured(name: str, *options: object, **environment: str) -> None:
    """Run the job, and show its seconds and the peak memory of the JVM and of any Python process."""
    command = [
        BIN / "roadwright",
        "run",
        "--roads",
        ROADS,
        "--gps",
        GPS,
        "--lake",
        LAKE,
        "--set",
        "spark.memory=8g",
        *options,
    ]
    started, peaks = time.monotonic(), {"java": 0, "python": 0, "all": 0}
    process = psutil.Popen(list(map(str, command)), stdout=sys.stderr, env=os.environ | environment)
    while process.poll() is None:
        with suppress(psutil.Error):
            # Any other child is a fork of the JVM, about to become `chmod`, and shares its memory.
            named = ((each.name().rstrip("0123456789."), each) for each in process.children(True))
            sizes = [(kind, each.memory_info().rss) for kind, each in named if kind in peaks]
            for kind, size in (*sizes, ("all", sum(size for _, size in sizes))):
                peaks[kind] = max(peaks[kind], size)
        time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    seconds, runs = round(time.monotonic() - started), open_table(str(LAKE), "runs").to_table().to_pandas()
    last = runs[runs["started_at"].astype("int64") / 1e6 > time.time() - seconds].set_index("stage")
    show(
        run=name,
        seconds=seconds,
        **{f"{kind}_gb": round(size / 1e9, 2) for kind, size in peaks.items()},
        **last["seconds"].round(),
    )


def fresh_country(tiles: int) -> int:
    """Write the inputs, and return how many fixes they have."""
    for folder in (LAKE, ROADS, GPS):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for tile in range(tiles):
        write_roads(*porto(), tile, ROADS / f"{tile}.osm.pbf")
    return sum(
        write_day(tile, day, GPS / f"{tile}-{day}.parquet", share)
        for tile in range(tiles)
        for day, share in enumerate(DAYS)
    )


def nights(tiles: int) -> None:
    """A full run; then one with nothing new, one with 1% more GPS everywhere, and one with 1% of the cells edited."""
    show(tiles=tiles, fixes=fresh_country(tiles))
    measured("full")
    show(segments=open_table(str(LAKE), "segments").count_rows())
    measured("nothing new")
    show(more_fixes=sum(write_day(tile, 9, GPS / f"{tile}-9.parquet", 0.01 * sum(DAYS)) for tile in range(tiles)))
    measured("more GPS")
    write_edit(tiles, 0.01, FOLDER / "edit.osc")
    measured("an edit", "--changes", FOLDER / "edit.osc")


def skew(tiles: int) -> None:
    """Half of all fixes lie in one copy. Shows the slowest task over the median, in each Spark stage of over 5 s."""
    fresh_country(tiles)
    for day in range(round(sum(DAYS) * (tiles - 2))):
        write_day(0, 10 + day, GPS / f"crowd-{day}.parquet")
    measured("skewed", "--only", "side-roads", **logging_environment())
    for stage, seconds in task_seconds().items():
        if sum(seconds) > 5 and len(seconds) > 1:
            show(
                stage=stage,
                tasks=len(seconds),
                seconds=round(sum(seconds)),
                slowest_over_median=round(max(seconds) / np.median(seconds), 1),
            )


if __name__ == "__main__":
    (skew if "skew" in sys.argv else nights)(int(sys.argv[1]))

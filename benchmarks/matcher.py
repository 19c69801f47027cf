"""The matcher alone, on one core, beside fastmm, OSRM and Valhalla."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import DATA, exported, extract, fleet, referee, show
from conf.settings import Settings
from udfs.geometry.lines import Lines
from udfs.matching.graph import build_graph
from udfs.matching.matcher import match_pieces
from udfs.matching.pieces import bundle, cut_pieces
from udfs.matching.task import costs_of, pieces_of
from udfs.transport import in_id_order

FLEETS = [
    ("pt_porto", 500, "--interval 3 --noise 4"),
    ("pt_porto", 200, "--interval 1 --noise 4"),
    ("pt_porto", 500, "--interval 30 --noise 8"),
    ("cn_nanjing", 300, "--interval 3 --noise 4"),
]


def speed(export: Path, gps_file: Path) -> dict[str, float]:
    """Fixes per CPU second for cleaning, the grid and matching, with no route cached; the median of five runs."""
    settings, gps = Settings(), pd.read_parquet(gps_file)
    rows = pa.Table.from_pandas(gps.assign(time=gps["time"].dt.as_unit("us").astype(np.int64), accuracy_m=0.0))
    trips, segments = bundle(rows).sort_by("trip_id"), in_id_order(pq.read_table(export / "segments.parquet"))
    preparing, matching = [], []
    for _ in range(5):
        started = time.process_time()
        graph = build_graph(segments, Lines.from_table(segments), settings.matching)
        prepared = time.process_time()
        match_pieces(graph, pieces_of(cut_pieces(trips, settings.cleaning)), costs_of(settings.matching))
        preparing.append(prepared - started)
        matching.append(time.process_time() - prepared)
    return {"points_per_cpu_s": round(len(gps) / np.median(matching)), "prepare_s": round(np.median(preparing), 2)}


def compare(case: str, roads: Path, truth: Path, peer_options: str) -> None:
    """One case for us and for the peers. Our route error is that of a whole `roadwright run`."""
    export = exported(
        roads.parent.name + roads.stem, "--roads", roads, "--gps", truth / "gps.parquet", "--only", "matching"
    )
    show(
        case=case,
        peer="roadwright",
        **speed(export, truth / "gps.parquet"),
        **referee("score.py", "routes", truth, export)[0],
    )
    for figures in referee("peers.py", roads, truth, *peer_options.split()):
        show(case=case, **figures)


if __name__ == "__main__":
    for region, trips, options in FLEETS:
        compare(f"{region} {options}", extract(region), fleet(region, f"--trips {trips} --seed 7 {options}"), options)
    compare("kubicka", DATA / "gps/kubicka/roads.osm.pbf", DATA / "gps/kubicka", "osrm valhalla --interval 1 --noise 6")

"""A country of copies of Porto, each with days of its simulated fleet."""

import functools
import re
from pathlib import Path

import h3
import numpy as np
import osmium
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import WORK, extract, fleet

COLUMNS, STEP_DEG = 10, (0.45, 0.45)
FOLDER = WORK / "country"


def shift(tile: int) -> tuple[float, float]:
    """A copy's degrees east and north."""
    return tile % COLUMNS * STEP_DEG[0], tile // COLUMNS * STEP_DEG[1]


@functools.cache
def porto() -> tuple[pd.DataFrame, str]:
    """The nodes, and the other elements as OPL text. Each id ends in a tab, for a copy's number."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with osmium.SimpleWriter(osmium.io.File(FOLDER / "porto.opl", "opl,add_metadata=false"), overwrite=True) as writer:
        osmium.apply(extract("pt_porto"), writer)
    lines = pd.Series(
        re.sub(r"(?m)(^|[NM,])([nwr]\d+)(?=[ ,@]|$)", "\\1\\2\t", (FOLDER / "porto.opl").read_text()).splitlines()
    )
    is_node = lines.str.startswith("n")
    nodes = (
        lines[is_node].str.extract(r"(?P<start>.*) x(?P<lon>\S+) y(?P<lat>\S+)").astype({"lon": float, "lat": float})
    )
    return nodes, "\n".join(lines[~is_node])


def write_roads(nodes: pd.DataFrame, others: str, tile: int, path: Path) -> None:
    """Elements of one copy, in the format that the path names."""
    lon, lat = (
        pa.array((nodes[name] + step).round(7)).cast(pa.string())
        for name, step in zip(("lon", "lat"), shift(tile), strict=True)
    )
    lines = pc.binary_join_element_wise(pa.array(nodes["start"]), " x", lon, " y", lat, "")
    text = "\n".join([*lines.to_pylist(), others]).replace("\t", f"{tile:03d}")
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        osmium.apply(osmium.io.Reader(osmium.io.FileBuffer(text.encode(), "opl")), writer)


def one_extract(tiles: int, ending: str) -> Path:
    """A single file with several copies."""
    path, part = WORK / f"copies-{tiles}{ending}", FOLDER / "part.osm.pbf"
    if not path.exists():
        reader = osmium.MergeInputReader()
        for tile in range(tiles):
            write_roads(*porto(), tile, part)
            reader.add_buffer(part.read_bytes(), "pbf")
        with osmium.SimpleWriter(path) as writer:
            reader.apply(writer)
    return path


def write_day(tile: int, day: int, path: Path, share: float = 1) -> int:
    """Some of one copy's trips on one day. Returns their fixes."""
    gps = pq.read_table(fleet("pt_porto", "--trips 6000 --side-roads 30 --seed 7") / "gps.parquet")
    trip = pc.dictionary_encode(gps["trip_id"].combine_chunks()).indices.to_numpy().astype(np.int64)
    east, north = shift(tile)
    moved = pa.table({
        "trip_id": trip + (tile * 1000 + day) * 100_000,
        "time": pc.add(gps["time"], pa.scalar(pd.Timedelta(days=day), pa.duration("s"))),
        "lon": pc.add(gps["lon"], east), "lat": pc.add(gps["lat"], north),
    }).filter(trip < share * (trip.max() + 1))  # fmt: skip
    pq.write_table(moved, path, use_dictionary=["trip_id"])
    return len(moved)


def write_edit(tiles: int, share: float, path: Path) -> None:
    """Move one node by a metre in each of a share of the country's cells, which lie together in its first copy."""
    nodes = porto()[0]
    cells = [h3.latlng_to_cell(lat, lon, 9) for lon, lat in zip(nodes["lon"], nodes["lat"], strict=True)]
    firsts = nodes.groupby(cells).head(1)
    chosen = firsts.nsmallest(round(share * tiles * len(firsts)), "lat")
    write_roads(chosen.assign(lat=chosen["lat"] + 1e-5), "", 0, path)

"""The report's layers as PMTiles. A page opened from a file may not fetch others, so each is cut into scripts."""

import base64
import itertools
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.exports.layers import write_pmtiles
from jobs.snapshot import Snapshot
from udfs.network.turns import ranks_of

CHUNK_BYTES = 1 << 18
# Roads are in bands, each from a scale denominator up, with the zoom at which it first shows.
BANDS = ((900_000, 3), (200_000, 7), (70_000, 9), (0, 11))
SCALE_BY_RANK = np.array([2e6, 1e6, 4e5, 2e5, 1e5, 5e4, 3e4, 2e4, 1e4])  # for a lake without `selection`
LAST_ZOOM = 13
CHANGES_DRAWN = ("segments", "junctions", "multilane_roads", "side_roads", "map_issues")
Layer = tuple[str, pa.Table, int]


def write_tiles(snapshot: Snapshot, folder: Path) -> list[str]:
    """Write each layer that has a feature. Returns their names."""
    layers = [layer for layer in _layers(snapshot) if layer[1]["geometry"].null_count < len(layer[1])]

    def write(layer: Layer) -> str:
        name, rows, first_zoom = layer
        with tempfile.TemporaryDirectory() as scratch:
            write_pmtiles("features", rows, archive := Path(scratch, "layer.pmtiles"), (first_zoom, LAST_ZOOM))
            with archive.open("rb") as file:
                for number, chunk in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
                    text = f'gotChunk("{name}-{number}","{base64.b64encode(chunk).decode()}")'
                    (folder / f"{name}-{number}.js").write_text(text)
        return name

    with ThreadPoolExecutor() as pool:
        return list(pool.map(write, layers))


def _layers(snapshot: Snapshot) -> Iterator[Layer]:
    roads = snapshot.read("segments", ["segment_id", "class", "name", "ref", "geometry"])
    if "selection" in snapshot.names:
        roads = roads.join(snapshot.read("selection", ["segment_id", "max_scale"]), "segment_id")
    else:
        roads = roads.append_column("max_scale", pa.array(SCALE_BY_RANK[ranks_of(roads)].astype(np.int64)))
    scales = roads.select(["segment_id", "max_scale"])
    roads = roads.drop_columns("segment_id").append_column("rank", pa.array(ranks_of(roads)))
    for number, ((above, _), (least, zoom)) in enumerate(itertools.pairwise([(2**62, 0), *BANDS])):
        yield f"roads{number}", roads.filter((pc.field("max_scale") >= least) & (pc.field("max_scale") < above)), zoom
    if "multilane_roads" in snapshot.names:
        rows = snapshot.read("multilane_roads")
        about = rows.select(["name", "ref", "carriageways", "confidence"]).append_column(
            "length_m", pc.round(rows["length_m"])
        )
        about = about.append_column("hue", pa.array(rows["road_id"].to_numpy() % 8))
        first = pc.list_element(rows["segment_ids"], 0)
        about = about.append_column(
            "max_scale", scales["max_scale"].take(pc.index_in(first, scales["segment_id"].combine_chunks()))
        )
        yield "carriageways", about.append_column("geometry", rows["geometry"]), 6
        yield "centrelines", about.append_column("geometry", rows["centerline"]), 11
    for name, columns in (
        ("junctions", ["pattern", "confidence", "is_complete"]),
        ("access_points", ["kind", "trips"]),
    ):
        if name in snapshot.names:
            yield name, snapshot.read(name, [*columns, "geometry"]), 3
    if "changes" in snapshot.names:
        yield (
            "changes",
            snapshot.read("changes", ["table", "change", "geometry"], pc.field("table").isin(CHANGES_DRAWN)),
            6,
        )

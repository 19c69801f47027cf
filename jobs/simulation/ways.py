"""Roads drawn in metres, as an OSM file or as segments. Ways share a node wherever they share a position."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
import pyarrow as pa

from conf.tables import RESTRICTION, SEGMENTS
from udfs.geometry.frames import moved, wrapped
from udfs.kernel import Array
from udfs.network.tags import KEYS
from udfs.network.ways import cut_ways
from udfs.transport import in_id_order

ORIGIN = (9.0, 47.0)


class Way(NamedTuple):
    """Positions in metres east and north, and OSM tags. A way's id is its place in its list, from one."""

    xy: Any
    tags: Mapping[str, str]


def to_lonlat(xy: Any, origin: tuple[float, float] = ORIGIN) -> Array:
    """Positions in metres as OSM would store them."""
    return wrapped(moved(np.array([origin]), np.asarray(xy, float))).round(7)


def write_osm(ways: Sequence[Way], path: Path, origin: tuple[float, float] = ORIGIN) -> None:
    """Write the ways in the format that the path's ending names."""
    nodes, routes = _numbered(ways, origin)
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        for position, node in nodes.items():
            writer.add_node(osmium.osm.mutable.Node(id=node, location=position))
        for number, (way, route) in enumerate(zip(ways, routes, strict=True), 1):
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=route, tags=way.tags))


def segments_of(ways: Sequence[Way]) -> pa.Table:
    """The ways' segments as a task would get them, without Spark."""
    nodes, routes = _numbered(ways, ORIGIN)
    uses = Counter(node for route in routes for node in route)
    located = {
        n: {"node": n, "lon": lon, "lat": lat, "shared": uses[n] > 1, "barrier": False}
        for (lon, lat), n in nodes.items()
    }
    table = pa.table({
        "way_id": range(1, len(ways) + 1), "restrictions": pa.array([[]] * len(ways), pa.list_(RESTRICTION)),
        "tags": pa.array([way.tags for way in ways], pa.struct(dict.fromkeys(KEYS, pa.string()))),
        "nodes": [[located[node] for node in route] for route in routes],
    })  # fmt: skip
    segments = in_id_order(cut_ways(table, "")["segments"].select(SEGMENTS.names).cast(SEGMENTS))
    return segments.append_column("owned", pa.repeat(True, len(segments)))


def _numbered(ways: Sequence[Way], origin: tuple[float, float]) -> tuple[dict[tuple[float, ...], int], list[list[int]]]:
    nodes: dict[tuple[float, ...], int] = {}
    routes = [
        [nodes.setdefault(tuple(at), len(nodes) + 1) for at in to_lonlat(way.xy, origin).tolist()] for way in ways
    ]
    return nodes, routes

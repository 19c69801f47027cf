"""A task's segments as the flat arrays that the matcher's kernels read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conf.settings import Matching
from udfs.arrays import column, starts_of
from udfs.geometry.frames import norm, wrapped
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.matching.prices import ACCESS_M, BARRIER_M, SURCHARGE_BY_RANK, TURN_M
from udfs.network.turns import find_turns, ranks_of
from udfs.network.via_ways import with_via_ways

COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "class", "oneway", "access", "barrier", "restrictions",
           "driving_side", "geometry")  # fmt: skip
CM = 100  # route costs are whole centimetres, so that ties fall the same way in every task

SPAN = np.dtype([
    ("lon", "f8"), ("lat", "f8"), ("dlon", "f8"), ("dlat", "f8"), ("along_m", "f8"), ("length_m", "f8"),
    ("segment", "i4"), ("oneway", "?"),
], align=True)  # fmt: skip
# `base` is the edge itself, unless it is a copy that remembers the way into a turn restriction.
EDGE = np.dtype([
    ("length_m", "f8"), ("surcharge", "f8"), ("length_cm", "i4"), ("cost_cm", "i4"), ("base", "i4"),
    ("first_turn", "i4"), ("end_turn", "i4"),
], align=True)  # fmt: skip
TURN = np.dtype([("target", "i4"), ("price_cm", "i4")], align=True)


class Graph(NamedTuple):
    """Segment `s` has the spans `span_starts[s]:span_starts[s + 1]` and the edges `2 * s` and `2 * s + 1`."""

    spans: Array
    span_starts: Array
    edges: Array
    turns: Array
    banned: Array  # `source << 32 | target` of the turns that a restriction over one node bans


def build_graph(segments: pa.Table, lines: Lines, settings: Matching) -> Graph:
    """The graph of segments that are in the order of their ids."""
    turns = find_turns(segments, lines)
    banned = (turns.source << 32 | turns.target)[turns.banned]
    turns, base = with_via_ways(segments, turns.where(turns.drivable))
    source, target = base[turns.source], base[turns.target]
    closed_m = segments["access"].to_pandas().map(ACCESS_M).to_numpy(float)
    price_m = (
        np.where(
            (target == source ^ 1) | (np.abs(turns.turn_deg) > 160),
            settings.u_turn_m,
            TURN_M * (turns.turn_deg / 90) ** 2,
        )
        + settings.banned_turn_m * turns.banned
        + np.maximum(closed_m[target >> 1] - closed_m[source >> 1], 0)
        + BARRIER_M * column(segments, "barrier")[source >> 1]
    )
    length_m, surcharge = lines.length_m[base >> 1], SURCHARGE_BY_RANK[ranks_of(segments)][base >> 1]
    turn_starts = starts_of(np.bincount(turns.source, minlength=len(base)))
    edges = _records(
        EDGE, length_m, surcharge, np.rint(length_m * CM), np.rint(length_m * (1 + surcharge) * CM), base,
        turn_starts[:-1], turn_starts[1:],
    )  # fmt: skip
    here, owner = lines.lonlat[lines.spans], lines.owner[lines.spans]
    step = wrapped(lines.lonlat[lines.spans + 1] - here)
    spans = _records(
        SPAN, *here.T, *step.T, lines.along_m[lines.spans], norm(lines.span_vectors), owner,
        column(segments, "oneway")[owner],
    )  # fmt: skip
    span_starts = lines.starts - np.arange(len(lines.starts))
    return Graph(spans, span_starts, edges, _records(TURN, turns.target, np.rint(price_m * CM)), banned)


def _records(dtype: np.dtype, *fields: Array) -> Array:
    return np.rec.fromarrays(fields, dtype=dtype).view(dtype, np.ndarray)

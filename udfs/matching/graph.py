"""A task's segments as the flat arrays that the matcher's kernels read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conf.classes import MAIN_RANK
from conf.settings import Matching
from udfs.arrays import column, least_of_each, starts_of
from udfs.geometry.frames import norm, wrapped
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.matching import prices
from udfs.network.turns import find_turns, is_link, ranks_of
from udfs.network.via_ways import with_via_ways

COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "class", "oneway", "access", "barrier", "restrictions",
           "driving_side", "geometry")  # fmt: skip
TILE_DEG = 0.003
CM = 100  # route costs are whole centimetres, so that ties fall the same way in every task

SPAN = np.dtype([
    ("lon", "f8"), ("lat", "f8"), ("dlon", "f8"), ("dlat", "f8"), ("along_m", "f8"), ("length_m", "f8"),
    ("segment", "i4"), ("oneway", "?"),
], align=True)  # fmt: skip
# `base` is the edge itself, unless it is a copy that remembers the way into a turn restriction.
# Traffic keeps `lane_m` to the left of the line.
EDGE = np.dtype([
    ("length_m", "f8"), ("surcharge", "f4"), ("speed_mps", "f4"), ("lane_m", "f4"), ("length_cm", "i4"),
    ("cost_cm", "i4"), ("base", "i4"), ("first_turn", "i4"), ("end_turn", "i4"),
], align=True)  # fmt: skip
TURN = np.dtype([("target", "i4"), ("price_cm", "i4")], align=True)


class Graph(NamedTuple):
    """Segment `s` has the spans `span_starts[s]:span_starts[s + 1]` and the edges `2 * s` and `2 * s + 1`."""

    spans: Array
    span_starts: Array
    edges: Array
    turns: Array
    banned: Array  # `source << 32 | target` of the turns that a restriction over one node bans


def in_place_order(segments: pa.Table) -> pa.Table:
    """Segments that are in the order of their ids, ordered by tile first, so that neighbours lie together in memory."""
    tile = np.floor(Lines.from_table(segments).firsts / TILE_DEG)
    return segments.take(np.lexsort(tile.T))


def build_graph(segments: pa.Table, settings: Matching) -> Graph:
    """The graph of segments. Their order breaks ties, so it must not depend on the task."""
    lines = Lines.from_table(segments)
    turns = find_turns(segments, lines)
    banned = (turns.source << 32 | turns.target)[turns.banned]
    turns, base = with_via_ways(segments, turns.where(turns.drivable))
    source, target = base[turns.source], base[turns.target]
    closed_m = segments["access"].to_pandas().map(prices.ACCESS_M).to_numpy(float)
    surcharge, speed_mps, lane_m = _habits(segments)
    is_fork = np.ones(len(source), bool)
    is_fork[least_of_each(turns.source, np.abs(turns.turn_deg))] = False
    price_m = (
        np.where(
            (target == source ^ 1) | (np.abs(turns.turn_deg) > 160),
            settings.u_turn_m,
            prices.TURN_M * (turns.turn_deg / 90) ** 2,
        )
        + prices.FORK_M * is_fork
        + prices.CHANGE_M * (speed_mps[target >> 1] != speed_mps[source >> 1])
        + settings.banned_turn_m * turns.banned
        + np.maximum(closed_m[target >> 1] - closed_m[source >> 1], 0)
        + prices.BARRIER_M * column(segments, "barrier")[source >> 1]
    )
    length_m, surcharge, *habits = (values[base >> 1] for values in (lines.length_m, surcharge, speed_mps, lane_m))
    turn_starts = starts_of(np.bincount(turns.source, minlength=len(base)))
    edges = _records(
        EDGE, length_m, surcharge, *habits, np.rint(length_m * CM), np.rint(length_m * (1 + surcharge) * CM), base,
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


def _habits(segments: pa.Table) -> tuple[Array, Array, Array]:
    """Each segment's surcharge, speed and lane."""
    ranks, links = ranks_of(segments), is_link(segments)
    kerb = np.where(column(segments, "driving_side") == "left", 1, -1) * ~column(segments, "oneway")
    return (
        prices.SURCHARGE_BY_RANK[ranks] + prices.LINK_SURCHARGE * links,
        prices.SPEED_BY_RANK_MPS[ranks] * np.where(links, prices.LINK_SPEED, 1),
        kerb * np.where(ranks < MAIN_RANK, prices.MAIN_LANE_M, prices.LANE_M),
    )


def _records(dtype: np.dtype, *fields: Array) -> Array:
    return np.rec.fromarrays(fields, dtype=dtype).view(dtype, np.ndarray)

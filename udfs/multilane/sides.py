"""What each side of each station on a main road faces. Nothing here reads a name, a direction or `_link`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conf.classes import MAIN_RANK, RANKS
from udfs.arrays import column, equal_pairs, least_of_each
from udfs.geometry.across import Hits, look_across
from udfs.geometry.frames import angle_deg, cross
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.stations import Stations, place_stations
from udfs.network.strokes import continuations, onward_turns
from udfs.network.turns import Turns, ranks_of

SPACING_M = 25
REACH_M = 70
NOTHING_M = 99.0  # the gap where no road lies within reach

# `partner` is the side that faces this one: of the nearest main road of the same rank, else of any. `turn_deg` is to
# the next direction. `streets` counts the other roads that leave towards this side, `forks` those of the same rank.
SIDE = np.dtype([
    ("gap_m", "f4"), ("cosine", "f4"), ("rank", "f4"), ("rank_gap", "f4"), ("between", "f4"), ("beyond_m", "f4"),
    ("beyond_rank_gap", "f4"), ("minor_m", "f4"), ("peers", "f4"), ("streets", "f4"), ("forks", "f4"),
    ("turn_deg", "f4"), ("length_m", "f4"), ("partner", "i4"), ("onward", "i4"),
], align=True)  # fmt: skip


class Survey(NamedTuple):
    """The main roads, what their stations see of each other, a `SIDE` for each direction's left, and their strokes."""

    roads: pa.Table
    lines: Lines
    stations: Stations
    hits: Hits
    sides: Array
    turns: Turns
    following: Array


def survey(segments: pa.Table) -> Survey:
    """Look across from every station on a main road."""
    lines, ranks = Lines.from_table(segments), ranks_of(segments)
    is_main = (ranks <= MAIN_RANK) & (lines.length_m > 0)
    roads, road_lines, road_of = segments.filter(is_main), lines.take(np.flatnonzero(is_main)), np.cumsum(is_main) - 1
    stations = place_stations(road_lines, SPACING_M)
    hits = look_across(stations.lonlat, stations.heading, lines, REACH_M)
    # Many maps do not tell motorways from trunk roads. A class that OSM lacks is marked, since it says less.
    ranks = np.where(segments["class"].to_pandas().isin(RANKS), ranks.clip(1), -1)

    sides = np.zeros(2 * len(stations.segment), SIDE)
    sides["rank"], sides["length_m"] = (
        np.repeat(values, 2) for values in (ranks[is_main][stations.segment], stations.length_m)
    )
    turns = onward_turns(roads, road_lines)
    following = continuations(roads, turns)
    sides["onward"] = stations.onward(following)
    headings = np.stack([stations.heading, -stations.heading], axis=1).reshape(-1, 2)
    sides["turn_deg"] = np.where(sides["onward"] >= 0, angle_deg(headings, headings[sides["onward"]]), 0)
    for name in ("gap_m", "beyond_m", "minor_m"):
        sides[name] = NOTHING_M
    minor = _nearest(hits.where(~is_main[hits.line]))
    sides["minor_m"][side_of(minor)] = np.abs(minor.left_m)
    hits = hits.where(is_main[hits.line])
    hits = hits._replace(line=road_of[hits.line])
    _face(sides, stations, hits, ranks[is_main])
    _count_streets(sides, segments, lines, np.flatnonzero(is_main), stations, following, ranks)
    return Survey(roads, road_lines, stations, hits, sides, turns, following)


def side_of(hits: Hits) -> Array:
    """The side from which each hit was seen."""
    return 2 * hits.place + (hits.left_m < 0)


def _nearest(hits: Hits) -> Hits:
    return hits.where(np.unique(side_of(hits), return_index=True)[1])


def _face(sides: Array, stations: Stations, hits: Hits, ranks: Array) -> None:
    side, gap_m = side_of(hits), np.abs(hits.left_m)
    rank_gap = ranks[hits.line] - sides["rank"][side]
    chosen = least_of_each(side, rank_gap != 0, gap_m)
    faced, at = hits.where(chosen), side[chosen]
    sides["partner"] = -1
    sides["partner"][at] = 2 * stations.at(faced.line, faced.along_m) + ((faced.left_m > 0) == (faced.cosine > 0))
    sides["gap_m"][at], sides["cosine"][at], sides["rank_gap"][at] = (
        gap_m[chosen],
        np.abs(faced.cosine),
        rank_gap[chosen],
    )
    further_m = gap_m.astype(np.float32) - sides["gap_m"][side]
    sides["between"] = np.bincount(side, further_m < 0, len(sides))
    sides["peers"] = np.bincount(side, rank_gap == 0, len(sides))
    beyond = _nearest(hits.where(further_m > 0))
    sides["beyond_m"][side_of(beyond)] = np.abs(beyond.left_m)
    sides["beyond_rank_gap"][side_of(beyond)] = ranks[beyond.line] - sides["rank"][side_of(beyond)]


def _count_streets(
    sides: Array, segments: pa.Table, lines: Lines, main: Array, stations: Stations, following: Array, ranks: Array
) -> None:
    """Count the roads that leave each end of a main road, at its last station there."""
    tails = np.column_stack([column(segments, "from_node"), column(segments, "to_node")]).ravel()
    starting, ending = lines.end_headings(15)
    leaving = np.stack([starting, -ending], axis=1).reshape(-1, 2)
    edges = np.column_stack([2 * main, 2 * main + 1]).ravel()
    arriving, other = equal_pairs(tails[edges ^ 1], tails)
    is_street = (other != edges[arriving] ^ 1) & (other != np.where(following >= 0, edges[following], -1)[arriving])
    arriving, other = arriving[is_street], other[is_street]
    last = stations.entries[arriving ^ 1] ^ 1
    side = last ^ (cross(-leaving[edges[arriving] ^ 1], leaving[other]) < 0)
    sides["streets"] = np.bincount(side, minlength=len(sides))
    sides["forks"] = np.bincount(side, ranks[other >> 1] == sides["rank"][side], len(sides))

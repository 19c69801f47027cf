"""What names and directions say of multilane roads. They give the forests their labels, and overrule them in a run.

A verdict is 1 or 0, or NaN where the tags cannot say. Without directions, only ramps and roundabouts are known.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import column
from udfs.components import component_labels
from udfs.geometry.across import Hits
from udfs.kernel import Array
from udfs.multilane.sides import Survey
from udfs.network.turns import Turns, is_link, way_ids_of

MAX_MEDIAN_M = 55
UNCLAIMED_MEDIAN_M = 30  # opposed one-ways this near may be one road, whatever their names
NAMED_TURN_DEG, RENAMED_TURN_DEG = 45, 20
MIN_DIVIDED = 1 / 3  # of a carriageway's length
NO_ROAD, DOUBTFUL = -1, -2


def may_be_carriageway(roads: pa.Table, has_directions: bool) -> Array:
    """Ramps and roundabouts are none; nor are two-way roads, in a map that has directions."""
    return ~is_link(roads) & ~column(roads, "roundabout") & (column(roads, "oneway") | (not has_directions))


def compare_names(roads: pa.Table, one: Array, other: Array) -> tuple[Array, Array]:
    """Whether two roads share a name or a ref; and whether both have one of either kind, so that they could."""
    same = comparable = np.zeros(len(one), bool)
    for key in ("name", "ref"):
        codes = pc.dictionary_encode(roads[key].combine_chunks()).indices.fill_null(-1).to_numpy()
        both = (codes[one] >= 0) & (codes[other] >= 0)
        same, comparable = same | (both & (codes[one] == codes[other])), comparable | both
    return same, comparable


def oncoming_namesakes(found: Survey) -> Hits:
    """Where a carriageway has an oncoming one of its own name or ref alongside."""
    hits, possible = found.hits, may_be_carriageway(found.roads, True)
    own = found.stations.segment[hits.place]
    is_oncoming = possible[own] & possible[hits.line] & (hits.cosine < 0) & (np.abs(hits.left_m) <= MAX_MEDIAN_M)
    return hits.where(is_oncoming & compare_names(found.roads, own, hits.line)[0])


def judge_sides(found: Survey, chosen: Array, has_directions: bool) -> Array:
    """Whether each chosen side and its partner are of one road.

    1. They are if they share a name, and each has an oncoming namesake.
    2. Otherwise they are not, unless they are opposed; and near, if their names differ.
    """
    segment, partner = found.stations.segment, found.sides["partner"][chosen]
    one, other, possible = segment[chosen >> 1], segment[partner >> 1], may_be_carriageway(found.roads, has_directions)
    verdict = np.where(possible[one] & possible[other], np.nan, 0)
    if has_directions:
        is_divided, (same, comparable) = _divided_stations(found), compare_names(found.roads, one, other)
        is_opposed, gap_m = (chosen ^ partner) & 1 == 0, found.sides["gap_m"][chosen]
        verdict[~is_opposed | (comparable & ~same & (gap_m > UNCLAIMED_MEDIAN_M))] = 0
        verdict[same & is_divided[chosen >> 1] & is_divided[partner >> 1] & (gap_m <= MAX_MEDIAN_M)] = 1
    return verdict


def judge_segments(found: Survey, has_directions: bool) -> Array:
    """Whether each segment is a carriageway: it is, if enough of it has an oncoming namesake."""
    verdict = np.where(may_be_carriageway(found.roads, has_directions), np.nan, 0)
    verdict[_divided_m(found) >= MIN_DIVIDED * found.lines.length_m] = 1
    return verdict


def judge_joins(roads: pa.Table, turns: Turns, rivals: Array, has_directions: bool) -> Array:
    """Whether each turn keeps to one road, given how many other carriageways meet there.

    1. A road is not left against the traffic.
    2. It goes on under its own name; and under another only straight on, where no other carriageway meets it.
    """
    one, other, turn_deg = turns.source >> 1, turns.target >> 1, np.abs(turns.turn_deg)
    same, comparable = compare_names(roads, one, other)
    verdict = np.where(comparable, (rivals == 0) & (turn_deg <= RENAMED_TURN_DEG), np.nan)
    verdict[same] = np.where(turn_deg <= NAMED_TURN_DEG, 1, np.nan)[same]
    return np.where(has_directions & ((turns.source ^ turns.target) & 1 == 1), 0, verdict)


def roads_by_tags(found: Survey) -> Array:
    """Each segment's road, as a number; or `NO_ROAD`; or `DOUBTFUL`, for a one-way that may be an unnamed half."""
    roads, segment, hits = found.roads, found.stations.segment, found.hits
    ways = way_ids_of(roads)
    way = np.unique(np.where(ways == 0, column(roads, "segment_id"), ways), return_inverse=True)[1]
    is_member = (np.bincount(way, _divided_m(found)) >= MIN_DIVIDED * np.bincount(way, found.lines.length_m))[way]
    turns = found.turns.where(is_member[found.turns.source >> 1] & is_member[found.turns.target >> 1])
    turns = turns.where(judge_joins(roads, turns, np.bincount(turns.source)[turns.source] - 1, True) == 1)
    beside = oncoming_namesakes(found)
    beside = beside.where(is_member[segment[beside.place]] & is_member[beside.line])
    one, other = np.r_[turns.source >> 1, segment[beside.place]], np.r_[turns.target >> 1, beside.line]

    possible, own = may_be_carriageway(roads, True), segment[hits.place]
    is_unnamed_pair = possible[own] & possible[hits.line] & (hits.cosine < 0) & ~compare_names(roads, own, hits.line)[1]
    is_doubtful = np.bincount(own[is_unnamed_pair], minlength=len(roads)) > 0
    return np.where(is_member, component_labels(one, other, len(roads)), np.where(is_doubtful, DOUBTFUL, NO_ROAD))


def _divided_stations(found: Survey) -> Array:
    return np.bincount(oncoming_namesakes(found).place, minlength=len(found.stations.segment)) > 0


def _divided_m(found: Survey) -> Array:
    return np.bincount(found.stations.segment, found.stations.length_m * _divided_stations(found), len(found.roads))

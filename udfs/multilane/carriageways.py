"""Which segments are carriageways, and which of them are of one road. Four forests decide, each where tags do not."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from conf.tables import ID, IDS, REAL
from models.folder import Arrays
from udfs.arrays import Tables, column, distinct_lists
from udfs.forest import forest_probability
from udfs.kernel import Array
from udfs.multilane import tag_rules
from udfs.multilane.edge_features import (
    LEAVING,
    WALKS_M,
    Context,
    beside_features,
    context_of,
    join_features,
    segment_features,
)
from udfs.multilane.side_features import WALK_M, side_features
from udfs.multilane.sides import REACH_M, SPACING_M, Survey, survey
from udfs.network.strokes import mutual_choices
from udfs.network.turns import Turns

ROWS_AT_ONCE = 100_000
HALO_M = WALKS_M[-1] + WALK_M + 4 * REACH_M + 12 * SPACING_M
# The labels deny whatever changes its name or lacks a namesake, so the first two forests are too doubtful.
THRESHOLDS = {"segments": 0.3, "joins": 0.3, "beside": 0.5}
MIN_BESIDE_M = 40  # less may be a crossing, where one wrong link would fuse two roads
COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "class", "name", "ref", "oneway", "roundabout",
           "restrictions",
           "geometry", "bbox", "cell")  # fmt: skip
CARRIAGEWAYS = pa.schema({"segment_id": ID, "probability": REAL, "linked": IDS})


def find_carriageways(segments: pa.Table, arrays: Arrays, has_directions: bool) -> Tables:
    """The owned carriageways, each with the segments that are `linked` to it if they are carriageways too."""
    found = survey(segments)
    if not len(found.roads):
        return {}
    context = context_of(found, side_probabilities(found, arrays, has_directions))
    verdict = np.where(column(found.roads, "owned"), tag_rules.judge_segments(found, has_directions), 0)
    probability = _decided(verdict, arrays, "segments", lambda rows: segment_features(context, rows))
    is_carriageway = probability > THRESHOLDS["segments"]

    turns = _joins(context, is_carriageway, arrays, has_directions)
    one, other, features = beside_features(context, is_carriageway, probability)
    is_namesake = has_directions & tag_rules.compare_names(found.roads, one, other)[0]
    verdict = np.where(is_namesake, 1, np.where(features[:, 0] < MIN_BESIDE_M, 0, np.nan))
    is_beside = _decided(verdict, arrays, "beside", features.__getitem__) > THRESHOLDS["beside"]

    ids = column(found.roads, "segment_id")
    one, other = np.r_[turns.source >> 1, one[is_beside]], np.r_[turns.target >> 1, other[is_beside]]
    rows = pa.table(
        {"segment_id": ids, "probability": probability, "linked": distinct_lists(one, ids[other], len(ids))}
    )
    return {"carriageways": rows.filter(is_carriageway)}


def _joins(context: Context, is_carriageway: Array, arrays: Arrays, has_directions: bool) -> Turns:
    """The turns by which a road goes on. Unless tags say otherwise, each edge must be the other's likeliest choice."""
    turns, features = join_features(context, is_carriageway)
    roads, rivals = context.found.roads, context.leaving[turns.source ^ 1, LEAVING.index("carriageways")] > 1
    possible = tag_rules.may_be_carriageway(roads, has_directions)
    verdict = np.where(
        possible[turns.source >> 1] & possible[turns.target >> 1],
        tag_rules.judge_joins(roads, turns, rivals, has_directions),
        0,
    )
    probability = _decided(verdict, arrays, "joins", features.__getitem__)
    is_chosen = mutual_choices(turns, -probability, 2 * len(roads))[turns.source] == turns.target
    return turns.where((verdict == 1) | (is_chosen & (probability > THRESHOLDS["joins"])))


def side_probabilities(found: Survey, arrays: Arrays, has_directions: bool) -> Array:
    """The probability that each side faces a carriageway of its own road."""
    facing, verdict = np.flatnonzero(found.sides["partner"] >= 0), np.zeros(len(found.sides))
    verdict[facing] = tag_rules.judge_sides(found, facing, has_directions)
    return _decided(verdict, arrays, "sides", lambda rows: side_features(found.sides, rows))


def _decided(verdict: Array, arrays: Arrays, forest: str, features_of: Callable[[Array], Array]) -> Array:
    """The verdicts, with a forest's probability for each that is open."""
    undecided, probability = np.flatnonzero(np.isnan(verdict)), verdict.copy()
    for start in range(0, len(undecided), ROWS_AT_ONCE):
        rows = undecided[start : start + ROWS_AT_ONCE]
        probability[rows] = forest_probability(arrays, f"{forest}.", features_of(rows))
    return probability

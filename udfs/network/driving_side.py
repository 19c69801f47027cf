"""Which side of the road traffic keeps to, as the map shows it."""

import numpy as np
import pyarrow as pa
import shapely

from conf.classes import MAIN_RANK
from udfs.arrays import Tables, column, run_starts
from udfs.geometry.frames import boxes_around, cross, dot, offsets_m
from udfs.geometry.lines import Lines
from udfs.network.turns import find_turns, link_table, ranks_of

ACROSS_M = 40  # wider than most medians and roundabouts, narrower than a block of one-way streets
VOTES = pa.schema({"cell": pa.int64(), "right_hand": pa.int64()})


def links_and_votes(segments: pa.Table) -> Tables:
    """The owned segments' links, and their votes on the driving side."""
    lines = Lines.from_table(segments)
    return {"segment_links": link_table(segments, find_turns(segments, lines)), "votes": vote(segments, lines)}


def vote(segments: pa.Table, lines: Lines) -> pa.Table:
    """+1 for each owned carriageway whose nearest oncoming one lies to its left, -1 to its right, else 0.

    The far side of a roundabout is an oncoming carriageway too, so both kinds of evidence follow one rule.
    """
    carriageway = column(segments, "oneway") & ((ranks_of(segments) <= MAIN_RANK) | column(segments, "roundabout"))
    voters = np.flatnonzero(carriageway & column(segments, "owned"))
    middle, heading = lines.locate(voters, lines.length_m[voters] / 2)
    spans = np.flatnonzero(carriageway[lines.owner[lines.spans]])
    a, b = lines.lonlat[lines.spans[spans]], lines.lonlat[lines.spans[spans] + 1]
    tree = shapely.STRtree(boxes_around(np.minimum(a, b), np.maximum(a, b), 0))
    voter, span = tree.query(boxes_around(middle, middle, ACROSS_M))

    to_a, to_b, ahead = offsets_m(middle[voter], a[span]), offsets_m(middle[voter], b[span]), heading[voter]
    a_ahead_m, b_ahead_m = dot(to_a, ahead), dot(to_b, ahead)
    share = a_ahead_m / np.maximum(a_ahead_m - b_ahead_m, 1e-9)
    left_m = cross(ahead, to_a + share[:, None] * (to_b - to_a))
    oncoming = (a_ahead_m >= 0) & (b_ahead_m < 0) & (np.abs(cross(ahead, to_b - to_a)) < (a_ahead_m - b_ahead_m) / 2)
    oncoming &= np.abs(left_m) < ACROSS_M
    voter, left_m = voter[oncoming], left_m[oncoming]
    order = np.lexsort((left_m, np.abs(left_m), voter))
    nearest = order[run_starts(voter[order])[:-1]]
    votes = np.zeros(len(segments), np.int64)
    votes[voters[voter[nearest]]] = np.sign(left_m[nearest])
    return pa.table({"cell": segments["cell"], "right_hand": votes}).filter(segments["owned"])

"""Which side of the road traffic keeps to, as the map shows it."""

import numpy as np
import pyarrow as pa

from conf.classes import MAIN_RANK
from udfs.arrays import Tables, column, run_starts
from udfs.geometry.across import look_across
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
    hits = look_across(middle, heading, lines.take(np.flatnonzero(carriageway)), ACROSS_M)
    oncoming = hits.where(hits.cosine < 0)
    nearest = oncoming.where(run_starts(oncoming.place)[:-1])
    votes = np.zeros(len(segments), np.int64)
    votes[voters[nearest.place]] = np.sign(nearest.left_m)
    return pa.table({"cell": segments["cell"], "right_hand": votes}).filter(segments["owned"])

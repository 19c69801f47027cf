"""The roads' dual graph. An edge is a segment in one direction: `2 * row` along its geometry, `2 * row + 1` against."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conf.classes import RANKS, UNKNOWN_RANK
from udfs.arrays import column, equal_pairs, flatten
from udfs.geometry.frames import angle_deg
from udfs.geometry.lines import Lines
from udfs.kernel import Array

HEADING_OVER_M = 15


class Turns(NamedTuple):
    """Every way from one edge into the next, U-turns included, ordered by `source`."""

    source: Array
    target: Array
    node: Array
    turn_deg: Array
    drivable: Array
    banned: Array

    def where(self, chosen: Array) -> "Turns":
        """Some of the turns."""
        return Turns(*(values[chosen] for values in self))


def ranks_of(segments: pa.Table) -> Array:
    """The rank of each segment's class."""
    return segments["class"].to_pandas().map(RANKS).fillna(UNKNOWN_RANK).to_numpy(np.int64)


def is_link(segments: pa.Table) -> Array:
    """Whether each segment's class marks it as a ramp or a slip road."""
    return pc.ends_with(segments["class"], "_link").fill_null(False).to_numpy(zero_copy_only=False)


def way_ids_of(segments: pa.Table) -> Array:
    """Each segment's way; zero in a line layer."""
    return segments["way_id"].fill_null(0).to_numpy()


def find_turns(segments: pa.Table, lines: Lines, heading_over_m: float = HEADING_OVER_M) -> Turns:
    """The turns between segments that share a node."""
    tails = np.column_stack([column(segments, "from_node"), column(segments, "to_node")])
    heads = tails[:, ::-1].ravel()
    source, target = equal_pairs(heads, tails.ravel())
    starting, ending = lines.end_headings(heading_over_m)
    leaving = np.stack([starting, -ending], axis=1).reshape(-1, 2)
    turn_deg = angle_deg(-leaving[source ^ 1], leaving[target])
    is_open = np.column_stack([np.ones(len(segments), bool), ~column(segments, "oneway")]).ravel()
    turns = Turns(
        source, target, heads[source], turn_deg, is_open[source] & is_open[target], np.zeros(len(source), bool)
    )
    _mark_banned(segments, turns)
    return turns


def link_table(segments: pa.Table, turns: Turns) -> pa.Table:
    """Rows of `segment_links` for the turns out of owned segments."""
    keep = column(segments, "owned")[turns.source >> 1] & (turns.target != turns.source ^ 1)
    source, target, node, turn_deg, drivable, banned = turns.where(keep)
    ids = column(segments, "segment_id")
    return pa.table({
        "from_segment_id": ids[source >> 1], "to_segment_id": ids[target >> 1], "node": node,
        "from_forward": source & 1 == 0, "to_forward": target & 1 == 0,
        "turn_deg": turn_deg.round(2), "drivable": drivable, "banned": banned,
    })  # fmt: skip


def _mark_banned(segments: pa.Table, turns: Turns) -> None:
    """Apply the restrictions whose `via` is a node.

    1. A `no_*` restriction bans the turns into its `to` way; from a way into itself, it bans only the U-turn.
    2. An `only_*` restriction bans every turn that no `only_*` restriction there names.
    """
    row, rules = flatten(segments, "restrictions")
    rule, turn = equal_pairs(row, turns.source >> 1)
    here = rules.field("via_node").fill_null(0).to_numpy()[rule] == turns.node[turn]
    rule, turn = rule[here], turn[here]
    ways, source, target = way_ids_of(segments), turns.source[turn], turns.target[turn]
    only = rules.field("only").to_numpy(zero_copy_only=False)[rule]
    named = ways[target >> 1] == rules.field("to_way").to_numpy()[rule]
    turns.banned[turn[only]] = True
    turns.banned[turn[only & named]] = False
    turns.banned[turn[~only & named & ((ways[source >> 1] != ways[target >> 1]) | (target == source ^ 1))]] = True

"""Strokes: segments that a driver would take for one road, because each carries straight on from the last."""

import numpy as np
import pyarrow as pa

from udfs.arrays import least_of_each
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.turns import Turns, find_turns, ranks_of

HEADING_OVER_M = 40
MAX_TURN_DEG = 40
MAX_BEND_DEG = 70  # where nothing else meets
DEG_PER_RANK = 10


def onward_turns(segments: pa.Table, lines: Lines) -> Turns:
    """All turns but U-turns, with angles that look past a kink at the node."""
    turns = find_turns(segments, lines, HEADING_OVER_M)
    return turns.where(turns.target != turns.source ^ 1)


def continuations(segments: pa.Table, turns: Turns) -> Array:
    """For each edge, the edge that carries it on, or -1. Each is the other's straightest choice."""
    ranks = ranks_of(segments)
    is_bend = np.bincount(turns.source)[turns.source] == 1
    turns = turns.where(np.abs(turns.turn_deg) <= np.where(is_bend, MAX_BEND_DEG, MAX_TURN_DEG))
    cost = np.abs(turns.turn_deg) + DEG_PER_RANK * np.abs(ranks[turns.source >> 1] - ranks[turns.target >> 1])
    return mutual_choices(turns, cost, 2 * len(segments))


def mutual_choices(turns: Turns, cost: Array, count: int) -> Array:
    """For each of `count` edges, the target of its cheapest turn if the reverse is that target's cheapest; else -1."""
    best, choice = turns.where(least_of_each(turns.source, cost, turns.target)), np.full(count, -1)
    choice[best.source] = best.target
    return np.where((choice >= 0) & (choice[choice.clip(0) ^ 1] == np.arange(count) ^ 1), choice, -1)

"""The features of segments and of the links between them, given how likely each side is to face its own road.

A neighbouring segment may reach beyond a task's halo, so only what lies near the shared node is read of it.
"""

from typing import NamedTuple

import numpy as np

from udfs.arrays import column, least_of_each
from udfs.kernel import Array, kernel
from udfs.multilane.sides import Survey
from udfs.network.loops import LOOP, loops_to_the_left
from udfs.network.turns import Turns, find_turns, way_ids_of

WALKS_M = (50, 150, 500)
MAX_JOIN_DEG = 60
MIN_BESIDE_PROBABILITY = 0.1

WALKED = (*(f"{name}_{reach_m}" for reach_m in WALKS_M for name in ("divided", "gap_m", "bend_deg")), "stroke_m",
          "way_m", "way_divided", "way_bend_deg")  # fmt: skip
AT_NODE = ("main_roads", "streets", "carriageways", "fork_deg", "fork_divided", "back_deg", "back_divided",
           "second_back_deg", "second_back_divided", "back_in_way")  # fmt: skip
LEAVING = (*WALKED, "rank", "length_m", "first_divided", "first_gap_m", "first_cosine", *AT_NODE,
           *(f"{size}_loop_{name}" for size in ("rounder", "other") for name in LOOP))  # fmt: skip
ORDER_BY = LEAVING.index("divided_150")


class Context(NamedTuple):
    """Each side's probability; each station's likelier side; and a row of `LEAVING` for each edge."""

    found: Survey
    probability: Array
    inner: Array
    leaving: Array


def context_of(found: Survey, probability: Array) -> Context:
    """Describe each edge as seen from the node that it leaves."""
    roads, lines, stations, _, sides, turns, _ = found
    inner = 2 * np.arange(len(stations.segment)) + (probability[1::2] > probability[0::2])
    divided, ways, entries = probability[inner], _ways(found), stations.entries
    walked = _walk(sides, entries, inner, divided, ways[stations.segment])
    first = sides[inner[entries >> 1]]
    loops = loops_to_the_left(lines, turns)
    own = (first["rank"], np.repeat(lines.length_m, 2), divided[entries >> 1], first["gap_m"], first["cosine"])
    at_node = _at_nodes(found, walked[:, ORDER_BY], ways)
    leaving = np.column_stack([walked, *own, *at_node, _ordered(loops, loops[np.arange(2 * len(roads)) ^ 1], 1)])
    return Context(found, probability, inner, leaving.astype(np.float32))


def segment_features(context: Context, chosen: Array) -> Array:
    """A row for each chosen segment: its own stations, and from each end the view inwards and outwards."""
    found, leaving = context.found, context.leaving
    starts, inner = found.stations.starts, found.sides[context.inner]
    divided = context.probability[context.inner]
    mutual = context.probability[inner["partner"]] * (inner["partner"] >= 0)
    per_station = np.column_stack(
        [divided, divided > 0.5, mutual, inner["gap_m"], inner["cosine"], inner["rank_gap"], np.abs(inner["turn_deg"])]
    )
    means = np.add.reduceat(per_station, starts[:-1]) / np.diff(starts)[:, None]
    extremes = [extreme.reduceat(per_station[:, [0, 3]], starts[:-1]) for extreme in (np.minimum, np.maximum)]

    def from_end(edges: Array) -> Array:
        onward = found.following[edges ^ 1]
        return np.hstack([leaving[edges], np.where(onward[:, None] >= 0, leaving[onward], -1)])

    return np.hstack([np.hstack([means, *extremes])[chosen], _ordered(from_end(2 * chosen), from_end(2 * chosen + 1))])


def join_features(context: Context, is_wanted: Array) -> tuple[Turns, Array]:
    """The turns at the wanted segments' nodes by which a road might go on, and a row for each."""
    found, turns = context.found, context.found.turns
    sharp = find_turns(found.roads, found.lines, 5)
    chosen = (np.abs(turns.turn_deg) <= MAX_JOIN_DEG) & np.isin(turns.node, turns.node[is_wanted[turns.source >> 1]])
    sharp_deg, turns = sharp.turn_deg[sharp.target != sharp.source ^ 1][chosen], turns.where(chosen)
    back, ahead, ways = turns.source ^ 1, turns.target, _ways(found)
    one, other = context.leaving[back], context.leaving[ahead]
    last, first = (context.inner[found.stations.entries[edges] >> 1] for edges in (back, ahead))
    same_hand = (last == found.stations.entries[back]) != (first == found.stations.entries[ahead])
    partners = _reach(
        found.sides, found.sides["partner"][last], found.sides["partner"][first], ways[found.stations.segment]
    )
    own = (np.abs(turns.turn_deg), np.abs(sharp_deg), ways[back >> 1] == ways[ahead >> 1], same_hand,
           found.following[turns.source] == ahead, partners)  # fmt: skip
    compared = [LEAVING.index(name) for name in ("rank", "first_gap_m", "gap_m_150", "gap_m_500")]
    return turns, np.column_stack([*own, np.abs(one - other)[:, compared], _ordered(one, other)])


def beside_features(context: Context, is_wanted: Array, own_probability: Array) -> tuple[Array, Array, Array]:
    """The wanted segments, each with a segment that it faces, and a row for each pair: first, for how far."""
    found, probability = context.found, context.probability
    segment, sides, count = found.stations.segment, found.sides, len(found.roads)
    facing = np.flatnonzero((probability >= MIN_BESIDE_PROBABILITY) & np.repeat(is_wanted[segment], 2))
    seen, partner = sides[facing], sides["partner"][facing]
    pairs, pair = np.unique(segment[facing >> 1] * count + segment[partner >> 1], return_inverse=True)
    one, other = np.divmod(pairs, max(count, 1))
    beside_m = np.bincount(pair, seen["length_m"], len(pairs))
    per_side = (
        probability[facing], probability[partner], probability[facing ^ 1], probability[partner ^ 1],
        segment[sides["partner"][partner] >> 1] == segment[facing >> 1],
        *(seen[name] for name in ("gap_m", "cosine", "rank", "rank_gap", "between", "peers")),
        sides["peers"][facing ^ 1],
        sides["peers"][partner ^ 1], _lasting_m(sides, facing, probability),
    )  # fmt: skip
    means = [np.bincount(pair, seen["length_m"] * values, len(pairs)) / beside_m for values in per_side]
    length_m = found.lines.length_m
    return one, other, np.column_stack(
        [beside_m, beside_m / length_m[one], beside_m / length_m[other], own_probability[one], *means]
    )  # fmt: skip


def _ways(found: Survey) -> Array:
    """Each segment's way; in a layer, each segment is one."""
    ways = way_ids_of(found.roads)
    return np.where(ways == 0, column(found.roads, "segment_id"), ways)


def _ordered(one: Array, other: Array, by: int = ORDER_BY) -> Array:
    """Two rows side by side, in an order that does not depend on the direction in which a road was drawn."""
    return np.where((one[:, by] >= other[:, by])[:, None], np.hstack([one, other]), np.hstack([other, one]))


def _at_nodes(found: Survey, divided: Array, ways: Array) -> list[Array]:
    """The columns of `AT_NODE`: of the other roads there, the nearest in direction, and the two straightest behind."""
    edge, other, turn_deg = found.turns.source ^ 1, found.turns.target, np.abs(found.turns.turn_deg)

    def per_edge(chosen: Array, values: Array) -> Array:
        filled = np.full(len(divided), -1.0)
        filled[edge[chosen]] = values[chosen]
        return filled

    fork, back = least_of_each(edge, -turn_deg, other), least_of_each(edge, turn_deg, other)
    rest = np.delete(np.arange(len(edge)), back)
    second = rest[least_of_each(edge[rest], turn_deg[rest], other[rest])]
    entries = found.stations.entries
    return [
        np.bincount(edge, minlength=len(divided)),
        found.sides["streets"][entries] + found.sides["streets"][entries ^ 1],
        np.bincount(edge, divided[other] > 0.5, len(divided)), per_edge(fork, 180 - turn_deg),
        per_edge(fork, divided[other]),
        *(per_edge(c, values) for c in (back, second) for values in (turn_deg, divided[other])),
        np.bincount(edge, ways[edge >> 1] == ways[other >> 1], len(divided)),
    ]  # fmt: skip


@kernel
def _walk(sides: Array, entries: Array, inner: Array, divided: Array, ways: Array) -> Array:
    found = np.zeros((len(entries), len(WALKED)))
    for edge in range(len(entries)):
        direction, walked_m, row = entries[edge], 0.0, found[edge]
        sums, way, is_in_way = np.zeros(3), ways[direction >> 1], True
        while direction >= 0 and walked_m < WALKS_M[-1]:
            station, side = direction >> 1, sides[direction]
            sums[0] += side.length_m * divided[station]
            sums[1] += side.length_m * sides[inner[station]].gap_m
            is_in_way &= ways[station] == way
            for i, reach_m in enumerate(WALKS_M):
                if walked_m < reach_m:
                    total_m = walked_m + side.length_m
                    row[3 * i], row[3 * i + 1], row[3 * i + 2] = sums[0] / total_m, sums[1] / total_m, abs(sums[2])
            walked_m += side.length_m
            row[-4] = min(walked_m, WALKS_M[-1])
            if is_in_way:
                row[-3], row[-2], row[-1] = row[-4], sums[0] / walked_m, abs(sums[2])
            sums[2] += side.turn_deg
            direction = side.onward
    return found


@kernel
def _reach(sides: Array, starts: Array, goals: Array, ways: Array) -> Array:
    """Whether the partners on both sides of a node are of one way (2), of one stroke (1) or neither (0)."""
    found = np.zeros(len(starts))
    for i in range(len(starts)):
        for back in range(2 * (min(starts[i], goals[i]) >= 0)):
            direction, walked_m = starts[i] ^ back, 0.0
            while direction >= 0 and walked_m <= WALKS_M[1] and direction >> 1 != goals[i] >> 1:
                direction, walked_m = sides[direction].onward, walked_m + sides[direction].length_m
            if direction >= 0 and direction >> 1 == goals[i] >> 1:
                found[i] = 1 + (ways[starts[i] >> 1] == ways[goals[i] >> 1])
    return found


@kernel
def _lasting_m(sides: Array, facing: Array, probability: Array) -> Array:
    """How far, up to a limit each way, a side's stroke and its partner's both keep facing their road."""
    found = np.zeros(len(facing))
    for i in range(len(facing)):
        for back in range(2):
            one, other, walked_m = facing[i] ^ back, sides[facing[i]].partner ^ back ^ 1, 0.0
            while min(one, other) >= 0 and walked_m < WALKS_M[1]:
                walked_m += sides[one].length_m
                found[i] += sides[one].length_m * min(probability[one ^ back], probability[other ^ back ^ 1])
                one, other = sides[one].onward, sides[other].onward
    return found

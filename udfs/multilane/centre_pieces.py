"""Centre lines cut into the pieces that stand for their roads in `simplified_segments`.

A piece runs between two joints. `links` tie a joint to the nodes that it replaces; so where two roads share a node,
their joints become one.
"""

import numpy as np
import pyarrow as pa

from conf.tables import ID, SIMPLIFIED_SEGMENTS
from udfs.arrays import Tables, column, distinct_lists, equal_pairs, least_of_each, run_starts, spread
from udfs.components import LINKS
from udfs.geometry.ids import GRID_PER_DEG, mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import Nearest, nearest_places
from udfs.kernel import Array, kernel
from udfs.multilane.centre_lines import BRANCH_M

JOINT_M = 25  # streets that meet a road this near to each other share a joint
CROSSOVER_M = 80  # a shorter link from a road back to itself crosses its median
MIN_PIECE_M = 4
REACH_M = 3 * BRANCH_M
JOINTS = pa.schema({"member": ID, "x": ID, "y": ID})  # on the grid of ids, since integers add up in any order
SCHEMAS = {"pieces": SIMPLIFIED_SEGMENTS, "joints": JOINTS, "links": LINKS}
LEVELS = ("bridge", "tunnel", "layer")


def cut_centres(around: pa.Table, centres: Lines, centre_road: Array, road_ids: Array) -> Tables:
    """Cut at the lines' ends, where other segments meet the road, and where a bridge or a tunnel begins or ends."""
    members, others = around.filter(around["is_member"]), around.filter(~column(around, "is_member"))
    lines, road = Lines.from_table(members), column(members, "road")
    middles = lines.locate(np.arange(len(lines)), lines.length_m / 2)[0]
    placed = nearest_places(
        np.r_[lines.firsts, lines.lasts, middles], centres, REACH_M, (np.tile(road, 3), centre_road)
    )
    nodes, keys = _ends(members)
    other_nodes, other_keys = _ends(others)
    level = np.tile(mix(column(members, "bridge") * 1, column(members, "tunnel") * 1), 2)
    end, same_node = equal_pairs(keys, keys)
    is_met, changes_level = np.isin(keys, other_keys), np.bincount(end, level[end] != level[same_node]) > 0

    met, changing = np.flatnonzero(is_met), np.flatnonzero(changes_level & ~is_met)
    line, at_m, joint_of_met = _place_joints(centres, placed, met, changing)
    lonlat = centres.locate(line, at_m)[0].round(8)
    joints = mix(road_ids[centre_road[line]], position_ids(lonlat))
    first = np.flatnonzero(line[:-1] == line[1:])
    piece, member, source = _sources(placed, line[first], at_m[first], at_m[first + 1], centre_road, road)
    shapes = centres.stretches(line[first], at_m[first], at_m[first + 1])

    is_crossover = np.isin(other_keys, keys).reshape(2, -1).all(axis=0) & (column(others, "length_m") <= CROSSOVER_M)
    crossovers = other_nodes.reshape(2, -1)[:, is_crossover]
    on_grid = np.rint(lonlat * GRID_PER_DEG).astype(np.int64)
    return {
        "pieces": pa.table({
            "segment_id": mix(joints[first], shapes.ids()), "from_node": joints[first], "to_node": joints[first + 1],
            "road_id": road_ids[centre_road[line[first]]], "oneway": np.zeros(len(first), bool),
            **{name: members[name].take(source) for name in ("class", "name", "ref", *LEVELS)},
            "source_segment_ids": distinct_lists(piece, column(members, "segment_id")[member], len(first)),
            "length_m": shapes.length_m, **shapes.columns(),
        }),
        "joints": pa.table({"member": joints, "x": on_grid[:, 0], "y": on_grid[:, 1]}),
        "links": pa.table({
            "member": np.r_[joints, joints[joint_of_met], crossovers[0]],
            "other": np.r_[joints, nodes[met], crossovers[1]],
        }),
    }  # fmt: skip


def _ends(segments: pa.Table) -> tuple[Array, Array]:
    """All first nodes and then all last ones; and the same as keys that differ from road to road."""
    nodes = np.r_[column(segments, "from_node"), column(segments, "to_node")]
    return nodes, mix(np.tile(column(segments, "road"), 2), nodes)


def _place_joints(centres: Lines, placed: Nearest, met: Array, changing: Array) -> tuple[Array, Array, Array]:
    """The joints' lines and places, in order; and the joint of each end at which the road is met."""
    every = np.arange(len(centres))
    line = np.r_[every, every, placed.line[met]]
    at_m = np.r_[np.zeros(len(every)), centres.length_m, placed.along_m[met]]
    line, at_m, joint = _clustered(line, at_m, centres.length_m, JOINT_M)
    level_line, level_m, _ = _clustered(
        placed.line[changing], placed.along_m[changing], centres.length_m, 2 * MIN_PIECE_M
    )
    level, near = equal_pairs(level_line, line)
    is_apart = np.bincount(level, np.abs(level_m[level] - at_m[near]) < MIN_PIECE_M, len(level_m)) == 0
    line, at_m = np.r_[line, level_line[is_apart]], np.r_[at_m, level_m[is_apart]]
    order = np.lexsort((at_m, line))
    return line[order], at_m[order], np.argsort(order)[joint[2 * len(every) :]]


def _clustered(line: Array, at_m: Array, length_m: Array, span_m: float) -> tuple[Array, Array, Array]:
    """The lines and middles of clusters no longer than a span, and each place's cluster. A line's ends stay put."""
    order = np.lexsort((at_m, line))
    line, at_m = line[order], at_m[order]
    cluster = _spans(line, at_m, length_m, span_m)
    starts = run_starts(cluster)
    low_m, high_m, own = at_m[starts[:-1]], at_m[starts[1:] - 1], line[starts[:-1]]
    middle_m = np.where(low_m <= 0, 0, np.where(high_m >= length_m[own], length_m[own], (low_m + high_m) / 2))
    return own, middle_m, cluster[np.argsort(order)]


@kernel
def _spans(line: Array, at_m: Array, length_m: Array, span_m: float) -> Array:
    cluster, first = np.zeros(len(line), np.int64), 0
    for i in range(1, len(line)):
        spans_line = at_m[first] <= 0 and at_m[i] >= length_m[line[i]]
        is_new = line[i] != line[first] or at_m[i] - at_m[first] > span_m or spans_line
        cluster[i], first = cluster[i - 1] + is_new, i if is_new else first
    return cluster


def _sources(
    placed: Nearest, line: Array, from_m: Array, to_m: Array, centre_road: Array, road: Array
) -> tuple[Array, Array, Array]:
    """Pairs of a piece and a segment that it stands for; and for each piece, the segment whose tags it takes.

    A segment goes to the piece that holds its middle, and to each whose own middle it lies beside.
    """
    on_line, along_m = placed.line.reshape(3, -1), placed.along_m.reshape(3, -1)
    along_m = np.where(on_line == on_line[2], along_m, along_m[2])
    keys = np.rec.fromarrays([line, to_m], "i8,f8")

    def piece_at(wanted_m: Array) -> Array:
        at = np.searchsorted(keys, np.rec.fromarrays([on_line[2], wanted_m], "i8,f8"))
        return np.minimum(at, np.searchsorted(line, on_line[2], side="right") - 1)

    low_m, high_m = along_m.min(axis=0), along_m.max(axis=0)
    low = piece_at(low_m)
    member, piece = spread(low, piece_at(high_m) - low + 1)
    middle_m = (from_m + to_m)[piece] / 2
    outside_m = np.maximum(low_m[member] - middle_m, middle_m - high_m[member])
    best = least_of_each(piece, outside_m > 0, np.abs(along_m[2, member] - middle_m))
    source = np.searchsorted(road, centre_road[line])  # for a piece that no segment lies beside
    source[piece[best]] = member[best]
    listed = (outside_m <= 0) | (piece == piece_at(along_m[2])[member])
    return np.r_[piece[listed], np.arange(len(line))], np.r_[member[listed], source], source

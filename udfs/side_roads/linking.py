"""Which deviations may be evidence of one finding. Each is linked to busy places, and those to each other.

Places are squares of a fixed grid, so the work grows with the trips and not with their pairs.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.spatial import KDTree

from udfs.arrays import Tables, column, spread
from udfs.geometry.frames import on_sphere
from udfs.geometry.ids import mix, sequence_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.side_roads.evidence import MIN_TRIPS

SQUARE_M = 8
NEAR_M, TWIN_M = 28, 36  # between two ends; and between both ends of two excursions together
HEADING_M = 24  # what a radian between two headings counts as
MIN_TWINS, MIN_TWIN_SHARE = 3, 0.012  # of the passes along the main road
TRACK_STEP_M, TRACK_SQUARE_M = 5, 14
HALO_M = 3 * (NEAR_M + TWIN_M)


def link_deviations(rows: pa.Table) -> Tables:
    """`links` for the owned deviations, which have the `passes` along their edge."""

    def of(*kinds: str) -> pa.Table:
        return rows.filter(pc.is_in(rows["kind"], pa.array(kinds)))

    links = [
        link(own)
        for link, own in (
            (_excursions, of("excursion")),
            (_tracks, of("off_road")),
            (_breaches, of("wrong_way", "banned_turn")),
        )
        if len(own)
    ]
    member, other = np.concatenate([np.zeros((2, 0), np.int64), *links], axis=1)
    return {"links": pa.table({"member": member, "other": other})}


def _excursions(rows: pa.Table) -> Array:
    """An excursion is typical if enough others leave and rejoin where it does. The ends of those are the places."""
    lines, owned = Lines.from_table(rows), column(rows, "owned")
    ends = []
    for lonlat, heading in ((lines.firsts, "entry_deg"), (lines.lasts, "exit_deg")):
        angle = np.radians(column(rows, heading))
        ends.append(
            np.rint(
                np.column_stack([on_sphere(lonlat), HEADING_M * np.cos(angle), HEADING_M * np.sin(angle)]) / SQUARE_M
            )
        )
    side = np.sign(column(rows, "lateral_m"))[:, None] * TWIN_M
    pairs, pair, counts = np.unique(np.hstack([*ends, side]), axis=0, return_inverse=True, return_counts=True)
    one, other = KDTree(pairs).query_pairs(TWIN_M / SQUARE_M, output_type="ndarray").T
    twins = counts + np.bincount(one, counts[other], len(pairs)) + np.bincount(other, counts[one], len(pairs))
    is_typical = twins[pair] >= np.maximum(MIN_TWINS, MIN_TWIN_SHARE * column(rows, "passes"))
    if not is_typical.any():
        return np.zeros((2, 0), np.int64)

    places, place = np.unique(np.vstack([end[is_typical] for end in ends]), axis=0, return_inverse=True)
    place, ids, tree = place.reshape(2, -1)[:, owned[is_typical]], _ids(places), KDTree(places)
    own = np.unique(place)
    near = KDTree(places[own]).sparse_distance_matrix(tree, NEAR_M / SQUARE_M, output_type="ndarray")
    # Any other excursion joins one place near its ends, and so ties no two together. The least id breaks a tie.
    chosen, loose = np.full(len(rows), np.iinfo(np.int64).max), np.flatnonzero(owned)
    for end in ends:
        hits = KDTree(end[loose]).sparse_distance_matrix(tree, NEAR_M / SQUARE_M, output_type="ndarray")
        np.minimum.at(chosen, loose[hits["i"]], ids[hits["j"]])
    joining = np.flatnonzero(chosen < np.iinfo(np.int64).max)
    return np.hstack(
        [ids[place], [ids[own[near["i"]]], ids[near["j"]]], [column(rows, "deviation_id")[joining], chosen[joining]]]
    )


def squares_along(tracks: Lines) -> tuple[Array, Array, Array]:
    """Points at even steps along tracks: the track of each, its position, and the id of its square."""
    counts = 1 + (tracks.length_m / TRACK_STEP_M).astype(np.int64)
    track, step = spread(np.zeros_like(counts), counts)
    lonlat = tracks.locate(track, step * float(TRACK_STEP_M))[0]
    return track, lonlat, _ids(np.rint(on_sphere(lonlat) / TRACK_SQUARE_M))


def _tracks(rows: pa.Table) -> Array:
    """A track off the roads is linked to each square that enough tracks pass."""
    track, _, square = squares_along(Lines.from_table(rows))
    track, square = np.unique(np.column_stack([track, square]), axis=0).T
    _, place, visits = np.unique(square, return_inverse=True, return_counts=True)
    chosen = (visits[place] >= MIN_TRIPS) & column(rows, "owned")[track]
    return np.array([column(rows, "deviation_id")[track[chosen]], square[chosen]])


def _breaches(rows: pa.Table) -> Array:
    rule = mix(2 * column(rows, "segment_id") + column(rows, "forward"), rows["to_segment_id"].fill_null(0).to_numpy())
    return np.array([column(rows, "deviation_id"), rule])[:, column(rows, "owned")]


def _ids(squares: Array) -> Array:
    return sequence_ids(squares.astype(np.int64).ravel(), np.arange(len(squares) + 1) * squares.shape[1])

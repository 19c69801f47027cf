"""The features of a side and its partner: what each sees, and what it goes on to see along its stroke."""

import numpy as np

from udfs.kernel import Array, kernel, lean_kernel

WALK_M, NEAR_M = 600, 120
STEADY_M = 6  # the change of gap from one station to the next that still counts as the same partner
MAX_LAPSE_M = 40

SEEN = ("gap_m", "cosine", "rank", "rank_gap", "between", "beyond_m", "beyond_rank_gap", "minor_m", "peers")
WALKED = ("stroke_m", "run_m", "end_gap_m", "unsteadiness", "near_spread_m", "paired_m", "flanked_m", "near_turn_deg",
          "turn_deg", "inner_streets", "outer_streets", "inner_forks", "outer_forks", "same_rank_m")  # fmt: skip


def side_features(sides: Array, chosen: Array) -> Array:
    """A row for each chosen side, which must have a partner.

    It has what is `SEEN` on that side and behind it, and the least and most that is `WALKED`; then the partner's.
    """
    wanted, rows = np.unique(np.r_[chosen, sides["partner"][chosen]], return_inverse=True)
    seen = [sides[name][facing] for facing in (wanted, wanted ^ 1) for name in SEEN]
    ahead, behind = _walks(sides, wanted)
    one_side = np.column_stack([*seen, np.minimum(ahead, behind), np.maximum(ahead, behind)])
    return np.hstack([one_side.take(half, axis=0) for half in rows.reshape(2, -1)])


@kernel
def _walks(sides: Array, wanted: Array) -> tuple[Array, Array]:
    found = np.zeros((2, len(wanted), len(WALKED)), np.float32)
    for i in range(len(wanted)):
        for back in range(2):
            _run(sides, wanted[i] ^ back, back, found[back, i])
            _surroundings(sides, wanted[i] ^ back, back, found[back, i, 5:])
    return found[0], found[1]


@lean_kernel
def _run(sides: Array, direction: int, back: int, out: Array) -> None:
    """How long the stroke is; how long the partner keeps a steady distance, and how steady; and the gap at the end."""
    first = sides[direction ^ back]
    walked_m = run_m = change_m = 0.0
    gap_m = low_m = high_m = first.gap_m
    while direction >= 0 and walked_m < WALK_M:
        side = sides[direction ^ back]
        is_steady = side.partner >= 0 and abs(side.gap_m - gap_m) <= STEADY_M and walked_m - run_m <= MAX_LAPSE_M
        walked_m += side.length_m
        if is_steady:
            run_m, change_m, gap_m = walked_m, change_m + abs(side.gap_m - gap_m), side.gap_m
        if walked_m <= NEAR_M:
            low_m, high_m = min(low_m, side.gap_m), max(high_m, side.gap_m)
        direction = sides[direction].onward
    out[0], out[1], out[2] = min(walked_m, WALK_M), min(run_m, WALK_M), gap_m
    out[3], out[4] = change_m / max(run_m, 1.0), high_m - low_m


@lean_kernel
def _surroundings(sides: Array, direction: int, back: int, out: Array) -> None:
    """How much of the walk has a road of its rank on either side, how it bends, and what joins it."""
    rank, walked_m = sides[direction].rank, 0.0
    while direction >= 0 and walked_m < WALK_M:
        inner, outer, turn_deg = sides[direction ^ back], sides[direction ^ back ^ 1], sides[direction].turn_deg
        out[0] += inner.length_m * (inner.peers > 0)
        out[1] += inner.length_m * (outer.peers > 0)
        out[2] += turn_deg * (1 - 2 * back) * (walked_m <= NEAR_M)
        out[3] += abs(turn_deg)
        out[4] += inner.streets
        out[5] += outer.streets
        out[6] += inner.forks
        out[7] += outer.forks
        out[8] += inner.length_m * (inner.rank == rank)
        walked_m, direction = walked_m + inner.length_m, sides[direction].onward

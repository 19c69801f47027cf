"""What the Markov model charges. A cost is a negative log-likelihood; a price is in metres of detour."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, inline_kernel

MAX_STRAYS = 3  # key fixes in a row that a route may ignore
# By a road's rank: its usual speed, and a price per metre, since drivers keep to larger roads.
SPEED_BY_RANK_MPS = np.array([100, 80, 60, 50, 40, 30, 25, 15, 15]) / 3.6
SURCHARGE_BY_RANK = np.array([0, 0.015, 0.03, 0.045, 0.065, 0.095, 0.12, 0.3, 0.35])
LINK_SPEED, LINK_SURCHARGE = 0.55, 0.09  # a link has this share of its road's speed, and this much more surcharge
OFF_ROAD_MPS = 11.0
LANE_M, MAIN_LANE_M = 1.5, 3.5  # how far towards the kerb of a two-way road a vehicle keeps
ACCESS_M = {"yes": 0, "destination": 10, "private": 40, "no": 70}  # on entering
BARRIER_M = 50
FORK_M = 5  # for any way out of a node but the straightest
CHANGE_M = 6  # for changing to a road of another class
TURN_M = 4  # for a right angle
CONFIDENCE_AT_TIE, CONFIDENCE_SLOPE = 0.4, 0.7  # log odds, fitted to simulated fleets


class Costs(NamedTuple):
    """The model's parameters."""

    radius_m: float
    noise_m: float
    u_turn_m: float
    drift_s: float = 40.0  # how long a GPS error lasts
    jitter: float = 0.2  # the variance that does not last, as a share of that which does
    wander_m2_per_m: float = 0.02  # lanes, and faults of the map
    min_noise_m: float = 3.0
    learning: float = 0.05  # the weight of each key fix in the trip's noise
    overshoot: float = 1.7  # the weight of lying beyond a segment's end
    swerve: float = 200.0  # the odds against a sudden move aside, however far
    fast: float = 0.7  # a second, at twice a road's usual speed
    detour_m: float = 13.0  # the detour that costs one, at the least
    detour_per_m: float = 0.05  # and its growth with the step's length
    detour_per_s: float = 0.35  # and with the step's time
    stray: float = 7.5  # for ignoring a fix
    off_road_m: float = 42.0  # a fix on no road costs as much as one this far from its road
    off_road: float = 2.5  # and this for its surprise
    leave: float = 10.0  # for leaving the map's roads, and again for joining them
    beam: float = 5.0  # a hypothesis this much worse than the best is dropped
    dense_beam: float = 3.0  # and this much more among close fixes, whose costs add up before their roads part


def confidence(margin: Array) -> Array:
    """The chance that the trip drove a fix's segment, given how much dearer the best path elsewhere is."""
    return (1 / (1 + np.exp(-(CONFIDENCE_SLOPE * np.minimum(margin, 20) + CONFIDENCE_AT_TIE), dtype=float))).round(2)


@inline_kernel
def cost_of(odds: float) -> float:
    """The logarithm, to within 0.0002. A call to the library's would make its caller save all its registers."""
    bits = np.float64(odds).view(np.int64)
    share = (bits & 0xFFFFFFFFFFFFF) * 2.0**-52  # odds = 2 ** power * (1 + share)
    bulge = share * (1 - share) * (0.30365 + share * (-0.16406 + share * 0.05566))
    return ((bits >> 52) - 1023 + share) * np.log(2.0) + bulge


@inline_kernel
def distance_odds(squared_m2: float, costs: Costs) -> float:
    """How much less likely a fix is at some distance from its road than on it: Cauchy's distribution."""
    return 1 + squared_m2 * (1 / (3 * costs.noise_m) ** 2)


@inline_kernel
def surprise_odds(squared_m2: float, variance_m2: float, noise_m2: float, costs: Costs) -> float:
    """The same for its distance from where the drift would put it: Student's t, with four degrees of freedom."""
    spread = 1 + squared_m2 / (4 * variance_m2)
    odds = spread * spread * np.sqrt(spread * max(2 * variance_m2 / noise_m2, 1.0))
    return min(odds, costs.swerve)


@inline_kernel
def speed_cost(metres: float, seconds: float, usual_mps: float, costs: Costs) -> float:
    """For driving faster than is usual on a road. Driving slower costs nothing, since any road may be jammed."""
    return min(seconds, 6.0) * costs.fast * min(max(metres / (seconds * usual_mps) - 1.1, 0.0), 1.0)


@inline_kernel
def reach_m(straight_m: float, seconds: float) -> float:
    """The dearest route that is searched for between two fixes. Halos are sized by it."""
    return 1.8 * straight_m + 200 + min(10 * seconds, 600)

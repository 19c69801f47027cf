"""What the Markov model charges. A cost is a negative log-likelihood; a price is in metres of detour."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import inline_kernel

MAX_STRAYS = 3  # key fixes in a row that a route may ignore
SURCHARGE_BY_RANK = np.array([0, 0, 0.02, 0.04, 0.07, 0.14, 0.2, 0.4, 0.45])  # per metre: drivers keep to larger roads
ACCESS_M = {"yes": 0, "destination": 10, "private": 40, "no": 70}  # on entering
BARRIER_M = 50
TURN_M = 4  # for a right angle


class Costs(NamedTuple):
    """The model's parameters."""

    radius_m: float
    noise_m: float
    u_turn_m: float
    tail: float = 4.0  # degrees of freedom of the Student's t that a fix's distance from its road follows
    heading: float = 3.0  # for driving across a road
    heading_fade_m: float = 120.0  # the longer a step, the less its direction says of the road's
    detour_m: float = 8.0  # the detour that costs one, at the least
    detour_per_m: float = 0.05  # and its growth with the step's length
    detour_per_s: float = 0.3  # and with the step's time
    stray: float = 7.0  # for ignoring a fix
    off_road_m: float = 42.0  # a fix on no road costs as much as one this far from its road
    leave: float = 8.0  # for leaving the map's roads, and again for joining them
    beam: float = 10.0  # a hypothesis this much worse than the best is dropped


@inline_kernel
def distance_cost(squared_m2: float, costs: Costs) -> float:
    """The cost of a fix at some distance from its road."""
    return (costs.tail + 1) / 2 * np.log(1 + squared_m2 / (costs.tail * costs.noise_m**2))


@inline_kernel
def reach_m(straight_m: float, seconds: float) -> float:
    """The dearest route that is searched for between two fixes. Halos are sized by it."""
    return 1.8 * straight_m + 200 + min(10 * seconds, 600)

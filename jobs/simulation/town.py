"""A town of uneven blocks with three avenues, and a motorway with a diamond and a cloverleaf."""

from collections.abc import Iterator

import numpy as np

from jobs.simulation.ways import Way
from udfs.kernel import Array

HALF_MEDIAN_M = 9
MOTORWAY_Y, TRUNK_X = -700, 4400
LOOP_M, RAMP_M = 65, 400


def generate_town(seed: int = 0) -> list[Way]:
    """The town's ways. It is drawn square and then bent, which keeps shared positions shared."""
    rng = np.random.default_rng(seed)
    xs, ys = (np.r_[0, np.cumsum(rng.integers(12, 26, count) * 10)] for count in (18, 14))
    avenues = {("x", xs[5]): "Mill Avenue", ("x", xs[13]): "Harbour Avenue", ("y", ys[7]): "Grand Boulevard"}
    crossings = {
        axis: np.concatenate(
            [[at - HALF_MEDIAN_M, at + HALF_MEDIAN_M] if (axis, at) in avenues else [at] for at in values]
        )
        for axis, values in (("x", xs), ("y", ys))
    }
    ways = []
    for axis, other, values in (("x", "y", xs), ("y", "x", ys)):
        for number, at in enumerate(values):
            if name := avenues.get((axis, at)):
                stops = (
                    crossings[other]
                    if axis == "x"
                    else np.r_[crossings[other], TRUNK_X - HALF_MEDIAN_M, TRUNK_X + HALF_MEDIAN_M]
                )
                ways += _dual(axis, at, stops, {"highway": "primary", "name": name})
            else:
                is_through = number % 3 == 0 or number == len(values) - 1
                stops = crossings[other][slice(None) if is_through else slice(rng.integers(3), -1 - rng.integers(3))]
                tags = {
                    "highway": "secondary" if is_through else "residential",
                    "name": f"{axis.upper()}{number} Street",
                }
                ways.append(Way(_straight(axis, at, stops), tags))
    ways += _bypass(xs[9], ys[7])
    return [Way(way.xy + 45 * np.sin(way.xy[:, ::-1] / (620, 810)), way.tags) for way in ways]


def _straight(axis: str, at: float, stops: Array) -> Array:
    """A line on which `axis` is constant, with a vertex at each stop and enough between them to bend."""
    along = np.union1d(stops, np.arange(stops.min() + 0.5, stops.max() - 1, 60)[1:])
    return np.column_stack([np.full(len(along), at), along])[:, :: 1 if axis == "x" else -1].astype(float)


def _dual(axis: str, at: float, stops: Array, tags: dict[str, str]) -> list[Way]:
    right = HALF_MEDIAN_M if axis == "x" else -HALF_MEDIAN_M
    there, back = _straight(axis, at + right, stops), _straight(axis, at - right, stops)[::-1]
    return [Way(line, tags | {"oneway": "yes"}) for line in (there, back)]


def _bypass(diamond_x: float, boulevard_y: float) -> Iterator[Way]:
    exits = np.array([-RAMP_M, -HALF_MEDIAN_M - LOOP_M, HALF_MEDIAN_M + LOOP_M, RAMP_M])
    motorway_stops = np.r_[-600, diamond_x - RAMP_M, diamond_x + RAMP_M, TRUNK_X + exits, TRUNK_X + 1200]
    yield from _dual("y", MOTORWAY_Y, motorway_stops, {"highway": "motorway", "ref": "A1"})
    trunk_stops = np.r_[MOTORWAY_Y - 1000, MOTORWAY_Y + exits, boulevard_y - HALF_MEDIAN_M, boulevard_y + HALF_MEDIAN_M]
    yield from _dual("x", TRUNK_X, trunk_stops, {"highway": "trunk", "ref": "B7"})
    feeder_stops = np.array([MOTORWAY_Y - 500, MOTORWAY_Y - 90, MOTORWAY_Y + 90, 0])
    yield Way(_straight("x", diamond_x, feeder_stops), {"highway": "secondary", "name": "Station Road"})

    ramp = {"highway": "motorway_link", "oneway": "yes"}
    diamond = np.array([[-RAMP_M, -HALF_MEDIAN_M], [-250, -25], [-100, -75], [0, -90]])
    for side in (1, -1):
        for line in (diamond, (diamond * (-1, 1))[::-1]):
            yield Way(side * line + (diamond_x, MOTORWAY_Y), ramp)

    centre, sweep = HALF_MEDIAN_M + LOOP_M, np.radians(np.linspace(90, -180, 19))
    loop = np.column_stack([centre + LOOP_M * np.cos(sweep), -centre + LOOP_M * np.sin(sweep)])
    outer = np.array([[HALF_MEDIAN_M, -RAMP_M], [40, -260], [150, -150], [260, -40], [RAMP_M, -HALF_MEDIAN_M]])
    for quarter in range(4):
        turned = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), quarter)
        for line in (loop, outer):
            yield Way((line @ turned).round(3) + np.array([TRUNK_X, MOTORWAY_Y]), ramp)

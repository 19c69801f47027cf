"""Draw the roads around a centre."""

from collections.abc import Sequence

import numpy as np

from udfs.kernel import Array, kernel

RAMPS, FAST, MAIN, MINOR = range(4)
SPAN = np.dtype(("f4", 5))  # both ends in metres from the centre, and the kind of road
VIEW_M = 1500  # from the centre; enough for a turned picture of 2 km
# For each kind of road, its channel and its brightness.
IN_COLOUR = np.array([[0, 1], [1, 1], [2, 1], [2, 0.4]])
IN_WHITE = np.array([[0, 1.0]] * 4)


def draw(
    scenes: Sequence[bytes], coverage_m: float, pixels: int, in_colour: bool, random: np.random.Generator | None = None
) -> Array:
    """A picture of each scene. Given a generator, each is also turned, mirrored, stretched and shifted at random.

    In colour, lines are thin and smooth. Otherwise they are as in the paper: white, and two pixels wide.
    """
    pictures = np.zeros((len(scenes), 3 if in_colour else 1, pixels, pixels), np.float32)
    for scene, picture in zip(scenes, pictures, strict=True):
        matrix, shift_m = np.eye(2), np.zeros(2)
        if random:
            angle, scale = random.uniform(0, 2 * np.pi), np.exp(random.normal(0, 0.2) + random.normal(0, 0.07, 2))
            turned = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            matrix, shift_m = turned * scale * (random.choice([-1, 1]), 1), random.normal(0, 25, 2)
        spans = np.frombuffer(scene, np.float32).reshape(-1, *SPAN.shape)
        ends = (spans[:, :4].reshape(-1, 2) @ matrix + shift_m) * (pixels / coverage_m) + (pixels - 1) / 2
        _stroke(
            picture,
            ends.reshape(-1, 4),
            (IN_COLOUR if in_colour else IN_WHITE)[spans[:, 4].astype(int)],
            1 if in_colour else 1.5,
        )
    return pictures if in_colour else np.repeat(pictures.round(), 3, axis=1)


@kernel
def _stroke(picture: Array, ends: Array, pens: Array, reach: float) -> None:
    """A pixel's brightness falls with its distance from the nearest line, to nothing at `reach`."""
    last = picture.shape[1] - 1
    for i in range(len(ends)):
        x, y, dx, dy = ends[i, 0], ends[i, 1], ends[i, 2] - ends[i, 0], ends[i, 3] - ends[i, 1]
        plane = picture[int(pens[i, 0])]
        for row in range(max(int(min(y, y + dy) - reach), 0), min(int(max(y, y + dy) + reach), last) + 1):
            for col in range(max(int(min(x, x + dx) - reach), 0), min(int(max(x, x + dx) + reach), last) + 1):
                share = min(max(((col - x) * dx + (row - y) * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                apart = np.sqrt((col - x - share * dx) ** 2 + (row - y - share * dy) ** 2)
                plane[row, col] = max(plane[row, col], pens[i, 1] * min(reach - apart, 1.0))

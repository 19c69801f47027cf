"""Generated interchanges, as scenes for the networks to be pre-trained on.

Each is drawn square, with the motorway along x and ramps in the first quadrant that are mirrored into the others.
It is then skewed and bent, and streets are scattered around it.
"""

import numpy as np
from scipy.interpolate import make_interp_spline

from conf.patterns import LABELS
from udfs.junctions.pictures import FAST, MAIN, MINOR, RAMPS, SPAN, VIEW_M
from udfs.kernel import Array

QUADRANTS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
FREE_FLOWING = ("trumpet", "t_shape", "cloverleaf", "butterfly", "turbine")
Line = tuple[Array, int]


class _Draft:
    """The parts of one interchange, which share a size."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random, self.loop_m, self.long_m = random, random.uniform(22, 80), random.uniform(230, 520)
        self.stretch = np.array([1, 1]) if random.random() < 0.6 else random.permutation([1, random.uniform(1.3, 2.4)])

    def curve(self, *points: tuple[float, float]) -> Array:
        through = np.array(points, float) * np.exp(self.random.normal(0, 0.07, (len(points), 2)))
        along = np.r_[0, np.cumsum(np.hypot(*np.diff(through, axis=0).T) ** 0.5)]
        return make_interp_spline(along, through, k=2)(np.linspace(0, along[-1], 6 * len(points)))

    def arc(self, centre: tuple[float, float], radius_m: float, from_deg: float, to_deg: float) -> Array:
        angles = np.radians(np.linspace(from_deg, to_deg, 18))
        return centre + radius_m * np.column_stack([np.cos(angles), np.sin(angles)])

    def loop(self) -> Array:
        radius_m = self.loop_m * self.random.uniform(0.85, 1.15)
        return self.arc((radius_m + 8, radius_m + 8), radius_m, -90, 180) * self.stretch

    def outer(self, has_loop: bool) -> Array:
        bulge_m = 2.1 * self.loop_m + 15 if has_loop else self.long_m * self.random.uniform(0.2, 0.45)
        far_m = max(self.long_m, 1.7 * bulge_m)
        return self.curve(
            (far_m, 8), (0.72 * far_m, 0.3 * bulge_m), (bulge_m, bulge_m), (0.3 * bulge_m, 0.72 * far_m), (8, far_m)
        ) * (self.stretch if has_loop else 1)

    def sweep(self) -> Array:
        """A crossing turn, from the x axis round the far side of the centre to the y axis."""
        round_m, far_m = self.random.uniform(-20, 2 * self.loop_m), self.long_m
        return self.curve(
            (far_m, -8),
            (far_m / 2, -20 - round_m / 2),
            (-round_m * 0.7, -round_m * 0.7),
            (-20 - round_m / 2, far_m / 2),
            (-8, far_m),
        )

    def straight(self, end_m: float, short_m: float = 0) -> Array:
        return self.curve((self.long_m, 8), ((self.long_m + short_m) / 2, 8 + 0.4 * end_m), (short_m, end_m))

    def folded(self) -> list[Array]:
        radius_m = self.loop_m
        top = np.r_[self.arc((1.5 * radius_m, radius_m + 8), radius_m, -90, 90), [(0, 2 * radius_m + 8)]]
        far_m = max(self.long_m, 4 * radius_m)
        return [
            top,
            self.curve(
                (far_m, 8), (2.9 * radius_m, radius_m), (1.8 * radius_m, 2 * radius_m + 18), (0, 2 * radius_m + 18)
            ),
        ]

    def trumpet(self) -> list[Array]:
        radius_m = self.loop_m
        wrap = self.curve(
            (8, -50),
            (8, radius_m),
            (-radius_m, 2 * radius_m + 25),
            (-2.5 * radius_m, 1.3 * radius_m),
            (-max(self.long_m, 4 * radius_m), 8),
        )
        return [np.r_[self.loop() * (-1, 1), [(-4, -50)]], wrap * self.stretch]

    def free_flowing(self, label: str, sides: Array) -> list[Array]:
        if label in ("trumpet", "t_shape"):
            crossing = self.trumpet() if label == "trumpet" else [self.sweep() * side for side in QUADRANTS[2:]]
            return [*crossing, *(self.outer(False) * side for side in QUADRANTS[2:])]
        loops = {"cloverleaf": 4, "butterfly": int(self.random.integers(1, 4)), "turbine": 0}[label]
        inner = [self.loop() * side if n < loops else self.sweep() * -side for n, side in enumerate(sides)]
        return [*inner, *(self.outer(n < loops) * side for n, side in enumerate(sides))]

    def ramps(self, label: str) -> list[Array]:
        """Of one pattern."""
        random, sides = self.random, self.random.permutation(QUADRANTS)
        end_m = random.uniform(25, 170)
        if label in FREE_FLOWING:
            return self.free_flowing(label, sides)
        if label == "partial_cloverleaf":
            upper, lower = (random.choice([-1, 1]), 1), (random.choice([-1, 1]), -1)
            ramps = [ramp * upper for ramp in self.folded()]
            ramps += (
                [ramp * lower for ramp in self.folded()]
                if random.random() < 0.65
                else [self.straight(end_m) * side for side in QUADRANTS[2:]]
            )
            return ramps + [
                self.straight(2 * self.loop_m) * (-side[0], side[1]) for side in (upper, lower) if random.random() < 0.3
            ]
        if label == "roundabout":
            return [self.straight(0.9 * self.loop_m, 0.5 * self.loop_m) * side for side in sides]
        if label == "diamond":
            return [self.straight(end_m) * side for side in sides[: 3 + (random.random() < 0.85)]]
        if label == "other":
            return [(self.straight(end_m) if random.random() < 0.6 else self.outer(False)) * side for side in sides[:2]]
        slip = self.arc((end_m / 2, end_m / 2), end_m / 2 - 8, 180, 270)
        lay_by = self.curve((-self.long_m, 8), (-60, 40), (60, 40), (self.long_m, 8))
        return [slip * side for side in sides] if random.random() < 0.5 else [lay_by, -lay_by]

    def roads(self, label: str) -> list[Line]:
        """The motorway, what crosses it, and other streets."""
        random, along = self.random, np.linspace(-VIEW_M, VIEW_M, 41)
        is_free = label in FREE_FLOWING
        has_stem = label in ("trumpet", "t_shape")
        kind = MAIN if label == "none" and random.random() < 0.6 else FAST
        lines = [(np.column_stack([along, np.full(41, y)]), kind) for y in (-7, 7)]
        across = np.linspace(-random.uniform(300, VIEW_M), -50, 15) if has_stem else along
        if label == "roundabout":  # the cross street ends on it
            arm = np.column_stack([np.zeros(15), np.linspace(self.loop_m, VIEW_M, 15)])
            ring = self.arc((0, 0), self.loop_m, 0, 360), random.choice([MAIN, RAMPS, FAST], p=[0.6, 0.3, 0.1])
            lines += [ring, *((side * arm, MAIN) for side in (1, -1) if random.random() < 0.85)]
        elif is_free or random.random() < 0.8:  # some maps lack the cross streets
            kind = random.choice([FAST, RAMPS if has_stem else FAST, MAIN]) if is_free else MAIN
            lines += [
                (np.column_stack([np.full(len(across), x), across]), kind)
                for x in ((-7, 7) if is_free or random.random() < 0.3 else (0,))
            ]
        for _ in range(random.choice([0, 3, 12, 40])):
            steps = random.normal(0, 90, 2) + random.normal(0, 35, (5, 2))
            lines.append(
                (
                    random.uniform(-900, 900, 2) + np.cumsum(steps, axis=0),
                    random.choice([MINOR, MAIN, RAMPS], p=[0.72, 0.25, 0.03]),
                )
            )
        return lines


def generate_scenes(count: int, seed: int) -> tuple[list[bytes], Array]:
    """Scenes, and the numbers of their labels."""
    random, scenes, labels = np.random.default_rng(seed), [], np.arange(count) % len(LABELS)
    for label in labels:
        draft = _Draft(random)
        ramps = draft.ramps(LABELS[label])
        mistagged = random.random(len(ramps)) < random.choice([0, 0, 0.3])  # mappers carry a road's class on to a ramp
        ramp_kinds = np.where(mistagged, random.choice([FAST, MAIN]), RAMPS)
        lines = [*zip(ramps, ramp_kinds, strict=True), *draft.roads(LABELS[label])]
        skew, wave_m, phase = (
            np.array([[1, 0], [random.normal(0, 0.3), 1]]),
            random.uniform(250, 800),
            random.uniform(0, 7, 2),
        )
        ends = np.concatenate([np.stack([xy[:-1], xy[1:]], axis=1) for xy, _ in lines]) @ skew
        ends += random.uniform(0, 0.2) * wave_m * np.sin(ends[..., ::-1] / wave_m + phase)
        kinds = np.concatenate([np.full(len(xy) - 1, kind) for xy, kind in lines])
        ends -= ends[: sum(len(ramp) - 1 for ramp in ramps)].mean(axis=(0, 1))
        scenes.append(np.column_stack([ends.reshape(-1, 4), kinds]).astype(SPAN.base).tobytes())
    return scenes, labels

"""The level of a road whose class no model has learned, from its stroke."""

import numpy as np
import pandas as pd

from conf.classes import NOT_FOR_CARS, RANKS

# For each rank, in thousands: the least scale, what a stroke of `USUAL_M` would get, and the greatest.
SCALES = 1000 * np.array([
    (600, 2500, 20_000), (250, 1300, 8000), (120, 600, 3000), (80, 380, 900), (55, 240, 450), (25, 190, 240),
    (20, 220, 110), (15, 150, 70), (5, 70, 60),
])  # fmt: skip
WITHOUT_RANK = 1000 * np.array([10, 250, 20_000])
MINOR = (*NOT_FOR_CARS, *(name for name in RANKS if name.endswith("_link")))  # a link is raised where it is needed
USUAL_M, USUAL_SEGMENT_M = 5000, 300
SPARSENESS_POWER = 0.15


def stroke_levels(roads: pd.DataFrame) -> pd.Series:
    """A level grows with the stroke's length, and a little in open country, where junctions are few."""
    ranks = roads["class"].map(RANKS | dict.fromkeys(MINOR, len(SCALES) - 1))
    has_rank, stroke_m = ranks.notna().to_numpy(), roads["stroke_m"]
    least, usual, most = np.where(has_rank[:, None], SCALES[ranks.fillna(0).astype(int)], WITHOUT_RANK).T
    sparseness = stroke_m / roads["stroke_segments"] / USUAL_SEGMENT_M
    scale = usual * (stroke_m / USUAL_M) ** np.where(has_rank, 0.5, 1) * sparseness**SPARSENESS_POWER
    return np.log10(scale.clip(least, most).mask(roads["is_connector"], SCALES.min())).round(5)

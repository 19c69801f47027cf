"""Precision, recall and their kin."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def rates(right: float, found: float, true: float) -> dict[str, float]:
    """From how much was found, how much is true, and how much of what was found is right."""
    figures = {
        "precision": (right, found), "recall": (right, true), "f1": (2 * right, found + true),
        "iou": (right, found + true - right),
    }  # fmt: skip
    return {name: round(float(part / whole), 4) if whole else 0.0 for name, (part, whole) in figures.items()}


def label_rates(found: NDArray[np.bool_], labels: NDArray[np.float64]) -> dict[str, float]:
    """The rates of a classifier, over the rows whose label is not NaN."""
    return rates((found & (labels == 1)).sum(), (found & ~np.isnan(labels)).sum(), (labels == 1).sum())


def object_rates(parts: pd.DataFrame, min_iou: float, min_length_m: float) -> dict[str, dict[str, float]]:
    """Rates by length and by whole object, from each part's `length_m` and its `true` and `found` object, or null."""
    true_m, found_m = (parts.groupby(name)["length_m"].sum() for name in ("true", "found"))
    both = parts.groupby(["true", "found"], as_index=False)["length_m"].sum()
    union_m = both["true"].map(true_m) + both["found"].map(found_m) - both["length_m"]
    same = both[both["length_m"] >= min_iou * union_m]
    is_long_true, is_long_found = true_m >= min_length_m, found_m >= min_length_m
    is_long = same["true"].map(is_long_true).astype(bool) | same["found"].map(is_long_found).astype(bool)
    true, found = (
        (long | long.index.isin(same.loc[is_long, name])).sum()
        for name, long in (("true", is_long_true), ("found", is_long_found))
    )
    return {
        "length": rates(both["length_m"].sum(), found_m.sum(), true_m.sum()),
        "road": rates(is_long.sum(), found, true),
    }


def pair_up(
    ones: NDArray[np.float64], others: NDArray[np.float64], within: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As many pairs of points as lie near enough, one to one, as their positions in the two arrays."""
    apart = cdist(ones, others)
    one, other = linear_sum_assignment(np.where(apart <= within, apart, 1000 * within))
    is_near = apart[one, other] <= within
    return one[is_near], other[is_near]

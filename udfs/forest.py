"""Evaluate the trees that `models.forest` stores."""

import numpy as np
from scipy.special import expit

from models.folder import Arrays
from udfs.kernel import Array, kernel

ROWS_AT_ONCE = 256


def forest_probability(arrays: Arrays, prefix: str, features: Array) -> Array:
    """Each row's probability. The leaves that it reaches add up to its logit."""
    feature, split, children, roots = (arrays[prefix + n].copy() for n in ("feature", "split", "children", "roots"))
    return expit(
        arrays[prefix + "bias"] + _sums(feature, split, children, roots, np.ascontiguousarray(features, np.float32))
    )


@kernel
def _sums(feature: Array, split: Array, children: Array, roots: Array, rows: Array) -> Array:
    sums = np.zeros(len(rows))
    for first in range(0, len(rows), ROWS_AT_ONCE):  # neighbouring rows take the same branches, which the CPU learns
        for root in roots:
            for row in range(first, min(first + ROWS_AT_ONCE, len(rows))):
                node = root
                while feature[node] >= 0:
                    node = children[node, 0] if rows[row, feature[node]] <= split[node] else children[node, 1]
                sums[row] += split[node]
    return sums

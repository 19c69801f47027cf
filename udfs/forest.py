"""Evaluate the trees that `models.forest` stores."""

import numpy as np
from scipy.special import expit

from models.folder import Arrays
from models.forest import pooled
from udfs.kernel import Array, inline_kernel, kernel

ROWS_AT_ONCE = 256


Trees = tuple[Array, Array, Array, Array]


def forest_probability(arrays: Arrays, prefix: str, features: Array) -> Array:
    """Each row's probability. The leaves that it reaches add up to its logit."""
    return expit(arrays[prefix + "bias"] + _sums(_trees(arrays, prefix), np.ascontiguousarray(features, np.float32)))


def class_probabilities(arrays: Arrays, prefix: str, features: Array, opinion: Array) -> Array:
    """Each row's probability of each class, given another classifier's opinion too."""
    leaves = _leaves(_trees(arrays, prefix), np.ascontiguousarray(features, np.float32))
    return pooled(arrays[prefix + "votes"][leaves].mean(axis=1, dtype=float), opinion, arrays[prefix + "powers"])


def _trees(arrays: Arrays, prefix: str) -> Trees:
    feature, split, children, roots = (arrays[prefix + n].copy() for n in ("feature", "split", "children", "roots"))
    return roots, feature, split, children


@inline_kernel
def _leaf(trees: Trees, node: int, rows: Array, row: int) -> float:
    _, feature, split, children = trees
    while feature[node] >= 0:
        node = children[node, 0] if rows[row, feature[node]] <= split[node] else children[node, 1]
    return split[node]


@kernel
def _sums(trees: Trees, rows: Array) -> Array:
    sums = np.zeros(len(rows))
    for first in range(0, len(rows), ROWS_AT_ONCE):  # neighbouring rows take the same branches, which the CPU learns
        for root in trees[0]:
            for row in range(first, min(first + ROWS_AT_ONCE, len(rows))):
                sums[row] += _leaf(trees, root, rows, row)
    return sums


@kernel
def _leaves(trees: Trees, rows: Array) -> Array:
    leaves = np.empty((len(rows), len(trees[0])), np.int64)
    for row in range(len(rows)):
        for tree, root in enumerate(trees[0]):
            leaves[row, tree] = int(_leaf(trees, root, rows, row))
    return leaves

"""Trees fitted by scikit-learn, stored as plain arrays. `udfs.forest` evaluates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.folder import Arrays

Floats = NDArray[np.floating[Any]]
CERTAIN = 10.0  # as a logit


def fit_boosted(features: Floats, labels: Floats, prefix: str, count: int) -> Arrays:
    """Gradient-boosted trees, whose leaves add up to a logit."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    if len(np.unique(labels)) < 2:  # nothing to tell apart, and scikit-learn would call the one class 0
        leaf = np.zeros(1), np.zeros(1), np.full((1, 2), -1), np.zeros(1)
        return _arrays([leaf], CERTAIN if labels.any() else -CERTAIN, prefix)
    options = {"l2_regularization": 5, "max_features": 0.3, "early_stopping": False, "random_state": 0}
    fitted = HistGradientBoostingClassifier(max_iter=count, **options).fit(features, labels)
    trees = []
    for [tree] in fitted._predictors:  # noqa: SLF001
        nodes = tree.nodes
        children = np.where(nodes["is_leaf"][:, None], -1, np.column_stack([nodes["left"], nodes["right"]]).astype(int))
        trees.append((nodes["feature_idx"], nodes["num_threshold"], children, nodes["value"]))
    return _arrays(trees, float(fitted._baseline_prediction.item()), prefix)  # noqa: SLF001


def _arrays(trees: Sequence[tuple[NDArray[Any], ...]], bias: float, prefix: str) -> Arrays:
    """All nodes in one list. A leaf has the feature -1, and keeps its value in `split`."""
    features, thresholds, children, values = (np.concatenate(parts) for parts in zip(*trees, strict=True))
    sizes = [len(tree[0]) for tree in trees]
    roots, is_leaf = np.cumsum([0, *sizes[:-1]]), children[:, 0] < 0
    arrays = {
        "feature": np.where(is_leaf, -1, features).astype(np.int16),
        "split": np.where(is_leaf, values, thresholds).astype(np.float64),
        "children": np.where(is_leaf[:, None], 0, children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        "roots": roots.astype(np.int32),
        "bias": np.array([bias]),
    }
    return {prefix + name: np.ascontiguousarray(array) for name, array in arrays.items()}

"""Trees fitted by scikit-learn, stored as plain arrays. `udfs.forest` evaluates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.folder import Arrays
from models.scores import label_rates

Floats = NDArray[np.floating[Any]]
FOLDS, MIN_SPEARMAN = 5, 0.1
CERTAIN = 10.0  # as a logit


def fit_boosted(features: Floats, labels: Floats, prefix: str, count: int, **tuning: float) -> Arrays:
    """Gradient-boosted trees, whose leaves add up to a logit."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    if len(np.unique(labels)) < 2:  # nothing to tell apart, and scikit-learn would call the one class 0
        leaf = np.zeros(1), np.zeros(1), np.full((1, 2), -1), np.zeros(1)
        return _arrays([leaf], CERTAIN if labels.any() else -CERTAIN, prefix)
    options = {"l2_regularization": 5, "max_features": 0.3, "early_stopping": False, "random_state": 0}
    fitted = HistGradientBoostingClassifier(max_iter=count, **options | tuning).fit(features, labels)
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


def select_by_spearman(features: Floats, labels: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The columns whose ranks go with the labels, as the side-road paper chooses them; at least the best."""
    from scipy.stats import spearmanr

    strength = np.array([abs(spearmanr(values, labels)[0]) if np.ptp(values) else 0 for values in features.T])
    return np.flatnonzero(strength >= min(MIN_SPEARMAN, strength.max()))


def fit_random_forest(
    features: Floats, labels: NDArray[np.bool_], columns: NDArray[np.intp], prefix: str
) -> tuple[Arrays, dict[str, float]]:
    """A forest on some columns, and its five-fold scores.

    The folds' votes are also fitted to the labels (Platt's scaling), and the leaves scaled to add up to that logit.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    forest, chosen = RandomForestClassifier(100, min_samples_leaf=3, random_state=0), features[:, columns]
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    votes = cross_val_predict(forest, chosen, labels, cv=folds, method="predict_proba")[:, 1:]
    scaling = LogisticRegression(C=100).fit(votes, labels)
    trees = [
        (
            columns[tree.feature.clip(0)],
            tree.threshold,
            np.column_stack([tree.children_left, tree.children_right]),
            tree.value[:, 0, 1] * scaling.coef_.item() / forest.n_estimators,
        )
        for tree in (fitted.tree_ for fitted in forest.fit(chosen, labels).estimators_)
    ]
    return _arrays(trees, scaling.intercept_.item(), prefix), label_rates(scaling.predict(votes), labels.astype(float))


def fit_class_forest(
    features: Floats, labels: NDArray[np.int64], weights: Floats, folds: Sequence[Any], opinion: Floats, prefix: str
) -> Arrays:
    """A forest over several classes, whose leaves name rows of `votes`; and the best `powers` for `pooled`."""
    from scipy.optimize import minimize
    from sklearn.ensemble import RandomForestClassifier

    def fitted(rows: Any) -> RandomForestClassifier:
        return RandomForestClassifier(200, max_depth=14, random_state=0).fit(
            features[rows], labels[rows], weights[rows]
        )

    votes, classes = np.zeros(opinion.shape), opinion.shape[1]
    for seen, unseen in folds:
        forest = fitted(seen)
        votes[np.ix_(unseen, forest.classes_)] = forest.predict_proba(features[unseen])
    powers = minimize(
        lambda powers: -weights @ np.log(pooled(votes, opinion, powers)[np.arange(len(labels)), labels]),
        (1, 1),
        bounds=((0.3, 4), (0, 4)),
    ).x
    forest, trees, leaves = fitted(slice(None)), [], list[Floats]()
    for tree in (each.tree_ for each in forest.estimators_):
        is_leaf = tree.children_left < 0
        rows = sum(map(len, leaves)) + np.cumsum(is_leaf) - 1
        trees.append((tree.feature, tree.threshold, np.column_stack([tree.children_left, tree.children_right]), rows))
        leaves.append(tree.value[is_leaf, 0] @ np.eye(classes)[forest.classes_])
    return {
        **_arrays(trees, 0, prefix),
        f"{prefix}votes": np.concatenate(leaves, dtype=np.float32),
        f"{prefix}powers": powers,
    }


def pooled(votes: Floats, opinion: Floats, powers: Floats) -> Floats:
    """Calibrated probabilities from a forest's shares of votes and another classifier's opinion."""
    raised = (votes + 0.003) ** powers[0] * (opinion + 0.003) ** powers[1]
    return raised / raised.sum(axis=1, keepdims=True)

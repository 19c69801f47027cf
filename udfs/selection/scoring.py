"""The pandas UDF that scores roads. A road's level is the decimal logarithm of the largest scale that shows it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from models.folder import Arrays, Model
from models.forest import fit_boosted
from models.selection.design import DEFAULT, KEEP, SHOWN, Design, RoadGraph, road_graph, with_context, with_some_marks
from udfs.forest import forest_probability
from udfs.kernel import Array

TREES = "trees."
TREES_SHARE = 0.6
SPREAD = 0.9  # levels from the reference's to that of a road that is surely kept, or surely dropped
_networks: dict[tuple[str, str], Any] = {}  # by model version and method, for the life of the worker


def fit_trees(graph: RoadGraph, seed: int) -> Arrays:
    """The boosted trees that vote beside the default network."""
    random, features, labels = np.random.default_rng(seed), [], []
    for share in SHOWN * (1 if np.mean(graph.marks != 0) > 0.5 else 3):
        shown, is_asked = with_some_marks(graph, random, share)
        is_asked &= random.random(len(is_asked)) < (1 if share else 0.4)
        features.append(with_context(shown)[is_asked])
        labels.append(graph.marks[is_asked] == KEEP)
    tuning = {"learning_rate": 0.05, "max_features": 0.15, "min_samples_leaf": 60}
    return fit_boosted(np.concatenate(features), np.concatenate(labels), TREES, 250, **tuning)


def logits_of(graph: RoadGraph, method: str, model: Model) -> Array:
    """Each road's logit of being kept."""
    from models.selection.problem import load_selector, predict

    key, arrays = (model.version, method), model.arrays
    if key not in _networks:
        _networks[key] = load_selector(method, len(model.card["design"]["quotas"]), arrays)
    if method != DEFAULT:
        return predict(_networks[key], graph)
    features = with_context(graph)
    by_trees = logit(forest_probability(arrays, TREES, features).clip(1e-6, 1 - 1e-6))
    return TREES_SHARE * by_trees + (1 - TREES_SHARE) * predict(_networks[key], graph._replace(features=features))


def score(roads: pd.DataFrame, links: pd.DataFrame, method: str, model: Model) -> pd.DataFrame:
    """The `level` of the owned roads of learned classes. At the reference's scale, each class keeps about its quota."""
    design, roads = Design(**model.card["design"]), roads.sort_values("segment_id")
    graph = road_graph(roads, links, method, design)
    chance = expit(logits_of(graph, method, model) - np.array([*model.card["thresholds"][method], 0])[graph.types])
    scored = roads.assign(level=(np.log10(design.scale) + SPREAD * (2 * chance - 1)).round(5))
    return scored.loc[scored["owned"] & (graph.types < len(design.quotas)), ["segment_id", "level"]]

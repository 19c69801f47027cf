"""Train and score the selection model: a network for each method asked for."""

import hashlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from conf.errors import InputError
from jobs.job import Job
from jobs.learning.checkpoints import checkpoints_for
from jobs.learning.distributed import train_on
from jobs.learning.selection_labels import Region, load_region
from jobs.selection.marks import read_locks, with_marks
from jobs.selection.scoring import describe_roads
from jobs.stages.selection import select
from jobs.summary import say
from models.folder import Arrays, Model
from models.selection.design import DEFAULT, KEEP, Design, RoadGraph, road_graph
from models.selection.problem import SelectionProblem, load_selector, predict
from udfs.arrays import column
from udfs.kernel import Array
from udfs.selection.measures import agreement, shape_of, within_quotas
from udfs.selection.paper_features import column_names
from udfs.selection.scoring import fit_trees, logits_of
from udfs.transport import in_id_order

MIN_LABELS = 50  # of a class, to learn it
MOSTLY = 0.9  # with a lesser share of labels, the task is to fill in the same map
STEPS, PAPER_STEPS, VALIDATION_SHARE = 180, 600, 0.2


def train(job: Job, options: Namespace) -> Model:
    """Train on `--roads`, and score on `--held-out`."""
    regions, scale = [], job.settings.training.reference_scale
    for roads in options.roads:
        regions.append(load_region(job, roads, options, scale))
        scale = regions[0].scale
    design = design_of(regions)
    graphs: dict[str, RoadGraph] = {
        method: graph_of(job, regions, method, design) for method in job.settings.training.methods
    }
    model = fit(job, regions, graphs, design, options)
    held_out = evaluate(job, model, Namespace(**vars(options) | {"roads": options.held_out}))
    return Model(model.card | {"held_out": held_out}, model.weights)


def design_of(regions: Sequence[Region]) -> Design:
    """The classes that have enough labels, with their quotas. Position is a feature only to fill in the same map."""
    labels = _labels(regions)
    by_class = labels[labels["mark"] != 0].assign(keep=labels["mark"] == KEEP).groupby("class")["keep"]
    quotas = by_class.mean()[by_class.size() >= MIN_LABELS].round(4)
    if not 0 < quotas.mean() < 1:
        raise InputError(
            f"{regions[0].name}: training needs {MIN_LABELS} labelled roads of one class, some kept and some dropped."
        )
    return Design(regions[0].scale, quotas.to_dict(), bool((labels["mark"] != 0).mean() < MOSTLY))


def graph_of(job: Job, regions: Sequence[Region], method: str, design: Design) -> RoadGraph:
    """The regions' roads as a method reads them, in the order of `_labels`, with no marks."""
    described = [describe_roads(job, with_marks(job, r.roads, []), r.meshes, method, design) for r in regions]
    roads, links = (
        pd.concat([each[name].frame.toArrow().to_pandas() for each in described]) for name in ("roads", "links")
    )
    ordered = _labels(regions)[["segment_id"]].merge(roads.drop_duplicates("segment_id"))
    return road_graph(ordered, links.drop_duplicates(list(links.columns[:3])), method, design)


def fit(job: Job, regions: Sequence[Region], graphs: dict[str, RoadGraph], design: Design, options: Namespace) -> Model:
    """The model of some labelled regions, given each method's graph of them."""
    labels, arrays = _labels(regions), dict[str, Any]()
    marks = labels["mark"].where(labels["class"].isin(list(design.quotas)), 0).to_numpy()
    card: dict[str, Any] = {
        "kind": "selection", "design": design._asdict(),
        "too_few": sorted(set(labels["class"].dropna()) - set(design.quotas)),
        "labels": [path.name for path in (*options.reference, *options.labels)],
        "data": [{"region": Path(r.name).name, "labels": int((r.marks != 0).sum())} for r in regions],
    }  # fmt: skip
    data_hash = hashlib.sha256(labels["segment_id"].to_numpy().tobytes() + marks.tobytes()).hexdigest()
    for method, graph in graphs.items():
        say(f"Training {method} on {np.count_nonzero(marks):,} labelled roads ...")
        is_validation = (np.random.default_rng(0).random(len(marks)) < VALIDATION_SHARE) & (method == "gat")
        arrays |= _fit_method(job, graph._replace(marks=marks * ~is_validation), method, design, data_hash, options)
        if method == "gat":
            card["importance"] = feature_importance(graph._replace(marks=marks * is_validation), design, arrays)
    draft, thresholds = Model.of(card, arrays), {}
    for method, graph in graphs.items():
        logits = logits_of(graph, method, draft)
        thresholds[method] = [
            round(np.quantile(logits[(graph.types == number) & (marks != 0)], 1 - quota), 4)
            for number, quota in enumerate(design.quotas.values())
        ]
    return Model.of(card | {"thresholds": thresholds}, arrays)


def _fit_method(job: Job, graph: RoadGraph, method: str, design: Design, data_hash: str, options: Namespace) -> Arrays:
    problem, settings = SelectionProblem(graph, method, len(design.quotas)), job.settings.training
    steps = STEPS * (1 + design.has_coordinates) if method == DEFAULT else PAPER_STEPS
    epochs = -(-steps // np.count_nonzero(problem.labels_per_example))
    usual = {"epochs": epochs, "batch_size": options.workers, "learning_rate": 0.005, "decay": 0.1 ** (1 / epochs)}
    loop = settings.model_copy(
        update={name: value for name, value in usual.items() if name not in settings.model_fields_set}
    )
    weights = train_on(job.spark, options.workers, problem, loop, checkpoints_for(options, settings, data_hash, method))
    trees = fit_trees(graph, settings.seed) if method == DEFAULT else {}
    return {**{f"{method}.{name}": array for name, array in weights.items()}, **trees}


def feature_importance(graph: RoadGraph, design: Design, arrays: Arrays) -> dict[str, float]:
    """How far the GAT's AUC on labels that it never saw falls when each feature is masked by its mean."""
    selector, names, known = load_selector("gat", len(design.quotas), arrays), column_names(design), graph.marks != 0
    if len(np.unique(graph.marks[known])) < 2:
        return {}

    def auc(masked: str | None) -> float:
        features = np.where([name == masked for name in names], arrays["gat.mean"], graph.features)
        return roc_auc_score(graph.marks[known], predict(selector, graph._replace(features=features))[known])

    whole = auc(None)
    return {"auc": round(whole, 4), **{name: round(whole - auc(name), 4) for name in dict.fromkeys(names)}}


def evaluate(job: Job, model: Model, options: Namespace) -> dict[str, Any]:
    """Scores by region, on the labelled roads that are not locked."""
    scores = {}
    for roads in options.roads:
        region = load_region(job, roads, options, model.card["design"]["scale"])
        marked = with_marks(job, region.roads, read_locks(job))
        found = in_id_order(select(job, marked, region.meshes, model).tables["selection"].frame.toArrow())
        is_free = column(in_id_order(marked.frame.select("segment_id", "mark").toArrow()), "mark") == 0
        if not (is_free & (region.marks != 0)).any():
            raise InputError(f"{roads}: every labelled road is locked, so none is left to score.")
        scores[Path(roads).name] = judge(
            region, column(found, "score"), column(found, "max_scale") >= region.scale, is_free
        )
    return scores


def judge(region: Region, scores: Array, is_shown: Array, judged: Array) -> dict[str, Any]:
    """The selection at the labels' scale; and, as in the paper, the one that keeps as many of each class as they do."""
    judged, labels, classes = judged & (region.marks != 0), region.marks == KEEP, column(region.table, "class")
    by_quota = is_shown.copy()
    by_quota[judged] = within_quotas(classes[judged], scores[judged], labels[judged])

    def measures(kept: Array) -> dict[str, Any]:
        groups = {str(name): judged & (classes == name) for name in pd.unique(classes[judged])}
        return {
            **agreement(kept[judged], scores[judged], labels[judged]), **shape_of(region.table, kept, judged),
            "classes": {name: agreement(kept[at], scores[at], labels[at]) for name, at in sorted(groups.items())},
        }  # fmt: skip

    reference = shape_of(region.table, np.where(judged, labels, is_shown), judged)
    return {"by_quota": measures(by_quota), "at_scale": measures(is_shown), "reference": reference}


def _labels(regions: Sequence[Region]) -> pd.DataFrame:
    """Every road once, in the order of the cells."""
    rows = [r.table.select(["segment_id", "class", "cell"]).to_pandas().assign(mark=r.marks) for r in regions]
    return pd.concat(rows).drop_duplicates("segment_id").sort_values(["cell", "segment_id"], ignore_index=True)

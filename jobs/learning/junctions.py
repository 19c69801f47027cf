"""Train and score the junction model: the forest that infers ramps, and the stack that names patterns."""

import hashlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.model_selection import GroupKFold

from conf.errors import InputError
from conf.patterns import LABELS, NOT_IN_PAPER, PATTERNS
from jobs.job import Job
from jobs.learning.checkpoints import checkpoints_for
from jobs.learning.distributed import train_on
from jobs.learning.junction_labels import pair_with, read_positions, within
from jobs.learning.regions import build_region, whole_segments
from jobs.simulation.interchanges import generate_scenes
from jobs.stages.junctions import find_candidates, name_patterns
from jobs.summary import say
from jobs.workspace import Table
from models.folder import Arrays, Model, load_model
from models.forest import fit_boosted, fit_class_forest
from models.junctions.networks import load_network
from udfs.arrays import column
from udfs.junctions import ramps, stack
from udfs.junctions.problem import BLOCK, PictureProblem
from udfs.kernel import Array
from udfs.multilane.fitting import without_tags
from udfs.network.turns import is_link
from udfs.transport import in_id_order

EPOCHS, GENERATED, RAMP_EXAMPLES = 12, 4000, 12_000
DOUBTFUL_WEIGHT, GENERATED_SHARE = 0.4, 0.1
PAPER_COVERAGES_M, COVERAGES_M = (500, 1000, 1500), (450, 800, 1400)


def train(job: Job, options: Namespace) -> Model:
    """Train on `--roads`, and score on `--held-out`."""
    labels = read_positions(options.labels)
    regions = {roads: build_region(job, {"roads": roads}, "network")["segments"] for roads in options.roads}
    forest = fit_ramps(regions)
    model = fit(
        job,
        pd.concat([examples_of(job, name, each, labels, forest) for name, each in regions.items()]),
        forest,
        options,
    )
    held_out = evaluate(job, model, Namespace(roads=options.held_out, labels=options.labels))
    return Model(model.card | {"held_out": held_out}, model.weights)


def fit_ramps(regions: dict[str, Table]) -> Arrays:
    """The forest that infers ramps, from the regions that tag theirs; if none does, the one that ships."""
    random, examples = np.random.default_rng(0), []
    for name, table in regions.items():
        segments = whole_segments(table, name)
        if is_link(segments).any():
            features, labels = ramps.ramp_examples(segments, without_tags(segments))
            rows = random.permutation(len(labels))[:RAMP_EXAMPLES]
            examples.append((features[rows], labels[rows]))
    if not examples:
        return ramps.forest_of(load_model("junctions").arrays)
    features, labels = (np.concatenate(parts, dtype=np.float32) for parts in zip(*examples, strict=True))
    return fit_boosted(features, labels, ramps.PREFIX, 150)


def examples_of(job: Job, roads: str, segments: Table, labels: pd.DataFrame, forest: Arrays) -> pd.DataFrame:
    """A region's labelled candidates."""
    say(f"Finding the candidates of {roads} ...")
    found = in_id_order(find_candidates(job, segments, forest).frame.toArrow())
    own = within(labels, whole_segments(segments, roads))
    label, row = pair_with(own, found)
    described = found.take(row).select(["spans", "topology"]).to_pandas()
    return pd.concat([own.iloc[label].reset_index(drop=True), described], axis=1).assign(region=Path(roads).name)


def fit(job: Job, examples: pd.DataFrame, forest: Arrays, options: Namespace) -> Model:
    """Pre-train on generated scenes, train a network without each fold, and fit the forest to what they say of it."""
    settings = job.settings.training
    coverages_m = settings.coverages_m or (COVERAGES_M if settings.network == "small" else PAPER_COVERAGES_M)
    design = stack.Design(settings.network, coverages_m, settings.folds)
    areas = pd.factorize((examples["lon"] // 0.5) * 1000 + examples["lat"] // 0.5)[0]
    if examples["pattern"].nunique() < 2 or len(examples) < 2 * settings.folds:
        raise InputError(
            f"Only {len(examples)} labels lie on interchanges of these roads. Give more, of several patterns."
        )
    areas = areas if areas.max() + 1 >= settings.folds else np.arange(len(examples))
    folds = list(GroupKFold(settings.folds).split(examples, groups=areas))
    scenes, labels = examples["spans"].tolist(), examples["pattern"].map(LABELS.index).to_numpy()
    weights = np.where(examples["sure"], 1, DOUBTFUL_WEIGHT)
    generated, generated_labels = generate_scenes(GENERATED, settings.seed)
    data_hash = hashlib.sha256(b"".join(scenes) + labels.tobytes()).hexdigest()

    def trained(name: str, coverage_m: float, chances: Array, start: Arrays | None) -> Arrays:
        say(f"Training the network for {coverage_m:g} m, {name} ...")
        blocks = max(settings.pictures // (EPOCHS * BLOCK), 1)
        problem = PictureProblem(
            design, coverage_m, [*scenes, *generated], np.r_[labels, generated_labels], chances, blocks, start
        )
        loop = settings.model_copy(
            update={
                "epochs": EPOCHS,
                "batch_size": options.workers,
                "learning_rate": 0.0003 if design.is_papers else 0.004,
                "decay": 0.8,
            }
        )
        return train_on(
            job.spark,
            options.workers,
            problem,
            loop,
            checkpoints_for(options, loop, data_hash, f"{coverage_m:g}-{name}"),
        )

    arrays, looks = dict(forest), np.zeros((len(coverages_m), len(examples), len(LABELS)))
    for number, coverage_m in enumerate(coverages_m):
        start = (
            None if design.is_papers else trained("generated", coverage_m, np.r_[0 * weights, np.ones(GENERATED)], None)
        )
        for fold, (seen, unseen) in enumerate(folds):
            chances = np.zeros(len(examples))
            chances[seen] = weights[seen] / np.sqrt(np.bincount(labels[seen], weights[seen])[labels[seen]])
            beside = np.full(GENERATED, 0 if design.is_papers else GENERATED_SHARE * chances.sum() / GENERATED)
            found = trained(f"fold-{fold + 1}", coverage_m, np.r_[chances, beside], start)
            arrays |= {
                stack.network_prefix(number, fold) + name: np.ascontiguousarray(array).reshape(array.shape)
                for name, array in found.items()
            }
            looks[number, unseen] = stack.look(
                [load_network(design.network, found)], [scenes[at] for at in unseen], design, coverage_m
            )
    features, opinion = stack.stacked(list(looks), np.stack(examples["topology"].tolist()), design)
    arrays |= fit_class_forest(features, labels, weights, folds, opinion, stack.PREFIX)
    card = {
        "kind": "junctions", "design": design._asdict(), "training": settings.model_dump(include={"pictures", "seed"}),
        "labels": [path.name for path in options.labels] or "Model-labelled from pictures.",
        "data": [{"region": name, "labels": len(rows)} for name, rows in examples.groupby("region")],
    }  # fmt: skip
    return Model.of(card, arrays)


def evaluate(job: Job, model: Model, options: Namespace) -> dict[str, Any]:
    """Scores over all regions together. Patterns are judged on the `sure` labels, and one not found counts as wrong."""
    labels, judged = read_positions(options.labels).drop_duplicates(), []
    for roads in options.roads:
        tables = build_region(job, {"roads": roads}, "network")
        own = within(labels, whole_segments(tables["segments"], roads))
        found = name_patterns(job, find_candidates(job, tables["segments"], model.arrays), model).frame.toArrow()
        judged.append(own.assign(found=_patterns_at(own, in_id_order(found))))
    if not judged:
        return {}
    rows = pd.concat(judged)
    real, sure = rows[rows["pattern"] != "none"], rows[(rows["pattern"] != "none") & rows["sure"]]
    if sure.empty:
        raise InputError(f"{options.roads[0]}: no label marks an interchange on these roads. Give --labels.")
    seven = sure[["pattern", "found"]].replace(list(NOT_IN_PAPER), "other")
    return {
        "labelled": len(real), "found": round((real["found"] != "none").mean(), 4),
        "nine_patterns": _report(sure, PATTERNS),
        "seven_patterns": _report(seven, [p for p in PATTERNS if p not in NOT_IN_PAPER]),
    }  # fmt: skip


def _patterns_at(labels: pd.DataFrame, found: pa.Table) -> Array:
    patterns, (label, row) = np.full(len(labels), "none", object), pair_with(labels, found)
    patterns[label] = column(found, "pattern")[row]
    return patterns


def _report(rows: pd.DataFrame, patterns: Sequence[str]) -> dict[str, Any]:
    true, found, names = rows["pattern"], rows["found"], [*patterns, "none"]
    scores = classification_report(true, found, labels=patterns, output_dict=True, zero_division=0)
    matrix = confusion_matrix(true, found, labels=names).tolist()
    return {
        "accuracy": round((true == found).mean(), 4),
        "patterns": {name: {key: round(value, 4) for key, value in scores[name].items()} for name in patterns},
        "confusion": {
            name: {other: n for other, n in zip(names, row, strict=True) if n}
            for name, row in zip(patterns, matrix, strict=False)
        },
    }

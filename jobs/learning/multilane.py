"""Train and score the multilane model: the graph network over meshes, and the forests over carriageways."""

import hashlib
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from conf.errors import InputError, unknown_name
from conf.settings import Training
from conf.tables import DESCRIPTORS
from jobs.job import Job
from jobs.learning.checkpoints import checkpoints_for
from jobs.learning.distributed import train_on
from jobs.learning.label_files import held_out, sources_of
from jobs.learning.multilane_labels import Region, load_region
from jobs.learning.regions import build_region
from jobs.multilane.mesh_classes import classify_meshes
from jobs.multilane.simplifying import assemble
from jobs.stages.multilane import find_members
from jobs.summary import say
from jobs.workspace import Table
from models.folder import Arrays, Model
from models.multilane.chebyshev import PREFIX, MeshProblem, load_network, predict
from models.multilane.mesh_graph import Shape, mesh_graph
from models.multilane.svm import classify_by_svm
from models.scores import label_rates, object_rates
from udfs.multilane.fitting import fit_forests, without_tags
from udfs.multilane.tag_rules import DOUBTFUL

MIN_IOU, MIN_ROAD_M = 0.8, 1000


def train(job: Job, options: Namespace) -> Model:
    """Train on `--roads`, and score on `--held-out`."""
    regions = [load_region(job, source.roads, source.labels) for source in sources_of(options)]
    model = fit(job, regions, options)
    return Model(model.card | {"held_out": evaluate(job, model, held_out(options))}, model.weights)


def fit(job: Job, regions: Sequence[Region], options: Namespace) -> Model:
    """The model of some labelled regions."""
    settings = job.settings.training
    weights, about = fit_network(job, regions, settings, options)
    say("Fitting the forests ...")
    forests = fit_forests([region.segments for region in regions], settings.seed)
    by_rule = "Made by rule from the one-way, name, ref, junction and link tags, which are not features."
    card = {
        "kind": "multilane", **about, "training": settings.model_dump(),
        "labels": [path.name for path in options.labels] or by_rule,
        "data": [{"region": r.name, "segments": len(r.segments), "meshes": len(r.meshes)} for r in regions],
    }  # fmt: skip
    return Model.of(card, {**weights, **forests})


def fit_network(
    job: Job, regions: Sequence[Region], settings: Training, options: Namespace
) -> tuple[Arrays, dict[str, Any]]:
    """The graph network's weights and its part of the card, which scores it and an SVM on any hidden labels."""
    shape = Shape(settings.descriptors or DESCRIPTORS, settings.depth, settings.order, settings.hidden)
    for name in set(shape.descriptors) - set(DESCRIPTORS):
        raise unknown_name("descriptor", name, DESCRIPTORS)
    meshes = pd.concat([region.meshes for region in regions]).drop_duplicates("mesh_id")
    is_hidden = np.random.default_rng(settings.seed).random(len(meshes)) >= settings.label_rate
    labels = np.where(is_hidden, np.nan, meshes["label"])
    if not {0, 1} <= set(labels):
        raise InputError(
            f"{regions[0].name}: training needs meshes that are multilane and others that are not. "
            "Tags mark the first only between named one-way roads; else give --labels."
        )
    graph = mesh_graph(meshes, pd.concat([region.links for region in regions]), shape.descriptors)
    checkpoints = checkpoints_for(
        options, settings, hashlib.sha256(graph.features.tobytes() + labels.tobytes()).hexdigest()
    )
    say(f"Training on {np.count_nonzero(~np.isnan(labels)):,} labelled meshes ...")
    trained = train_on(job.spark, options.workers, MeshProblem(graph, labels, shape), settings, checkpoints)
    weights, about = {PREFIX + name: array for name, array in trained.items()}, {"network": shape._asdict()}
    if is_hidden.any():
        found = {
            "network": predict(load_network(about["network"], weights), graph) >= 0.5,
            "svm": classify_by_svm(graph.features, labels),
        }
        hidden = meshes["label"].to_numpy()[is_hidden]
        about["hidden_meshes"] = {name: label_rates(each[is_hidden], hidden) for name, each in found.items()}
    return weights, about


def evaluate(job: Job, model: Model, options: Namespace) -> dict[str, Any]:
    """Scores by region. Roads are found with the tags that make the labels removed."""
    scores = {}
    for region in (load_region(job, source.roads, source.labels) for source in sources_of(options)):
        tables, labels = region.tables, region.meshes.set_index("mesh_id")["label"]
        classes = classify_meshes(job, tables["meshes"], tables["mesh_links"], model)
        probability = classes.frame.toArrow().to_pandas().set_index("mesh_id")["multilane_probability"]
        bare = Table(job.store(job.spark.createDataFrame(without_tags(region.segments))), len(region.segments))
        untagged = build_region(job, {"roads": region.name}, "junctions", tables | {"segments": bare})
        members = find_members(job, untagged, classes, model)
        roads = assemble(job, bare.frame.drop("road"), members)["multilane_roads"].frame
        found = roads.select(
            F.explode("segment_ids").alias("segment_id"), F.col("road_id").cast("string").alias("found")
        )
        parts = region.segments.select(["segment_id", "length_m", "road"]).to_pandas()
        parts = parts[parts["road"] != DOUBTFUL].merge(found.toArrow().to_pandas(), how="left")
        scores[region.name] = {
            "mesh": label_rates(probability[labels.index].to_numpy() >= 0.5, labels.to_numpy()),
            **object_rates(parts.assign(true=parts["road"].astype(str).where(parts["road"] >= 0)), MIN_IOU, MIN_ROAD_M),
        }
    return scores

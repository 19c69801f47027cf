"""Train and score the multilane model."""

import hashlib
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from conf.classes import MAIN_RANK, RANKS
from conf.errors import InputError, unknown_name
from conf.tables import DESCRIPTORS
from jobs.commands.run import say
from jobs.job import Job
from jobs.learning.checkpoints import checkpoints_for
from jobs.learning.distributed import train_on
from jobs.learning.regions import build_region
from jobs.tasks import by_partition
from models.folder import Model
from models.multilane.chebyshev import PREFIX, MeshProblem, load_network, predict
from models.multilane.mesh_graph import Shape, mesh_graph
from models.scores import rates
from udfs.multilane.mesh_labels import LABELS, label_meshes

MAX_MESHES = 5_000_000  # in one region, since every worker holds the whole training set


class Region(NamedTuple):
    """A region's meshes, in the order of their cells and with a `label` where one is known, and their links."""

    name: str
    meshes: pd.DataFrame
    links: pd.DataFrame


def load_region(job: Job, roads: str) -> Region:
    """Build and label a region's meshes."""
    say(f"Labelling {roads} ...")
    tables = build_region(job, {"roads": roads}, "meshes")
    meshes = tables["meshes"].frame
    if tables["meshes"].rows > MAX_MESHES:
        raise InputError(f"{roads}: it has over {MAX_MESHES:,} meshes. Use a part of it.")
    main = [name for name, rank in RANKS.items() if rank <= MAIN_RANK and not name.endswith("_link")]
    carriageways = tables["segments"].frame.where(F.col("oneway") & ~F.col("roundabout") & F.col("class").isin(main))
    carriageways = carriageways.select(
        "segment_id", F.struct(F.coalesce("name", "ref").alias("road"), "geometry").alias("one")
    )
    around = meshes.select("mesh_id", F.explode("segment_ids").alias("segment_id")).join(
        carriageways, "segment_id", "inner"
    )
    listed = meshes.join(around.groupBy("mesh_id").agg(F.collect_list("one").alias("carriageways")), "mesh_id", "inner")
    labels = by_partition(
        job, listed.select("mesh_id", "area_m2", "geometry", "carriageways"), label_meshes, {"labels": LABELS}
    )
    labelled = meshes.join(labels.tables["labels"].frame, "mesh_id", "left").select(
        "mesh_id", "cell", *DESCRIPTORS, F.coalesce("label", F.lit(0.0)).alias("label")
    )
    frame = labelled.toArrow().to_pandas().sort_values(["cell", "mesh_id"], ignore_index=True)
    return Region(Path(roads).name, frame, tables["mesh_links"].frame.toArrow().to_pandas())


def train(job: Job, options: Namespace) -> Model:
    """Train on `--roads`, and score on `--held-out`."""
    settings = job.settings.training
    shape = Shape(settings.descriptors or DESCRIPTORS, settings.depth, settings.order, settings.hidden)
    for name in set(shape.descriptors) - set(DESCRIPTORS):
        raise unknown_name("descriptor", name, DESCRIPTORS)
    regions = [load_region(job, roads) for roads in options.roads]
    meshes = pd.concat([region.meshes for region in regions]).drop_duplicates("mesh_id")
    if not (meshes["label"] == 1).any():
        raise InputError(
            f"{options.roads[0]}: its tags mark no multilane road; that takes named one-way roads."
        )
    hidden = np.random.default_rng(settings.seed).random(len(meshes)) >= settings.label_rate
    labels = np.where(hidden, np.nan, meshes["label"])
    graph = mesh_graph(meshes, pd.concat([region.links for region in regions]), shape.descriptors)
    checkpoints = checkpoints_for(
        options, settings, hashlib.sha256(graph.features.tobytes() + labels.tobytes()).hexdigest()
    )
    say(f"Training on {np.count_nonzero(~np.isnan(labels)):,} labelled meshes ...")
    weights = train_on(job.spark, options.workers, MeshProblem(graph, labels, shape), settings, checkpoints)
    card = {
        "kind": "multilane", "network": shape._asdict(), "training": settings.model_dump(),
        "labels": "Made by rule from the one-way, name and ref tags, which are not features.",
        "data": [{"region": r.name, "meshes": len(r.meshes), "multilane": int(r.meshes["label"].sum())} for r in regions],
    }  # fmt: skip
    model = Model.of(card, {PREFIX + name: array for name, array in weights.items()})
    return Model(model.card | {"held_out": evaluate(job, model, options.held_out)}, model.weights)


def evaluate(job: Job, model: Model, locations: Sequence[str]) -> dict[str, Any]:
    """Scores by region."""
    network, scores = load_network(model.card["network"], model.arrays), {}
    for region in (load_region(job, roads) for roads in locations):
        labels = region.meshes["label"].to_numpy()
        found = predict(network, mesh_graph(region.meshes, region.links, model.card["network"]["descriptors"])) >= 0.5
        scores[region.name] = {
            "mesh": rates((found & (labels == 1)).sum(), (found & ~np.isnan(labels)).sum(), (labels == 1).sum())
        }
    return scores

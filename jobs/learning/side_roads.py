"""Train and score the side-road model: a random forest for the default's candidates, and one for SRDet's."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from conf.errors import InputError
from jobs.job import Job
from jobs.learning.label_files import held_out, sources_of
from jobs.learning.side_road_labels import Labelled, load_fleets
from jobs.side_roads.deviations import pool
from jobs.side_roads.srdet import section_candidates
from jobs.stages.side_roads import choose
from jobs.workspace import Table
from models.folder import Model
from models.forest import FOLDS, fit_random_forest, select_by_spearman
from models.scores import pair_up, rates
from udfs.arrays import column, flatten, shapes_of
from udfs.geometry.frames import on_sphere
from udfs.kernel import Array
from udfs.selection.overlap import lines_of
from udfs.side_roads import candidates, srdet
from udfs.transport import in_id_order

FEATURES = {"excursions": candidates.FEATURES, "srdet": srdet.FEATURES}
SAME_POINT_M = 25


def candidates_of(job: Job, fleet: Labelled, method: str) -> Table:
    """What a method's forest is asked about."""
    if method == "srdet":
        return section_candidates(job, fleet.tables)
    return pool(job, fleet.tables["deviations"], fleet.tables["traversals"].frame)["candidates"]


def examples_of(job: Job, fleet: Labelled, method: str) -> tuple[Array, Array]:
    """The candidates' features and labels."""
    rows = candidates_of(job, fleet, method).frame.orderBy("segment_id", "forward", "offset_m", "side").toArrow()
    row, segments = flatten(rows, "segment_ids")
    has_label = np.bincount(row, np.isin(segments, fleet.segment_ids), len(rows)) > 0
    features = flatten(rows, "features")[1].to_numpy().reshape(len(rows), len(FEATURES[method]))
    labels = has_label if method == "srdet" else has_label & fleet.is_beside_label(rows)
    if fleet.rejected is None:
        return features, labels
    is_judged = labels | fleet._replace(lines=lines_of(fleet.rejected.geometry.to_numpy())[0]).is_beside_label(rows)
    return features[is_judged], labels[is_judged]


def train(job: Job, options: Namespace) -> Model:
    """Train on `--roads`, and score on fleets simulated on `--held-out`."""
    if options.workers > 1 or options.resume:
        raise InputError("The side-road model is a pair of small forests, and takes neither --workers nor --resume.")
    examples: dict[str, list[tuple[Array, Array]]] = {method: [] for method in FEATURES}
    data, arrays, forests = [], dict[str, Array](), {}
    for number, source in enumerate(sources_of(options)):
        for fleet in load_fleets(job, source, number):
            data.append(
                {"region": fleet.name.partition(", simulated")[0], "fleet": fleet.name, "side_roads": len(fleet.lines)}
            )
            for method, found in examples.items():
                found.append(examples_of(job, fleet, method))
            data[-1]["examples"] = len(examples["excursions"][-1][1])
    for method, found in examples.items():
        features, labels = (np.concatenate(parts) for parts in zip(*found, strict=True))
        if min(labels.sum(), (~labels).sum()) < FOLDS:
            raise InputError(
                f"Training needs {FOLDS} candidates that are side roads and {FOLDS} that are not. The method {method} "
                f"has {labels.sum()} and {(~labels).sum()}. Give more GPS, or more regions."
            )
        columns = select_by_spearman(features, labels) if method == "srdet" else np.arange(features.shape[1])
        fitted, scores = fit_random_forest(features, labels, columns, f"{method}.")
        arrays |= fitted
        forests[method] = {
            "features": [FEATURES[method][at] for at in columns],
            "candidates": len(labels),
            "five_fold": scores,
        }
    about = [path.name for path in options.labels] or "Side roads planted by the simulator; all GPS is simulated."
    model = Model.of({"kind": "side-roads", "labels": about, "forests": forests, "data": data}, arrays)
    return Model(model.card | {"held_out": evaluate(job, model, held_out(options))}, model.weights)


def evaluate(job: Job, model: Model, options: Namespace) -> dict[str, Any]:
    """Scores by fleet: of the main segments that have a side road, and of access points where those are labelled."""
    method, scores = job.settings.side_roads.method, {}
    for number, source in enumerate(sources_of(options)):
        for fleet in load_fleets(job, source, 1000 + number):
            found = choose(job, candidates_of(job, fleet, method).frame, model, method)
            segments = np.unique(flatten(found["side_roads"].frame.toArrow(), "segment_ids")[1])
            scores[fleet.name] = {
                "segments": rates(np.isin(segments, fleet.segment_ids).sum(), len(segments), len(fleet.segment_ids))
            }
            if len(fleet.points):
                scores[fleet.name]["access_points"] = _point_rates(
                    in_id_order(found["access_points"].frame.toArrow()), fleet
                )
    return scores


def _point_rates(found: pa.Table, fleet: Labelled) -> dict[str, float]:
    ours, true = (
        on_sphere(shapely.get_coordinates(shapes)) for shapes in (shapes_of(found), fleet.points.geometry.values)
    )
    row, point = pair_up(ours, true, SAME_POINT_M)
    scores = rates(len(row), len(ours), len(true))
    if "kind" in fleet.points and len(row):
        scores["kind_accuracy"] = round(
            float((column(found, "kind")[row] == fleet.points["kind"].to_numpy()[point]).mean()), 4
        )
    return scores

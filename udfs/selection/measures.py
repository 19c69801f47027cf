"""The selection paper's measures of a selection."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from models.scores import label_rates
from udfs.arrays import column, least_of_each
from udfs.components import component_labels
from udfs.geometry.frames import offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.stations import place_stations

GRID_M = 5000


def within_quotas(classes: Array, scores: Array, labels: Array) -> Array:
    """Each class's best roads, as many as its labels keep. Ties fall at random."""
    rows = pd.DataFrame({"class": classes, "score": scores, "keep": labels}).sample(frac=1, random_state=0)
    groups = rows.groupby("class", dropna=False)
    return (
        (groups["score"].rank(method="first", ascending=False) <= groups["keep"].transform("sum"))
        .sort_index()
        .to_numpy()
    )


def agreement(kept: Array, scores: Array, labels: Array) -> dict[str, float | None]:
    """Accuracy, F1 and AUC."""
    auc = round(roc_auc_score(labels, scores), 4) if 0 < labels.mean() < 1 else None
    return {"accuracy": round((kept == labels).mean(), 4), "f1": label_rates(kept, 1.0 * labels)["f1"], "auc": auc}


def shape_of(roads: pa.Table, kept: Array, judged: Array) -> dict[str, Any]:
    """Of the judged, kept roads: density in km per km², isolated roads, and dead ends that the source lacks."""
    nodes, ends = np.unique([column(roads, "from_node"), column(roads, "to_node")], return_inverse=True)
    length_km, shown = column(roads, "length_m") / 1000, kept & judged
    is_isolated = isolated(ends, column(roads, "road_id"), length_km, kept) & judged
    is_new_end = (np.bincount(ends[:, kept].ravel(), minlength=len(nodes)) == 1) & (np.bincount(ends.ravel()) > 1)
    stations = place_stations(Lines.from_table(roads), GRID_M / 20)
    places = offsets_m(stations.lonlat.mean(axis=0, keepdims=True), stations.lonlat) // GRID_M
    squares = np.unique(places, axis=0, return_inverse=True)[1]
    km_per_km2 = np.bincount(squares, stations.length_m * shown[stations.segment]) * 1000 / GRID_M**2
    density = km_per_km2[np.unique(squares[judged[stations.segment]])]
    return {
        "density": round(density.mean(), 4), "density_deviation": round(density.std(), 4),
        "isolated_roads": int(is_isolated.sum()), "isolated_km": round(length_km[is_isolated].sum(), 1),
        "new_dead_ends": int(is_new_end[ends[:, shown]].sum()),
    }  # fmt: skip


def isolated(ends: Array, road_ids: Array, lengths: Array, kept: Array) -> Array:
    """The kept roads outside the longest kept network of their piece of the source. A multilane road is one road."""
    first = ends[0][np.unique(road_ids, return_index=True)[1]][np.unique(road_ids, return_inverse=True)[1]]
    one, other = np.r_[ends[0], ends[0]], np.r_[ends[1], np.where(road_ids, first, ends[0])]
    piece = component_labels(ends[0], ends[1], ends.max() + 1)[ends[0]]
    part = component_labels(one[np.tile(kept, 2)], other[np.tile(kept, 2)], ends.max() + 1)[ends[0]]
    longest = least_of_each(piece, -np.bincount(part, lengths * kept)[part] * kept)
    return kept & ~np.isin(part, part[longest])

"""The features of the selection paper's Table 1. Those that it takes over a whole network are bounded by distance."""

import numpy as np
import pyarrow as pa
import shapely
from scipy.sparse import csr_array

from models.selection.design import Design
from udfs.arrays import column
from udfs.geometry.frames import in_own_frames, norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.selection.centrality import centralities
from udfs.selection.features import REACHES

NAMES = ("length", "vertices", "aspect_ratio", "mesh_density", "curvature", "degree", "degree_centrality",
         "eigenvector_centrality", "betweenness", "closeness")  # fmt: skip
POWER_STEPS = 4


def column_names(design: Design) -> list[str]:
    """The feature that each column belongs to."""
    return [*NAMES, *["type"] * len(design.quotas), *["coordinates"] * 4 * design.has_coordinates]


def paper_features(roads: pa.Table, lines: Lines, touching: csr_array, design: Design) -> Array:
    """A row for each road."""
    reach_m = REACHES[-1] * design.grain_m
    betweenness, log_nodes, closeness = centralities(roads, lines, np.ones(len(roads)), reach_m).T
    west, south, east, north = shapely.bounds(in_own_frames(lines.shapes())).T
    degree, walks = touching.sum(axis=1), np.ones(len(roads))
    for _ in range(POWER_STEPS):  # the start of the power method, in which a long road passes nothing on
        walks = walks + touching @ (walks * (lines.length_m <= reach_m / POWER_STEPS))
    features = [
        np.log1p(lines.length_m), np.log(np.diff(lines.starts)), np.log((east - west + 1) / (north - south + 1)),
        np.log1p(column(roads, "mesh_density") * design.grain_m),
        np.log((lines.length_m + 1) / (norm(offsets_m(lines.firsts, lines.lasts)) + 1)).clip(max=1),
        degree, np.log1p(degree) - log_nodes, np.log(walks), betweenness, closeness,
        design.types_of(roads["class"].to_pandas())[:, None] == np.arange(len(design.quotas)),
    ]  # fmt: skip
    return np.column_stack([*features, *[lines.firsts, lines.lasts] * design.has_coordinates])

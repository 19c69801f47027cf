"""The meshes' dual graph as a model reads it. Nothing here needs torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Shape(NamedTuple):
    """What a graph network reads, and its size."""

    descriptors: Sequence[str]
    depth: int
    order: int
    hidden: int

    @property
    def hops(self) -> int:
        """How far through the graph a mesh's prediction looks."""
        return self.depth * self.order


class MeshGraph(NamedTuple):
    """The logarithms of each mesh's descriptors, and the links as two rows of mesh numbers, each link both ways."""

    features: NDArray[np.float64]
    links: NDArray[np.int64]


def mesh_graph(meshes: pd.DataFrame, links: pd.DataFrame, descriptors: Sequence[str]) -> MeshGraph:
    """The graph of some meshes. One that only `links` names comes after them, and counts towards degrees alone."""
    ends = links[["mesh_id", "other_mesh_id"]].to_numpy(np.int64)
    ids = pd.Index(np.concatenate([meshes["mesh_id"], np.setdiff1d(ends, meshes["mesh_id"])]))
    one, other = (ids.get_indexer(end) for end in ends.T)
    both_ways = np.unique(np.concatenate([one * len(ids) + other, other * len(ids) + one]))
    features = np.zeros((len(ids), len(descriptors)))
    features[: len(meshes)] = np.log(meshes[list(descriptors)].to_numpy(float).clip(1e-3, 1e9))
    return MeshGraph(features, np.array(np.divmod(both_ways, len(ids))))


def scaling(features: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean and the deviation by which a model scales its features ever after."""
    return features.mean(axis=0), np.maximum(features.std(axis=0), 1e-3)

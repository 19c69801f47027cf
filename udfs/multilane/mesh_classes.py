"""The pandas UDF that classifies meshes."""

from typing import Any

import pandas as pd

from models.folder import Model
from models.multilane.mesh_graph import mesh_graph

_networks: dict[str, Any] = {}  # by model version, for the life of the worker


def classify(meshes: pd.DataFrame, links: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Rows of `mesh_classes` for the owned meshes, given their halo and every link of any of these."""
    from models.multilane.chebyshev import load_network, predict

    if model.version not in _networks:
        _networks[model.version] = load_network(model.card["network"], model.arrays)
    meshes = meshes.sort_values("mesh_id")
    graph = mesh_graph(meshes, links, model.card["network"]["descriptors"])
    classes = meshes.assign(multilane_probability=predict(_networks[model.version], graph)[: len(meshes)])
    return classes.loc[classes["owned"], ["mesh_id", "multilane_probability"]]

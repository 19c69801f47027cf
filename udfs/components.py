"""Connected components of links between ids."""

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from conf.tables import ID
from udfs.arrays import Tables, column
from udfs.kernel import Array

LINKS = pa.schema({"member": ID, "other": ID})
COMPONENTS = pa.schema({"member": ID, "root": ID})


def component_labels(one: Array, other: Array, count: int) -> Array:
    """The number of the component of each of `count` things, given the pairs that are linked."""
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def label_components(links: pa.Table) -> Tables:
    """Every id that the links name, with the least id of its component as its `root`."""
    ids, ends = np.unique(np.r_[column(links, "member"), column(links, "other")], return_inverse=True)
    labels = component_labels(ends[: len(links)], ends[len(links) :], len(ids))
    return {"components": pa.table({"member": ids, "root": ids[np.unique(labels, return_index=True)[1]][labels]})}

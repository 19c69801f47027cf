"""A graph cut into blocks, each an example for the training loop."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Rows = NDArray[np.int64]


def graph_blocks(
    adjacency: csr_array, has_label: NDArray[np.bool_], size: int, hops: int
) -> Iterator[tuple[Rows, Rows]]:
    """For each run of nodes, those within some hops of its labelled ones, and where the labelled lie among these."""
    for members in np.array_split(np.arange(len(has_label)), -(-len(has_label) // size)):
        own = seen = members[has_label[members]]
        for _ in range(hops):
            seen = np.union1d(seen, adjacency[seen].indices)
        yield seen, np.searchsorted(seen, own)

"""The multilane paper's Chebyshev graph network over meshes."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.blocks import graph_blocks
from models.folder import Arrays
from models.multilane.mesh_graph import MeshGraph, Shape, scaling

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it warns of its own use of torch.jit
    from torch_geometric.nn import ChebConv

BLOCK_MESHES = 1024
PREFIX = "chebyshev."


class MeshNetwork(torch.nn.Module):
    """Graph convolutions, then one linear layer. The descriptors' scaling is stored with the weights."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        widths = [len(shape.descriptors), *[shape.hidden] * shape.depth]
        self.register_buffer("mean", torch.zeros(widths[0]))
        self.register_buffer("deviation", torch.ones(widths[0]))
        self.layers = torch.nn.ModuleList(ChebConv(*pair, K=shape.order + 1) for pair in itertools.pairwise(widths))
        self.head = torch.nn.Linear(shape.hidden, 1)

    def forward(self, features: torch.Tensor, links: torch.Tensor) -> torch.Tensor:
        """Each mesh's logit."""
        hidden = (features - self.mean) / self.deviation
        # The default, the largest eigenvalue's estimate, would depend on which part of the graph a task sees.
        largest = torch.tensor(2.0, dtype=hidden.dtype, device=hidden.device)
        for layer in self.layers:
            hidden = torch.relu(layer(hidden, links, lambda_max=largest))
        return self.head(hidden).squeeze(1)


def load_network(shape: Mapping[str, Any], arrays: Arrays) -> MeshNetwork:
    """A trained network, in double precision so that rounding cannot show which meshes a task held."""
    network = MeshNetwork(Shape(**shape))
    network.load_state_dict({name: torch.tensor(arrays[PREFIX + name]) for name in network.state_dict()})
    return network.double().eval()


def predict(network: MeshNetwork, graph: MeshGraph) -> NDArray[np.float64]:
    """Each mesh's probability."""
    with torch.inference_mode():
        return torch.sigmoid(network(torch.tensor(graph.features), torch.tensor(graph.links))).numpy().round(6)


@dataclass(frozen=True)
class _Block:
    """Labelled meshes that lie together (`own`), in a graph that holds their halo."""

    features: NDArray[np.float32]
    links: NDArray[np.int64]
    own: NDArray[np.int64]
    labels: NDArray[np.float32]


class MeshProblem:
    """A labelled graph, whose meshes are in the order of their cells, cut into blocks for the training loop."""

    def __init__(self, graph: MeshGraph, labels: NDArray[np.float64], shape: Shape) -> None:
        self.shape, self.scaling = shape, scaling(graph.features)
        count = len(labels)
        adjacency = csr_array((np.ones(graph.links.shape[1], bool), tuple(graph.links)), shape=(count, count))
        self.blocks = []
        # The last ring gives the one before it its true degrees.
        for seen, own in graph_blocks(adjacency, ~np.isnan(labels), BLOCK_MESHES, shape.hops + 1):
            links = np.array(adjacency[seen][:, seen].nonzero(), np.int64)
            features, known = graph.features[seen].astype(np.float32), labels[seen[own]].astype(np.float32)
            self.blocks.append(_Block(features, links, own, known))
        self.labels_per_example = [len(block.own) for block in self.blocks]

    def network(self) -> MeshNetwork:
        """A new network with this graph's scaling."""
        network = MeshNetwork(self.shape)
        network.mean[:], network.deviation[:] = (torch.tensor(values) for values in self.scaling)
        return network

    def loss(self, network: torch.nn.Module, example: int, _: int, device: torch.device) -> torch.Tensor:
        """Cross-entropy over one block."""
        block = self.blocks[example]
        features, links, labels = (
            torch.as_tensor(a, device=device) for a in (block.features, block.links, block.labels)
        )
        logits = network(features, links)[block.own]
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")

"""Any selection network with its scaling, and labelled roads as a problem for the training loop."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.blocks import graph_blocks
from models.folder import Arrays
from models.selection.design import DEFAULT, KEEP, SHOWN, RoadGraph, with_context, with_some_marks
from models.selection.network import StrokeNetwork, Tensors

BLOCK_ROADS = 2500


class Selector(nn.Module):
    """A method's network, behind the scaling of its features."""

    def __init__(self, method: str, inputs: int, types: int) -> None:
        super().__init__()
        kind: Any = StrokeNetwork
        if method != DEFAULT:
            from models.selection import paper_networks as paper

            kind = {"han": paper.Han, "gat": paper.Gat, "fastgtn": paper.FastGtn, "mlp": paper.Mlp}[method]
        self.network = kind(inputs, types)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))

    def forward(self, graph: Tensors) -> torch.Tensor:
        """A row of logits for each road."""
        return self.network(graph._replace(features=((graph.features - self.mean) / self.deviation).clamp(-5, 5)))


def load_selector(method: str, types: int, arrays: Arrays) -> Selector:
    """A trained network, in double precision so that rounding cannot show which roads a task held."""
    selector = Selector(method, len(arrays[f"{method}.mean"]), types)
    selector.load_state_dict({name: torch.tensor(arrays[f"{method}.{name}"]) for name in selector.state_dict()})
    return selector.double().eval()


def predict(selector: Selector, graph: RoadGraph) -> NDArray[np.float64]:
    """Each road's logit."""
    with torch.inference_mode():
        return selector(Tensors.of(graph, selector.mean)).mean(dim=1).cpu().numpy()


class SelectionProblem:
    """A graph whose marks are the labels, and whose roads are in the order of their cells."""

    def __init__(self, graph: RoadGraph, method: str, types: int) -> None:
        self.method, self.types = method, types
        blocks = graph_blocks(sum(graph.relations[1:], graph.relations[0]), graph.marks != 0, BLOCK_ROADS, 1)
        self.blocks = [(graph.part(seen), own) for seen, own in blocks]
        self.labels_per_example = [len(own) for _, own in self.blocks]
        features = graph.features
        if method == DEFAULT:
            features = with_context(with_some_marks(graph, np.random.default_rng(0), max(SHOWN))[0])
        self.scaling = features.mean(axis=0), features.std(axis=0) + 0.01

    def network(self) -> Selector:
        """A new network with this graph's scaling."""
        selector = Selector(self.method, len(self.scaling[0]), self.types)
        selector.mean[:], selector.deviation[:] = (torch.tensor(values) for values in self.scaling)
        return selector

    def loss(self, network: nn.Module, example: int, epoch: int, _: torch.device) -> torch.Tensor:
        """Cross-entropy over the labels of one block that the network was not shown."""
        (graph, own), random = self.blocks[example], np.random.default_rng([example, epoch])
        torch.manual_seed(random.integers(1 << 62))  # dropout is then the same on any worker
        if self.method == DEFAULT:
            shown, is_asked = with_some_marks(graph, random, random.choice(SHOWN))
            graph, own = graph._replace(features=with_context(shown)), own[is_asked[own]]
        logits = network(Tensors.of(graph, network.mean))[own]
        labels = torch.tensor(graph.marks[own, None] == KEEP).to(logits).expand_as(logits)
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum") / logits.shape[1]

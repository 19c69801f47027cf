"""The selection paper's heterogeneous graph attention network, and its three baselines."""

import warnings

import torch
from torch import nn

from models.selection.network import Tensors

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it warns of its own use of torch.jit
    from torch_geometric.nn import GATConv

WIDTH, HEADS, DROPOUT = 64, 4, 0.1
MLP_WIDTH, GTN_WIDTH, CHANNELS = 512, 128, 4


def _attention(inputs: int) -> GATConv:
    return GATConv(inputs, WIDTH // HEADS, heads=HEADS)


def _links(relation: torch.Tensor) -> torch.Tensor:
    return relation.indices().flip(0)


class Mlp(nn.Module):
    """No graph."""

    def __init__(self, inputs: int, _: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, MLP_WIDTH), nn.ReLU(), nn.Linear(MLP_WIDTH, 1))

    def forward(self, graph: Tensors) -> torch.Tensor:
        """Each road's logit."""
        return self.layers(graph.features)


class Gat(nn.Module):
    """Two layers of attention over all roads that touch."""

    def __init__(self, inputs: int, _: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([_attention(inputs), _attention(WIDTH)])
        self.after, self.head = nn.Sequential(nn.ReLU(), nn.Dropout(DROPOUT)), nn.Linear(WIDTH, 1)

    def forward(self, graph: Tensors) -> torch.Tensor:
        """Each road's logit."""
        hidden = graph.features
        for layer in self.layers:
            hidden = self.after(layer(hidden, _links(graph.relations[0])))
        return self.head(hidden)


class _HanLayer(nn.Module):
    """Attention within each meta-path (Equation 1), and then across them (Equations 2 and 3).

    Equation 2 is a mean over all roads, so it would depend on the partition. Its running mean is kept from training.
    """

    def __init__(self, inputs: int, paths: int) -> None:
        super().__init__()
        self.paths = nn.ModuleList(_attention(inputs) for _ in range(paths))
        self.semantic = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1, bias=False))
        self.after = nn.Sequential(nn.ReLU(), nn.Dropout(DROPOUT))
        self.register_buffer("importance", torch.zeros(paths))

    def forward(self, hidden: torch.Tensor, links: list[torch.Tensor]) -> torch.Tensor:
        embedded = torch.stack(
            [self.after(path(hidden, own)) for path, own in zip(self.paths, links, strict=True)], dim=1
        )
        importance = self.importance
        if self.training:
            importance = self.semantic(embedded).mean(dim=(0, 2))
            self.importance.lerp_(importance.detach().to(self.importance), 0.1)
        return (embedded * importance.softmax(0)[:, None]).sum(dim=1)


class Han(nn.Module):
    """For each type of road, two layers over its meta-paths."""

    def __init__(self, inputs: int, types: int) -> None:
        super().__init__()
        self.types = nn.ModuleList(
            nn.ModuleList([_HanLayer(inputs, types + 1), _HanLayer(WIDTH, types + 1), nn.Linear(WIDTH, 1)])
            for _ in range(types)
        )

    def forward(self, graph: Tensors) -> torch.Tensor:
        """Each road's logit."""
        logits = graph.features.new_zeros(len(graph.types), 1)
        for number, (first, second, head) in enumerate(self.types):
            is_own = graph.types == number
            if is_own.any():
                row = is_own.cumsum(0) - 1
                links = [row[each[:, is_own[each[0]]]] for each in map(_links, graph.relations)]
                logits[is_own] = head(second(first(graph.features[is_own], links), links)).to(logits)
        return logits


class FastGtn(nn.Module):
    """Each channel learns its own meta-path, as a soft choice for each hop among the pairs of types and staying put."""

    def __init__(self, inputs: int, types: int) -> None:
        super().__init__()
        self.types = types + 1
        self.choices = nn.Parameter(0.1 * torch.randn(2, self.types**2 + 1, CHANNELS))
        self.first = nn.Linear(inputs, GTN_WIDTH)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(GTN_WIDTH, GTN_WIDTH), nn.ReLU(), nn.Linear(GTN_WIDTH, 1))

    def forward(self, graph: Tensors) -> torch.Tensor:
        """Each road's logit."""
        one, other = graph.relations[0].indices()
        own = hidden = self.first(graph.features).view(len(graph.types), CHANNELS, -1)
        for choice in self.choices.softmax(dim=1)[..., None]:
            weights = choice[graph.types[one] * self.types + graph.types[other]]
            totals = choice[-1].expand(len(own), -1, -1).index_add(0, one, weights)
            hidden = (choice[-1] * hidden).index_add(0, one, weights * hidden[other]) / totals
        return self.head(((own + hidden) / 2).flatten(1))

"""The default network. A road hears those that touch it, its stroke, its route and what runs beside it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from models.selection.design import DEFAULT, HOPS, RELATIONS, RoadGraph

MEMBERS, WIDTH, DROPOUT = 3, 48, 0.2


class Tensors(NamedTuple):
    """A `RoadGraph` on a device."""

    features: torch.Tensor
    types: torch.Tensor
    relations: list[torch.Tensor]

    @classmethod
    def of(cls, graph: RoadGraph, like: torch.Tensor) -> "Tensors":
        """With the device and the precision of another tensor."""
        relations = [
            torch.sparse_coo_tensor(np.array(each.coords), each.data, each.shape, check_invariants=False)
            .to(like)
            .coalesce()
            for each in (relation.tocoo() for relation in graph.relations)
        ]
        return cls(torch.tensor(graph.features).to(like), torch.tensor(graph.types, device=like.device), relations)


def _summed(relation: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    with torch.autocast(values.device.type, enabled=False):  # CUDA has no sparse product in bfloat16
        return relation @ values.to(relation.dtype)


class _Member(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = nn.Sequential(
            nn.Linear(inputs, 2 * WIDTH), nn.SiLU(), nn.Dropout(DROPOUT), nn.Linear(2 * WIDTH, WIDTH)
        )
        self.tellers = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, WIDTH // 4), nn.Tanh()) for _ in range(HOPS[DEFAULT] - 1)
        )
        self.hearers = nn.ModuleList(
            nn.Sequential(
                nn.Linear(WIDTH + len(RELATIONS) * WIDTH // 4, WIDTH),
                nn.SiLU(),
                nn.Dropout(DROPOUT),
                nn.Linear(WIDTH, WIDTH),
            )
            for _ in self.tellers
        )
        self.head = nn.Sequential(nn.SiLU(), nn.Linear(WIDTH, 1))

    def forward(self, inputs: torch.Tensor, relations: list[torch.Tensor], totals: list[torch.Tensor]) -> torch.Tensor:
        hidden = self.first(inputs)
        for teller, hearer in zip(self.tellers, self.hearers, strict=True):
            told = teller(hidden)
            heard = [_summed(each, told) / (total + 0.5) for each, total in zip(relations, totals, strict=True)]
            hidden = hidden + hearer(torch.cat([hidden, *heard], dim=1))
        return self.head(hidden)


class StrokeNetwork(nn.Module):
    """Several small networks, which learn apart and vote."""

    def __init__(self, inputs: int, _: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member(inputs) for _ in range(MEMBERS))

    def forward(self, graph: Tensors) -> torch.Tensor:
        """Each road's logit by each member."""
        totals = [_summed(relation, torch.ones_like(graph.features[:, :1])) for relation in graph.relations]
        return torch.cat([member(graph.features, graph.relations, totals) for member in self.members], dim=1)

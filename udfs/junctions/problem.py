"""Labelled scenes as a problem for the training loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from models.folder import Arrays
from models.junctions.networks import PIXELS, load_network, new_network
from udfs.junctions.pictures import draw
from udfs.junctions.stack import Design
from udfs.kernel import Array

BLOCK = 32


@dataclass(frozen=True)
class PictureProblem:
    """Each example is a block of pictures, drawn anew in each epoch from scenes that are picked by their `chances`."""

    design: Design
    coverage_m: float
    scenes: Sequence[bytes]
    labels: Array
    chances: Array
    blocks: int
    start: Arrays | None = None

    @property
    def labels_per_example(self) -> list[int]:
        """All blocks are of one size."""
        return [BLOCK] * self.blocks

    def network(self) -> torch.nn.Module:
        """A new network, or the one to `start` from."""
        return load_network(self.design.network, self.start) if self.start else new_network(self.design.network)

    def loss(self, network: torch.nn.Module, example: int, epoch: int, device: torch.device) -> torch.Tensor:
        """Cross-entropy over one block."""
        random = np.random.default_rng([example, epoch])
        chosen = random.choice(len(self.scenes), BLOCK, p=self.chances / self.chances.sum())
        scenes, design = [self.scenes[at] for at in chosen], self.design
        pictures = draw(scenes, self.coverage_m, PIXELS[design.network], not design.is_papers, random)
        logits = network(torch.as_tensor(pictures, device=device).contiguous(memory_format=torch.channels_last))
        labels = torch.as_tensor(self.labels[chosen], device=device)
        return torch.nn.functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=0.05)

"""The base classifiers: a small network, and the paper's two from torchvision."""

import itertools

import torch
from torch import nn

from conf.patterns import LABELS
from models.folder import Arrays

PIXELS = {"small": 56, "alexnet": 250, "googlenet": 250}
WIDTHS, STRIDES = (3, 16, 24, 48, 48, 80), (2, 2, 2, 1, 2)


def new_network(name: str) -> nn.Module:
    """An untrained network, whose outputs are the logits of `LABELS`."""
    if name == "small":
        blocks = [
            nn.Sequential(nn.Conv2d(*widths, 3, stride, 1, bias=False), nn.BatchNorm2d(widths[1]), nn.ReLU())
            for widths, stride in zip(itertools.pairwise(WIDTHS), STRIDES, strict=True)
        ]
        head = (
            nn.Conv2d(WIDTHS[-1], 96, 3, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(96, len(LABELS)),
        )
        return nn.Sequential(*blocks, *head).to(memory_format=torch.channels_last)
    from torchvision import models

    if name == "alexnet":
        return models.alexnet(num_classes=len(LABELS))
    return models.googlenet(num_classes=len(LABELS), aux_logits=False, init_weights=False)


def load_network(name: str, arrays: Arrays, prefix: str = "") -> nn.Module:
    """A trained network."""
    network = new_network(name)
    network.load_state_dict({key: torch.tensor(arrays[prefix + key]) for key in network.state_dict()})
    return network

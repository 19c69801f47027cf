"""The stack: networks look at a picture for each coverage, and a random forest has its say."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from conf.patterns import LABELS, PATTERNS
from models.folder import Model
from udfs.forest import class_probabilities
from udfs.junctions.pictures import draw
from udfs.kernel import Array

PREFIX = "stack."
BATCH = 16
_networks: dict[str, Any] = {}  # by model version, for the life of the worker


class Design(NamedTuple):
    """Each coverage has one network for each fold. The paper's networks get its pictures, and no topology."""

    network: str
    coverages_m: Sequence[float]
    folds: int

    @property
    def is_papers(self) -> bool:
        """Whether this is the published stack."""
        return self.network != "small"


def network_prefix(coverage: int, fold: int) -> str:
    """Of a network's weights."""
    return f"network.{coverage}.{fold}."


def look(networks: Sequence[Any], scenes: Sequence[bytes], design: Design, coverage_m: float) -> Array:
    """The networks' mean probabilities. Ours also see each picture turned and mirrored, which steadies them."""
    import torch

    from models.junctions.networks import PIXELS

    found = [np.zeros((0, len(LABELS)))]
    padded = [*scenes, *[b""] * (-len(scenes) % BATCH)]  # the size of a batch shows in the rounding of its results
    with torch.inference_mode():
        for start in range(0, len(padded), BATCH):
            drawn = draw(padded[start : start + BATCH], coverage_m, PIXELS[design.network], not design.is_papers)
            views = torch.from_numpy(drawn)
            if not design.is_papers:
                views = torch.cat([views, views.transpose(2, 3), views.flip(2, 3), views.rot90(1, (2, 3))])
            views = views.contiguous(memory_format=torch.channels_last)
            votes = torch.cat([network.eval()(views).softmax(1) for network in networks]).view(-1, BATCH, len(LABELS))
            found.append(votes.double().mean(0).numpy().round(4))
    return np.concatenate(found)[: len(scenes)]


def stacked(looks: Sequence[Array], topology: Array, design: Design) -> tuple[Array, Array]:
    """What the forest reads, and the opinion that its votes are pooled with. The paper's forest decides alone."""
    return (np.hstack(looks), np.ones_like(looks[0])) if design.is_papers else (topology, np.mean(looks, axis=0))


def label_probabilities(model: Model, scenes: Sequence[bytes], topology: Array) -> Array:
    """For each candidate, the probability of each of `LABELS`."""
    from models.junctions.networks import load_network

    design, arrays = Design(**model.card["design"]), model.arrays
    if model.version not in _networks:
        _networks[model.version] = [
            [load_network(design.network, arrays, network_prefix(coverage, fold)) for fold in range(design.folds)]
            for coverage in range(len(design.coverages_m))
        ]
    looks = [
        look(each, scenes, design, m) for each, m in zip(_networks[model.version], design.coverages_m, strict=True)
    ]
    return class_probabilities(arrays, PREFIX, *stacked(looks, topology, design))


def classify(spans: pd.Series, topology: pd.Series, model: Model) -> pd.DataFrame:
    """The likeliest `pattern`, the `confidence` that it is right, and the probability that it is `real` at all."""
    probability = label_probabilities(model, spans.tolist(), np.stack(topology.tolist())).round(4)
    patterns = probability[:, : len(PATTERNS)]
    return pd.DataFrame(
        {
            "pattern": np.array(PATTERNS)[patterns.argmax(axis=1)],
            "confidence": patterns.max(axis=1),
            "real": 1 - probability[:, -1],
        }
    )

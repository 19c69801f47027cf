"""What a selection model reads. Nothing here needs torch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

DEFAULT = "strokes"
HOPS = {DEFAULT: 3, "han": 4, "gat": 2, "fastgtn": 2, "mlp": 0}  # how far through the graph each method looks
TOUCHING, STROKE, ROUTE, BESIDE = RELATIONS = range(4)
KEEP, DROP = 1, -1  # a segment's mark; zero if it has none
LINE_MM = 0.2
# The default learns to read marks: in training, these shares of all roads show their labels, in turn.
SHOWN, MAX_SHOWN = (0, 0.2, 0, 0.25), 0.8


class Design(NamedTuple):
    """The reference map's scale; the share that it keeps of each learned class; and whether position counts."""

    scale: float
    quotas: Mapping[str, float]
    has_coordinates: bool = False

    @property
    def grain_m(self) -> float:
        """The width of a line on the reference map. Every distance that a feature spans is a multiple of it."""
        return self.scale * LINE_MM / 1000

    def types_of(self, classes: pd.Series) -> NDArray[np.int64]:
        """Each class's place among the learned ones; all others share the next."""
        return classes.map({name: n for n, name in enumerate(self.quotas)}).fillna(len(self.quotas)).to_numpy(np.int64)


class RoadGraph(NamedTuple):
    """Roads as nodes. Row `i` of a relation holds the weights with which road `i` hears others."""

    features: NDArray[Any]
    types: NDArray[np.int64]
    marks: NDArray[Any]
    relations: Sequence[csr_array]

    def part(self, rows: NDArray[np.int64]) -> "RoadGraph":
        """Some of the roads."""
        return RoadGraph(
            self.features[rows], self.types[rows], self.marks[rows], [r[rows][:, rows] for r in self.relations]
        )


def road_graph(roads: pd.DataFrame, links: pd.DataFrame, method: str, design: Design) -> RoadGraph:
    """The graph that a method reads, from described roads and their links."""
    ids, types = pd.Index(roads["segment_id"]), roads["type"].to_numpy(np.int64)
    one, other = ids.get_indexer(links["segment_id"]), ids.get_indexer(links["other_segment_id"])

    def relation(number: int) -> csr_array:
        chosen = (links["relation"].to_numpy() == number) & (one >= 0) & (other >= 0)
        return csr_array((links["weight"].to_numpy()[chosen], (one[chosen], other[chosen])), shape=(len(ids),) * 2)

    relations = [relation(number) for number in (RELATIONS if method == DEFAULT else [TOUCHING])]
    if method == "han":
        relations = meta_paths(relations[0], types, len(design.quotas))
    return RoadGraph(np.stack(roads["features"].tolist()), types, roads["mark"].to_numpy(), relations)


def with_context(graph: RoadGraph) -> NDArray[Any]:
    """What the default reads: a road's features, their mean along its stroke, and the marks around it."""
    stroke, marks = graph.relations[STROKE], np.column_stack([graph.marks == KEEP, graph.marks == DROP]).astype(float)
    along = (graph.features + stroke @ graph.features) / (1 + stroke.sum(axis=1))[:, None]
    sums = [relation @ marks for relation in graph.relations]
    leads = [(each[:, 0] - each[:, 1]) / (each.sum(axis=1) + 0.1) for each in sums]
    return np.column_stack([graph.features, along, *map(np.log1p, sums), *leads]).round(4)


def with_some_marks(graph: RoadGraph, random: np.random.Generator, share: float) -> tuple[RoadGraph, NDArray[np.bool_]]:
    """The graph with the marks of only some share of all roads, and which labelled roads are left to be asked about."""
    has_label = graph.marks != 0
    is_shown = random.random(len(has_label)) < min(share / has_label.mean(), MAX_SHOWN)
    return graph._replace(marks=graph.marks * is_shown), has_label & ~is_shown


def meta_paths(touching: csr_array, types: NDArray[np.int64], count: int) -> list[csr_array]:
    """The paper's N + 1 ways to a road of the same type: directly, and over a road of each of the N types."""
    paths = []
    for path in (touching, *(touching[:, types == over] @ touching[types == over] for over in range(count))):
        one, other = path.nonzero()
        is_peer = (types[one] == types[other]) & (one != other)
        paths.append(csr_array((np.ones(is_peer.sum()), (one[is_peer], other[is_peer])), shape=touching.shape))
    return paths

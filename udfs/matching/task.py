"""One task's pieces and segments in; its rows of `matched_points`, `traversals` and the rest out."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pyarrow as pa

from conf.settings import Matching, Settings
from udfs.arrays import Tables, column, in_chunks
from udfs.matching.fixes import from_bytes
from udfs.matching.graph import build_graph, in_place_order
from udfs.matching.matcher import Pieces, match_pieces
from udfs.matching.outputs import Chunk, Roads
from udfs.matching.prices import Costs
from udfs.matching.trees import Forest, empty_forest


def costs_of(settings: Matching) -> Costs:
    """The model that the settings ask for."""
    off_road_m = max(Costs._field_defaults["off_road_m"], 0.85 * settings.radius_m)
    return Costs(float(settings.radius_m), float(settings.noise_m), float(settings.u_turn_m), off_road_m=off_road_m)


def pieces_of(rows: pa.Table) -> Pieces:
    """Rows of pieces as arrays."""
    fixes, starts = from_bytes(rows["fixes"])
    return Pieces(fixes, starts, starts[:-1] + column(rows, "core_first"), starts[:-1] + column(rows, "core_end"))


class Matcher:
    """Segments in the order of their ids. Their graph is built when first needed, and its routes are kept."""

    def __init__(self, segments: pa.Table, settings: Settings) -> None:
        self._segments, self._settings = segments, settings

    @cached_property
    def _network(self) -> tuple[Roads, Forest]:
        segments = in_place_order(self._segments)
        graph = build_graph(segments, self._settings.matching)
        return Roads(segments, graph), empty_forest(graph)

    def tables(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Tables]:
        """Match a chunk of pieces at a time."""
        for rows in in_chunks(batches):
            (roads, forest), pieces = self._network, pieces_of(rows)
            matched = match_pieces(roads.graph, forest, pieces, costs_of(self._settings.matching))
            yield Chunk(rows, pieces, matched, roads).tables(self._settings)

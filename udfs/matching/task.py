"""One task's pieces and segments in; its rows of `matched_points`, `traversals` and the rest out."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from conf.settings import Matching, Settings
from udfs.arrays import Tables, column, in_chunks
from udfs.matching.fixes import from_bytes
from udfs.matching.graph import build_graph, in_place_order
from udfs.matching.matcher import Pieces, match_pieces
from udfs.matching.outputs import Chunk, Roads
from udfs.matching.prices import Costs
from udfs.matching.trees import empty_forest

CHUNK_BYTES = 64 << 20


def costs_of(settings: Matching) -> Costs:
    """The model that the settings ask for."""
    off_road_m = max(Costs._field_defaults["off_road_m"], 0.85 * settings.radius_m)
    return Costs(float(settings.radius_m), float(settings.noise_m), float(settings.u_turn_m), off_road_m=off_road_m)


def pieces_of(rows: pa.Table) -> Pieces:
    """Rows of pieces as arrays."""
    fixes, starts = from_bytes(rows["fixes"])
    return Pieces(fixes, starts, starts[:-1] + column(rows, "core_first"), starts[:-1] + column(rows, "core_end"))


def match_task(batches: Iterable[pa.RecordBatch], segments: pa.Table, settings: Settings) -> Iterator[Tables]:
    """Match a chunk of pieces at a time, to segments that are in the order of their ids."""
    segments = in_place_order(segments)
    graph = build_graph(segments, settings.matching)
    forest, roads = empty_forest(graph), Roads(segments, graph)
    for rows in in_chunks(batches, CHUNK_BYTES):
        pieces = pieces_of(rows)
        yield Chunk(rows, pieces, match_pieces(graph, forest, pieces, costs_of(settings.matching)), roads).tables(
            settings
        )

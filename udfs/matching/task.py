"""One task's pieces and segments in; its rows of `matched_points`, `traversals` and the rest out."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from conf.settings import Matching, Settings
from conf.tables import BBOX, COUNT, DEVIATIONS, ID, LANE_CHANGES, MATCHED_POINTS, REAL, TRAVERSALS
from udfs.arrays import Tables, column, columns, in_chunks, run_starts, spread
from udfs.deviations.table import find_deviations
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.lane_changes.table import lane_changes
from udfs.matching.fixes import MATCHED, STATUSES, from_bytes
from udfs.matching.graph import Graph, build_graph
from udfs.matching.matcher import Pieces, match_pieces
from udfs.matching.prices import Costs

CHUNK_BYTES = 32 << 20
COUNTS = (*(f"fixes_{status}" for status in STATUSES), "matched_keys", "unusable_keys")

# Each follows `trip_id`. The traversals of a trip that is in several pieces are `open` until they are stitched.
# A piece's footprint tells a later run whether a change to the roads can touch it.
OUTPUTS = {
    "matched_points": MATCHED_POINTS, "traversals": TRAVERSALS, "lane_changes": LANE_CHANGES, "deviations": DEVIATIONS,
    "open_traversals": TRAVERSALS.append(pa.field("piece", COUNT)),
    "footprints": pa.schema({"bbox": BBOX, "reach_m": REAL, "since": ID, **dict.fromkeys(COUNTS, ID)}),
}  # fmt: skip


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
    graph = build_graph(segments, Lines.from_table(segments), settings.matching)
    for rows in in_chunks(batches, CHUNK_BYTES):
        yield _match_chunk(rows, segments, graph, settings)


def _match_chunk(rows: pa.Table, segments: pa.Table, graph: Graph, settings: Settings) -> Tables:
    pieces = pieces_of(rows)
    matches, legs = match_pieces(graph, pieces, costs_of(settings.matching))
    # The extra last row stands for no segment, at edge -1.
    ids, lengths_m = (
        np.append(column(segments, "segment_id"), 0),
        np.append(graph.edges["length_m"][: 2 * len(segments) : 2], 0),
    )

    def on_segment(edges: Array, **offsets_m: Array) -> dict[str, pa.Array]:
        forward, length_m = edges & 1 == 0, lengths_m[edges >> 1]
        along = {name: np.where(forward, m, length_m - m).clip(0, length_m) for name, m in offsets_m.items()}
        found = {"segment_id": ids[edges >> 1], "forward": forward, **along}
        return {name: pa.array(values, mask=edges < 0) for name, values in found.items()}

    def piece_of(fix: Array) -> Array:
        return np.searchsorted(pieces.starts, fix, side="right") - 1

    piece, core = spread(pieces.core_firsts, pieces.core_ends - pieces.core_firsts)
    fixes, placed = pieces.fixes.take(core), matches.take(core)
    points = pa.table({
        "trip_id": rows["trip_id"].take(piece), **{name: fixes[name] for name in ("time", "lon", "lat")},
        "status": pa.array(STATUSES).take(placed["status"]), **on_segment(placed["edge"], offset_m=placed["offset_m"]),
        "lateral_m": pa.array(placed["lateral_m"].round(2), mask=placed["status"] != MATCHED),
    })  # fmt: skip

    piece = piece_of(legs["stretch"])
    firsts = run_starts(piece)
    traversals = pa.table({
        "trip_id": rows["trip_id"].take(piece), "piece": rows["piece"].take(piece),
        "seq": np.arange(len(legs)) - np.repeat(firsts[:-1], np.diff(firsts)),
        **on_segment(legs["edge"], from_m=legs["from_m"], to_m=legs["to_m"]),
        "entered_at": legs["entered_at"], "left_at": legs["left_at"],
    })  # fmt: skip
    is_whole = column(rows, "is_whole")[piece]

    def owned(fix: Array, found: pa.Table) -> pa.Table:
        piece = piece_of(fix)
        in_core = (fix >= pieces.core_firsts[piece]) & (fix < pieces.core_ends[piece])
        return found.append_column("trip_id", rows["trip_id"].take(piece)).filter(in_core)

    middle, described = lane_changes(segments, pieces.fixes, matches, settings.lane_changes)
    changes = pa.table(described | on_segment(matches["edge"][middle], offset_m=matches["offset_m"][middle]))
    owners, deviations, is_usable = find_deviations(graph, ids, pieces.fixes, matches, legs, pieces.starts)

    piece, is_key = piece_of(core), fixes["is_key"] & (placed["status"] == MATCHED)
    by_status = np.bincount(placed["status"] * np.int64(len(rows)) + piece, minlength=len(STATUSES) * len(rows))
    keys = [np.bincount(piece[chosen], minlength=len(rows)) for chosen in (is_key, is_key & ~is_usable[core])]
    counts = dict(zip(COUNTS, [*by_status.reshape(len(STATUSES), -1), *keys], strict=True))
    footprints = {**columns(rows, ("trip_id", "bbox", "reach_m")), "since": pieces.fixes["time"][pieces.starts[:-1]]}
    return {
        "matched_points": points, "traversals": traversals.filter(is_whole),
        "open_traversals": traversals.filter(~is_whole),
        "lane_changes": owned(middle, changes), "deviations": owned(owners, deviations),
        "footprints": pa.table(footprints | counts), "counts": pa.table(counts),
    }  # fmt: skip

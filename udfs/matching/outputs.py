"""Matched pieces as rows of `matched_points`, `traversals` and the rest."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conf.settings import Settings
from conf.tables import BBOX, COUNT, DEVIATIONS, ID, LANE_CHANGES, MATCHED_POINTS, REAL, TRAVERSALS
from udfs.arrays import Tables, column, columns, run_starts, spread
from udfs.deviations.table import find_deviations
from udfs.kernel import Array
from udfs.lane_changes.table import lane_changes
from udfs.matching.driven import keys_of
from udfs.matching.fixes import MATCHED, STATUSES
from udfs.matching.graph import Graph
from udfs.matching.matcher import Matched, Pieces
from udfs.matching.prices import confidence

COUNTS = (*(f"fixes_{status}" for status in STATUSES), "matched_keys", "unusable_keys")

# Each follows `trip_id`. The traversals of a trip that is in several pieces are `open` until they are stitched.
# A piece's footprint tells a later run whether a change to the roads can touch it.
OUTPUTS = {
    "matched_points": MATCHED_POINTS, "traversals": TRAVERSALS, "lane_changes": LANE_CHANGES, "deviations": DEVIATIONS,
    "open_traversals": TRAVERSALS.append(pa.field("piece", COUNT)),
    "footprints": pa.schema({"bbox": BBOX, "reach_m": REAL, "since": ID, **dict.fromkeys(COUNTS, ID)}),
}  # fmt: skip


class Roads:
    """A task's segments and their graph."""

    def __init__(self, segments: pa.Table, graph: Graph) -> None:
        self.segments, self.graph = segments, graph
        # The extra last row stands for no segment, at edge -1.
        self.ids = np.append(column(segments, "segment_id"), 0)
        self.lengths_m = np.append(graph.edges["length_m"][: 2 * len(segments) : 2], 0)

    def columns(self, edges: Array, **offsets_m: Array) -> dict[str, pa.Array]:
        """Places on edges as places on segments."""
        forward, row, is_null = edges & 1 == 0, edges >> 1, edges < 0
        length_m = self.lengths_m.take(row)
        along = {name: np.where(forward, m, length_m - m).clip(0, length_m) for name, m in offsets_m.items()}
        found = {"segment_id": self.ids.take(row), "forward": forward, **along}
        return {name: pa.array(values, mask=is_null) for name, values in found.items()}


class Chunk(NamedTuple):
    """Some rows of pieces, their arrays, and what the matcher made of them."""

    rows: pa.Table
    pieces: Pieces
    matched: Matched
    roads: Roads

    def tables(self, settings: Settings) -> Tables:
        """The `OUTPUTS`, and the `counts`."""
        rows, pieces, (matches, legs), roads = self
        keys = keys_of(pieces.fixes, matches, pieces.starts)
        on_road = keys.where(keys.matches["status"] == MATCHED)
        middle, described = lane_changes(roads.segments, on_road, settings.lane_changes)
        changes = pa.table(described | roads.columns(matches["edge"][middle], offset_m=matches["offset_m"][middle]))
        owners, deviations, unusable = find_deviations(roads.graph, roads.ids, pieces.fixes, keys, on_road, legs)
        points, by_status = self._points()
        in_cores = [
            np.searchsorted(at, pieces.core_ends) - np.searchsorted(at, pieces.core_firsts)
            for at in (on_road.numbers, unusable)
        ]
        counts = dict(zip(COUNTS, [*by_status, *in_cores], strict=True))
        footprints = {
            **columns(rows, ("trip_id", "bbox", "reach_m")),
            "since": pieces.fixes["time"][pieces.starts[:-1]],
        }
        return {
            "matched_points": points, **self._traversals(),
            "lane_changes": self._owned(middle, changes), "deviations": self._owned(owners, deviations),
            "footprints": pa.table(footprints | counts), "counts": pa.table(counts),
        }  # fmt: skip

    def _points(self) -> tuple[pa.Table, Array]:
        """The cores' fixes; and their count by status and piece."""
        pieces, fixes, placed, count = self.pieces, self.pieces.fixes, self.matched.matches, len(self.rows)
        sizes = pieces.core_ends - pieces.core_firsts
        piece = np.repeat(np.arange(count), sizes)
        if len(piece) < len(fixes):
            core = spread(pieces.core_firsts, sizes)[1]
            fixes, placed = fixes.take(core), placed.take(core)
        status = placed["status"].copy()
        is_null = status != MATCHED
        points = pa.table({
            "trip_id": self.rows["trip_id"].take(piece), **{name: fixes[name] for name in ("time", "lon", "lat")},
            "status": pa.DictionaryArray.from_arrays(status.view(np.int8), STATUSES),
            **self.roads.columns(placed["edge"].copy(), offset_m=placed["offset_m"].copy()),
            "lateral_m": pa.array(placed["lateral_m"].round(2), mask=is_null),
            "confidence": pa.array(confidence(placed["margin"]), mask=is_null),
        })  # fmt: skip
        return points, np.bincount(status * np.int64(count) + piece, minlength=len(STATUSES) * count).reshape(-1, count)

    def _traversals(self) -> Tables:
        rows, legs = self.rows, self.matched.legs
        piece = self._piece_of(legs["stretch"])
        firsts, is_whole = run_starts(piece), column(rows, "is_whole")[piece]
        traversals = pa.table({
            "trip_id": rows["trip_id"].take(piece), "piece": rows["piece"].take(piece),
            "seq": np.arange(len(legs)) - np.repeat(firsts[:-1], np.diff(firsts)),
            **self.roads.columns(legs["edge"], from_m=legs["from_m"], to_m=legs["to_m"]),
            "entered_at": legs["entered_at"], "left_at": legs["left_at"],
        })  # fmt: skip
        return {"traversals": traversals.filter(is_whole), "open_traversals": traversals.filter(~is_whole)}

    def _piece_of(self, fix: Array) -> Array:
        return np.searchsorted(self.pieces.starts, fix, side="right") - 1

    def _owned(self, fix: Array, found: pa.Table) -> pa.Table:
        """The rows whose fix lies in a core."""
        piece = self._piece_of(fix)
        in_core = (fix >= self.pieces.core_firsts[piece]) & (fix < self.pieces.core_ends[piece])
        return found.append_column("trip_id", self.rows["trip_id"].take(piece)).filter(in_core)

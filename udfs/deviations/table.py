"""Rows of `deviations`. Each kind gives the fix that owns a row, and the row's other columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from conf.tables import DEVIATIONS
from udfs.arrays import blanks, distinct_lists, run_starts, spread, starts_of
from udfs.deviations.excursions import find_excursions
from udfs.geometry.frames import offsets_m
from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.matching.driven import Driven
from udfs.matching.fixes import MATCHED, OFF_ROAD
from udfs.matching.graph import Graph
from udfs.matching.underfoot import roads_underfoot

ON_ROAD_M = 10
ASTRAY_M = 20  # a matched fix this far from its route may really be on another road
MAX_STEP_M = 150  # a longer step says little of the road between its fixes
MEASURES = ("lateral_m", "jump_m", "wobble_m", "noise_m", "speed_mps", "main_speed_mps")
Rows = tuple[Array, dict[str, Any]]


def find_deviations(
    graph: Graph, ids: Array, fixes: Array, keys: Driven, on_road: Driven, legs: Array
) -> tuple[Array, pa.Table, Array]:
    """The fix that owns each deviation; their rows; and the matched keys that could show no excursion.

    `ids` are the segments', and `on_road` the matched ones of the `keys`.
    """
    excursions, unusable = _excursions(graph, ids, on_road)
    kinds = {"excursion": excursions, **_astray(graph, ids, keys), "banned_turn": _banned_turns(graph, ids, keys, legs)}
    tables = []
    for number, (kind, (owner, given)) in enumerate(kinds.items()):
        places = position_ids(np.column_stack([fixes["lon"][owner], fixes["lat"][owner]]))
        given |= {
            "deviation_id": mix(mix(places, fixes["time"][owner]), given.get("segment_id", places) + number),
            "kind": pa.repeat(kind, len(owner)), "time": fixes["time"][owner],
        }  # fmt: skip
        tables.append(
            pa.table(
                [given.get(field.name, blanks(len(owner), field.type)) for field in DEVIATIONS],
                names=DEVIATIONS.names,
            ).cast(DEVIATIONS)
        )
    return np.concatenate([owner for owner, _ in kinds.values()]), pa.concat_tables(tables), unusable


def _excursions(graph: Graph, ids: Array, keys: Driven) -> tuple[Rows, Array]:
    """The geometry runs from the middle of the move out, over the fixes, to the middle of the move back."""
    stretches = run_starts(keys.matches["stretch"])
    found, origin, is_usable = find_excursions(keys.fixes, keys.matches, keys.numbers, stretches)
    entry, leaving = (origin + found[end].astype(np.int64) for end in ("entry", "exit"))
    line, vertex = spread(entry, leaving - entry + 2)
    tracks = Lines(keys.lonlat(vertex), starts_of(leaving - entry + 2))
    for end, at, gap in (("entry", tracks.starts[:-1], entry), ("exit", tracks.starts[1:] - 1, leaving)):
        tracks.lonlat[at] = keys.lonlat(gap) + (found[end] % 1)[:, None] * (keys.lonlat(gap + 1) - keys.lonlat(gap))
    middle = (entry + leaving + 1) // 2
    under = roads_underfoot(graph.spans, keys.fixes.take(middle), keys.headings(middle))
    entry_deg, exit_deg = (np.degrees(np.arctan2(*keys.headings(at, 2).T)).round() for at in (entry, leaving))
    inside = (vertex > entry[line]) & (vertex <= leaving[line])
    rows = {
        **_on_edge(graph, ids, keys.matches["edge"][middle], keys.matches["offset_m"][middle]),
        "segment_ids": distinct_lists(line[inside], ids[keys.matches["edge"][vertex[inside]] >> 1], len(found)),
        **{name: found[name].round(2) for name in MEASURES}, "mapped_m": under["apart_m"].round(2),
        "entry_deg": entry_deg, "exit_deg": exit_deg,
        **tracks.columns(),
    }  # fmt: skip
    return (keys.numbers[middle], rows), keys.numbers[np.repeat(~is_usable, np.diff(stretches))]


def _astray(graph: Graph, ids: Array, keys: Driven) -> dict[str, Rows]:
    """Fixes that their route does not explain: against a one-way, or on no road at all."""
    at = np.flatnonzero((keys.matches["status"] != MATCHED) | (np.abs(keys.matches["lateral_m"]) > ASTRAY_M))
    under = roads_underfoot(graph.spans, keys.fixes.take(at), keys.headings(at))
    is_on_road = under["apart_m"] <= ON_ROAD_M

    # Noise beside a busy road puts many fixes on its neighbours, but it does not break the route.
    is_wrong = is_on_road & under["is_wrong_way"] & (keys.matches["status"][at] == OFF_ROAD)
    wrong, on = at[is_wrong], under[is_wrong]
    first = run_starts(mix(keys.run[wrong], on["segment"]))[:-1]
    wrong_way = _whole_segments(graph, ids, 2 * on["segment"][first])

    off = at[~is_on_road]
    steps_m = np.hypot(*offsets_m(keys.lonlat(off[:-1]), keys.lonlat(off[1:])).T)
    goes_on = (np.diff(off) == 1) & (np.diff(keys.run[off]) == 0) & (steps_m <= MAX_STEP_M)
    runs = run_starts(np.cumsum(np.r_[True, ~goes_on][: len(off)]))
    is_unmatched = np.r_[0, np.cumsum(keys.matches["status"][off] != MATCHED)]
    kept = (np.diff(runs) >= 2) & (np.diff(is_unmatched[runs]) > 0)
    tracks = Lines(keys.lonlat(off), runs).take(np.flatnonzero(kept))
    return {
        "wrong_way": (keys.numbers[wrong[first]], wrong_way),
        "off_road": (keys.numbers[off[runs[:-1][kept]]], tracks.columns()),
    }


def _banned_turns(graph: Graph, ids: Array, keys: Driven, legs: Array) -> Rows:
    """Each is owned by the last key fix before it."""
    turn = np.flatnonzero(legs["stretch"][1:] == legs["stretch"][:-1])
    turn = turn[np.isin(legs["edge"][turn].astype(np.int64) << 32 | legs["edge"][turn + 1], graph.banned)]
    start = np.searchsorted(keys.numbers, legs["stretch"][turn])
    ends = np.searchsorted(keys.run, keys.run[start], side="right")
    owner = [
        first + np.searchsorted(keys.fixes["time"][first:end], at, side="right") - 1
        for first, end, at in zip(start, ends, legs["left_at"][turn], strict=True)
    ]
    rows = _whole_segments(graph, ids, legs["edge"][turn]) | {"to_segment_id": ids[legs["edge"][turn + 1] >> 1]}
    return keys.numbers[np.array(owner, np.int64)], rows


def _on_edge(graph: Graph, ids: Array, edges: Array, offset_m: Array) -> dict[str, Array]:
    forward = edges & 1 == 0
    return {
        "segment_id": ids[edges >> 1],
        "forward": forward,
        "offset_m": np.where(forward, offset_m, graph.edges["length_m"][edges] - offset_m).round(1),
    }


def _whole_segments(graph: Graph, ids: Array, edges: Array) -> dict[str, Any]:
    """The geometry is the segment's, and tells nothing more of the trip."""
    first, count = graph.span_starts[edges >> 1], np.diff(graph.span_starts)[edges >> 1]
    line, span = spread(first, count + 1)
    is_end = span == (first + count)[line]
    spans = graph.spans.take(span - is_end)
    lonlat = np.column_stack([spans["lon"] + is_end * spans["dlon"], spans["lat"] + is_end * spans["dlat"]]).round(9)
    return {
        "segment_id": ids[edges >> 1],
        "forward": edges & 1 == 0,
        **Lines(lonlat, starts_of(count + 1)).columns(),
    }

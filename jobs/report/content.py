"""What the report's page lists. From private tables it takes only counts."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import shapely

from conf.tables import PRIVATE
from jobs.exports.findings import ASKS, findings_of
from jobs.report.tiles import CHANGES_DRAWN
from jobs.snapshot import Snapshot
from jobs.stage_list import STAGES

MAX_LISTED = 5000  # of each of findings and interchanges
BIN_M, REACH_M = 2, 50
EDGE_SHARE = 0.001  # of the roads, which the first view may leave out on each side


def content_of(snapshot: Snapshot) -> dict[str, Any]:
    """As JSON holds it."""
    boxes = np.column_stack(snapshot.read("segments", ["bbox"])["bbox"].combine_chunks().flatten())
    findings = findings_of(snapshot)
    return {
        "bounds": [*np.quantile(boxes[:, :2], EDGE_SHARE, axis=0), *np.quantile(boxes[:, 2:], 1 - EDGE_SHARE, axis=0)],
        "findings": [*_described(snapshot, findings.head(MAX_LISTED)), *_interchanges(snapshot)],
        "isOsm": snapshot.open("segments").head(1, ["way_id"])["way_id"].null_count == 0,
        "unlisted": max(len(findings) - MAX_LISTED, 0), "asks": ASKS, "binMetres": BIN_M, "summary": _summary(snapshot),
    }  # fmt: skip


def _described(snapshot: Snapshot, findings: pd.DataFrame) -> list[dict[str, Any]]:
    mains = findings["segment_ids"].explode().dropna().astype("int64")
    names = snapshot.read(
        "segments", ["segment_id", "name", "ref"], pc.field("segment_id").isin(mains.to_numpy())
    ).to_pandas()
    names = (
        mains.map(names.set_index("segment_id")["name"].fillna(names.set_index("segment_id")["ref"]))
        .groupby(level=0)
        .first()
    )
    across = _fixes_across(snapshot, mains[findings["kind"][mains.index] == "side_road"])
    measures = findings[
        [
            name
            for name in ("finding", "kind", "confidence", "trips", "days", "passes", "apart_m", "side", "length_m")
            if name in findings
        ]
    ]
    return [
        {**row.dropna().to_dict(), "road": names.get(number), "across": across.get(number),
         "line": shapely.get_coordinates(findings["geometry"][number]).round(6).tolist()}
        for number, row in measures.iterrows()
    ]  # fmt: skip


def _fixes_across(snapshot: Snapshot, mains: pd.Series) -> dict[int, list[int]]:
    """For each side road, how many fixes of its main road lie at each distance from the line, from left to right."""
    if mains.empty:
        return {}
    segments, edges = pd.Index(mains.unique()), np.arange(-REACH_M, REACH_M + 1, BIN_M)
    counts = np.zeros((len(segments), len(edges) - 1))
    wanted = pc.field("segment_id").isin(segments.to_numpy())
    for batch in snapshot.open("matched_points").to_batches(columns=["segment_id", "lateral_m"], filter=wanted):
        rows = segments.get_indexer(batch["segment_id"].to_numpy())
        counts += np.histogram2d(rows, -batch["lateral_m"].to_numpy(), (np.arange(len(segments) + 1), edges))[0]
    sums = pd.DataFrame(counts[segments.get_indexer(mains)], mains.index).groupby(level=0).sum().astype(int)
    return {number: row.tolist() for number, row in sums.iterrows()}


def _interchanges(snapshot: Snapshot) -> list[dict[str, Any]]:
    if "junctions" not in snapshot.names:
        return []
    rows = snapshot.read("junctions").sort_by([("confidence", "descending"), ("junction_id", "ascending")])
    return [
        {"kind": "interchange", "pattern": row["pattern"], "confidence": row["confidence"],
         "line": shapely.get_coordinates(shapely.from_wkb(row["extent"]).envelope).round(6).tolist()}
        for row in rows[:MAX_LISTED].to_pylist()
    ]  # fmt: skip


def _summary(snapshot: Snapshot) -> dict[str, Any]:
    ledger = snapshot.ledger
    entries = [ledger.latest[name] for name in STAGES if name in ledger.latest and not ledger.is_outdated(name)]
    counts = Counter({name: count for entry in entries for name, count in entry["counts"].items()})
    reasons = snapshot.read("rejects", ["stage", "reason"]).group_by(["stage", "reason"]).aggregate([([], "count_all")])
    changes = (
        snapshot.read("changes", ["change"], pc.field("table").isin(CHANGES_DRAWN))["change"]
        if "changes" in snapshot.names
        else None
    )
    return {
        "run": max(entry["run"] for entry in entries), "date": f"{max(e['started_at'] for e in entries):%Y-%m-%d}",
        "tables": {name: counts[name] for name in snapshot.names if name in counts and name not in PRIVATE},
        "fixes": {key.removeprefix("fixes_"): n for key, n in counts.most_common() if key.startswith("fixes_") and n},
        "rejects": [row for row in reasons.to_pylist() if row["stage"] in {entry["stage"] for entry in entries}],
        "changes": dict(Counter(changes.to_pylist())) if changes else {},
        "seconds": {entry["stage"]: round(entry["seconds"], 1) for entry in entries},
        "notes": [note for entry in entries for note in entry["notes"]],
    }  # fmt: skip

"""What an editor is asked to look at, the surest first. No row here holds a trip's id or track."""

import json
from pathlib import Path

import pandas as pd
import shapely

from conf.tables import FINDINGS
from jobs.snapshot import Snapshot

ASKS = {
    "side_road": "Vehicles drive beside the main road here. Check whether a side road is missing.",
    "missing_road": "Vehicles drive here, and the map has no road. Check whether one is missing.",
    "wrong_way": "Many vehicles drive against this one-way. Check its direction.",
    "banned_turn": "Many vehicles take a turn here that the map bans. Check the restriction.",
}
UNSTATED_CONFIDENCE = 0.75  # for ranking alone


def findings_of(snapshot: Snapshot) -> pd.DataFrame:
    """Side roads and map issues. `finding` is the name by which a verdict refers to one."""
    parts = [pd.DataFrame(columns=["finding", "kind", "confidence", "trips", "days", "segment_ids", "geometry"])]
    for table in filter(snapshot.names.__contains__, FINDINGS):
        rows = snapshot.read(table).to_pandas()
        names = f"{table}/" + rows[FINDINGS[table]].astype(str)
        parts.append(
            rows.assign(finding=names, kind=rows.get("kind", "side_road"), geometry=shapely.from_wkb(rows["geometry"]))
        )
    found = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    rank = found["confidence"].astype(float).fillna(UNSTATED_CONFIDENCE).round(1)
    return found.assign(rank=rank).sort_values(["rank", "trips", "finding"], ascending=False, ignore_index=True)


def write_maproulette(snapshot: Snapshot, target: Path) -> int:
    """A challenge: each line is a record separator and one task's feature collection (RFC 7464). Returns the tasks."""
    findings = findings_of(snapshot)
    with target.open("w", encoding="utf-8", newline="\n") as file:
        for row in findings.itertuples():
            about = {
                "id": row.finding,
                "kind": row.kind,
                "instruction": ASKS[row.kind],
                "trips": row.trips,
                "days": row.days,
            }
            about |= {} if pd.isna(row.confidence) else {"confidence": row.confidence}
            feature = {
                "type": "Feature",
                "id": row.finding,
                "geometry": row.geometry.__geo_interface__,
                "properties": about,
            }
            file.write(f"\x1e{json.dumps({'type': 'FeatureCollection', 'features': [feature]})}\n")
    return len(findings)

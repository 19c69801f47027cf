"""Findings from groups of linked deviations."""

import pyarrow as pa

from conf.tables import MAP_ISSUES
from udfs.arrays import Tables
from udfs.side_roads.candidates import CANDIDATES, side_road_candidates
from udfs.side_roads.evidence import groups_in, table_of
from udfs.side_roads.map_issues import breaches, missing_roads

SCHEMAS = {"candidates": CANDIDATES, "map_issues": MAP_ISSUES}
READERS = {"excursion": side_road_candidates, "off_road": missing_roads, "wrong_way": breaches, "banned_turn": breaches}


def read_groups(groups: pa.Table) -> Tables:
    """Each row's `deviations` are of one kind."""
    found: dict[str, list[dict[str, object]]] = {name: [] for name in SCHEMAS}
    for rows in groups_in(groups, "deviations", ["deviation_id", "trip"]):
        kind = rows["kind"][0].as_py()
        found["candidates" if kind == "excursion" else "map_issues"] += READERS[kind](rows)
    return {name: table_of(findings, SCHEMAS[name]) for name, findings in found.items()}

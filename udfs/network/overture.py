"""Overture's transportation segments, as a layer whose columns are OSM's tags."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from conf.classes import RANKS
from udfs.arrays import column
from udfs.geometry.lines import Lines
from udfs.kernel import Array

RULES = ("access_restrictions", "road_flags", "level_rules", "subclass_rules", "routes")
TAGS = ("highway", "name", "ref", "oneway", "access", "bridge", "tunnel", "layer")
CARS = {"vehicle", "motor_vehicle", "car"}


def is_overture(names: list[str]) -> bool:
    """Whether a layer with these columns is one."""
    return {"subtype", "class", "connectors"} <= set(names)


def as_tagged_lines(segments: pa.Table, geometry: str, classes: tuple[str, ...]) -> tuple[pa.Table, Array]:
    """Roads of some classes, cut wherever a rule starts or ends; and the row of each part. They meet at vertices."""
    present = [name for name in ("subtype", "class", "subclass", "names", *RULES) if name in segments.column_names]
    parts, tags = list[tuple[int, float, float]](), list[dict[str, str | None]]()
    for row, segment in enumerate(segments.select(present).to_pylist()):
        cuts = sorted(
            {0, 1, *(at for name in RULES for rule in segment.get(name) or () for at in rule.get("between") or ())}
        )
        for start, end in itertools.pairwise(cuts):
            own = _tags(segment, (start + end) / 2)
            if segment["subtype"] == "road" and own["highway"] in classes:
                if parts and parts[-1][::2] == (row, start) and tags[-1] == own:
                    start = parts.pop()[1]  # noqa: PLW2901
                    tags.pop()
                parts.append((row, start, end))
                tags.append(own)
    rows, starts, ends = np.array(parts, float).reshape(-1, 3).T
    rows = rows.astype(np.int64)
    shapes = shapely.from_wkb(column(segments, geometry)[rows], on_invalid="ignore")
    is_cut = (ends - starts < 1) & (shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING)
    lines = Lines.from_shapes(shapes[is_cut])
    if len(lines):
        shapes[is_cut] = lines.stretches(
            np.arange(len(lines)), starts[is_cut] * lines.length_m, ends[is_cut] * lines.length_m
        ).shapes()
    table = pa.Table.from_pylist(tags, pa.schema(dict.fromkeys(TAGS, pa.string())))
    return table.append_column(geometry, pa.array(shapely.to_wkb(shapes), pa.binary())), rows


def _tags(segment: dict[str, Any], at: float) -> dict[str, str | None]:
    def rules(name: str) -> list[dict[str, Any]]:
        return [
            rule
            for rule in segment.get(name) or ()
            if (rule.get("between") or (0, 1))[0] <= at <= (rule.get("between") or (0, 1))[1]
        ]

    flags = {flag for rule in rules("road_flags") for flag in rule["values"] or ()}
    is_link = "is_link" in flags or "link" in (
        segment.get("subclass"),
        *(rule["value"] for rule in rules("subclass_rules")),
    )
    kind = "road" if segment["class"] == "unknown" else segment["class"]
    return {
        "highway": f"{kind}_link" if is_link and f"{kind}_link" in RANKS else kind,
        "name": (segment.get("names") or {}).get("primary"),
        "ref": next((r["ref"] for r in rules("routes") if r.get("ref")), None),
        "bridge": "yes" if "is_bridge" in flags else None, "tunnel": "yes" if "is_tunnel" in flags else None,
        "layer": next((str(rule["value"]) for rule in rules("level_rules")), None),
        **_access(rules("access_restrictions")),
    }  # fmt: skip


def _access(rules: list[dict[str, Any]]) -> dict[str, str | None]:
    """A later rule overrides an earlier one. Those for some times, or for vehicles of some size, are left out."""
    is_open, access = {"forward": True, "backward": True}, None
    for rule in rules:
        when = rule.get("when") or {}
        if when.get("during") or when.get("vehicle") or not CARS & set(when.get("mode") or CARS):
            continue
        if when.get("using") or when.get("recognized"):
            access = "destination" if when.get("using") else "private"
        else:
            is_open |= dict.fromkeys(
                [when["heading"]] if when.get("heading") else is_open, rule["access_type"] != "denied"
            )
    oneway = {(True, False): "yes", (False, True): "-1"}.get((is_open["forward"], is_open["backward"]), "no")
    return {"oneway": oneway, "access": access or (None if any(is_open.values()) else "no")}

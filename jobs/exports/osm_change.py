"""Side roads as an OsmChange file, for review in JOSM. Each is joined to its main road at its access points."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

import numpy as np
import osmium
import pyarrow.dataset as ds
import shapely
from osmium.osm.mutable import Way

from conf.errors import InputError
from jobs.locations import check_input, local_path
from jobs.snapshot import Snapshot
from udfs.arrays import column, starts_of
from udfs.geometry.frames import norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array

SAME_NODE_M, REACH_M, STRAIGHT_DEG = 2, 60, 5e-6
TAGS = {"highway": "service", "fixme": "Proposed from GPS. Check the class, the line and the access points."}
AS_DRIVEN = {"main_to_side": "yes", "side_to_main": "-1", "both": "no"}  # of a way from the main road to the side road


class _Draft:
    """New nodes and ways, which have negative ids, and the main roads' ways as they gain nodes."""

    def __init__(self, ways: dict[int, Way], places: dict[int, tuple[float, float]]) -> None:
        self.ways, self.places, self.numbers = ways, places, itertools.count(-1, -1)
        self.new_ways: list[Way] = []

    def node(self, lonlat: Array) -> int:
        self.places[number := next(self.numbers)] = (round(lonlat[0], 7), round(lonlat[1], 7))
        return number

    def junction(self, lonlat: Array, ways: list[Way]) -> int | None:
        """The node of some ways that is nearest to a place. It is put in if there is none."""
        lines = self._lines(ways)
        found = nearest_places(lonlat[None], lines, REACH_M)
        if found.line[0] < 0:
            return None
        way, along_m = ways[found.line[0]], lines.along_m[lines.owner == found.line[0]] - found.along_m[0]
        if np.abs(along_m).min() <= SAME_NODE_M:
            return way.nodes[np.abs(along_m).argmin()]
        way.nodes.insert(int((along_m < 0).sum()), node := self.node(lines.locate(found.line, found.along_m)[0][0]))
        return node

    def add_way(self, nodes: list[int], oneway: str) -> None:
        nodes, oneway = (nodes[::-1], "yes") if oneway == "-1" else (nodes, oneway)
        self.new_ways.append(Way(id=next(self.numbers), nodes=nodes, tags=TAGS | {"oneway": oneway}))

    def add_side_road(self, line: Array, gates: list[tuple[Array, str]], mains: list[Way]) -> bool:
        """The line runs from its first access point to its last. Those between get short ways of their own."""
        if any(nearest_places(line[[end]], self._lines(mains), REACH_M).line[0] < 0 for end in (0, -1)):
            return False
        inner = [(at, kind) for at, kind in gates if norm(offsets_m(at[None], line[[0, -1]])).min() > SAME_NODE_M]
        touched = [int(norm(offsets_m(at[None], line[1:-1])).argmin()) + 1 for at, _ in inner if len(line) > 2]
        bends = set(map(tuple, shapely.get_coordinates(shapely.simplify(shapely.LineString(line), STRAIGHT_DEG))))
        nodes = {n: self.node(line[n]) for n in range(1, len(line) - 1) if n in touched or tuple(line[n]) in bends}
        first, last = (self.junction(line[end], mains) or 0 for end in (0, -1))
        self.add_way([first, *nodes.values(), last], "yes")
        for (at, kind), vertex in zip(inner, touched, strict=False):
            if node := self.junction(at, mains):
                self.add_way([node, nodes[vertex]], AS_DRIVEN[kind])
        return True

    def _lines(self, ways: list[Way]) -> Lines:
        vertices = np.array([self.places[node] for way in ways for node in way.nodes])
        return Lines(vertices, starts_of(np.array([len(way.nodes) for way in ways])))


def write_osm_change(snapshot: Snapshot, roads: str | None, target: Path) -> tuple[int, int]:
    """Returns how many side roads are written, and how many not, since their main road differs in the extract."""
    side_roads, gates = snapshot.read("side_roads").sort_by("side_road_id"), snapshot.read("access_points").to_pandas()
    wanted = ds.field("segment_id").isin(side_roads["segment_ids"].combine_chunks().flatten())
    mains = snapshot.read("segments", ["segment_id", "way_id", "geometry"], wanted)
    if mains["way_id"].null_count:
        raise InputError(f"{snapshot.lake}: its roads are a line layer, and OsmChange needs OSM's ways.")
    draft = _read_ways(
        roads or json.loads(snapshot.ledger.latest["network"]["inputs"])["roads"], set(column(mains, "way_id").tolist())
    )
    way_of = {row["segment_id"]: draft.ways[row["way_id"]] for row in mains.to_pylist() if _is_as_in_lake(row, draft)}
    written = 0
    for row in side_roads.to_pylist():
        if set(row["segment_ids"]) <= way_of.keys():
            own = gates[gates["side_road_id"] == row["side_road_id"]]
            places = shapely.get_coordinates(shapely.from_wkb(own["geometry"]))
            ways = list({way_of[each].id: way_of[each] for each in row["segment_ids"]}.values())
            line = shapely.get_coordinates(shapely.from_wkb(row["geometry"]))
            written += draft.add_side_road(line, list(zip(places, own["kind"], strict=True)), ways)
    target.write_bytes(_as_xml(draft))
    return written, len(side_roads) - written


def _read_ways(roads: str, ids: set[int]) -> _Draft:
    """A changed way must be written whole, with every tag and its version, which only the extract has."""
    if not (path := local_path(roads)) or not path.exists():
        raise InputError(f"{roads}: OsmChange needs the extract as a local file. Give it with --roads.")
    check_input(roads)

    def elements(kind: Any, wanted: set[int]) -> Iterator[Any]:
        for file in (
            sorted(p for p in path.rglob("*") if ".osm" in p.name or p.suffix == ".pbf") if path.is_dir() else [path]
        ):
            yield from osmium.FileProcessor(file, kind).with_filter(
                osmium.filter.IdFilter([n for n in wanted if n > 0])
            )

    try:
        ways = {
            w.id: Way(id=w.id, version=w.version, nodes=[n.ref for n in w.nodes], tags=dict(w.tags))
            for w in elements(osmium.osm.WAY, ids)
        }
        places = {
            n.id: (n.lon, n.lat)
            for n in elements(osmium.osm.NODE, {node for way in ways.values() for node in way.nodes})
        }
    except RuntimeError as error:
        raise InputError(f"{roads}: cannot be read as OSM. {error}") from error
    return _Draft({number: way for number, way in ways.items() if set(way.nodes) <= places.keys()}, places)


def _is_as_in_lake(segment: dict[str, Any], draft: _Draft) -> bool:
    way = draft.ways.get(segment["way_id"])
    vertices = shapely.get_coordinates(shapely.from_wkb(segment["geometry"])).round(7).tolist()
    return way is not None and set(map(tuple, vertices)) <= {draft.places[node] for node in way.nodes}


def _as_xml(draft: _Draft) -> bytes:
    """Written here because libosmium tells a creation from a change by the version, which an extract may lack."""
    root = ET.Element("osmChange", version="0.6", generator="Roadwright")
    create, modify = ET.SubElement(root, "create"), ET.SubElement(root, "modify")
    for number, (lon, lat) in draft.places.items():
        if number < 0:
            ET.SubElement(create, "node", id=str(number), lat=f"{lat:.7f}", lon=f"{lon:.7f}")
    for way in (*draft.new_ways, *(way for way in draft.ways.values() if min(way.nodes) < 0)):
        about = {"id": str(way.id)} | ({"version": str(way.version or 1)} if way.id > 0 else {})
        element = ET.SubElement(modify if way.id > 0 else create, "way", about)
        element.extend([ET.Element("nd", ref=str(node)) for node in way.nodes])
        element.extend([ET.Element("tag", k=key, v=value) for key, value in way.tags.items()])
    ET.indent(root)
    return ET.tostring(root, "utf-8", xml_declaration=True)

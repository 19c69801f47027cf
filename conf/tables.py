"""The lake's tables. `docs/tables.md` describes each column."""

import pyarrow as pa

LAKE_FORMAT = 1
PRIVATE = ("matched_points", "traversals", "lane_changes", "deviations", "rejects")
# The tables whose features `changes` follows, with their ids; and the tables of trips, with a time of each row.
FEATURES = {
    "segments": "segment_id", "meshes": "mesh_id", "junctions": "junction_id", "mesh_classes": "mesh_id",
    "multilane_roads": "road_id", "simplified_segments": "segment_id", "selection": "segment_id",
    "access_points": "access_point_id", "side_roads": "side_road_id", "map_issues": "issue_id",
}  # fmt: skip
FINDINGS = {name: FEATURES[name] for name in ("side_roads", "map_issues")}  # on which an editor gives verdicts
TRIP_TIMES = {"matched_points": "time", "traversals": "entered_at", "lane_changes": "started_at", "deviations": "time"}

ID, REAL, TEXT, FLAG, COUNT = pa.int64(), pa.float64(), pa.string(), pa.bool_(), pa.int32()
IDS = pa.list_(ID)
TIME = pa.timestamp("us", tz="UTC")
BBOX = pa.struct([(name, REAL) for name in ("xmin", "ymin", "xmax", "ymax")])
GEOMETRY = {"geometry": pa.binary(), "bbox": BBOX}  # every table that has a bbox is stored with a `cell` too
OTHER_GEOMETRIES = ("centerline", "extent")  # the columns of WKB that some tables have besides
RESTRICTION = pa.struct({"via_node": ID, "via_ways": IDS, "to_way": ID, "only": FLAG})

ROAD_ATTRIBUTES = {
    "way_id": ID, "class": TEXT, "oneway": FLAG, "name": TEXT, "ref": TEXT, "access": TEXT, "roundabout": FLAG,
    "bridge": FLAG, "tunnel": FLAG, "layer": COUNT, "restrictions": pa.list_(RESTRICTION),
}  # fmt: skip
DESCRIPTORS = ("area_m2", "perimeter_m", "compactness", "parallelism", "width_m", "concavity", "circularity",
               "elongation")  # fmt: skip

SEGMENTS = pa.schema({
    "segment_id": ID, "from_node": ID, "to_node": ID, **ROAD_ATTRIBUTES, "barrier": FLAG, "length_m": REAL,
    "driving_side": TEXT, **GEOMETRY,
})  # fmt: skip
SEGMENT_LINKS = pa.schema({
    "from_segment_id": ID, "to_segment_id": ID, "node": ID, "from_forward": FLAG, "to_forward": FLAG,
    "turn_deg": REAL, "drivable": FLAG, "banned": FLAG,
})  # fmt: skip
MESHES = pa.schema({"mesh_id": ID, **dict.fromkeys(DESCRIPTORS, REAL), "segment_ids": IDS, **GEOMETRY})
MESH_CLASSES = pa.schema({"mesh_id": ID, "multilane_probability": REAL})
JUNCTIONS = pa.schema({
    "junction_id": ID, "pattern": TEXT, "confidence": REAL, "is_complete": FLAG, "segment_ids": IDS,
    "extent": pa.binary(),
    **GEOMETRY,
})  # fmt: skip
MULTILANE_ROADS = pa.schema({
    "road_id": ID, "segment_ids": IDS, "name": TEXT, "ref": TEXT, "class": TEXT, "carriageways": COUNT,
    "width_m": REAL, "length_m": REAL, "confidence": REAL, "centerline": pa.binary(), **GEOMETRY,
})  # fmt: skip
SIMPLIFIED_SEGMENTS = pa.schema({
    "segment_id": ID, "from_node": ID, "to_node": ID, "road_id": ID, "source_segment_ids": IDS, "class": TEXT,
    "oneway": FLAG, "name": TEXT, "ref": TEXT, "bridge": FLAG, "tunnel": FLAG, "layer": COUNT, "length_m": REAL,
    **GEOMETRY,
})  # fmt: skip
CHANGES = pa.schema({"table": TEXT, "id": ID, "change": TEXT, **GEOMETRY})
REJECTS = pa.schema({"source": TEXT, "position": TEXT, "reason": TEXT})

# These four begin with `trip_id`, whose type is the input's.
MATCHED_POINTS = pa.schema({
    "time": TIME, "lon": REAL, "lat": REAL, "status": TEXT, "segment_id": ID, "forward": FLAG, "offset_m": REAL,
    "lateral_m": REAL, "confidence": REAL,
})  # fmt: skip
TRAVERSALS = pa.schema({
    "seq": COUNT, "segment_id": ID, "forward": FLAG, "from_m": REAL, "to_m": REAL, "entered_at": TIME, "left_at": TIME,
})  # fmt: skip
LANE_CHANGES = pa.schema({
    "segment_id": ID, "forward": FLAG, "offset_m": REAL, "started_at": TIME, "ended_at": TIME, "kind": TEXT,
    "fixes": COUNT, "from_lateral_m": REAL, "to_lateral_m": REAL, "from_speed_mps": REAL, "to_speed_mps": REAL,
    "angular_distance": REAL, **GEOMETRY,
})  # fmt: skip
DEVIATIONS = pa.schema({
    "deviation_id": ID, "kind": TEXT, "time": TIME, "segment_id": ID, "forward": FLAG, "offset_m": REAL,
    "to_segment_id": ID, "segment_ids": IDS, "entry_deg": REAL, "exit_deg": REAL, "lateral_m": REAL, "jump_m": REAL,
    "wobble_m": REAL, "noise_m": REAL, "mapped_m": REAL, "speed_mps": REAL, "main_speed_mps": REAL, **GEOMETRY,
})  # fmt: skip

EVIDENCE = {"trips": COUNT, "days": COUNT, "first_seen": pa.date32(), "last_seen": pa.date32()}
ACCESS_POINTS = pa.schema(
    {"access_point_id": ID, "side_road_id": ID, "kind": TEXT, "confidence": REAL, **EVIDENCE, **GEOMETRY}
)
SIDE_ROADS = pa.schema({
    "side_road_id": ID, "segment_ids": IDS, "side": TEXT, "confidence": REAL, **EVIDENCE, "passes": COUNT,
    "apart_m": REAL, "speed_mps": REAL, "length_m": REAL, **GEOMETRY,
})  # fmt: skip
MAP_ISSUES = pa.schema({"issue_id": ID, "kind": TEXT, "segment_ids": IDS, "confidence": REAL, **EVIDENCE, **GEOMETRY})
VERDICTS = pa.schema({"finding": TEXT, "kind": TEXT, "verdict": TEXT, **GEOMETRY})

RUNS = pa.schema({
    "run": COUNT, "stage": TEXT, "started_at": TIME, "seconds": REAL, "inputs": TEXT, "settings": TEXT,
    "models": pa.map_(TEXT, TEXT), "counts": pa.map_(TEXT, ID), "notes": pa.list_(TEXT),
    "table_versions": pa.map_(TEXT, ID), "lake_versions": pa.map_(TEXT, ID), "first_kept": pa.map_(TEXT, ID),
    "fingerprint": TEXT, "recipe": TEXT, "basis": TEXT, "built_on": pa.map_(TEXT, TEXT), "state": TEXT,
    "product_version": TEXT, "lake_format": COUNT,
})  # fmt: skip

"""Tables as layers for GDAL to write: GeoPackage, GeoJSON and PMTiles."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyogrio

from conf.tables import FEATURES, OTHER_GEOMETRIES
from jobs.snapshot import Snapshot

SHAPED_BY = {"selection": "segments", "mesh_classes": "meshes"}  # tables that borrow their geometry
DROPPED = ("bbox", "cell", "restrictions")
MAX_ZOOM = 14
DENSE_FROM_ZOOM, SPARSE_FROM_ZOOM, DENSE_ROWS = 10, 4, 20_000


def layers_of(snapshot: Snapshot, name: str) -> Iterator[tuple[str, pa.Table]]:
    """A table's layer, and one more for each further geometry. A layer has one geometry or none."""
    rows = snapshot.read(name)
    if name in SHAPED_BY:
        rows = rows.join(snapshot.read(SHAPED_BY[name], [FEATURES[name], "geometry"]), FEATURES[name])
    plain = rows.drop_columns([each for each in (*DROPPED, *OTHER_GEOMETRIES) if each in rows.column_names])
    yield name, plain
    for other in filter(rows.column_names.__contains__, OTHER_GEOMETRIES):
        yield f"{name}_{other}", plain.drop_columns("geometry").append_column("geometry", rows[other])


def write_gpkg(layers: Iterable[tuple[str, pa.Table]], target: Path) -> None:
    """All layers in one file."""
    for name, rows in layers:
        _write(rows, target, name, "GPKG", dataset_options={"VERSION": "1.3"})  # older QGIS warns of newer ones


def write_geojson(name: str, rows: pa.Table, target: Path) -> None:
    """One layer, by RFC 7946."""
    _write(_with_ids_as_text(rows), target, name, "GeoJSON", layer_options={"RFC7946": "YES"})


def write_pmtiles(name: str, rows: pa.Table, target: Path, zooms: tuple[int, int] | None = None) -> None:
    """One layer of vector tiles. No feature is left out of a crowded tile, so a large table starts at a nearer zoom."""
    first, last = zooms or (DENSE_FROM_ZOOM if len(rows) > DENSE_ROWS else SPARSE_FROM_ZOOM, MAX_ZOOM)
    options = {"NAME": name, "MINZOOM": first, "MAXZOOM": last, "MAX_SIZE": 50_000_000, "MAX_FEATURES": 5_000_000}
    options |= {"SIMPLIFICATION": 2, "SIMPLIFICATION_MAX_ZOOM": 0, "BUFFER": 40}
    shaped = _with_ids_as_text(rows.filter(rows["geometry"].is_valid()))
    _write(shaped, target, name, "PMTiles", dataset_options={key: str(value) for key, value in options.items()})


def _write(rows: pa.Table, target: Path, name: str, driver: str, **options: dict[str, str]) -> None:
    for number, field in enumerate(rows.schema):
        if pa.types.is_list(field.type):
            rows = rows.set_column(number, field.name, pc.binary_join(rows[number].cast(pa.list_(pa.string())), ","))
    shape = (
        {"geometry_name": "geometry", "geometry_type": "Unknown", "crs": "EPSG:4326"}
        if "geometry" in rows.column_names
        else {}
    )
    if shape and driver == "GPKG" and len(kinds := _kinds(rows)) == 1:
        shape["geometry_type"] = kinds[0]
    pyogrio.write_arrow(rows.to_reader(65_536), target, layer=name, driver=driver, **shape, **options)


def _kinds(rows: pa.Table) -> list[str]:
    """The second byte of little-endian WKB tells the kind."""
    names = {1: "Point", 2: "LineString", 3: "Polygon", 5: "MultiLineString", 6: "MultiPolygon"}
    return [
        names.get(code[0], "Unknown")
        for code in pc.binary_slice(rows["geometry"].drop_null(), 1, 2).unique().to_pylist()
    ]


def _with_ids_as_text(rows: pa.Table) -> pa.Table:
    """JavaScript would round a 63-bit id."""
    is_id = [field.type == pa.int64() and field.name.endswith(("id", "node")) for field in rows.schema]
    return rows.cast(
        pa.schema(field.with_type(pa.string()) if own else field for field, own in zip(rows.schema, is_id, strict=True))
    )

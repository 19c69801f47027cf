"""GeoParquet, GeoPackage, Shapefile and GeoJSON, streamed as Arrow batches."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from conf.errors import InputError, unknown_name

PARQUET_ENDINGS = (".parquet", ".geoparquet", ".pq")
ENDINGS = (*PARQUET_ENDINGS, ".gpkg", ".shp", ".geojson", ".json", ".fgb", ".zip")
BATCH_ROWS = 65_536


class Layer(NamedTuple):
    """A layer's rows, the name of its WKB column, and its coordinate system if it states one."""

    batches: Iterator[pa.RecordBatch]
    geometry: str
    crs: str | None


@contextmanager
def open_layer(path: Path, layer: str | None) -> Iterator[Layer]:
    """The file's layer of lines. A fault met while it is read becomes a message."""
    try:
        if path.suffix.lower() in PARQUET_ENDINGS:
            yield _geoparquet(path)
        else:
            name = _line_layer(path, layer)
            with pyogrio.open_arrow(path, layer=name, use_pyarrow=True, batch_size=BATCH_ROWS) as (about, reader):
                yield Layer(iter(reader), about["geometry_name"] or "wkb_geometry", about["crs"])
    except (DataSourceError, DataLayerError, pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition(";")[0]
        raise InputError(f"{path}: cannot be read as a layer of lines; it may be cut short. {cause}") from error


def _geoparquet(path: Path) -> Layer:
    file = pq.ParquetFile(path)
    if b"geo" not in (file.metadata.metadata or {}):
        raise InputError(f"{path}: it is Parquet but not GeoParquet: no column is marked as the geometry.")
    geo = json.loads(file.metadata.metadata[b"geo"])
    column = geo["columns"][geo["primary_column"]]
    if column["encoding"].upper() != "WKB":
        raise InputError(f"{path}: its geometry is encoded as {column['encoding']}. Save it as WKB.")
    crs = column.get("crs", "OGC:CRS84")
    return Layer(
        file.iter_batches(BATCH_ROWS), geo["primary_column"], json.dumps(crs) if isinstance(crs, dict) else crs
    )


def _line_layer(path: Path, chosen: str | None) -> str:
    layers = dict(pyogrio.list_layers(path))
    if chosen:
        if chosen not in layers:
            raise unknown_name(f"layer in {path} named", chosen, layers)
        return chosen
    of_lines = [name for name, kind in layers.items() if kind and any(w in kind for w in ("Line", "Curve", "Unknown"))]
    if not of_lines:
        raise InputError(f"{path}: it has no layer of lines.")
    if len(of_lines) > 1:
        raise InputError(
            f"{path}: it has several layers ({', '.join(of_lines)}). Choose with --set network.layer=NAME."
        )
    return of_lines[0]

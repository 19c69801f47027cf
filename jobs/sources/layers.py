"""Line layers as a table of lines. Their libraries read them on the driver, a batch at a time."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError
from pyspark.sql.pandas.types import from_arrow_schema

from conf.errors import InputError, unknown_name
from conf.limits import LINE_VERTICES
from conf.settings import Network
from conf.tables import REJECTS
from jobs.area import area_of
from jobs.job import Job, Result
from jobs.sources.layer_files import open_layer
from jobs.storage import File
from jobs.workspace import Table
from udfs.arrays import Tables, column
from udfs.geometry.cells import stored_schema, with_cell
from udfs.network.features import LINES, OFF_THE_GLOBE, OUTSIDE, to_lines
from udfs.network.overture import as_tagged_lines, is_overture
from udfs.transport import tally


def read_lines(job: Job, files: list[File]) -> Result:
    """The tables `lines` and `rejects`."""
    schemas, counts, tables = {"lines": stored_schema(LINES), "rejects": REJECTS}, Counter[str](), {}
    with tempfile.TemporaryDirectory() as folder:
        writers = {name: pq.ParquetWriter(Path(folder, name), schema) for name, schema in schemas.items()}
        for file in files:
            with job.storage.local_copy(file.location) as path:
                for batch in _batches(path, file.name, job.settings.network, area_of(job)):
                    counts.update(tally(batch))
                    for name, writer in writers.items():
                        writer.write(with_cell(batch[name]))
        for name, writer in writers.items():
            writer.close()
            location = f"{job.new_location()}.parquet"
            job.storage.upload(Path(folder, name), location)
            tables[name] = Table(job.rows_in(from_arrow_schema(schemas[name]), location), counts.pop(name, 0))
    return Result(tables, counts)


def _batches(path: Path, source: str, settings: Network, area: shapely.Geometry | None) -> Iterator[Tables]:
    with open_layer(path, settings.layer) as layer:
        crs = settings.crs or layer.crs
        if not crs:
            raise InputError(f"{source}: it states no coordinate system. Give one, as in --set network.crs=EPSG:4326.")
        try:
            to_wgs84 = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        except ProjError as error:
            raise InputError(f"{source}: its coordinate system is unknown. Set network.crs. {error}") from error
        done = 0
        for batch in layer.batches:
            features = pa.Table.from_batches([batch])
            if settings.class_column not in (None, *features.column_names):
                raise unknown_name(f"column in {source} named", str(settings.class_column), features.column_names)
            if (pc.max(pc.binary_length(features[layer.geometry])).as_py() or 0) > 16 * LINE_VERTICES + 9:
                raise InputError(f"{source}: a line has over {LINE_VERTICES:,} vertices. Split it or simplify it.")
            given, count = np.arange(len(features)), len(features)
            if overture := is_overture(features.column_names):
                features, given = as_tagged_lines(features, layer.geometry, settings.classes)
            found = to_lines(features, column(features, layer.geometry), to_wgs84, settings.class_column, area)
            reasons = np.full(count, "it is no road of network.classes", object)
            reasons[given[column(found["unused"], "row")]] = column(found["unused"], "reason")
            reasons[np.delete(given, column(found["unused"], "row"))] = ""
            if (reasons == OFF_THE_GLOBE).sum() > count / 2:
                raise InputError(
                    f"{source}: its coordinates do not fit its coordinate system. They may be projected, or have the "
                    "latitude first. Set network.crs."
                )
            rows = np.flatnonzero((reasons != "") & (reasons != OUTSIDE))
            rejects = [[source] * len(rows), [f"feature {done + row + 1}" for row in rows], reasons[rows]]
            counts = pa.table(
                {"roads_read": [count], "roads_outside": [(reasons == OUTSIDE).sum()], "overture": [1 * overture]}
            )
            yield {"lines": found["lines"], "rejects": pa.table(rejects, schema=REJECTS), "counts": counts}
            done += count

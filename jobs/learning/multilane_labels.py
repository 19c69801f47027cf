"""A region whose multilane roads and meshes are known: from its tags, or from a user's file."""

from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Job
from jobs.learning.regions import build_region, whole_segments
from jobs.multilane.members import by_brgc
from jobs.sources.small_files import read_labels
from jobs.summary import say
from jobs.workspace import Table
from udfs.arrays import column, flatten, shapes_of
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.multilane.mesh_labels import label_meshes
from udfs.multilane.sides import survey
from udfs.multilane.tag_rules import DOUBTFUL, NO_ROAD, roads_by_tags

ON_LABEL_M = 3


class Region(NamedTuple):
    """The stages' tables; the segments with their `road`; the meshes, by cell and with their `label`; their links."""

    name: str
    tables: dict[str, Table]
    segments: pa.Table
    meshes: pd.DataFrame
    links: pd.DataFrame


def load_region(job: Job, roads: str, labels: Path | None = None) -> Region:
    """Build and label a region."""
    say(f"Labelling {roads} ...")
    given = read_labels(labels) if labels else None
    tables = build_region(job, {"roads": roads}, "meshes")
    segments = whole_segments(tables["segments"], roads)
    meshes = tables["meshes"].frame.toArrow().sort_by([("cell", "ascending"), ("mesh_id", "ascending")])
    mesh_labels = None
    if given is None:
        found = survey(segments)
        road = _per_segment(segments, column(found.roads, "segment_id"), roads_by_tags(found))
    elif set(shapely.get_dimensions(given.geometry.values)) == {1}:
        road = _roads_under(segments, given)
    elif set(shapely.get_dimensions(given.geometry.values)) == {2}:
        mesh_labels = _meshes_under(meshes, given)
        road = _grown_roads(job, tables, segments, meshes, mesh_labels)
    else:
        raise InputError(f"{labels}: expected either lines (roads) or polygons (meshes).")
    if labels and not (road >= 0).any():
        raise InputError(f"{labels}: it marks no multilane road in {roads}.")
    segments = segments.append_column("road", pa.array(road))
    described = meshes.drop_columns(["geometry", "bbox", "segment_ids"]).to_pandas()
    described["label"] = label_meshes(meshes, segments) if mesh_labels is None else mesh_labels
    return Region(Path(roads).name, tables, segments, described, tables["mesh_links"].frame.toArrow().to_pandas())


def _per_segment(segments: pa.Table, ids: Array, road: Array) -> Array:
    return pd.Series(road, ids).reindex(column(segments, "segment_id"), fill_value=NO_ROAD).to_numpy(np.int64)


def _roads_under(segments: pa.Table, given: gpd.GeoDataFrame) -> Array:
    """A segment is of the road whose lines it follows. Without a column `road_id`, each feature is a road."""
    road = pd.factorize(given["road_id"])[0] if "road_id" in given else np.arange(len(given))
    parts, feature = shapely.get_parts(given.geometry.values, return_index=True)
    lines, labelled = Lines.from_table(segments), Lines.from_shapes(parts)
    places = (lines.locate(np.arange(len(lines)), share * lines.length_m)[0] for share in (0.25, 0.5, 0.75))
    under = np.array([nearest_places(at, labelled, ON_LABEL_M).line for at in places])
    return np.where((under >= 0).all(axis=0), road[feature[under[1]]], NO_ROAD)


def _meshes_under(meshes: pa.Table, given: gpd.GeoDataFrame) -> Array:
    """With a column `multilane`, a mesh under no polygon has no label. Without, it is not multilane."""
    polygon, mesh = shapely.STRtree(shapely.point_on_surface(shapes_of(meshes))).query(
        given.geometry.values, "contains"
    )
    labels = np.full(len(meshes), np.nan if "multilane" in given else 0.0)
    stated = pd.to_numeric(given.get("multilane", pd.Series(1, given.index)), errors="coerce").to_numpy(float)
    labels[mesh] = np.where(np.isnan(stated), np.nan, stated != 0)[polygon]
    return labels


def _grown_roads(job: Job, tables: dict[str, Table], segments: pa.Table, meshes: pa.Table, labels: Array) -> Array:
    chosen = job.spark.createDataFrame(meshes.select(["mesh_id"]).filter(labels == 1))
    members = by_brgc(
        job, tables["segments"], tables["meshes"].frame.join(F.broadcast(chosen), "mesh_id", "semi")
    ).toArrow()
    road = _per_segment(segments, column(members, "segment_id"), column(members, "root"))
    unlabelled = flatten(meshes.filter(np.isnan(labels)), "segment_ids")[1]
    return np.where((road == NO_ROAD) & np.isin(segments["segment_id"], unlabelled), DOUBTFUL, road)

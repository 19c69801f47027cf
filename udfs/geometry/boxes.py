"""Bounding boxes as rows of west, south, east and north."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from conf.tables import BBOX
from udfs.kernel import Array

MIN_M_PER_DEG = 110_000  # of latitude, rounded down so that a halo is never too small


def boxes_of(rows: pa.Table) -> Array:
    """The column `bbox`."""
    return np.column_stack([pc.struct_field(rows["bbox"], field.name).to_numpy() for field in BBOX])


def bbox_column(boxes: Array) -> pa.Array:
    """Boxes as that column."""
    return pa.StructArray.from_arrays(list(np.ascontiguousarray(boxes.T)), fields=list(BBOX))


def grown(boxes: Array, halo_m: Array) -> Array:
    """Boxes that hold all within some metres of the given ones. They may reach past the antimeridian."""
    high_deg = (halo_m + 1) / MIN_M_PER_DEG
    furthest = np.minimum(np.abs(boxes[:, 1::2]).max(axis=1) + high_deg, 89.999)
    wide_deg = np.minimum(high_deg / np.cos(np.radians(furthest)), 180)
    return boxes + np.column_stack([-wide_deg, -high_deg, wide_deg, high_deg])


def overlaps(reaches: Array, boxes: Array) -> tuple[Array, Array, Array]:
    """Each pair of a grown box and a box that it touches; and the grown box as it lies on that side of the globe."""
    west, east = np.flatnonzero(reaches[:, 0] < -180), np.flatnonzero(reaches[:, 2] > 180)
    round_deg = np.array([360, 0, 360, 0])
    placed = np.r_[reaches, reaches[west] + round_deg, reaches[east] - round_deg]
    reach, box = shapely.STRtree(shapely.box(*boxes.T)).query(shapely.box(*placed.T))
    return np.r_[np.arange(len(reaches)), west, east][reach], box, placed[reach]

"""One round of polygonizing: the faces that are small enough for a task to be sure of."""

import numpy as np
import pyarrow as pa
import shapely

from conf.tables import ID
from udfs.arrays import (
    Tables,
    column,
    distinct_lists,
    equal_pairs,
    flatten,
    geometry_columns,
    shapes_of,
    starts_of,
)
from udfs.geometry.frames import norm, offsets_m
from udfs.geometry.ids import mix, position_ids, sequence_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.meshes.descriptors import describe

SHARED = pa.schema({"mesh_id": ID, "other_mesh_id": ID, "length_mm": ID})


def close_faces(borders: pa.Table, max_size_m: float) -> Tables:
    """Close the faces of up to `max_size_m` across, given every open border that near to an owned one.

    1. A face that small lies wholly within what the task can see, so it is a face of the whole network.
    2. Unless its borders already have a mesh on its side: then it is only the gap that earlier meshes left.
    3. The task that owns a mesh's first border writes the mesh.
    4. An owned border stays open until it has a mesh on both sides, or is found to dangle inside a face.
    """
    segment_border, segment_ids = flatten(borders, "segment_ids")
    shapes, owned = shapes_of(borders), column(borders, "owned")
    lines = Lines.from_shapes(shapes)
    faces = shapely.get_parts(shapely.polygonize(shapes))
    bounds = shapely.bounds(faces).reshape(-1, 4)
    faces = faces[norm(offsets_m(bounds[:, :2], bounds[:, 2:])) <= max_size_m]
    faces = shapely.orient_polygons(shapely.normalize(faces))

    meshes = np.column_stack([borders[side].fill_null(-1).to_numpy() for side in ("left", "right")]).ravel()
    face, side = _sides_around(faces, lines)
    is_new = np.bincount(face, meshes[side] >= 0, len(faces)) == 0
    face, side = face[is_new[face]], side[is_new[face]]
    lonlat, owner = shapely.get_coordinates(faces, return_index=True)
    ids = sequence_ids(position_ids(lonlat), starts_of(np.bincount(owner)))
    meshes[side] = ids[face]
    left, right = meshes[0::2], meshes[1::2]

    first_border = np.full(len(faces), len(borders) - 1)
    np.minimum.at(first_border, face, side >> 1)
    written = np.flatnonzero(is_new & owned[first_border])
    on_side, listed = equal_pairs(side >> 1, segment_border)
    members = distinct_lists(face[on_side], segment_ids.to_numpy()[listed], len(faces)).take(written)

    closed = (left >= 0) & (right >= 0)
    loose = np.flatnonzero(owned & (left < 0) & (right < 0))
    middles = shapely.points(lines.locate(loose, lines.length_m[loose] / 2)[0])
    still_open = owned & ~closed
    still_open[loose[shapely.STRtree(middles).query(faces, "contains")[1]]] = False
    for name, found in (("left", left), ("right", right)):
        borders = borders.drop_columns(name).append_column(name, pa.array(found, mask=found < 0))
    return {
        "meshes": pa.table({
            "mesh_id": ids[written], **describe(faces[written]), "segment_ids": members,
            **geometry_columns(faces[written]),
        }),
        "shared": pa.table({
            "mesh_id": np.minimum(left, right), "other_mesh_id": np.maximum(left, right),
            "length_mm": np.rint(column(borders, "length_m") * 1000).astype(np.int64),  # integers add up in any order
        }).filter(owned & closed),
        "borders": borders.filter(still_open),
    }  # fmt: skip


def _sides_around(faces: Array, borders: Lines) -> tuple[Array, Array]:
    """Each face with each side of a border that bounds it: `2 * border` is the left side, and the next the right."""
    rings, face_of_ring = shapely.get_rings(faces, return_index=True)
    outlines = Lines.from_shapes(rings)
    on_outline, on_border = position_ids(outlines.lonlat), position_ids(borders.lonlat)
    firsts, lasts = borders.starts[:-1], borders.starts[1:] - 1
    first_spans = np.column_stack(
        [mix(on_border[firsts], on_border[firsts + 1]), mix(on_border[lasts], on_border[lasts - 1])]
    )
    span, side = equal_pairs(mix(on_outline[outlines.spans], on_outline[outlines.spans + 1]), first_spans.ravel())
    return face_of_ring[outlines.owner[outlines.spans[span]]], side

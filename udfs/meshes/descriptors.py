"""The eight shape descriptors of the multilane paper's Table 1."""

import numpy as np
import shapely

from udfs.geometry.frames import dot, in_own_frames, norm, unit
from udfs.geometry.lines import Lines
from udfs.kernel import Array

PRIMARY_EDGE_DEG = 17  # the paper's limit for a turning point of an outline
TINY = 1e-9


def describe(faces: Array) -> dict[str, Array]:
    """The descriptors of polygons in WGS84."""
    shapes = in_own_frames(faces)
    area, perimeter = shapely.area(shapes), np.maximum(shapely.length(shapes), TINY)
    hulls = shapely.convex_hull(shapes)
    long_side, short_side = rectangle_sides(hulls)
    # The centre line is as long as the rectangle of the same area and perimeter, which holds for a bent strip too.
    centre_line = np.maximum(perimeter / 4 + np.sqrt(np.maximum(perimeter**2 / 16 - area, 0)), TINY)
    return {
        "area_m2": area,
        "perimeter_m": perimeter,
        "compactness": 4 * np.pi * area / perimeter**2,
        "parallelism": _primary_length(shapes, unit(long_side)) / perimeter,
        "width_m": area / centre_line,
        "concavity": area / np.maximum(shapely.area(hulls), TINY),
        "circularity": area / np.maximum(np.pi * shapely.minimum_bounding_radius(hulls) ** 2, TINY),
        "elongation": norm(long_side) / np.maximum(norm(short_side), TINY),
    }


def rectangle_sides(shapes: Array) -> tuple[Array, Array]:
    """The long and the short side of each shape's smallest bounding rectangle, as vectors."""
    rectangles = Lines.from_shapes(shapely.oriented_envelope(shapes))
    # A sliver's rectangle collapses to a line, whose one side is then read once.
    first, second, third = (
        rectangles.lonlat[np.minimum(rectangles.starts[:-1] + corner, rectangles.starts[1:] - 1)] for corner in range(3)
    )
    one, other = second - first, third - second
    swap = (norm(one) < norm(other))[:, None]
    return np.where(swap, other, one), np.where(swap, one, other)


def _primary_length(shapes: Array, direction: Array) -> Array:
    """The length of each outline that runs along the shape's main direction."""
    rings, shape_of_ring = shapely.get_rings(shapes, return_index=True)
    outlines = Lines.from_shapes(rings)
    sides = outlines.lonlat[outlines.spans + 1] - outlines.lonlat[outlines.spans]
    owner = shape_of_ring[outlines.owner[outlines.spans]]
    primary = np.abs(dot(unit(sides), direction[owner])) >= np.cos(np.radians(PRIMARY_EDGE_DEG))
    return np.bincount(owner, norm(sides) * primary, len(shapes))

"""Metres from degrees, in a frame that follows from a feature's own position and never from its task's."""

from typing import Any

import numpy as np
import shapely
from numba.extending import register_jitable

from udfs.kernel import Array, Record, inline_kernel

EQUATOR_M_PER_DEG = 6_378_137 * np.pi / 180
ECCENTRICITY_SQUARED = 0.00669437999014


@register_jitable  # type: ignore[untyped-decorator]
def metres_per_degree(lat: Any) -> tuple[Any, Any]:
    """Of longitude and of latitude, on the WGS84 ellipsoid."""
    cosine = np.cos(np.radians(lat))
    flat = ECCENTRICITY_SQUARED * (1 - cosine * cosine)
    across = 1 + flat * (1 / 2 + flat * (3 / 8 + flat * (5 / 16)))  # (1 - flat) ** -0.5, to a part in a billion
    north = EQUATOR_M_PER_DEG * (1 - ECCENTRICITY_SQUARED) * across * across * across
    return EQUATOR_M_PER_DEG * across * cosine, north


@register_jitable  # type: ignore[untyped-decorator]
def wrapped(degrees: Any) -> Any:
    """An angle, or a difference of longitudes, brought between -180 and 180."""
    return degrees - 360 * np.rint(degrees * (1 / 360))


@inline_kernel
def apart_m(first: Record, second: Record) -> float:
    """The distance between two records that have a `lon` and a `lat`."""
    east, north = metres_per_degree((first.lat + second.lat) / 2)
    return np.sqrt((wrapped(second.lon - first.lon) * east) ** 2 + ((second.lat - first.lat) * north) ** 2)


def offsets_m(origins: Array, targets: Array) -> Array:
    """Metres east and north from each origin to its target."""
    east, north = metres_per_degree((origins[:, 1] + targets[:, 1]) / 2)
    return np.column_stack([wrapped(targets[:, 0] - origins[:, 0]) * east, (targets[:, 1] - origins[:, 1]) * north])


def moved(origins: Array, offsets: Array) -> Array:
    """The positions that lie some metres east and north of the origins."""
    return origins + offsets / np.column_stack(metres_per_degree(origins[:, 1]))


def on_sphere(lonlat: Array) -> Array:
    """Positions in three dimensions, where short distances are metres to within a percent all over the globe."""
    lon, lat = np.radians(lonlat).T
    return np.degrees(EQUATOR_M_PER_DEG) * np.column_stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    )


def in_own_frames(shapes: Array) -> Array:
    """Each shape in metres about the middle of its own bounding box, with its area preserved."""
    bounds = shapely.bounds(shapes).reshape(-1, 4)
    lonlat, owner = shapely.get_coordinates(shapes, return_index=True)
    middle = ((bounds[:, :2] + bounds[:, 2:]) / 2)[owner]
    scale = np.column_stack([metres_per_degree(lonlat[:, 1])[0], metres_per_degree(middle[:, 1])[1]])
    return shapely.set_coordinates(shapes.copy(), (lonlat - middle) * scale)


def boxes_around(low: Array, high: Array, margin_m: float) -> Array:
    """The boxes between pairs of corners, grown by a margin."""
    margin = margin_m / np.column_stack(metres_per_degree(np.maximum(np.abs(low[:, 1]), np.abs(high[:, 1]))))
    return shapely.box(*(low - margin).T, *(high + margin).T)


def norm(vectors: Array) -> Array:
    """The length of each vector."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Each vector scaled to length one; a null vector stays null."""
    return vectors / np.maximum(norm(vectors), 1e-12)[:, None]


def dot(first: Array, second: Array) -> Array:
    """Row-wise dot products."""
    return first[:, 0] * second[:, 0] + first[:, 1] * second[:, 1]


def cross(first: Array, second: Array) -> Array:
    """Row-wise cross products: positive where the second vector points to the left of the first."""
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def angle_deg(first: Array, second: Array) -> Array:
    """The turn from each first vector to its second, positive to the left."""
    return np.degrees(np.arctan2(cross(first, second), dot(first, second)))

"""Lines are cut where they cross the antimeridian, so that each lies on one side. The two ends there share a node."""

import numpy as np

from udfs.geometry.frames import wrapped
from udfs.geometry.ids import position_ids
from udfs.kernel import Array


def with_cuts(lonlat: Array, line: Array) -> tuple[Array, Array]:
    """Vertices, with three more at each crossing: an end, a gap of NaN, and a start. And the given vertex of each."""
    before = np.flatnonzero((np.abs(np.diff(lonlat[:, 0])) > 180) & (line[1:] == line[:-1]))
    (lon, lat), (east, north) = lonlat[before].T, (lonlat[before + 1] - lonlat[before]).T
    edge = 180 * np.sign(lon)
    lat = (lat + north * (edge - lon) / np.where(wrapped(east), wrapped(east), 1)).round(7)
    added = np.stack([np.column_stack([side, lat]) for side in (edge, np.nan * edge, -edge)], axis=1).reshape(-1, 2)
    at = np.repeat(before + 1, 3)
    return np.insert(lonlat, at, added, axis=0), np.insert(np.arange(len(lonlat)), at, at - 1)


def joined_across(lonlat: Array, nodes: Array) -> Array:
    """Node ids in which the two sides of the antimeridian agree."""
    is_on_it, nodes = np.abs(lonlat[:, 0]) == 180, nodes.copy()
    nodes[is_on_it] = position_ids(np.column_stack([np.abs(lonlat[is_on_it, 0]), lonlat[is_on_it, 1]]))
    return nodes

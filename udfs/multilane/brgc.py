"""The multilane paper's bidirectional region growing (BRGC): the part of algorithm A that looks at three meshes.

A contact is the short edge that two meshes share. Two contacts of one mesh are linked if the three meshes extend each
other, so a component of contacts is one of the paper's extension groups, and a mesh at a crossing is in two.
"""

import numpy as np
import pyarrow as pa
import shapely

from conf.settings import Brgc
from conf.tables import ID, REAL
from udfs.arrays import Tables, column, equal_pairs, flatten, shapes_of, starts_of
from udfs.components import LINKS
from udfs.geometry.frames import angle_deg, dot, in_own_frames, moved, norm, offsets_m, unit
from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.meshes.descriptors import rectangle_sides

SCHEMAS = {
    "links": LINKS,
    "contacts": pa.schema({"member": ID, "mesh_id": ID}),
    "shared": pa.schema({"mesh_id": ID, "other_mesh_id": ID, "length_mm": ID}),
}
SIDES = pa.schema({"root": ID, "segment_id": ID, "share": REAL})
CURVED_CONCAVITY = 0.7
TEMPLATE_WIDTH_M, TEMPLATE_EXTRA_M, TEMPLATE_OVERLAP = 10, 5, 0.6
ON_OUTLINE_M = 0.01


def find_extensions(meshes: pa.Table, limits: Brgc) -> Tables:
    """The owned multilane meshes' `contacts`, the `links` between them, and the length `shared` with each neighbour."""
    ids, owned, shapes = column(meshes, "mesh_id"), column(meshes, "owned"), shapes_of(meshes)
    mesh, other, shared_m, is_short = _neighbours(shapes, limits)
    degree = np.bincount(mesh, minlength=len(ids))
    shared = pa.table(
        {"mesh_id": ids[mesh], "other_mesh_id": ids[other], "length_mm": np.rint(shared_m * 1000).astype(np.int64)}
    )
    shared = shared.filter(owned[mesh])
    mesh, other = mesh[is_short & owned[mesh]], other[is_short & owned[mesh]]
    contact = mix(np.minimum(ids[mesh], ids[other]), np.maximum(ids[mesh], ids[other]))
    one, two = equal_pairs(mesh, mesh)
    one, two = one[one < two], two[one < two]
    extend = _extend_each_other(meshes, other[one], mesh[one], other[two], degree, limits)
    one, two = one[extend], two[extend]
    lone = np.flatnonzero(owned)  # a mesh in no group may still be a road, or lie beside one
    used = np.unique(np.r_[one, two])
    return {
        "links": pa.table({"member": np.r_[contact[one], ids[lone]], "other": np.r_[contact[two], ids[lone]]}),
        "contacts": pa.table({
            "member": np.r_[contact[used], contact[used], ids[lone]],
            "mesh_id": ids[np.r_[mesh[used], other[used], lone]],
        }),
        "shared": shared,
    }  # fmt: skip


def _neighbours(shapes: Array, limits: Brgc) -> tuple[Array, Array, Array, Array]:
    """Each ordered pair of neighbours, the length that they share, and whether that meets condition A.

    Outlines are cut into edges at their turning points. The shared edge must be short, and not the longest of either.
    """
    rings, mesh_of_ring = shapely.get_rings(shapes, return_index=True)
    outlines = Lines.from_shapes(rings)
    ring, nodes, length_m = outlines.owner[outlines.spans], position_ids(outlines.lonlat), norm(outlines.span_vectors)
    first_span = starts_of(np.diff(outlines.starts) - 1)
    before = np.arange(len(ring)) - 1
    before[first_span[:-1]] = first_span[1:] - 1
    is_turning = np.abs(angle_deg(outlines.span_vectors[before], outlines.span_vectors)) > limits.turning_deg
    edge = np.cumsum(is_turning | (before >= np.arange(len(ring)))) - 1
    edge = np.where(
        ~is_turning[first_span[:-1]][ring] & (edge == edge[first_span[:-1]][ring]), edge[first_span[1:] - 1][ring], edge
    )
    edge_m, mesh = np.bincount(edge, length_m)[edge], mesh_of_ring[ring]
    longest_m = np.zeros(len(shapes))
    np.maximum.at(longest_m, mesh, edge_m)

    a, b = nodes[outlines.spans], nodes[outlines.spans + 1]
    span, twin = equal_pairs(mix(a, b), mix(b, a))
    pairs, pair = np.unique(mesh[span] * len(shapes) + mesh[twin], return_inverse=True)
    is_long = (edge_m > limits.edge_m) | ((edge_m == longest_m[mesh]) & (edge_m > limits.common_m))
    shared_m = np.bincount(pair, length_m[span], len(pairs))
    is_short = (np.bincount(pair, is_long[span] | is_long[twin], len(pairs)) == 0) & (shared_m <= limits.edge_m)
    return *np.divmod(pairs, len(shapes)), shared_m, is_short


def _extend_each_other(
    meshes: pa.Table, first: Array, middle: Array, last: Array, degree: Array, limits: Brgc
) -> Array:
    """Conditions B to E for each three meshes."""
    shapes = shapes_of(meshes)
    centre = shapely.get_coordinates(shapely.centroid(shapes))
    long_side, short_side = rectangle_sides(in_own_frames(shapes))
    heading, is_curved = unit(long_side), column(meshes, "concavity") < CURVED_CONCAVITY
    bend_deg = np.abs(angle_deg(offsets_m(centre[first], centre[middle]), offsets_m(centre[middle], centre[last])))
    is_straight = 180 - bend_deg >= limits.centroid_deg
    # A neighbour's own neighbours may lie beyond the halo, so only the middle mesh's are counted.
    is_small = column(meshes, "area_m2") < limits.small_m2
    has_small = (is_small[middle] & (degree[middle] >= 4)) | is_small[first] | is_small[last]
    cosines = [np.abs(dot(heading[middle], heading[end])) for end in (first, last)]
    is_aligned = np.minimum(*cosines) >= np.cos(np.radians(limits.orientation_deg))
    extend = np.where(is_curved[middle], True, is_straight & (is_aligned | has_small))

    at = np.flatnonzero(~is_curved[middle] & (is_curved[first] | is_curved[last]))
    extend[at] = False
    for side in (long_side, -long_side, short_side, -short_side):
        ahead, behind = (
            _fills_template(centre[middle[at]], sign * side[middle[at]], shapes[middle[at]], shapes[end[at]])
            for sign, end in ((1, first), (-1, last))
        )
        extend[at] |= ahead & behind
    return extend


def _fills_template(origin: Array, side: Array, middle: Array, end: Array) -> Array:
    """Whether the end mesh fills enough of a strip from the middle mesh's centroid, outside that mesh itself."""
    ahead, left = (
        unit(side) * (norm(side) + TEMPLATE_EXTRA_M)[:, None],
        unit(side)[:, ::-1] * (-1, 1) * TEMPLATE_WIDTH_M / 2,
    )
    corners = np.stack([moved(origin, offset) for offset in (left, -left, ahead - left, ahead + left)], axis=1)
    template = shapely.difference(shapely.polygons(corners), middle)
    return shapely.area(shapely.intersection(template, end)) > TEMPLATE_OVERLAP * shapely.area(template)


def along_meshes(rows: pa.Table) -> Tables:
    """Algorithm B's last step. For meshes that list the segments `around` them: the share of each on the mesh's sides.

    A short segment that runs across the mesh is a cross street, and has no share.
    """
    mesh, around = flatten(rows, "around")
    lines = Lines.from_table(pa.Table.from_struct_array(around))
    rings, mesh_of_ring = shapely.get_rings(shapes_of(rows), return_index=True)
    outlines, line = Lines.from_shapes(rings), lines.owner[lines.spans]
    middles = (lines.lonlat[lines.spans] + lines.lonlat[lines.spans + 1]) / 2
    is_on = nearest_places(middles, outlines, ON_OUTLINE_M, (mesh[line], mesh_of_ring)).line >= 0
    on_m = np.bincount(line, norm(lines.span_vectors) * is_on, len(lines))
    heading = unit(rectangle_sides(in_own_frames(shapes_of(rows)))[0])[mesh]
    is_along = np.abs(dot(unit(offsets_m(lines.firsts, lines.lasts)), heading)) > 0.7
    is_along |= on_m > 3 * column(rows, "width_m")[mesh]
    share = on_m * is_along / np.maximum(lines.length_m, 1e-9)
    return {
        "sides": pa.table({"root": rows["root"].take(mesh), "segment_id": around.field("segment_id"), "share": share})
    }

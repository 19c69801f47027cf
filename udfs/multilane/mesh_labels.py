"""Labels for meshes, from the roads that their segments belong to."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from udfs.arrays import column, flatten, shapes_of
from udfs.geometry.frames import norm
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.multilane.tag_rules import MAX_MEDIAN_M, NO_ROAD

MIN_SHARE = 0.6  # of the outline, which one side alone cannot reach
ON_OUTLINE_M = 0.01


def label_meshes(meshes: pa.Table, segments: pa.Table) -> Array:
    """Each mesh's label, given segments with a column `road`.

    1. A narrow mesh is multilane if one road makes most of its outline.
    2. So is the small mesh that two roads enclose where they cross.
    3. Any other has no label if it takes several roads, or doubtful ones, to make most of its outline.
    """
    roads = segments.filter(column(segments, "road") != NO_ROAD)
    mesh, around = flatten(meshes, "segment_ids")
    candidates = np.unique(mesh[np.isin(around, roads["segment_id"])])
    candidates = candidates[column(meshes, "width_m")[candidates] <= MAX_MEDIAN_M]
    rings, owner = shapely.get_rings(shapes_of(meshes.take(candidates)), return_index=True)
    outlines = Lines.from_shapes(rings)
    middles = (outlines.lonlat[outlines.spans] + outlines.lonlat[outlines.spans + 1]) / 2
    line = nearest_places(middles, Lines.from_table(roads), ON_OUTLINE_M).line
    mesh = candidates[owner[outlines.owner[outlines.spans]]]
    share = norm(outlines.span_vectors) / column(meshes, "perimeter_m")[mesh]
    sides = pd.DataFrame(
        {"mesh": mesh[line >= 0], "road": column(roads, "road")[line[line >= 0]], "share": share[line >= 0]}
    )

    labels = np.zeros(len(meshes))
    for label, chosen, keys in ((np.nan, sides, ["mesh"]), (1, sides[sides["road"] >= 0], ["mesh", "road"])):
        shares = chosen.groupby(keys)["share"].sum()
        labels[shares.index.get_level_values("mesh")[shares >= MIN_SHARE]] = label
    enclosed = np.bincount(sides["mesh"], sides["share"] * (sides["road"] >= 0), len(meshes)) > 0.99
    return np.where(enclosed & (column(meshes, "perimeter_m") <= 4 * MAX_MEDIAN_M), 1, labels)

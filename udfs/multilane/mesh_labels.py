"""Labels for meshes, from OSM's tags. The graph network never sees those tags."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from conf.tables import ID, REAL
from udfs.arrays import Tables, column, flatten, shapes_of
from udfs.geometry.frames import norm, offsets_m
from udfs.geometry.lines import Lines

LABELS = pa.schema({"mesh_id": ID, "label": REAL})
MAX_WIDTH_M = 55
MAX_IMBALANCE = 0.4
ON_OUTLINE_DEG = 1e-8


def label_meshes(meshes: pa.Table) -> Tables:
    """Label meshes that list the one-way main roads around them as `carriageways`, each with its name or ref as `road`.

    1. A mesh is multilane if one road runs along it in both directions, and these lie near enough together.
    2. It is doubtful, and has no label, if that holds only when the carriageways' names are ignored.
    """
    mesh, carriageways = flatten(meshes, "carriageways")
    lines = shapely.from_wkb(carriageways.field("geometry").to_numpy(zero_copy_only=False))
    rings, mesh_of_ring = shapely.get_rings(shapes_of(meshes), return_index=True)
    outlines = Lines.from_shapes(rings)
    middles = (outlines.lonlat[outlines.spans] + outlines.lonlat[outlines.spans + 1]) / 2
    span, line = shapely.STRtree(lines).query(shapely.points(middles), "dwithin", ON_OUTLINE_DEG)
    own = mesh[line] == mesh_of_ring[outlines.owner[outlines.spans[span]]]
    span, line = span[own], line[own]

    # A mesh between opposed carriageways has both running the same way round it, so their vectors cancel.
    starts = outlines.lonlat[outlines.spans[span]]
    ahead = shapely.line_locate_point(lines[line], shapely.points(middles[span]))
    behind = shapely.line_locate_point(lines[line], shapely.points(starts))
    vectors = 2 * offsets_m(starts, middles[span]) * np.sign(ahead - behind)[:, None]
    sides = pd.DataFrame({
        "mesh": mesh[line], "road": carriageways.field("road").take(line).to_pandas(),
        "x": vectors[:, 0], "y": vectors[:, 1], "length_m": norm(vectors),
    })  # fmt: skip

    def divided(keys: list[str]) -> pd.Index:
        sums = sides.groupby(keys)[["x", "y", "length_m"]].sum()
        found = sums.index.get_level_values("mesh")
        is_narrow = column(meshes, "area_m2")[found] <= MAX_WIDTH_M * sums["length_m"] / 2
        return found[is_narrow & (np.hypot(sums["x"], sums["y"]) <= MAX_IMBALANCE * sums["length_m"])]

    labels = np.zeros(len(meshes))
    labels[divided(["mesh"])] = np.nan
    labels[divided(["mesh", "road"])] = 1
    return {"labels": pa.table({"mesh_id": meshes["mesh_id"], "label": labels})}

"""The planar network. A border is a stretch of road between two places where roads meet or cross."""

import numpy as np
import pyarrow as pa

from conf.tables import GEOMETRY, ID, IDS, REAL
from udfs.arrays import Tables, column, distinct_lists
from udfs.geometry.lines import Lines
from udfs.geometry.noding import find_meetings, inserted, is_shared

# `left` and `right` are the meshes on either side, null while unknown.
BORDERS = pa.schema({"border_id": ID, "segment_ids": IDS, "length_m": REAL, "left": ID, "right": ID, **GEOMETRY})


def find_borders(segments: pa.Table) -> Tables:
    """The borders along the owned segments. Where segments overlap, the border belongs to the first of them."""
    lines = Lines.from_table(segments).without_repeats()
    meetings = find_meetings(lines)
    lines = inserted(lines, meetings.crossings, meetings.touches)
    firsts, lasts = lines.cuts(is_shared(lines))
    segment = lines.owner[firsts]
    forward_ids, backward_ids = lines.between(firsts, lasts)[0].ids(), lines.between(lasts, firsts)[0].ids()
    turn_round = backward_ids < forward_ids
    firsts, lasts = np.where(turn_round, lasts, firsts), np.where(turn_round, firsts, lasts)
    ids, first, border = np.unique(np.minimum(forward_ids, backward_ids), return_index=True, return_inverse=True)
    owned = np.flatnonzero(column(segments, "owned")[segment[first]])
    borders = lines.between(firsts[first[owned]], lasts[first[owned]])[0]
    unknown = pa.nulls(len(borders), ID)
    table = pa.table({
        "border_id": ids[owned],
        "segment_ids": distinct_lists(border, column(segments, "segment_id")[segment], len(ids)).take(owned),
        "length_m": borders.length_m, "left": unknown, "right": unknown, **borders.columns(),
    })  # fmt: skip
    return {"borders": table}

"""The mapped road that a fix lies on, whatever the trip's route, and whichever way the road may be driven."""

import numpy as np

from udfs.kernel import Array, kernel
from udfs.matching.candidates import frame_at, project
from udfs.matching.grid import build_grid

REACH_M = 25.0
MIN_COSINE = 0.8
UNDERFOOT = np.dtype([("apart_m", "f8"), ("segment", "i4"), ("is_wrong_way", "?")], align=True)


@kernel
def roads_underfoot(spans: Array, fixes: Array, headings: Array) -> Array:
    """For each key fix, the nearest segment that is parallel to its heading. With none in reach, `segment` is -1."""
    found, grid = np.zeros(len(fixes), UNDERFOOT), build_grid(fixes, spans, REACH_M)
    for i in range(len(fixes)):
        frame, best = frame_at(fixes[i]), found[i]
        best.apart_m, best.segment = REACH_M, -1
        for number in grid.spans[grid.starts[grid.square[i]] : grid.starts[grid.square[i] + 1]]:
            span = spans[number]
            ahead_m = span.dlon * frame.east * headings[i, 0] + span.dlat * frame.north * headings[i, 1]
            squared_m2 = project(frame, span)[0]
            if abs(ahead_m) > MIN_COSINE * span.length_m and squared_m2 < best.apart_m**2:
                best.apart_m = np.sqrt(squared_m2)
                best.segment, best.is_wrong_way = span.segment, span.oneway and ahead_m < 0
    return found

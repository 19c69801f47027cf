"""Mutation intervals as rows of `lane_changes`."""

import numpy as np
import pyarrow as pa
import shapely

from conf.settings import LaneChanges
from udfs.arrays import column, geometry_columns, run_starts
from udfs.geometry.frames import wrapped
from udfs.kernel import Array
from udfs.lane_changes.intervals import Thresholds, find_intervals
from udfs.matching.driven import Driven

MEASURES = ("from_lateral_m", "to_lateral_m", "from_speed_mps", "to_speed_mps", "angular_distance")


def lane_changes(segments: pa.Table, on_road: Driven, settings: LaneChanges) -> tuple[Array, dict[str, Array]]:
    """The middle fix of each lane change, and its columns but for those that name the trip and the place on a segment.

    A move towards the kerb is `main_to_side`. The mutation point is the middle fix, or lies between the middle two.
    """
    fixes, matches, keys, _ = on_road
    limits = Thresholds(**{name: float(limit) for name, limit in settings})
    found = find_intervals(fixes, matches, run_starts(matches["stretch"]), limits)
    first, last = found["first"], found["last"]
    early, late = (first + last) // 2, (first + last + 1) // 2
    lon = wrapped(fixes["lon"][early] + wrapped(fixes["lon"][late] - fixes["lon"][early]) / 2)
    keeps_left = column(segments.select(["driving_side"]).take(matches["edge"][early] >> 1), "driving_side") == "left"
    to_kerb = (found["to_lateral_m"] > found["from_lateral_m"]) == keeps_left
    return keys[early], {
        "started_at": fixes["time"][first], "ended_at": fixes["time"][last], "fixes": keys[last] - keys[first] + 1,
        "kind": np.where(to_kerb, "main_to_side", "side_to_main"), **{name: found[name].round(3) for name in MEASURES},
        **geometry_columns(shapely.points(lon, (fixes["lat"][early] + fixes["lat"][late]) / 2)),
    }  # fmt: skip

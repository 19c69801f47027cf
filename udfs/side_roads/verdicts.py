"""Whether a finding is one that an editor has judged."""

import numpy as np
import pandas as pd
import shapely

from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.network.stations import place_stations

STEP_M, SAME_M = 10, 10


def is_judged(kinds: pd.Series, lines: pd.Series, judged_kinds: pd.Series, judged_lines: pd.Series) -> pd.Series:
    """Whether most of each line, given as WKB, runs by a judged line of its kind."""
    own, judged = (Lines.from_shapes(shapely.from_wkb(each.to_numpy())) for each in (lines, judged_lines))
    stations, codes = place_stations(own, STEP_M), pd.factorize(pd.concat([kinds, judged_kinds]))[0]
    groups = codes[: len(own)][stations.segment], codes[len(own) :]
    is_near = nearest_places(stations.lonlat, judged, SAME_M, groups).line >= 0
    return pd.Series(np.bincount(stations.segment, is_near) > np.diff(stations.starts) / 2)

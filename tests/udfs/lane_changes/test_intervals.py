import numpy as np
import pyarrow as pa
import pytest
import shapely

from jobs.simulation.ways import segments_of, to_lonlat
from tests.helpers import drive, match, road

AVENUE = [road((0, 0), (500, 0), (1500, 0), highway="primary")]
ASIDE = drive((20, -2), (480, -2), (510, -22), (900, -22), (930, -2), (1400, -2), step_m=25)


@pytest.mark.parametrize(
    ("side", "kinds"), [("right", ["main_to_side", "side_to_main"]), ("left", ["side_to_main", "main_to_side"])]
)
def test_the_kind_follows_the_driving_side(side, kinds):
    segments = segments_of(AVENUE).drop_columns("driving_side").append_column("driving_side", pa.array([side] * 1))
    changes = match(segments, ASIDE)["lane_changes"]
    assert changes["kind"].tolist() == kinds
    points = shapely.get_coordinates(shapely.from_wkb(changes["geometry"]))
    assert points == pytest.approx(to_lonlat([(495, -12), (915, -12)]), abs=2e-4)


def test_a_bend_is_no_lane_change():
    arc = 300 * np.column_stack([np.cos(np.linspace(0, 3, 60)), np.sin(np.linspace(0, 3, 60))])
    assert match([road(*arc)], drive(*arc))["lane_changes"].empty


def test_a_cut_corner_is_no_lane_change():
    ways = [road((0, 0), (500, 0)), road((500, 0), (500, 500))]
    assert match(ways, drive((20, 0), (450, 0), (480, 20), (480, 480)))["lane_changes"].empty


def test_one_shaky_fix_is_no_lane_change():
    assert match(AVENUE, drive((0, 0), (480, 0), (500, 22), (520, 0), (1020, 0)))["lane_changes"].empty

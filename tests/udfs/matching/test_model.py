import numpy as np
import pyarrow as pa
import pytest

from jobs.simulation.ways import segments_of
from tests.helpers import drive, fixes_at, match, road, ways_driven
from udfs.matching.prices import cost_of


def with_bypass(apart_m, main="primary", other="primary"):
    """Ways 1 to 3 in a line; way 4 leaves at the start of way 2, runs beside it and comes back."""
    line = [road((a, 0), (b, 0), highway=main, oneway="yes") for a, b in ((-900, 0), (0, 900), (900, 1500))]
    return [*line, road((0, 0), (60, apart_m), (840, apart_m), (900, 0), highway=other, oneway="yes")]


def test_an_error_that_was_there_before_a_fork_does_not_take_the_trip_off_its_road():
    assert ways_driven(match(with_bypass(14), drive((-800, 9), (1400, 9)))) == [1, 2, 3]


def test_the_same_offset_is_a_turn_off_if_it_comes_and_goes_with_the_fork():
    gps = drive((-800, -4), (0, -4), (60, 9), (840, 9), (900, -4), (1400, -4))
    assert ways_driven(match(with_bypass(14), gps)) == [1, 4, 3]


def test_a_jam_stays_on_the_motorway():
    x = np.arange(-800, 1400, 6.0)
    gps = fixes_at(np.column_stack([x, np.full(len(x), 3)]), np.arange(len(x)) * 3)
    assert ways_driven(match(with_bypass(14, "motorway", "residential"), gps)) == [1, 2, 3]


@pytest.mark.parametrize(("speed_mps", "way"), [(7, 2), (28, 1)])
def test_speed_tells_a_street_from_the_motorway_beside_it(speed_mps, way):
    ways = [road((0, 0), (3000, 0), highway="motorway"), road((0, 16), (3000, 16), oneway="yes")]
    x = np.arange(30) * 3.0 * speed_mps + 50
    assert ways_driven(match(ways, fixes_at(np.column_stack([x, np.full(30, 14)]), np.arange(30) * 3))) == [way]


@pytest.mark.parametrize(("side", "way"), [("right", 2), ("left", 1)])
def test_midway_between_two_roads_the_driving_side_decides(side, way):
    segments = segments_of([road((0, y), (900, y), highway="primary") for y in (-5, 5)])
    segments = segments.drop_columns("driving_side").append_column("driving_side", pa.array([side] * 2))
    assert ways_driven(match(segments, drive((50, 0), (850, 0)))) == [way]


def test_confidence_is_low_only_where_another_route_fits_too():
    gps = fixes_at([(x, 3 * (0 < x < 900)) for x in range(-750, 1400, 300)], np.arange(8) * 30)
    points = match(with_bypass(6), gps)["matched_points"]
    is_doubtful = points["way_id"].isin([2, 4])
    assert is_doubtful.sum() == 3
    assert points["confidence"][is_doubtful].max() < 0.9
    assert points["confidence"][~is_doubtful].min() > 0.98


def test_a_cost_is_the_logarithm_of_its_odds():
    odds = np.exp(np.random.default_rng(0).uniform(0, 15, 2000))
    assert list(map(cost_of, odds)) == pytest.approx(np.log(odds), abs=2e-4)

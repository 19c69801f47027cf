import numpy as np
import pytest
import shapely
from pyproj import Geod

from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.noding import find_meetings, inserted


@pytest.mark.parametrize("seed", range(5))
def test_lengths_are_the_ellipsoids_at_any_latitude(seed):
    rng = np.random.default_rng(seed)
    shapes = shapely.linestrings(rng.uniform((-179, -80), (179, 80), (40, 1, 2)) + rng.normal(0, 0.005, (40, 6, 2)))
    expected = [Geod(ellps="WGS84").geometry_length(shape) for shape in shapes]
    assert Lines.from_shapes(shapes).length_m == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_crossings_do_not_depend_on_the_order_or_direction_of_lines(seed):
    rng = np.random.default_rng(seed)
    lines = Lines.from_shapes(shapely.linestrings(rng.uniform(10, 10.01, (30, 3, 2)).round(7)))

    def vertices(some):
        return set(position_ids(inserted(some, find_meetings(some).crossings).lonlat))

    assert len(vertices(lines)) > len(lines.lonlat)
    assert vertices(lines.take(rng.permutation(30), rng.random(30) < 0.5)) == vertices(lines)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_stored_lines_are_shapelys_wkb_and_bounds(count):
    rng = np.random.default_rng(count)
    shapes = np.array([shapely.linestrings(rng.uniform(-80, 80, (size, 2))) for size in rng.integers(2, 9, count)])
    stored = Lines.from_shapes(shapes).columns()
    assert stored["geometry"].to_pylist() == shapely.to_wkb(shapes, byte_order=1).tolist()
    assert [list(box.values()) for box in stored["bbox"].to_pylist()] == shapely.bounds(shapes).tolist()


def test_ids_never_change():
    assert mix(np.array([1, -7]), np.array([2, 2**40])).tolist() == [6804074658870690613, 2182629225371356224]

import numpy as np
import pyarrow as pa
import pytest
import shapely

from jobs.simulation.ways import segments_of
from tests.helpers import road
from udfs.arrays import shapes_of
from udfs.meshes.borders import find_borders
from udfs.meshes.faces import close_faces
from udfs.transport import in_id_order


def meshes_of(segments):
    borders = in_id_order(find_borders(segments)["borders"])
    return close_faces(borders.append_column("owned", pa.repeat(True, len(borders))), np.inf)


def test_a_rectangles_descriptors():
    [mesh] = meshes_of(segments_of([road((0, 0), (200, 0), (200, 20), (0, 20), (0, 0))]))["meshes"].to_pylist()
    expected = {
        "area_m2": 4000, "perimeter_m": 440, "compactness": 4 * np.pi * 4000 / 440**2, "parallelism": 400 / 440,
        "width_m": 20, "concavity": 1, "circularity": 4000 / (np.pi * 10100), "elongation": 10,
    }  # fmt: skip
    assert {name: mesh[name] for name in expected} == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_tangled_lines_give_shapelys_faces(seed):
    rng = np.random.default_rng(seed)
    ways = [road(*rng.uniform(0, 1000, (3, 2))) for _ in range(15)]
    segments = segments_of(
        [*ways, ways[0], road((5, 5), (5, 5)), road((-9, -9), (1100, -9), (1100, 1100), (-9, 1100), (-9, -9))]
    )
    expected = shapely.get_parts(shapely.polygonize([shapely.union_all(shapes_of(segments))]))
    found = shapes_of(meshes_of(segments)["meshes"])
    assert np.sort(shapely.area(found)) == pytest.approx(np.sort(shapely.area(expected)), abs=1e-11)


def test_neighbours_share_their_common_border():
    ring = road((0, 0), (100, 0), (200, 0), (200, 70), (100, 70), (0, 70), (0, 0))
    shared = meshes_of(segments_of([ring, road((100, 0), (100, 70)), road((0, 0), (30, 30))]))["shared"]
    assert shared["length_mm"].to_pylist() == [pytest.approx(70_000, abs=20)]

import numpy as np
import pyarrow as pa
import pytest
import shapely

from udfs.geometry.lines import Lines


@pytest.mark.parametrize("part", [slice(0, 40), slice(7, 31), slice(5, 5)])
def test_lines_are_read_as_shapely_reads_them_from_any_slice_of_any_chunks(part):
    rng = np.random.default_rng(0)
    shapes = np.array([shapely.LineString(rng.normal(size=(rng.integers(2, 9), 2))) for _ in range(40)])
    values = pa.array(shapely.to_wkb(shapes))
    lines = Lines.from_table(pa.table({"geometry": pa.chunked_array([values[:20], values[:0], values[20:]])})[part])
    expected = Lines.from_shapes(shapes[part])
    assert lines.lonlat.tolist() == expected.lonlat.tolist()
    assert lines.starts.tolist() == expected.starts.tolist()

import geopandas as gpd
import pytest
import shapely

from conf.errors import InputError
from tests.helpers import build, rows_of

EAST, NORTH = 500_000, 5_200_000


def layer(lines, **columns):
    shapes = [shapely.transform(shapely.from_wkt(line), lambda xy: xy + (EAST, NORTH)) for line in lines]  # noqa: RUF005
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=32632)


GRID = layer(
    ["LINESTRING (0 50, 300 50)", "MULTILINESTRING ((100 0, 100 100), (200 0, 200 100))", None, "LINESTRING (5 5,5 5)"],
    CLASS=["State", "residential", "x", "x"],
    Name=["High Street", None, None, None], oneway=["-1", "no", None, None],
)  # fmt: skip


@pytest.mark.parametrize("name", ["roads.parquet", "roads.gpkg", "roads.shp", "roads.geojson"])
def test_an_unsplit_layer_is_joined_at_its_crossings(spark, tmp_path, name):
    path = tmp_path / name
    GRID.to_parquet(path) if name.endswith("parquet") else GRID.to_file(path)
    tables = build(spark, "network", roads=path)
    segments = tables["segments"].to_pandas().sort_values("class")
    assert segments["class"].tolist() == ["State"] * 3 + ["residential"] * 4
    assert segments["oneway"].tolist() == [True] * 3 + [False] * 4
    assert segments["name"].tolist() == ["High Street"] * 3 + [None] * 4
    assert segments["length_m"].tolist() == pytest.approx([100] * 3 + [50] * 4, rel=1e-3)
    assert segments["way_id"].isna().all()
    assert sorted(tables["rejects"]["position"].to_pylist()) == ["feature 3", "feature 4"]


def test_a_layer_has_empty_lists_of_restrictions_and_no_null_ones(spark, tmp_path):
    GRID.to_parquet(tmp_path / "roads.parquet")
    assert build(spark, "network", roads=tmp_path / "roads.parquet")["segments"]["restrictions"].null_count == 0


def test_in_a_split_layer_a_crossing_is_a_bridge(spark, tmp_path):
    arms = [
        f"LINESTRING ({x} 0, {x + dx} {dy})" for x in (0, 200) for dx, dy in ((-100, 0), (100, 0), (0, 90), (0, -90))
    ]
    layer([*arms, "LINESTRING (50 -50, 50 50)"]).to_parquet(tmp_path / "roads.parquet")
    assert len(build(spark, "network", roads=tmp_path / "roads.parquet")["segments"]) == 9


def test_a_layer_is_cut_the_same_way_in_any_partition(spark, real_data, tmp_path):
    lines, path = gpd.read_parquet(real_data / "lines/be_liege.parquet"), tmp_path / "roads.parquet"
    west, _, east, north = lines.total_bounds
    lines.cx[: (west + east) / 2, north - 9000 :].to_parquet(path)
    whole, split = (build(spark, "meshes", *given, roads=path) for given in ([], ["partition.h3_resolution=7"]))
    for name in whole:
        assert rows_of(split[name]) == rows_of(whole[name]), name


def test_a_layer_with_no_or_a_wrong_coordinate_system_is_refused(spark, tmp_path):
    GRID.to_file(tmp_path / "roads.shp")
    (tmp_path / "roads.prj").unlink()
    with pytest.raises(InputError, match=r"roads\.shp: it states no coordinate system"):
        build(spark, "network", roads=tmp_path / "roads.shp")
    with pytest.raises(InputError, match="do not fit its coordinate system"):
        build(spark, "network", "network.crs=EPSG:4326", roads=tmp_path / "roads.shp")

"""Overture, areas, and the edges of the globe."""

import geopandas as gpd
import pytest
import shapely

from conf.errors import InputError
from jobs.simulation.town import generate_town
from jobs.simulation.ways import to_lonlat, write_osm
from tests.helpers import build, in_metres


def test_overture_segments_are_cut_at_their_rules_and_joined_at_their_connectors(spark, tmp_path):
    def segment(*xy, **more):
        about = {"subtype": "road", "class": "primary", "connectors": [{"connector_id": "a", "at": 0.0}]}
        return about | {"geometry": shapely.LineString(to_lonlat(xy))} | more

    one_way = [{"access_type": "denied", "when": {"heading": "forward", "mode": None}, "between": None}]
    no_bikes = [{"access_type": "denied", "when": {"heading": None, "mode": ["bicycle"]}, "between": None}]
    rows = [
        segment((0, 0), (500, 0), (1000, 0), names={"primary": "High Street"}, access_restrictions=no_bikes,
                road_flags=[{"values": ["is_bridge"], "between": [0.7, 1.0]}]),
        segment((500, 0), (500, 400), subclass="link", access_restrictions=one_way, routes=[{"ref": "A1"}]),
        segment((800, -100), (800, 100), **{"class": "unknown"}),
        segment((0, 0), (0, 300), subtype="rail"), segment((0, 0), (0, -300), **{"class": "footway"}),
    ]  # fmt: skip
    layer = gpd.GeoDataFrame(rows, crs=4326)
    layer.where(layer.notna(), None).to_parquet(tmp_path / "segments.parquet")
    tables = build(spark, "network", roads=tmp_path / "segments.parquet")
    found = tables["segments"].to_pandas().round({"length_m": 0}).sort_values(["length_m", "class"])
    assert list(zip(found["length_m"].round(), found["class"], found["bridge"], found["oneway"], strict=True)) == [
        (200, "primary", False, False), (200, "road", False, False), (300, "primary", True, False),
        (400, "primary_link", False, True), (500, "primary", False, False),
    ]  # fmt: skip
    assert (set(found["name"].dropna()), set(found["ref"].dropna()), set(found["access"])) == (
        {"High Street"},
        {"A1"},
        {"yes"},
    )
    assert in_metres(shapely.from_wkb(found[found["oneway"]]["geometry"]))[0].coords[0] == pytest.approx(
        (500, 400), abs=0.1
    )
    assert len(tables["rejects"]) == 2


def test_a_polygon_limits_roads_and_gps(spark, tmp_path, town, town_files, fleet):
    area = shapely.Point(*fleet.gps[["lon", "lat"]].mean()).buffer(0.008)
    gpd.GeoSeries([area], crs=4326).to_crs(3857).to_file(tmp_path / "area.gpkg")
    tables = build(spark, "matching", f"area.polygon={tmp_path / 'area.gpkg'}", roads=town_files[0], gps=town_files[1])
    expected = town.filter(shapely.intersects(area, shapely.from_wkb(town["geometry"])))
    assert set(tables["segments"]["segment_id"].to_pylist()) == set(expected["segment_id"].to_pylist())
    fixes = tables["matched_points"].to_pandas()
    assert (fixes["status"] == "outside").tolist() == (~shapely.contains_xy(area, fixes["lon"], fixes["lat"])).tolist()
    assert 0.02 < (fixes["status"] == "matched").mean() < 0.9
    with pytest.raises(InputError, match="none of its roads lies in the area"):
        build(spark, "network", "area.bbox=170,-10,-170,10", roads=town_files[0])


@pytest.mark.parametrize("origin", [(179.99, -17), (-62, 84)], ids=["antimeridian", "arctic"])
def test_the_town_works_at_the_edges_of_the_globe(spark, tmp_path, town, fleet, origin):
    write_osm(generate_town(), tmp_path / "town.osm.pbf", origin)
    gps = fleet.gps[fleet.gps["trip_id"].isin(fleet.gps["trip_id"].unique()[:60])].copy()
    gps[["lon", "lat"]] = to_lonlat(shapely.get_coordinates(in_metres(shapely.points(gps["lon"], gps["lat"]))), origin)
    gps.to_parquet(tmp_path / "gps.parquet")
    tables = build(spark, "matching", roads=tmp_path / "town.osm.pbf", gps=tmp_path / "gps.parquet")
    segments, traversals = (
        tables["segments"].to_pandas(),
        tables["traversals"].to_pandas().sort_values(["trip_id", "seq"]),
    )
    assert segments["length_m"].sum() == pytest.approx(town["length_m"].to_numpy().sum(), rel=0.01)
    assert max(box["xmax"] - box["xmin"] for box in segments["bbox"]) < 2
    assert (tables["matched_points"]["status"].to_numpy() == "matched").mean() > 0.99
    assert (traversals.groupby("trip_id")["left_at"].shift() < traversals["entered_at"]).sum() <= 1

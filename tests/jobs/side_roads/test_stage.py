import json

import osmium
import pandas as pd
import pytest
import shapely

from jobs.simulation.fleet import Plan, simulate_fleet, truth_of
from jobs.simulation.ways import to_lonlat
from tests.helpers import build, drive, in_metres, read, run


def test_the_planted_side_roads_are_found_and_no_decoy(town_lake, fleet):
    truth, found = truth_of(fleet, Plan()), read(town_lake, "side_roads")
    lines = in_metres(truth.geometry[truth["kind"].isna()])
    middles = shapely.line_interpolate_point(in_metres(shapely.from_wkb(found["geometry"])), 0.5, normalized=True)
    assert len(found) == len(lines) == 3
    assert shapely.distance(middles[:, None], lines).min(axis=0).max() < 5
    points = read(town_lake, "access_points")
    assert set(points["side_road_id"]) == set(found["side_road_id"])
    assert points["trips"].min() >= 5
    assert read(town_lake, "map_issues").empty


def test_no_finding_names_a_trip_or_a_time_of_day(town_lake):
    for name in ("side_roads", "access_points"):
        table = read(town_lake, name)
        assert "trip-" not in table.drop(columns="geometry").to_csv()
        assert not table.select_dtypes(["datetime", "datetimetz"]).size


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize(("method", "least_recall"), [("excursions", 0.7), ("srdet", 0.3)])
def test_either_method_is_scored_against_given_truth(town_files, fleet, tmp_path, capsys, method, least_recall):
    truth_of(fleet, Plan()).to_file(tmp_path / "truth.geojson")
    files = ["--roads", town_files[0], "--gps", town_files[1], "--labels", tmp_path / "truth.geojson"]
    assert run("evaluate", "side-roads", *files, "--set", f"side_roads.method={method}") == 0
    scores = json.loads(capsys.readouterr().out)["town.osm.pbf"]
    assert scores["access_points"]["recall"] >= least_recall
    assert scores["segments"]["precision"] >= 0.5


@pytest.mark.usefixtures("spark")
def test_a_model_is_trained_on_simulated_fleets(town_files, tmp_path):
    settings = ["--set", "training.fleets=1", "--set", "training.seed=6"]  # noisy enough for false candidates
    assert run("train", "side-roads", "--roads", town_files[0], "--out", tmp_path, *settings) == 0
    forests = json.loads((tmp_path / "card.json").read_text())["forests"]
    assert forests["excursions"]["five_fold"]["f1"] > 0.8
    assert set(forests["srdet"]["features"]) < {"LS", "CU", "FC", "OW", "FR", "SD", "MS", "SSR", "RR", "D", "KD"}


@pytest.mark.usefixtures("spark")
def test_sparse_gps_is_named_and_shows_no_side_road(town, town_files, tmp_path, capsys):
    simulate_fleet(town, Plan(trips=400, interval_s=20, seed=11)).gps.to_parquet(tmp_path / "gps.parquet")
    files = ["--roads", town_files[0], "--gps", tmp_path / "gps.parquet", "--lake", tmp_path / "lake"]
    assert run("run", *files, "--only", "side-roads") == 0
    assert "100% of the GPS is too sparse" in capsys.readouterr().out
    assert read(tmp_path / "lake", "side_roads").empty


def test_a_banned_turn_that_everyone_takes_is_an_issue(spark, tmp_path):
    with osmium.SimpleWriter(tmp_path / "roads.osm.pbf") as writer:
        for node, at in enumerate(to_lonlat([(0, 0), (400, 0), (400, 400), (800, 0)]).tolist(), 1):
            writer.add_node(osmium.osm.mutable.Node(id=node, location=at))
        for way, nodes in enumerate([[1, 2], [2, 3], [2, 4]], 1):
            writer.add_way(osmium.osm.mutable.Way(id=way, nodes=nodes, tags={"highway": "primary"}))
        members, tags = [("w", 1, "from"), ("n", 2, "via"), ("w", 2, "to")], {"restriction": "no_left_turn"}
        writer.add_relation(osmium.osm.mutable.Relation(id=1, members=members, tags=tags | {"type": "restriction"}))
    trips = [drive((number, 0), (400, 0), (400, 400), trip_id=number) for number in range(6)]
    pd.concat(trips).to_parquet(tmp_path / "gps.parquet")
    tables = build(spark, "side-roads", roads=tmp_path / "roads.osm.pbf", gps=tmp_path / "gps.parquet")
    ways = tables["segments"].to_pandas().set_index("segment_id")["way_id"]
    [issue] = tables["map_issues"].to_pylist()
    assert (issue["kind"], issue["trips"], ways[issue["segment_ids"]].tolist()) == ("banned_turn", 6, [1, 2])

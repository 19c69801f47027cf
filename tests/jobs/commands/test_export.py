import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import geopandas as gpd
import osmium
import pyogrio
import pytest
import shapely
from deltalake import DeltaTable
from pmtiles.reader import MemorySource, Reader

from conf.tables import PRIVATE
from tests.helpers import as_options, read, run


def export(lake, folder, form, *more):
    assert run("export", "--lake", lake, "--to", folder, "--format", form, *more) == 0


def test_other_readers_open_a_moved_lake_and_the_exports(town_lake, tmp_path):
    moved = shutil.copytree(town_lake, tmp_path / "moved")
    export(moved, tmp_path, "geoparquet")
    versions = (
        DeltaTable(moved / "runs")
        .to_pyarrow_dataset()
        .to_table()
        .to_pandas()
        .sort_values("run")["lake_versions"]
        .iloc[-1]
    )
    assert len(versions) > 15
    for name, version in versions:
        rows = DeltaTable(moved / name, version).to_pyarrow_dataset().to_table()
        assert duckdb.read_parquet(str(tmp_path / f"{name}.parquet")).count("*").fetchall() == [(len(rows),)]
        assert "geometry" not in rows.column_names or len(gpd.read_parquet(tmp_path / f"{name}.parquet")) == len(rows)


def test_a_geopackage_has_the_shared_tables_and_no_private_one(town_lake, tmp_path):
    export(town_lake, tmp_path, "gpkg")
    layers = dict(pyogrio.list_layers(tmp_path / "roadwright.gpkg"))
    assert (layers["selection"], layers["junctions"], layers["multilane_roads_centerline"]) == (
        "LineString",
        "Point",
        "LineString",
    )
    assert not layers.keys() & {*PRIVATE, "runs"}
    assert set(gpd.read_file(tmp_path / "roadwright.gpkg", layer="side_roads")["side_road_id"]) == set(
        read(town_lake, "side_roads")["side_road_id"]
    )
    with closing(sqlite3.connect(tmp_path / "roadwright.gpkg")) as file:
        assert file.execute("pragma application_id").fetchone()[0].to_bytes(4) == b"GPKG"
        assert file.execute("select distinct srs_id from gpkg_geometry_columns").fetchall() == [(4326,)]
    assert b"trip-" not in (tmp_path / "roadwright.gpkg").read_bytes()
    assert run("export", "--lake", town_lake, "--to", tmp_path, "--format", "gpkg", "--tables", "traversals") == 2


def test_geojson_keeps_to_rfc_7946_and_rounds_no_id(town_lake, tmp_path):
    export(town_lake, tmp_path, "geojson")
    layer = json.loads((tmp_path / "meshes.geojson").read_text())
    assert "crs" not in layer
    assert all(shapely.geometry.shape(each["geometry"]).exterior.is_ccw for each in layer["features"])
    assert {each["properties"]["mesh_id"] for each in layer["features"]} == set(
        read(town_lake, "meshes")["mesh_id"].astype(str)
    )


def test_pmtiles_hold_every_segment(town_lake, tmp_path):
    export(town_lake, tmp_path, "pmtiles", "--tables", "segments,changes")
    archive = Reader(MemorySource((tmp_path / "segments.pmtiles").read_bytes()))
    assert (archive.header()["version"], archive.header()["tile_type"].name) == (3, "MVT")
    assert archive.metadata()["vector_layers"][0]["id"] == "segments"
    assert set(gpd.read_file(tmp_path / "segments.pmtiles")["segment_id"]) == set(
        read(town_lake, "segments")["segment_id"].astype(str)
    )


def test_a_challenge_has_one_task_a_line(town_lake, tmp_path):
    export(town_lake, tmp_path, "maproulette")
    *lines, end = (tmp_path / "challenge.geojson").read_text().split("\n")
    assert (end, len(lines)) == ("", len(read(town_lake, "side_roads")) + len(read(town_lake, "map_issues")))
    for line in lines:
        task = json.loads(line[1:])
        assert (line[0], task["type"], task["features"][0]["geometry"]["type"]) == (
            "\x1e",
            "FeatureCollection",
            "LineString",
        )


@pytest.fixture
def lake(town_lake, tmp_path):
    return shutil.copytree(town_lake, tmp_path / "lake")


def test_applying_the_osm_change_makes_the_findings_go(lake, town_files, tmp_path):
    export(lake, tmp_path, "osmchange")
    found, changes = len(read(lake, "side_roads")), osmium.MergeInputReader()
    changes.add_file(str(tmp_path / "side_roads.osc"))
    writer = osmium.io.Writer(str(tmp_path / "new.osm.pbf"))
    with osmium.io.Reader(town_files[0]) as reader:
        changes.apply_to_reader(reader, writer)
    writer.close()
    assert (
        run("run", "--roads", tmp_path / "new.osm.pbf", "--gps", town_files[1], "--lake", lake, "--only", "side-roads")
        == 0
    )
    segments = read(lake, "segments")
    new, old = segments[segments["way_id"] < 0], segments[segments["way_id"] > 0]
    assert new["way_id"].nunique() >= found > 0
    assert new["from_node"].isin([*old["to_node"], *new["to_node"]]).all()
    assert new["segment_id"].isin(read(lake, "traversals")["segment_id"]).any()
    assert read(lake, "side_roads").empty
    assert read(lake, "changes").query("table == 'side_roads'")["change"].tolist() == ["removed"] * found


def test_a_rejected_finding_stays_hidden_and_verdicts_are_labels(lake, town_files, tmp_path, capsys):
    wrong, right, *_ = before = read(lake, "side_roads")["side_road_id"].tolist()
    (tmp_path / "v.csv").write_text("finding;verdict\nside_roads/1;no\n")
    assert run("verdicts", tmp_path / "v.csv", "--lake", lake) == 2
    assert "no finding side_roads/1" in capsys.readouterr().err
    (tmp_path / "v.csv").write_text(f"finding,verdict\nside_roads/{wrong},Rejected\nside_roads/{right},accepted\n")
    assert run("verdicts", tmp_path / "v.csv", "--lake", lake) == 0
    inputs = ["--roads", town_files[0], "--gps", town_files[1]]
    assert run("run", *inputs, "--lake", lake, "--only", "side-roads", "--set", "side_roads.min_confidence=0.45") == 0
    assert (
        set(read(lake, "side_roads")["side_road_id"])
        == set(read(lake, "access_points")["side_road_id"])
        == set(before) - {wrong}
    )

    export(lake, tmp_path, "geoparquet", "--tables", "verdicts")
    options = [
        "--labels",
        tmp_path / "verdicts.parquet",
        "--out",
        tmp_path / "model",
        *as_options(["training.fleets=1", "training.seed=6"]),
    ]
    assert run("train", "side-roads", *inputs, *options) == 0
    assert json.loads((tmp_path / "model/card.json").read_text())["data"][0]["examples"] == 2


def test_the_doctor_names_a_damaged_table_and_a_missing_jar(lake, tmp_path, capsys):
    shutil.rmtree(lake / "meshes/_delta_log")
    assert run("doctor", "--lake", lake, "--set", f"spark.jars_folder={tmp_path}") == 2
    marks = {line.split()[1]: line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert (marks["Java"], marks["jars"], marks["lake"]) == ("ok", "FAULT", "FAULT")

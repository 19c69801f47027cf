import shutil

import geopandas as gpd
import pandas as pd
import pytest

from jobs.simulation.town import generate_town
from jobs.simulation.ways import write_osm
from tests.helpers import read, run


@pytest.fixture
def lake(town_lake, tmp_path):
    return shutil.copytree(town_lake, tmp_path / "moved lake")


def stages_of_last_run(lake):
    runs = read(lake, "runs")
    return set(runs["stage"][runs["run"] == runs["run"].max()])


def test_a_moved_lake_is_current_and_its_counts_add_up(lake, town_files, fleet, capsys):
    assert run("run", "--roads", town_files[0], "--gps", town_files[1], "--lake", lake) == 0
    assert set(read(lake, "runs")["run"]) == {1}
    statuses = read(lake, "matched_points")["status"].value_counts()
    assert statuses.sum() == len(fleet.gps)
    output = capsys.readouterr()
    assert f"{len(fleet.gps):,} fixes read = {statuses['matched']:,} matched" in output.out
    assert "trip-" not in output.out + output.err + read(lake, "runs").to_csv()


def test_a_setting_runs_only_the_stage_that_reads_it(lake, town_files):
    before = len(read(lake, "lane_changes"))
    arguments = ["--only", "lane-changes", "--set", "lane_changes.min_range_m=25"]
    assert run("run", "--roads", town_files[0], "--gps", town_files[1], "--lake", lake, *arguments) == 0
    assert stages_of_last_run(lake) == {"lane-changes"}
    assert len(read(lake, "lane_changes")) < before


def test_a_failed_run_leaves_the_lake_as_it_was(lake, tmp_path, fleet):
    def files():
        return {path for path in lake.rglob("*") if "_logs" not in path.parts}

    before = files()
    write_osm(generate_town(), tmp_path / "elsewhere.osm.pbf", origin=(20, 10))
    fleet.gps.to_parquet(tmp_path / "gps.parquet")
    inputs = ["--roads", tmp_path / "elsewhere.osm.pbf", "--gps", tmp_path / "gps.parquet"]
    assert run("run", *inputs, "--lake", lake, "--only", "matching") == 2
    assert files() == before


def test_tables_made_from_earlier_roads_are_not_exported(lake, tmp_path, capsys):
    write_osm(generate_town(seed=1), tmp_path / "new.osm.pbf")
    assert run("run", "--roads", tmp_path / "new.osm.pbf", "--lake", lake, "--only", "network") == 0
    assert run("export", "--lake", lake, "--to", tmp_path / "out") == 0
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {
        "segments",
        "segment_links",
        "rejects",
        "changes",
        "runs",
    }
    assert run("export", "--lake", lake, "--to", tmp_path / "out", "--tables", "traversals") == 2
    assert "made from earlier roads" in capsys.readouterr().err


def test_an_export_is_geoparquet_and_a_large_one_is_a_folder(town_lake, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.exports.geoparquet.PART_ROWS", 20_000)
    monkeypatch.setattr("jobs.exports.geoparquet.GROUP_ROWS", 5000)
    for _ in range(2):
        assert run("export", "--lake", town_lake, "--to", tmp_path, "--tables", "segments,matched_points") == 0
    segments = gpd.read_parquet(tmp_path / "segments.parquet", bbox=(9, 47, 9.01, 47.01))
    assert segments.crs.equals("OGC:CRS84")
    assert 0 < len(segments) < len(read(town_lake, "segments"))
    assert (tmp_path / "matched_points.parquet").is_dir()
    assert len(pd.read_parquet(tmp_path / "matched_points.parquet")) == len(read(town_lake, "matched_points"))


def test_a_centre_line_is_exported_as_a_geometry(town_lake, tmp_path):
    assert run("export", "--lake", town_lake, "--to", tmp_path, "--tables", "multilane_roads") == 0
    roads = gpd.read_parquet(tmp_path / "multilane_roads.parquet")
    assert (set(roads.geom_type), set(roads["centerline"].geom_type)) == ({"MultiLineString"}, {"LineString"})

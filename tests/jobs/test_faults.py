"""A run that is cut off leaves the last one readable, and the next finishes its work."""

import shutil
import subprocess

import pandas as pd
import pytest

from jobs.simulation.town import generate_town
from jobs.simulation.ways import write_osm
from jobs.stage_list import STAGES
from tests.helpers import assert_same_lakes, read, road, run
from tests.processes import BIN, kill, start, wait_until


@pytest.fixture
def lake(town_lake, tmp_path, fleet):
    """The town's lake, beside more GPS: some new trips, and the rest of an old one."""
    trips = fleet.gps[fleet.gps["trip_id"].isin(fleet.gps["trip_id"].unique()[:5])]
    new_id = trips["trip_id"].where(trips["trip_id"] == trips["trip_id"].min(), "new-" + trips["trip_id"])
    trips.assign(time=trips["time"] + pd.Timedelta(days=1), trip_id=new_id).to_parquet(tmp_path / "more.parquet")
    return shutil.copytree(town_lake, tmp_path / "lake")


def exported_fixes(lake):
    assert run("export", "--lake", lake, "--to", lake.parent / "out", "--tables", "matched_points") == 0
    return pd.read_parquet(lake.parent / "out/matched_points.parquet")


@pytest.mark.slow
def test_a_driver_killed_while_it_commits_doubles_nothing_and_a_second_writer_is_refused(
    lake, tmp_path, town_files, fleet, capsys
):
    arguments = ["run", "--roads", town_files[0], "--gps", tmp_path / "more.parquet", "--lake", lake]
    first = start(tmp_path, BIN / "roadwright", *arguments)
    try:
        assert "network" in first.stderr.readline()
        assert run(*arguments) == 2
        assert "another run is writing" in capsys.readouterr().err
        wait_until((lake / "matched_points/_delta_log/00000000000000000002.json").exists)
    finally:
        kill(first)
    assert len(read(lake, "matched_points")) > len(exported_fixes(lake)) == len(fleet.gps)
    assert run(*arguments) == 0
    fixes = exported_fixes(lake)
    assert len(fixes) == len(fleet.gps) + len(pd.read_parquet(tmp_path / "more.parquet"))
    assert not read(lake, "traversals").duplicated(["trip_id", "seq"]).any()
    assert not list(lake.glob("_scratch/*"))


def test_a_full_disk_is_named_and_loses_nothing(lake, tmp_path, town_files, fleet):
    if subprocess.run(["sh", "-c", "unshare -rm true"], check=False).returncode:
        pytest.skip("a small disk needs a mount namespace")
    script = """mkdir small && mount -t tmpfs -o size=64m none small && cp -r lake small/
        head -c "$1" /dev/zero >small/room; cat /dev/zero >small/filler 2>/dev/null; rm small/room
        roadwright run --roads "$2" --gps more.parquet --lake small/lake --only matching; status=$?
        cp -r small/lake after; exit $status"""
    process = start(tmp_path, "unshare", "-rm", "sh", "-c", script, "sh", "600k", town_files[0])
    message = process.communicate()[1]
    assert (process.returncode, "the disk is full" in message, "Traceback" in message) == (2, True, False), message
    assert len(exported_fixes(tmp_path / "after")) == len(fleet.gps)


@pytest.mark.slow
def test_a_driver_killed_at_each_stage_in_turn(lake, town_lake, tmp_path, town_files):
    write_osm([*generate_town(), road((0, 0), (40, 90))], tmp_path / "new.osm.pbf")
    arguments = ["run", "--roads", tmp_path / "new.osm.pbf", "--gps", town_files[1], "--lake"]
    for stage in STAGES:
        process = start(tmp_path, BIN / "roadwright", *arguments, lake)
        try:
            assert any(f"] {stage} ..." in line for line in process.stderr)
            wait_until(lambda: list(lake.glob("_scratch/*/*/_temporary")))
        finally:
            kill(process)
        assert_same_lakes(lake, town_lake)
    assert run(*arguments, lake) == run(*arguments, tmp_path / "whole") == 0
    assert_same_lakes(lake, tmp_path / "whole")

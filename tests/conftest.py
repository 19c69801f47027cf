import os
from pathlib import Path

import pytest

from conf.settings import Spark
from jobs.session import start_spark
from jobs.simulation.fleet import Plan, simulate_fleet
from jobs.simulation.town import generate_town
from jobs.simulation.ways import segments_of, write_osm
from tests.helpers import run


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    return start_spark(Spark(master="local[2]"), tmp_path_factory.mktemp("logs") / "spark.log")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ROADWRIGHT_DATA", "data")).absolute()
    if not folder.is_dir():
        pytest.skip("ROADWRIGHT_DATA names no folder of real extracts")
    return folder


@pytest.fixture(scope="session")
def town():
    return segments_of(generate_town())


@pytest.fixture(scope="session")
def fleet(town):
    return simulate_fleet(town, Plan(trips=600, side_roads=3, decoys=5, seed=11))


@pytest.fixture(scope="session")
def town_files(tmp_path_factory, fleet):
    folder = tmp_path_factory.mktemp("town")
    write_osm(generate_town(), folder / "town.osm.pbf")
    fleet.gps.to_parquet(folder / "gps.parquet")
    return folder / "town.osm.pbf", folder / "gps.parquet"


@pytest.fixture(scope="session")
def town_lake(spark, tmp_path_factory, town_files):
    lake = tmp_path_factory.mktemp("lake")
    assert run("run", "--roads", town_files[0], "--gps", town_files[1], "--lake", lake) == 0
    return lake

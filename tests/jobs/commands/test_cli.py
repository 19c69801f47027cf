"""The commands as users start them: in a process of their own, from a folder with its own `models.py` and `conf/`."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import read
from tests.processes import BIN, start


@pytest.fixture
def shell(tmp_path):
    def finished(program, *arguments, **environment):
        process = start(tmp_path, BIN / program, *arguments, **environment)
        output = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    return finished


@pytest.mark.slow
def test_the_demo_fills_a_lake_quietly(shell, tmp_path):
    done = shell("roadwright", "demo")
    assert done.returncode == 0, done.stderr
    assert "WARN" not in done.stderr + done.stdout
    assert read(tmp_path / "demo-lake", "matched_points")["status"].eq("matched").mean() > 0.99
    assert list((tmp_path / "demo-lake/_logs").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--roads", "absent.osm.pbf"], "absent.osm.pbf: there is no such file"),
        (["--roads", "empty.osm.pbf"], "empty.osm.pbf: it is empty"),
        (["--roads", "models.py", "--only", "mesh"], "Did you mean 'meshes'"),
        (["--roads", "models.py", "--only", "matching"], "needs --gps"),
        (["--roads", "models.py"], "Java is missing"),
    ],
)
def test_a_mistake_is_found_before_java_is_needed(shell, tmp_path, arguments, message):
    (tmp_path / "empty.osm.pbf").touch()
    if "Java" in message and Path(sys.prefix, "jdk").exists():
        pytest.skip("this environment has its own Java")
    done = shell("roadwright", "run", "--lake", "lake", *arguments, JAVA_HOME=str(tmp_path))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_a_missing_jar_is_named(shell, town_files):
    done = shell("roadwright", "run", "--roads", town_files[0], "--lake", "lake", "--set", "spark.jars_folder=conf")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "sedona-spark-shaded" in done.stderr

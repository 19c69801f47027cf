"""The commands as users start them: in a process of their own, from a folder with its own `models.py` and `conf/`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from jobs.commands.export import open_table
from tests.helpers import read, rows_of

BIN = Path(sys.executable).parent
SUBMIT = Path(__file__).parents[3] / "jobs/submit.py"


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "models.py").write_text("raise SystemExit('the wrong models.py')")
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/__init__.py").write_text("raise SystemExit('the wrong conf')")

    def start(program, *arguments, **environment):
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "ROADWRIGHT_LOG"))
        }
        path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
        command = [BIN / program, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=inherited | path | environment, capture_output=True, text=True, check=False
        )

    return start


def test_the_demo_fills_a_lake_quietly(shell, tmp_path):
    done = shell("roadwright", "demo")
    assert done.returncode == 0, done.stderr
    assert "WARN" not in done.stderr + done.stdout
    assert read(tmp_path / "demo-lake", "matched_points")["status"].eq("matched").mean() > 0.99
    assert list((tmp_path / "demo-lake/_logs").iterdir())


def test_spark_submit_writes_the_same_tables(shell, tmp_path, town_files, town_lake):
    arguments = [
        "run",
        "--roads",
        town_files[0],
        "--gps",
        town_files[1],
        "--lake",
        "lake",
        "--only",
        "junctions,matching",
    ]
    done = shell("spark-submit", "--master", "local[2]", SUBMIT, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    for name in ("segments", "junctions", "traversals"):
        submitted, expected = (open_table(str(lake), name).to_table() for lake in (tmp_path / "lake", town_lake))
        assert rows_of(submitted) == rows_of(expected)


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

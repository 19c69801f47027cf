import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.processes import TOOLS

ROOT = Path(__file__).parents[2]


def tool(name):
    found = [path for path in TOOLS.parent.rglob(name) if path.is_file()]
    if not found:
        pytest.skip(f"`make test` installs {name}")
    return TOOLS / name if (TOOLS / name).exists() else found[0]


def test_the_dockerfile_passes_its_linter():
    done = subprocess.run(
        [tool("dockerfile-utils"), "lint", ROOT / "docker/Dockerfile"], capture_output=True, check=True
    )
    assert not done.stdout.strip()


def test_the_compose_file_is_valid_and_publishes_only_on_loopback(monkeypatch):
    command = [
        tool("docker-compose"),
        "-f",
        ROOT / "docker/compose.yaml",
        "--profile",
        "job",
        "config",
        "--format",
        "json",
    ]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    services = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]
    assert services.keys() == {"master", "worker", "store", "job"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}


@pytest.mark.parametrize("profile", sorted((ROOT / "conf/profiles").glob("*.conf")), ids=lambda path: path.stem)
def test_spark_reads_every_line_of_a_profile(spark, profile):
    read = spark.sparkContext._jvm.org.apache.spark.util.Utils.getPropertiesFromFile(str(profile))  # noqa: SLF001
    lines = re.findall(r"^(spark\.\S+) +(\S.*)$", profile.read_text(), re.MULTILINE)
    assert read.size() == len(lines) > 0
    assert all(read.apply(key) == value for key, value in lines)

"""A Spark standalone cluster with two workers, and an S3 server, all on loopback."""

import json
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyarrow.fs import S3FileSystem

from tests.processes import BIN, TOOLS, free_ports, is_listening, kill, start, wait_until

ROOT = Path(__file__).parents[2]
KEY, SECRET = "test-access-key", "test-secret-that-no-log-may-hold"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    if not (TOOLS / "weed").exists():
        pytest.skip("`make test` installs SeaweedFS")
    folder, ports = tmp_path_factory.mktemp("s3"), free_ports(8)
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    options = [
        "-s3",
        "-s3.config=s3.json",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.volumeSizeLimitMB=256",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-volume.max=20",
    ]
    with (folder / "log").open("w") as log:
        server = start(folder, TOOLS / "weed", "server", *options, *map("{}={}".format, names, ports), output=log)
    try:
        wait_until(lambda: is_listening(ports[0]))
        url = f"http://127.0.0.1:{ports[0]}"
        files = S3FileSystem(
            access_key=KEY, secret_key=SECRET, endpoint_override=url, region="us-east-1", allow_bucket_creation=True
        )
        files.create_dir("maps")
        environment = {
            "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
        }  # fmt: skip
        yield SimpleNamespace(files=files, url=url, environment=environment, key=KEY, secret=SECRET)
    finally:
        kill(server)


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A Python that has this one's libraries, and Roadwright from its wheel instead of the checkout."""
    folder = tmp_path_factory.mktemp("packaged")
    for name in ("conf", "jobs", "models", "udfs"):
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    subprocess.run(
        [ROOT / "docker/install-package", folder / "source", folder / "env/bin/python", "--no-deps"], check=True
    )
    [libraries] = folder.glob("env/lib/*/site-packages")
    (libraries / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(folder / "source")
    return SimpleNamespace(python=folder / "env/bin/python", submit=libraries / "jobs/submit.py")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, store, packaged):
    folder, (port, *ports) = tmp_path_factory.mktemp("cluster"), free_ports(4)
    master, java = f"spark://127.0.0.1:{port}", {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    (folder / "tmp").mkdir()
    (folder / "spark-defaults.conf").write_text("spark.master.rest.enabled false\n")
    with ExitStack() as stack, (folder / "daemons.log").open("w") as log:

        def daemon(name, ui_port, *arguments, **environment):
            options = ["--host", "127.0.0.1", "--webui-port", ui_port, "--properties-file", "spark-defaults.conf"]
            command = [BIN / "spark-class", f"org.apache.spark.deploy.{name}", *options, *arguments]
            stack.callback(kill, start(folder, *command, output=log, **java, **environment))

        daemon("master.Master", ports[0], "--port", port)
        wait_until(lambda: is_listening(port))
        no_home = {"HOME": "/dev/null", "XDG_CACHE_HOME": "", "ROADWRIGHT_CACHE": "", "TMPDIR": str(folder / "tmp")}
        for ui_port in ports[1:]:
            daemon("worker.Worker", ui_port, "--cores", 1, "--work-dir", folder / f"work-{ui_port}", master, **no_home)
        wait_until(lambda: (folder / "daemons.log").read_text().count("Successfully registered with master") == 2)

        def submit(*arguments):
            settings = {
                "spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.executor.memory": "1g",
                "spark.executor.cores": "1", "spark.pyspark.python": packaged.python,
                "spark.databricks.delta.snapshotPartitions": "1", "spark.hadoop.fs.s3a.endpoint": store.url,
                "spark.hadoop.fs.s3a.endpoint.region": "us-east-1", "spark.hadoop.fs.s3a.path.style.access": "true",
                "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
                "spark.hadoop.fs.s3a.access.key": KEY, "spark.hadoop.fs.s3a.secret.key": SECRET,
            }  # fmt: skip
            profile = (ROOT / "conf/profiles/standalone.conf").read_text()
            (folder / "job.conf").write_text(profile + "".join(f"{key} {value}\n" for key, value in settings.items()))
            command = [
                BIN / "spark-submit",
                "--master",
                master,
                "--properties-file",
                folder / "job.conf",
                packaged.submit,
            ]
            process = start(folder, *command, *arguments, AWS_EC2_METADATA_DISABLED="true", **java)
            stack.callback(kill, process)
            return process

        yield SimpleNamespace(submit=submit, folder=folder)

import json
import threading
from contextlib import suppress

import psutil
from pyarrow.fs import copy_files

from conf.cache import cache_folder
from jobs.snapshot import open_table
from models.folder import SHIPPED
from tests.helpers import read, rows_of
from tests.processes import wait_until


def busy_executor(cluster):
    """One of this cluster's executors whose Python worker is at work."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            is_ours = str(cluster.folder) in process.cwd() and "CoarseGrainedExecutorBackend" in "".join(
                process.cmdline()
            )
            if is_ours and any(
                child.status() == "running" and child.cpu_times().user > 2 for child in process.children(True)
            ):
                return process
    return None


def test_the_packaged_job_gives_a_local_runs_rows_though_an_executor_dies(
    cluster, store, town_files, town_lake, monkeypatch
):
    for source, target in ((town_files[0].parent, "maps/in"), (SHIPPED / "junctions", "maps/model")):
        copy_files(str(source), target, destination_filesystem=store.files)
    logs_before = set(cache_folder().glob("logs/*"))
    job = cluster.submit(
        "run", "--roads", "s3a://maps/in/town.osm.pbf", "--gps", "s3a://maps/in/gps.parquet", "--lake", "s3a://maps/lake",
        "--only", "junctions,matching", "--set", "junctions.model=s3a://maps/model",
    )  # fmt: skip
    killed = []
    killer = threading.Thread(target=lambda: killed.append(wait_until(lambda: busy_executor(cluster)).kill()))
    killer.start()
    output = "".join(job.communicate())
    assert job.returncode == 0, output
    killer.join()
    assert killed

    for name, value in store.environment.items():
        monkeypatch.setenv(name, value)
    for name in ("segments", "segment_links", "junctions", "matched_points", "traversals"):
        found, expected = (open_table(str(lake), name).to_table() for lake in ("s3a://maps/lake", town_lake))
        assert rows_of(found) == rows_of(expected), name
    logs = [
        *set(cache_folder().glob("logs/*")) - logs_before,
        cluster.folder / "daemons.log",
        *cluster.folder.glob("work-*/*/*/std*"),
    ]
    written = output + read("s3a://maps/lake", "runs").to_csv() + "".join(path.read_text() for path in logs)
    assert "Lost task" in written
    assert store.secret not in written
    assert store.key not in written
    assert list(cluster.folder.glob("tmp/roadwright-*/kernels"))


def test_horovod_trains_on_the_cluster(cluster, store, town_files):
    copy_files(str(town_files[0]), "maps/town.osm.pbf", destination_filesystem=store.files)
    job = cluster.submit(
        "train", "multilane", "--roads", "s3a://maps/town.osm.pbf", "--scratch", "s3a://maps/scratch",
        "--out", "s3a://maps/trained", "--workers", 2, "--set", "training.epochs=2",
    )  # fmt: skip
    output = "".join(job.communicate())
    assert job.returncode == 0, output
    assert json.load(store.files.open_input_stream("maps/trained/card.json"))["training"]["epochs"] == 2

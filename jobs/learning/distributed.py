"""The training loop under Horovod on Spark. No other module knows Horovod."""

import importlib.util
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

from pyspark.sql import SparkSession

from conf.errors import InputError
from conf.settings import Training
from jobs.session import runs_locally
from models.folder import Arrays
from models.training import Checkpoints, Problem, Team, train

START_TIMEOUT_S = 300


def check_workers(spark: SparkSession, workers: int) -> None:
    """Refuse a number of workers that could never start."""
    if workers > 1 and not importlib.util.find_spec("horovod"):
        raise InputError("--workers needs Horovod, which is not installed. `make horovod` builds it.")
    cores = spark.sparkContext.defaultParallelism
    if workers < 1 or (runs_locally(spark.sparkContext.getConf()) and workers > cores):
        raise InputError(f"--workers must be from 1 to {cores}, the number of Spark's cores.")


def train_on(
    spark: SparkSession, workers: int, problem: Problem, settings: Training, checkpoints: Checkpoints
) -> Arrays:
    """Train in this process, or in one Spark task a worker."""
    if workers == 1:
        return train(problem, settings, checkpoints)
    import horovod.spark

    environment = {"PYTHONSAFEPATH": "1", "OMP_NUM_THREADS": "1"}
    options = {"num_proc": workers, "use_gloo": True, "verbose": 0, "start_timeout": START_TIMEOUT_S}
    run = partial(horovod.spark.run, _work, (problem, settings, checkpoints), **options)
    if spark.conf.get("spark.driver.host", None) not in ("127.0.0.1", "localhost"):  # else no other machine takes part
        return run(env=environment)[0]
    make_task = horovod.spark.runner._make_mapper  # noqa: SLF001
    with (
        _on_loopback(),
        patch("horovod.spark.runner._make_mapper", lambda *args: partial(_local_task, make_task(*args))),
    ):
        loopback = "lo" if os.uname().sysname == "Linux" else "lo0"
        return run(env=environment | {"HOROVOD_GLOO_IFACE": loopback}, nics={loopback})[0]


def _work(problem: Problem, settings: Training, checkpoints: Checkpoints) -> Arrays:
    import horovod.torch as hvd
    from horovod.spark.task import get_available_devices

    hvd.init()
    given_by_spark = get_available_devices()
    gpu = int(given_by_spark[0]) if given_by_spark else hvd.local_rank()
    return train(problem, settings, checkpoints, Team(hvd.rank(), hvd.size(), partial(hvd.allreduce, op=hvd.Sum), gpu))


def _on_loopback() -> ExitStack:
    """Horovod's services listen on every interface, and it has no option against that."""
    from horovod.runner.util.network import find_port

    def find_local_port(serve: Callable[[tuple[str, int]], Any]) -> Any:
        return find_port(lambda address: serve(("127.0.0.1", address[1])))

    stack = ExitStack()
    for module in ("horovod.runner.common.util.network", "horovod.runner.http.http_server"):
        stack.enter_context(patch(f"{module}.find_port", find_local_port))
    return stack


def _local_task(task: Callable[..., Any], *args: object) -> list[Any]:
    with _on_loopback():
        return list(task(*args))

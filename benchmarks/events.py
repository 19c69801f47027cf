"""Where a run's time went, from Spark's event log and from samples of the Python workers."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import ROOT, WORK

FOLDER, SAMPLES = WORK / "events", WORK / "samples.csv"


def logging_options() -> list[str]:
    """The options of spark-submit for a new log."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    SAMPLES.write_text("purpose,seconds\n")
    log = {"enabled": "true", "dir": FOLDER.as_uri(), "compress": "false", "rolling.enabled": "false"}
    options = {
        **{f"eventLog.{key}": value for key, value in log.items()},
        "python.daemon.module": "benchmarks.sampled_daemon",
        "executorEnv.PYTHONPATH": ROOT,
        "executorEnv.ROADWRIGHT_SAMPLES": SAMPLES,
    }
    return [word for key, value in options.items() for word in ("--conf", f"spark.{key}={value}")]


def logging_environment() -> dict[str, str]:
    """The same for `roadwright`."""
    return {"PYSPARK_SUBMIT_ARGS": " ".join([*logging_options(), "pyspark-shell"])}


def task_seconds() -> dict[int, list[float]]:
    """By Spark stage."""
    found: dict[int, list[float]] = {}
    for event in _tasks(next(FOLDER.iterdir())):
        task = event["Task Info"]
        found.setdefault(event["Stage ID"], []).append((task["Finish Time"] - task["Launch Time"]) / 1000)
    return found


def core_seconds() -> dict[str, int]:
    """The tasks' CPU time: the JVM's own, that of writing shuffles, and the Python workers' by its purpose."""
    total = Counter(pd.read_csv(SAMPLES).groupby("purpose")["seconds"].sum().to_dict())
    for metrics in filter(None, (event.get("Task Metrics") for event in _tasks(next(FOLDER.iterdir())))):
        busy = metrics["Executor CPU Time"] / 1e9 + metrics["JVM GC Time"] / 1e3
        shuffle = metrics["Shuffle Write Metrics"]["Shuffle Write Time"] / 1e9
        total.update(jvm=busy - shuffle, shuffle=shuffle)
    return {name: round(seconds) for name, seconds in total.items()}


def _tasks(log: Path) -> Iterator[dict[str, Any]]:
    with log.open() as lines:
        yield from map(json.loads, (line for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"')))

import ipaddress
import threading

import numpy as np
import psutil
import pytest

from conf.settings import Training
from jobs.learning.distributed import train_on
from models.multilane.chebyshev import BLOCK_MESHES, MeshProblem
from models.multilane.mesh_graph import MeshGraph, Shape
from models.training import Checkpoints, train

SETTINGS = Training(epochs=4, batch_size=3)  # seven blocks, so the last batch leaves one worker idle


@pytest.fixture(scope="module")
def problem():
    count = 7 * BLOCK_MESHES
    features, chain = np.random.default_rng(0).normal(size=(count, 2)), np.arange(count - 1)
    graph = MeshGraph(features, np.array([np.r_[chain, chain + 1], np.r_[chain + 1, chain]]))
    labels = np.where(np.arange(count) % 5, np.roll(features[:, 0], 1) > 0, np.nan)
    return MeshProblem(graph, labels, Shape(("a", "b"), 2, 1, 8))


def assert_same(first, second, within):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], rtol=0, atol=within)


def test_a_resumed_run_ends_where_an_unbroken_one_does(problem, tmp_path):
    path = tmp_path / "checkpoint"
    unbroken = train(problem, SETTINGS, Checkpoints(path))
    halfway = train(problem, SETTINGS.model_copy(update={"epochs": 2}), Checkpoints(path))
    assert np.abs(halfway["head.weight"] - unbroken["head.weight"]).max() > 1e-3
    assert_same(train(problem, SETTINGS, Checkpoints(path, path.read_bytes())), unbroken, 0)


def test_two_horovod_workers_match_one_process_and_listen_on_loopback(spark, problem, tmp_path):
    listening, done = set(), threading.Event()

    def watch():
        while not done.wait(0.2):
            own = {process.pid for process in (psutil.Process(), *psutil.Process().children(recursive=True))}
            listening.update(c.laddr for c in psutil.net_connections("tcp") if c.status == "LISTEN" and c.pid in own)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        together = train_on(spark, 2, problem, SETTINGS, Checkpoints(tmp_path / "two"))
    finally:
        done.set()
        watcher.join()
    assert_same(together, train(problem, SETTINGS, Checkpoints(tmp_path / "one")), 1e-5)
    assert (tmp_path / "two").exists()
    assert listening
    assert [at for at in listening if not ipaddress.ip_address(at.ip.removeprefix("::ffff:")).is_loopback] == []

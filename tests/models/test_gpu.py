"""Every network trains on a GPU. These need no Spark: `pytest --noconftest tests/models/test_gpu.py`."""

import numpy as np
import pytest
import torch
from scipy.sparse import eye_array

from conf.settings import Training
from jobs.simulation.interchanges import generate_scenes
from models.junctions.networks import PIXELS
from models.multilane.chebyshev import MeshProblem
from models.multilane.mesh_graph import MeshGraph, Shape
from models.selection.design import HOPS, RELATIONS, RoadGraph, meta_paths
from models.selection.problem import SelectionProblem
from models.training import Checkpoints, train
from udfs.junctions.problem import PictureProblem
from udfs.junctions.stack import Design

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
COUNT, CPU = 5000, torch.device("cpu")
SETTINGS = Training(epochs=8, batch_size=1, learning_rate=0.003)


def problem_for(name):
    if name in PIXELS:
        scenes, labels = generate_scenes(3, 0)
        return PictureProblem(Design(name, [800], 2), 800, scenes, labels, np.ones(3), 8)
    features = np.random.default_rng(0).normal(size=(COUNT, 2))
    chain, labels = (eye_array(COUNT, k=1) + eye_array(COUNT, k=-1)).tocsr(), features[:, 0] > 0
    if name == "meshes":
        graph = MeshGraph(features, np.array(chain.nonzero()))
        return MeshProblem(graph, labels.astype(float), Shape(("a", "b"), 2, 1, 8))
    types = np.arange(COUNT) // 3 % 2
    relations = meta_paths(chain, types, 2) if name == "han" else [chain] * len(RELATIONS)
    return SelectionProblem(RoadGraph(features, types, 2 * labels - 1, relations), name, 2)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("name", ["meshes", *HOPS, *PIXELS])
def test_what_a_gpu_learns_lowers_the_loss_on_a_cpu(name, bfloat16, tmp_path):
    problem, settings = problem_for(name), SETTINGS.model_copy(update={"bfloat16": bfloat16})
    torch.manual_seed(settings.seed)
    network = problem.network()
    before = problem.loss(network, 0, 0, CPU).item()
    weights = train(problem, settings, Checkpoints(tmp_path / "checkpoint"))
    network.load_state_dict({key: torch.tensor(array) for key, array in weights.items()})
    assert problem.loss(network, 0, 0, CPU).item() < 0.95 * before


def test_a_gpu_takes_up_a_cpus_checkpoint_and_ends_where_that_would(tmp_path, monkeypatch):
    problem, path = problem_for("meshes"), tmp_path / "checkpoint"
    with monkeypatch.context() as without_gpu:
        without_gpu.setattr(torch.cuda, "is_available", lambda: False)
        expected = train(problem, SETTINGS, Checkpoints(path))
        train(problem, SETTINGS.model_copy(update={"epochs": 4}), Checkpoints(path))
    for name, array in train(problem, SETTINGS, Checkpoints(path, path.read_bytes())).items():
        np.testing.assert_allclose(array, expected[name], atol=1e-4)

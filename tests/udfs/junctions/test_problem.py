import numpy as np
import pytest
import torch

from jobs.simulation.interchanges import generate_scenes
from udfs.junctions.problem import PictureProblem
from udfs.junctions.stack import Design, look


@pytest.mark.parametrize("network", ["small", "alexnet", "googlenet"])
def test_each_network_gives_a_loss_and_a_verdict(network):
    scenes, labels = generate_scenes(10, 0)
    design = Design(network, (500,), 2)
    problem = PictureProblem(design, 500, scenes, labels, np.ones(10), 1)
    untrained = problem.network()
    with torch.no_grad():
        assert problem.loss(untrained, 0, 0, "cpu").item() / 32 == pytest.approx(np.log(10), rel=0.2)
    assert look([untrained], scenes[:2], design, 500).sum(axis=1) == pytest.approx([1, 1], abs=0.01)

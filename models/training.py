"""The one training loop, for one process or for each of several."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import safetensors.torch
import torch

from conf.settings import Training
from models.folder import Arrays, write_whole


class Problem(Protocol):
    """A network to train, and its examples. An example may hold many labels, as a block of a graph does."""

    @property
    def labels_per_example(self) -> Sequence[int]:
        """How many labels each example has."""

    def network(self) -> torch.nn.Module:
        """A new network."""

    def loss(self, network: torch.nn.Module, example: int, epoch: int, device: torch.device, /) -> torch.Tensor:
        """The loss, summed over the example's labels."""


class Team(NamedTuple):
    """A process's place among those that train together, and how to sum a tensor over all of them."""

    rank: int = 0
    size: int = 1
    add_up: Callable[[torch.Tensor], torch.Tensor] = torch.clone
    gpu: int = 0


class Checkpoints(NamedTuple):
    """Where the first process writes after each epoch, and the content of the checkpoint to go on from."""

    path: Path
    resume_from: bytes | None = None


def train(problem: Problem, settings: Training, checkpoints: Checkpoints, team: Team = Team()) -> Arrays:  # noqa: B008
    """The trained weights.

    Every process draws the same first weights and the same batches from the seed, and takes its share of each batch.
    Their gradients are summed, so the number of processes changes nothing but rounding.
    """
    device = (
        torch.device("cuda", team.gpu % torch.cuda.device_count()) if torch.cuda.is_available() else torch.device("cpu")
    )
    torch.manual_seed(settings.seed)
    network = problem.network().to(device)
    optimiser = torch.optim.Adam(network.parameters())
    done = _restore(checkpoints.resume_from, network, optimiser) if checkpoints.resume_from else 0
    labels = np.asarray(problem.labels_per_example)
    for epoch in range(done, settings.epochs):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * settings.decay**epoch
        order = np.random.default_rng([settings.seed, epoch]).permutation(np.flatnonzero(labels))
        for batch in np.split(order, range(settings.batch_size, len(order), settings.batch_size)):
            optimiser.zero_grad()
            for example in batch[team.rank :: team.size]:
                with torch.autocast(device.type, torch.bfloat16, enabled=settings.bfloat16):
                    loss = problem.loss(network, example, epoch, device)
                (loss / labels[batch].sum()).backward()
            _share_gradients(list(network.parameters()), team)
            optimiser.step()
        if team.rank == 0:
            write_whole(checkpoints.path, _snapshot(network, optimiser, epoch + 1))
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def _share_gradients(parameters: list[torch.nn.Parameter], team: Team) -> None:
    own = [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in parameters]
    total = team.add_up(torch.cat([gradient.flatten() for gradient in own]))
    for parameter, gradient in zip(parameters, total.split([p.numel() for p in parameters]), strict=True):
        parameter.grad = torch.empty_like(parameter).copy_(gradient.view(parameter.shape))


def _snapshot(network: torch.nn.Module, optimiser: torch.optim.Optimizer, epochs: int) -> bytes:
    weights = {f"network/{name}": tensor.contiguous() for name, tensor in network.state_dict().items()}
    state = optimiser.state_dict()["state"]
    moments = {
        f"optimiser/{number}/{name}": tensor.contiguous() for number in state for name, tensor in state[number].items()
    }
    return safetensors.torch.save({**weights, **moments, "epochs": torch.tensor(epochs)})


def _restore(checkpoint: bytes, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
    tensors = safetensors.torch.load(checkpoint)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in (key for key in tensors if key.startswith("optimiser/")):
        _, number, name = key.split("/")
        state.setdefault(int(number), {})[name] = tensors[key]
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return int(tensors["epochs"])

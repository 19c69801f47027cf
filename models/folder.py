"""A model on disk: a folder with `weights.safetensors`, which cannot run code, and `card.json`."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray

from conf.errors import InputError

MODEL_FORMAT = 1
WEIGHTS, CARD = FILES = ("weights.safetensors", "card.json")
SHIPPED = Path(__file__).parent / "weights"
Arrays = Mapping[str, NDArray[Any]]


class Model(NamedTuple):
    """Weights, and the card that says what they were trained on, what they read and how they scored."""

    card: dict[str, Any]
    weights: bytes

    @classmethod
    def of(cls, card: Mapping[str, Any], arrays: Arrays) -> "Model":
        """From named arrays."""
        return cls({"format": MODEL_FORMAT, **card}, safetensors.numpy.save(dict(arrays)))

    @property
    def arrays(self) -> Arrays:
        """The weights by name."""
        return safetensors.numpy.load(self.weights)

    @property
    def version(self) -> str:
        """A hash of all that a prediction can depend on."""
        return hashlib.sha256(self.weights + json.dumps(self.card, sort_keys=True).encode()).hexdigest()[:16]

    def save(self, folder: Path) -> None:
        """Write the folder."""
        write_whole(folder / WEIGHTS, self.weights)
        write_whole(folder / CARD, json.dumps(self.card, indent=2).encode() + b"\n")


def load_model(kind: str, folder: str | None = None) -> Model:
    """The model in a folder; by default, the one that ships."""
    path = Path(folder) if folder else SHIPPED / kind
    try:
        model = Model(json.loads((path / CARD).read_bytes()), (path / WEIGHTS).read_bytes())
        found_kind, found_format, _ = model.card["kind"], model.card["format"], model.arrays
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: it is not a model's folder: {error}") from error
    if found_format != MODEL_FORMAT:
        raise InputError(f"{path}: the model has format {found_format}, which needs a newer Roadwright.")
    if found_kind != kind:
        raise InputError(f"{path}: it is a {found_kind} model, not a {kind} one.")
    return model


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)

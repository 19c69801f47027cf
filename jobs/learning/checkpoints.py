"""Which checkpoint a training run may go on from."""

import hashlib
from argparse import Namespace

from conf.errors import InputError
from conf.settings import Training
from models.training import Checkpoints


def checkpoints_for(options: Namespace, settings: Training, data_hash: str, network: str = "network") -> Checkpoints:
    """A checkpoint's name is a hash of the data and of every setting but `epochs`, so no other run can take it up."""
    recipe = hashlib.sha256((data_hash + settings.model_dump_json(exclude={"epochs"})).encode()).hexdigest()
    path = options.out.absolute() / f"checkpoint-{recipe[:12]}-{network}.safetensors"
    if options.resume and not any(options.out.glob(f"checkpoint-{recipe[:12]}-*")):
        raise InputError(f"{options.out}: it has no checkpoint of this data and these settings to resume from.")
    return Checkpoints(path, path.read_bytes() if options.resume and path.exists() else None)

"""`roadwright doctor`: what is wrong with the set-up or a lake, and how to mend it."""

import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from conf.cache import cache_folder
from conf.errors import InputError
from conf.settings import Settings, load_settings
from conf.spark import JARS
from jobs.jars import missing_jars
from jobs.locations import local_path
from jobs.lock import local_lock

LOW_DISK_BYTES = 2 << 30
Finding = tuple[str, str]  # `ok` or `note`, and the text


def main(options: Namespace) -> None:
    """Print one line for each check. The status is 2 if a run could not succeed."""
    settings = load_settings(options.config, options.set)
    checks: dict[str, Callable[[], Finding]] = {
        "Java": _java,
        "jars": partial(_jars, settings),
        "Horovod": _horovod,
        "GPU": _gpu,
    }
    checks |= {"lake": partial(_lake, options.lake)} if options.lake else {}
    faults = []
    for name, check in checks.items():
        try:
            mark, text = check()
        except InputError as error:
            mark, text = "FAULT", str(error)
            faults.append(name)
        sys.stdout.write(f"{mark:<7}{name:<9}{text}\n")
    if faults:
        raise InputError(f"Mend what is marked FAULT: {', '.join(faults)}.")


def _java() -> Finding:
    from jobs.session import find_java

    return "ok", find_java()


def _jars(settings: Settings) -> Finding:
    given = settings.spark.jars_folder
    folder = Path(given) if given else cache_folder() / "jars/jars"
    if not (missing := missing_jars(folder, JARS)):
        return "ok", f"Sedona and Delta are in {folder}."
    if given:
        raise InputError(
            f"{folder} lacks {missing[0]}, or it is damaged. Copy it from a machine that ran `roadwright setup`."
        )
    return (
        "note",
        f"{missing[0]} is not in the cache. Remove {folder.parent} and run `roadwright setup`, which needs Maven.",
    )


def _horovod() -> Finding:
    if _python("import horovod.torch as hvd; hvd.gloo_built() or exit(1)") is None:
        return "note", "It is missing, or built for another torch. Only `train --workers` needs it; run `make horovod`."
    return "ok", "It is built for this torch."


def _gpu() -> Finding:
    if name := _python("import torch; print(torch.cuda.get_device_name())"):
        return "ok", f"Training will use {name}."
    if shutil.which("nvidia-smi"):
        return "note", "torch cannot use the GPU. Install the torch build for the CUDA version that `nvidia-smi` shows."
    return "note", "There is none, so training uses the CPU. A run never needs one."


def _python(code: str) -> str | None:
    """The output, in a process of its own, since a wrong build can crash the interpreter."""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)  # noqa: S603
    return None if done.returncode else done.stdout.strip()


def _lake(location: str) -> Finding:
    from jobs.snapshot import Snapshot

    snapshot, path = Snapshot(location), local_path(location)
    for name in snapshot.names:
        try:
            snapshot.open(name).count_rows()
        except (InputError, OSError, ValueError) as error:
            raise InputError(
                f"Its table {name} is damaged. Remove that folder, and run the job again. {error}"
            ) from error
    notes = [f"{', '.join(sorted(snapshot.left_out))} are outdated; run the job with all its inputs."] * bool(
        snapshot.left_out
    )
    if path:
        try:
            with local_lock(path):
                notes += ["A run was cut off; the next finishes its work."] * any(path.glob("_scratch/*"))
        except InputError:
            notes.append("A run is writing to it now.")
        except OSError as error:
            raise InputError(f"It cannot be written to: {error.strerror}.") from error
        notes += ["Its disk is nearly full; `roadwright compact` frees old versions."] * (
            shutil.disk_usage(path).free < LOW_DISK_BYTES
        )
    return "note" if notes else "ok", " ".join(
        [f"{len(snapshot.names)} tables of run {snapshot.ledger.next_run - 1} open.", *notes]
    )

"""What can be said of a path before Spark starts. A path with no scheme is a local one."""

import glob
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from conf.cache import cache_folder
from conf.errors import InputError


def local_path(location: str) -> Path | None:
    """The path, unless it lies on another file system."""
    if re.match(r"\w+://[^/@]*:[^@]*@", location):
        raise InputError(
            "A URL holds a password, which would reach logs. Give it in the environment or in Spark's settings."
        )
    location = re.sub(r"^file:(//)?", "", location)
    return None if re.match(r"\w+://", location) else Path(location).expanduser().absolute()


def qualified(location: str) -> str:
    """The location as Hadoop needs it, whatever the cluster's default file system is."""
    path = local_path(location)
    return f"file:{path.resolve()}" if path else location.rstrip("/")


def is_data_file(name: str) -> bool:
    """Whether Spark would read a file or folder of this name."""
    return not name.startswith(("_", "."))


def check_input(location: str) -> int:
    """Refuse a local input that is missing, empty or unreadable. Returns its bytes; a remote one counts as large."""
    path = local_path(location)
    if path is None:
        return 1 << 32
    if not path.exists() and (matches := [m for m in glob.glob(str(path)) if is_data_file(Path(m).name)]):  # noqa: PTH207
        return sum(map(check_input, matches))
    if not path.exists():
        raise InputError(f"{location}: there is no such file or folder.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{location}: there is no permission to read it.")
    if path.is_file() and (not is_data_file(path.name) or ":" in path.name):
        raise InputError(
            f"{location}: Spark cannot read a file whose name starts with _ or . or has a colon. Rename it."
        )
    size = path.stat().st_size if path.is_file() else sum(f.stat().st_size for f in path.rglob("*") if f.is_file())
    if not size:
        raise InputError(f"{location}: it is empty.")
    return size


def check_lake(location: str) -> None:
    """Refuse a local folder that no run has finished in."""
    path = local_path(location)
    if path and not (path / "runs/_delta_log").is_dir():
        raise InputError(f"{location}: it is not a lake, or no run has finished there.")


def make_folder(path: Path) -> Path:
    """Create an output folder, or say why that cannot be done."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be used as a folder: {error.strerror}.") from error
    if not os.access(path, os.W_OK):
        raise InputError(f"{path}: there is no permission to write there.")
    return path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A place to write a file or a folder, which then takes the target's. A failure leaves the earlier one whole."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        yield (draft := Path(folder, target.name))
        if target.is_dir() or (target.exists() and draft.is_dir()):
            target.rename(Path(folder, ".earlier"))
        draft.replace(target)


def log_file(lake: str | None = None) -> Path:
    """A new log's path: in the lake if that is local, else in the cache."""
    path = local_path(lake) if lake else None
    folder = make_folder(path) / "_logs" if path else cache_folder() / "logs"
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}.log"

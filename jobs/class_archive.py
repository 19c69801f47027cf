"""An archive of the classes that a run loads. A JVM that maps it starts seconds sooner, or ignores it if stale."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark import SparkContext

from conf.cache import cache_folder
from jobs.locations import make_folder


def archive_path() -> Path:
    """Where this installation's archive is, if it has one."""
    return cache_folder() / "classes" / f"{hashlib.sha256(sys.prefix.encode()).hexdigest()[:16]}.jsa"


@contextmanager
def recording() -> Iterator[str]:
    """The option for a JVM whose classes are to be the archive. That JVM is ended, since it writes them as it exits."""
    draft = make_folder(archive_path().parent) / archive_path().with_suffix(".draft").name
    draft.unlink(missing_ok=True)
    yield f'"-XX:ArchiveClassesAtExit={draft}"'
    gateway: Any = SparkContext._gateway  # noqa: SLF001
    SparkContext.getOrCreate().stop()
    gateway.proc.stdin.close()
    if gateway.proc.wait() == 0 and draft.exists():
        draft.replace(archive_path())

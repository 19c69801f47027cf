"""PySpark's daemon for Python workers, without the costs that it pays for every task and worker, however small."""

import gc
import importlib
import zipimport
from socket import socket
from unittest.mock import patch

from pyspark import daemon

_run_task = daemon.worker


def _run_and_settle(connection: socket, is_authenticated: bool) -> int:
    """The daemon collects garbage after each task, and would search all the imported libraries again each time."""
    status = _run_task(connection, is_authenticated)
    gc.collect()
    gc.freeze()
    return status


if __name__ == "__main__":
    for library in ("pandas", "udfs.transport"):  # with Arrow and Numba, once for all the workers that are forked
        importlib.import_module(library)
    # Each task invalidates the import caches, which reads the index of Spark's archives again for each package in them.
    with (
        patch.object(zipimport.zipimporter, "invalidate_caches", lambda _: None),
        patch.object(daemon, "worker", _run_and_settle),
    ):
        daemon.manager()

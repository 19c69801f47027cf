"""One writer at a time."""

import fcntl
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from conf.errors import InputError

if TYPE_CHECKING:
    from jobs.storage import Storage

BEAT_S, SILENCE_S = 3, 30


@contextmanager
def local_lock(lake: Path) -> Iterator[None]:
    """The operating system's lock, which ends with its process however that ends."""
    with (lake / "_lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise _refusal(str(lake)) from error
        yield


@contextmanager
def lease(storage: "Storage", lake: str) -> Iterator[Callable[[], None]]:
    """A lock for a file system that has none. It gives a function that fails if the lock has been lost.

    A writer puts a file in the lake and then looks for others, so of two that start together at least one sees the
    other. It keeps rewriting its file. One that has not changed for a while is a dead writer's, and is removed.
    """
    folder, ended = f"{lake}/_leases", threading.Event()
    own = f"{folder}/{uuid.uuid4().hex}"

    def check() -> None:
        if not storage.files(own):
            raise InputError(f"{lake}: this run stalled, and another has taken the lake over. It recorded nothing.")

    def beat() -> None:
        while not ended.wait(BEAT_S):
            with suppress(Exception):  # a store that is briefly away is tried again
                check()
                storage.write_text(own, "")

    storage.write_text(own, "")
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        _outlast(storage, folder, own, lake)
        yield check
    finally:
        ended.set()
        heart.join()
        storage.delete(own)


def _outlast(storage: "Storage", folder: str, own: str, lake: str) -> None:
    def others() -> set[tuple[str, int]]:
        return {
            (f.location, f.modified_ms) for f in storage.files(folder) if not f.location.endswith(own[len(folder) :])
        }

    first = found = others()
    deadline = time.monotonic() + SILENCE_S
    while found and time.monotonic() < deadline:
        time.sleep(1)
        if (found := others()) - first:
            raise _refusal(lake)
    for location, _ in found:
        storage.delete(location)


def _refusal(lake: str) -> InputError:
    return InputError(f"{lake}: another run is writing to this lake. Wait for it to end; nothing was changed.")

"""Where jars and compiled kernels are kept between runs."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path


@functools.cache
def cache_folder() -> Path:
    """`$ROADWRIGHT_CACHE` or the user's cache; a temporary folder where that is not writable, as on YARN."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = Path(os.environ.get("ROADWRIGHT_CACHE") or user_cache / "roadwright")
    try:
        folder = folder.expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        folder = Path(tempfile.gettempdir(), f"roadwright-{os.getuid()}")  # the workers of a machine share it
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.getuid() or folder.lstat().st_mode & 0o077:  # others could plant code there
            folder = Path(tempfile.mkdtemp(prefix="roadwright-"))
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

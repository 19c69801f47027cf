"""Numba decorators whose compiled code is cached safely."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numpy.typing import NDArray

from conf.cache import cache_folder

Array = NDArray[Any]
Record = Any  # one element of a structured array
P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that allocates nothing, and so need not count references to its many arrays."""
    return _compile(function, _nrt=False)


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A lean kernel that is called so often that passing its arguments would cost more than its work."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_for(Path(inspect.getfile(function)).parent)
    try:
        return numba.njit(cache=True, error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_for(folder: Path) -> str:
    # Numba notices a change to a kernel's own file, but not to a kernel that it calls in another.
    shared = Path(__file__).parent
    sources = sorted({*folder.glob("*.py"), *shared.glob("geometry/*.py"), shared / "matching/fixes.py"})
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return str(cache_folder() / "kernels" / digest[:16])

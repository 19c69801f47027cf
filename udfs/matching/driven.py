"""The key fixes of matched pieces, in which lane changes and deviations are sought."""

from typing import NamedTuple

import numpy as np

from udfs.geometry.frames import offsets_m, unit
from udfs.kernel import Array


class Driven(NamedTuple):
    """Key fixes with their matches, their numbers among all fixes, and the number of their run."""

    fixes: Array
    matches: Array
    numbers: Array
    run: Array

    def where(self, chosen: Array) -> "Driven":
        """Some of the fixes."""
        at = np.flatnonzero(chosen)
        return Driven(*(values.take(at) for values in self))

    def lonlat(self, at: Array) -> Array:
        """Their positions."""
        return np.column_stack([self.fixes["lon"][at], self.fixes["lat"][at]])

    def headings(self, at: Array, reach: int = 1) -> Array:
        """The direction from some fixes before each to some after it."""
        before, after = (np.clip(at + step, 0, len(self.run) - 1) for step in (-reach, reach))
        before, after = (np.where(self.run[other] == self.run[at], other, at) for other in (before, after))
        return unit(offsets_m(self.lonlat(before), self.lonlat(after)))


def keys_of(fixes: Array, matches: Array, starts: Array) -> Driven:
    """The key fixes of the pieces that begin at `starts`."""
    is_new_run = fixes["starts_run"].copy()
    is_new_run[starts[:-1]] = True
    at = np.flatnonzero(fixes["is_key"])
    return Driven(fixes.take(at), matches.take(at), at, np.cumsum(is_new_run, dtype=np.int32).take(at))

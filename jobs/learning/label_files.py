"""The files of each region that a model is trained or evaluated on."""

from argparse import Namespace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    """A region's files."""

    roads: str
    labels: Path | None = None
    gps: str | None = None


def sources_of(options: Namespace) -> list[Source]:
    """Each of `--roads`, with its `--labels` and `--gps` if those are given."""
    return [Source(*each) for each in zip_longest(options.roads, options.labels, options.gps)]


def held_out(options: Namespace) -> Namespace:
    """The options that evaluate `--held-out`, for which no labels or GPS are given."""
    return Namespace(roads=options.held_out, labels=[], gps=[])

"""Which task owns which cells, and which it must see. The driver works that out from a few figures for each cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from udfs.arrays import spread
from udfs.geometry.boxes import MIN_M_PER_DEG, grown, overlaps
from udfs.geometry.ids import mix
from udfs.kernel import Array


class Survey(NamedTuple):
    """The rows of each spot: their weight, their box, their greatest halo and a hash of them all.

    A spot is a smallest cell. Its key ends in a bit for the hemisphere, so that no box spans the antimeridian.
    """

    spots: Array
    loads: Array
    boxes: Array
    halos_m: Array
    hashes: Array


class Views(NamedTuple):
    """A task sees those rows of a surveyed spot that touch a box."""

    task: Array
    spot: Array
    boxes: Array


class Plan(NamedTuple):
    """Each spot lies in an `area`. An area's rows are dealt out to `shares` tasks, from its `first_task` on."""

    survey: Survey
    area: Array
    first_task: Array
    shares: Array

    @property
    def tasks(self) -> int:
        """How many there are."""
        return int(self.shares.sum())

    def views_of(self, others: Survey) -> Views:
        """What lies within the halo of each task's rows."""
        reaches = grown(self.survey.boxes, self.survey.halos_m)
        # With a halo of many cells, each cell would be found from every other.
        tile = np.floor(reaches[:, :2] * MIN_M_PER_DEG / (self.survey.halos_m[:, None] + 1))
        (area, *_), reaches = _unions(reaches, self.area, *tile.T)
        reach, spot, placed = overlaps(reaches, others.boxes)
        (area, spot), boxes = _unions(placed, area[reach], spot)
        pair, task = spread(self.first_task[area], self.shares[area])
        return Views(task, spot[pair], boxes[pair])

    def digests(self, views: Views) -> Array:
        """For each task, a hash of which rows it owns and sees."""
        contents = mix(self.survey.spots, self.survey.hashes)
        owned, seen = np.zeros(len(self.shares), np.int64), np.zeros(self.tasks, np.int64)
        np.add.at(owned, self.area, contents)
        np.add.at(seen, views.task, contents[views.spot])
        area, task = spread(self.first_task, self.shares)
        seen[task] = mix(mix(seen[task], owned[area]), mix(task - self.first_task[area], self.shares[area]))
        return seen


def plan_tasks(survey: Survey, coarser_bits: Sequence[int], limit: int) -> Plan:
    """An area is the largest cell whose rows weigh no more than `limit`; or a crowded smallest cell.

    Dropping each of the `coarser_bits` from a spot's key gives a larger cell. The heaviest tasks come first.
    """
    keys = survey.spots >> 1
    for bits in sorted(coarser_bits):
        cell = np.unique(survey.spots >> bits, return_inverse=True)[1]
        keys = np.where(np.bincount(cell, survey.loads)[cell] <= limit, survey.spots >> bits, keys)
    area = np.unique(keys, return_inverse=True)[1]
    loads = np.bincount(area, survey.loads)
    shares = np.maximum(np.ceil(loads / limit), 1).astype(np.int64)
    order, first_task = np.argsort(-loads / shares, kind="stable"), np.zeros_like(shares)
    first_task[order] = np.cumsum(shares[order]) - shares[order]
    return Plan(survey, area, first_task, shares)


def _unions(boxes: Array, *keys: Array) -> tuple[list[Array], Array]:
    """The distinct keys, and the box around each one's boxes."""
    flip = np.array([1, 1, -1, -1])
    least = pd.DataFrame(boxes * flip).groupby(list(keys)).min()
    return [least.index.get_level_values(level).to_numpy() for level in range(len(keys))], least.to_numpy() * flip

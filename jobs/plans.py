"""Which task owns which cells, and which it must see. The driver works that out from a few figures for each cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from udfs.arrays import spread
from udfs.geometry.boxes import grown, overlaps
from udfs.geometry.ids import mix
from udfs.kernel import Array

REACHES_AT_ONCE = 20_000  # each may touch hundreds of spots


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
        # With a reach of many cells, each cell would be found from every other. Those that lie close are merged.
        step_deg = 2 ** np.floor(np.log2((reaches[:, 3] - reaches[:, 1]) / 2))
        (area, *_), reaches = _unions(reaches, self.area, step_deg, *np.floor(reaches[:, :2].T / step_deg))
        starts = np.unique(np.searchsorted(area, area[REACHES_AT_ONCE::REACHES_AT_ONCE]))
        batches = zip(np.split(area, starts), np.split(reaches, starts), strict=True)
        area, spot, boxes = map(np.concatenate, zip(*(_seen(*batch, others) for batch in batches), strict=True))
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


def plan_tasks(survey: Survey, coarser_bits: Sequence[int], limit: int, *others: tuple[Survey, int]) -> Plan:
    """An area is the largest cell whose rows weigh no more than `limit`; or a crowded smallest cell.

    Dropping each of the `coarser_bits` from a spot's key gives a larger cell. It must also keep the rows of any
    `others` within their limits. The heaviest tasks come first.
    """
    keys = survey.spots >> 1
    for bits in sorted(coarser_bits):
        cells, fits = survey.spots >> bits, np.ones(len(keys), bool)
        for rows, most in ((survey, limit), *others):
            fits &= pd.Series(rows.loads).groupby(rows.spots >> bits).sum().reindex(cells, fill_value=0).values <= most
        keys = np.where(fits, cells, keys)
    area = np.unique(keys, return_inverse=True)[1]
    loads = np.bincount(area, survey.loads)
    shares = np.maximum(np.ceil(loads / limit), 1).astype(np.int64)
    order, first_task = np.argsort(-loads / shares, kind="stable"), np.zeros_like(shares)
    first_task[order] = np.cumsum(shares[order]) - shares[order]
    return Plan(survey, area, first_task, shares)


def _seen(area: Array, reaches: Array, others: Survey) -> tuple[Array, Array, Array]:
    """Each pair of an area and a spot in its reach, and the box within which it sees that spot's rows."""
    reach, spot, placed = overlaps(reaches, others.boxes)
    (area, spot), boxes = _unions(placed, area[reach], spot)
    return area, spot, boxes


def _unions(boxes: Array, *keys: Array) -> tuple[list[Array], Array]:
    """The distinct keys, and the box around each one's boxes."""
    flip = np.array([1, 1, -1, -1])
    least = pd.DataFrame(boxes * flip).groupby(list(keys)).min()
    return [least.index.get_level_values(level).to_numpy() for level in range(len(keys))], least.to_numpy() * flip

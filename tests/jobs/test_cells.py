import sys
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from pyspark import cloudpickle

from conf.settings import load_settings
from conf.tables import ID
from jobs.cell_tasks import by_cell
from jobs.job import Job, Memory
from jobs.plans import Survey, plan_tasks
from jobs.workspace import Table
from udfs.arrays import column, geometry_columns
from udfs.geometry.cells import with_cell
from udfs.geometry.frames import norm, offsets_m, wrapped

SEEN = {"seen": pa.schema({"owner": ID, "id": ID})}
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # the workers cannot import the tests


def _look(rows):
    ids, owned = column(rows, "id"), column(rows, "owned")
    return {"seen": pa.table({"owner": ids[owned].repeat(len(ids)), "id": np.tile(ids, owned.sum())})}


def pairs_seen(spark, folder, points, halo_m, *assignments, memory=None):
    """Each owned point with every point in its task."""
    job = Job(
        spark, f"file:{mkdtemp(dir=folder)}", f"file:{folder}", load_settings(None, assignments), {}, memory=memory
    )
    rows = job.uploaded(with_cell(pa.table({"id": range(len(points)), **geometry_columns(shapely.points(points))})))
    found = by_cell(job, Table(rows, len(points)), halo_m, _look, SEEN).tables["seen"]
    pairs = [(row.owner, row.id) for row in found.frame.collect()]
    assert len(pairs) == len(set(pairs)) == found.rows
    return set(pairs)


def pairs_within(points, halo_m):
    one, other = np.divmod(np.arange(len(points) ** 2), len(points))
    near = norm(offsets_m(points[one], points[other])) <= halo_m
    return set(zip(one[near], other[near], strict=True))


@pytest.mark.parametrize(("centre", "halo_m"), [((0, 0), 300), ((180, -17), 900), ((25, 78), 1500)])
def test_a_halo_misses_no_neighbour(spark, tmp_path, monkeypatch, centre, halo_m):
    monkeypatch.setattr("jobs.plans.REACHES_AT_ONCE", 7)
    monkeypatch.setattr("jobs.cells.MOST_VIEWS", np.inf)  # larger tasks would hide a halo that is too small
    points = wrapped(np.random.default_rng(3).normal(centre, 0.05, (300, 2)))
    near, seen = pairs_within(points, halo_m), pairs_seen(spark, tmp_path, points, halo_m, "partition.task_features=9")
    assert near <= seen
    assert 300 < len(near) < len(seen) < 300**2 / 2


@pytest.mark.parametrize("halo_m", [4000, 12_000])
def test_a_wide_halo_makes_fewer_tasks_and_misses_no_neighbour(spark, tmp_path, halo_m):
    points = np.random.default_rng(4).normal((9, 48), 0.1, (300, 2))
    seen = pd.DataFrame(pairs_seen(spark, tmp_path, points, halo_m, "partition.task_features=9"))
    assert pairs_within(points, halo_m) <= set(seen.itertuples(index=False, name=None))
    views = seen.groupby(0)[1].agg(frozenset)
    assert sum(map(len, set(views))) <= 4 * len(points)


def test_only_the_tasks_near_a_change_are_run_again(spark, tmp_path):
    points, options = np.random.default_rng(5).normal((9, 48), 0.05, (300, 2)), (300, "partition.task_features=30")
    before = pairs_seen(spark, tmp_path, points, *options, memory=(first := Memory({})))
    points[0] = points[1:][np.argmax(points[1:, 0])] + 1e-4
    updated = pairs_seen(spark, tmp_path, points, *options, memory=(second := Memory(first.after)))
    assert before != updated == pairs_seen(spark, tmp_path, points, *options)
    assert second.counts["tasks"] / 2 < second.counts["tasks_reused"] < second.counts["tasks"]


@pytest.mark.parametrize("seed", range(10))
def test_no_task_is_planned_above_its_limit(seed):
    random = np.random.default_rng(seed)
    spots = np.unique(random.integers(1 << 20, (1 << 20) + 3000, 400))
    loads = random.pareto(1, len(spots)).astype(int) + 1
    plan = plan_tasks(Survey(spots, loads, *[None] * 3), (4, 7, 10), 40)
    each = np.bincount(plan.area, loads) / plan.shares
    assert each.max() <= 40
    assert len(plan.shares) < len(spots) / 2
    owned = [task for first, n in zip(plan.first_task, plan.shares, strict=True) for task in range(first, first + n)]
    assert sorted(owned) == list(range(plan.tasks))


@pytest.mark.parametrize("seed", range(5))
def test_sparse_fixes_do_not_give_one_task_all_roads(seed):
    random, spots = np.random.default_rng(seed), np.arange(1 << 20, (1 << 20) + 4096, 2)
    roads = Survey(spots, random.integers(1, 10, len(spots)), *[None] * 3)
    driven = np.flatnonzero(random.random(len(spots)) < 0.3)
    plan = plan_tasks(Survey(spots[driven], np.ones(len(driven)), *[None] * 3), (4, 7, 10, 63), 10**6, (roads, 500))
    assert np.bincount(plan.area, roads.loads[driven]).max() <= 500
    assert plan.tasks == 4096 >> 7

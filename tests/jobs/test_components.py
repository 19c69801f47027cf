import numpy as np
import pyarrow as pa

from conf.settings import load_settings
from jobs.components import components
from jobs.runner import open_job
from jobs.workspace import Table
from tests.helpers import rows_of
from udfs.components import label_components


def test_partitions_agree_with_one_task(spark, tmp_path):
    ids = np.random.default_rng(0).permutation(600)
    links = pa.table({"member": ids[:-1], "other": ids[1:]}).filter(np.arange(599) % 150 != 0)
    with open_job(spark, load_settings(None, ["partition.task_features=8"]), {}, f"file:{tmp_path}") as job:
        found = components(job, Table(spark.createDataFrame(links).repartition(3), len(links))).toArrow()
    assert len(set(found["root"].to_pylist())) == 4
    assert rows_of(found) == rows_of(label_components(links)["components"])

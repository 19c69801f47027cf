"""How a task hands several tables to Spark at once: each as Arrow bytes in a column of its own.

Spark then stores a few large values instead of converting every row, and converts a table only when it is read.
"""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from udfs.arrays import Tables, column, run_starts
from udfs.kernel import Array

ROWS_PER_VALUE = 65_536


def packed(tables: Tables, schemas: Mapping[str, pa.Schema]) -> Iterator[pa.RecordBatch]:
    """Rows of one binary column per table, of which one is filled."""
    for name, schema in schemas.items():
        if name in tables and len(tables[name]):
            table = tables[name].select(schema.names).cast(schema).combine_chunks()
            for batch in table.to_batches(ROWS_PER_VALUE):
                value = batch.serialize().to_pybytes()
                yield pa.record_batch({n: pa.array([value if n == name else None], pa.binary()) for n in schemas})


def labelled(tables: Tables, schemas: Mapping[str, pa.Schema], hashes: Array) -> Iterator[pa.RecordBatch]:
    """Packed rows, each with a digest of the hashes of what the task has `seen`; and a last one with its `counts`."""
    seen = f"{(hashes >> 32).sum()} {(hashes & 0xFFFFFFFF).sum()}"
    blank = pa.record_batch({name: pa.nulls(1, pa.binary()) for name in schemas})
    for batch, counts in itertools.chain(
        ((each, None) for each in packed(tables, schemas)), [(blank, json.dumps(tally(tables)))]
    ):
        yield batch.append_column("seen", pa.array([seen])).append_column("counts", pa.array([counts], pa.string()))


def unpacked(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """The rows of one packed column."""
    for batch in batches:
        for value in batch.column(0):
            yield pa.ipc.read_record_batch(pa.py_buffer(value.as_py()), schema)


def tally(tables: Tables) -> Counter[str]:
    """Each table's rows, and the totals of the columns of the table named `counts`."""
    totals = Counter({name: len(table) for name, table in tables.items() if name != "counts"})
    if "counts" in tables:
        totals.update({name: int(column(tables["counts"], name).sum()) for name in tables["counts"].column_names})
    return totals


def in_id_order(rows: pa.Table) -> pa.Table:
    """The rows ordered by their first column, each id once, so that no result depends on the order of a shuffle."""
    ids = rows.column(0).to_numpy()
    order = np.argsort(ids, kind="stable")
    return rows.take(order[run_starts(ids[order])[:-1]]).combine_chunks()

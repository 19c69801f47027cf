"""How a task hands several tables to Spark at once: as whole Parquet files, one in each row.

Spark then copies a few large values instead of converting every row, and the files can go to the lake as they are.
"""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from udfs.arrays import Tables, column, run_starts
from udfs.geometry.cells import with_cell
from udfs.kernel import Array

FILE_BYTES = 96 << 20  # of rows in memory
PACKED = pa.schema({"table": pa.string(), "file": pa.binary()})
ENDING = "PAR1"  # of every Parquet file. It is left off here, and Spark adds it.


def packed(tables: Tables, schemas: Mapping[str, pa.Schema]) -> Iterator[pa.RecordBatch]:
    """Rows of a table's name and one of its files."""
    for name, schema in schemas.items():
        if name in tables and len(rows := tables[name].select(schema.names)):
            step = max(len(rows) * FILE_BYTES // max(rows.nbytes, 1), 1)
            for first in range(0, len(rows), step):
                file = _as_parquet(rows[first : first + step], schema)[: -len(ENDING)]
                offsets = pa.py_buffer(np.array([0, len(file)], np.int32))
                values = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, file])
                yield pa.record_batch([[name], values], PACKED)


def _as_parquet(rows: pa.Table, schema: pa.Schema) -> pa.Buffer:
    """Only times get statistics. A column that is already a dictionary stays one."""
    kinds = [
        given if pa.types.is_dictionary(given.type) else wanted
        for given, wanted in zip(rows.schema, schema, strict=True)
    ]
    sink, times = pa.BufferOutputStream(), [field.name for field in schema if pa.types.is_timestamp(field.type)]
    pq.write_table(
        with_cell(rows.cast(pa.schema(kinds))), sink, store_schema=False,
        use_dictionary=[field.name for field in schema if pa.types.is_string(field.type)],
        write_statistics=times, column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED"),
    )  # fmt: skip
    return sink.getvalue()


def labelled(tables: Tables, schemas: Mapping[str, pa.Schema], hashes: Array) -> Iterator[pa.RecordBatch]:
    """Packed rows, each with a digest of the hashes of what the task has `seen`; and a last one with its `counts`."""
    seen = f"{(hashes >> 32).sum()} {(hashes & 0xFFFFFFFF).sum()}"
    blank = pa.record_batch([[None], [None]], PACKED)
    for batch, counts in itertools.chain(
        ((each, None) for each in packed(tables, schemas)), [(blank, json.dumps(tally(tables)))]
    ):
        yield batch.append_column("seen", pa.array([seen])).append_column("counts", pa.array([counts], pa.string()))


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

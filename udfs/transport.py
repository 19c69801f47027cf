"""How a task hands several tables to Spark at once: as whole Parquet files, or as parcels for other tasks.

Spark then copies a few large values instead of converting every row, and the files can go to the lake as they are.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from udfs.arrays import Tables, column, run_starts
from udfs.geometry.cells import with_cell
from udfs.geometry.ids import mix

FILE_BYTES = 96 << 20  # of rows in memory
PACKED = pa.schema({"label": pa.string(), "table": pa.string(), "file": pa.binary()})
PARCEL = pa.schema({"task": pa.int32(), "table": pa.string(), "rows": pa.binary()})
ENDING = "PAR1"  # of every Parquet file. It is left off here, and Spark adds it.


def packed(tables: Tables, schemas: Mapping[str, pa.Schema], label: str = "") -> Iterator[pa.RecordBatch]:
    """Rows of the task's label, a table's name and one of its files."""
    for name, schema in schemas.items():
        if name in tables and len(rows := tables[name].select(schema.names)):
            step = max(len(rows) * FILE_BYTES // max(rows.nbytes, 1), 1)
            for first in range(0, len(rows), step):
                file = _as_parquet(rows[first : first + step], schema)[: -len(ENDING)]
                offsets = pa.py_buffer(np.array([0, len(file)], np.int32))
                values = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, file])
                yield pa.record_batch([[label], [name], values], PACKED)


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


def parcelled(tables: Tables, schemas: Mapping[str, pa.Schema], buckets: int) -> Iterator[pa.RecordBatch]:
    """Rows of `PARCEL`: each table's rows for each bucket, which a hash of their first column chooses."""
    for name, table in tables.items():
        rows = table.select(schemas[name].names).cast(schemas[name])
        keys = rows.column(0).to_numpy()
        bucket = (mix(keys, np.zeros(1)) % buckets).astype(np.min_scalar_type(buckets))
        order = np.argsort(bucket, kind="stable")
        starts = run_starts(bucket[order])
        ordered = pa.record_batch([values.combine_chunks() for values in rows.take(order).columns], rows.schema)
        parcels = [ordered[first:end].serialize().to_pybytes() for first, end in itertools.pairwise(starts)]
        yield pa.record_batch([bucket[order[starts[:-1]]].astype(np.int32), [name] * len(parcels), parcels], PARCEL)


def opened(batches: Iterable[pa.RecordBatch], schemas: Mapping[str, pa.Schema]) -> Tables:
    """The tables that some parcels hold."""
    parts: dict[str, list[pa.RecordBatch]] = {name: [] for name in schemas}
    for batch in batches:
        for name, rows in zip(batch["table"].to_pylist(), batch["rows"].to_pylist(), strict=True):
            parts[name].append(pa.ipc.read_record_batch(pa.py_buffer(rows), schemas[name]))
    return {name: pa.Table.from_batches(parts.pop(name), schema).combine_chunks() for name, schema in schemas.items()}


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

"""OsmChange diffs. The lake keeps those that it was given for its extract, so each night needs only the newest."""

import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from conf.tables import COUNT, FLAG, ID, IDS, REAL, TEXT
from jobs.job import Job, State
from jobs.storage import File, literal

ENDINGS = (".osc", ".osc.gz", ".osc.bz2")
KINDS = {"n": "node", "w": "way", "r": "relation"}
BATCH_ROWS = 100_000
ELEMENTS = pa.schema({
    "kind": TEXT, "id": ID, "version": COUNT, "location": pa.struct({"longitude": REAL, "latitude": REAL}),
    "tags": pa.map_(TEXT, TEXT), "refs": IDS, "ref_roles": pa.list_(TEXT), "ref_types": pa.list_(TEXT),
})  # fmt: skip
EDITS = pa.schema([*ELEMENTS, ("is_deleted", FLAG), ("turn", ID)])


def gathered_edits(job: Job) -> tuple[DataFrame | None, State, list[str]]:
    """All edits to the extract, if there are any; the stage's state; and a note. A new extract starts with none."""
    extract, past = sorted(job.contents("roads")), job.past("network").state
    state: State = {"extract": extract, "gathered": [], "edits": [], "turns": 0}
    if past.get("extract") == extract:
        state = {key: past[key] for key in state}
    new = {digest: file for digest, file in job.contents("changes").items() if digest not in state["gathered"]}
    diffs = [file for file in new.values() if file.name.lower().endswith(ENDINGS)]
    if "changes" in job.inputs and not any(file.name.lower().endswith(ENDINGS) for file in job.files("changes")):
        raise InputError(
            f"{job.inputs['changes']}: expected OsmChange files, with names that end in {', '.join(ENDINGS)}."
        )
    state["gathered"] = [*state["gathered"], *new]
    if diffs:
        name, state["turns"] = _keep_edits(job, diffs, state["turns"])
        state["edits"] = [*state["edits"], name]
    if not state["edits"]:
        return None, state, []
    return (
        job.kept(*state["edits"]),
        state,
        [f"{state['turns']:,} edits from OsmChange files are applied to the extract."],
    )


def with_edits(elements: DataFrame, edits: DataFrame) -> DataFrame:
    """Of an element's states the last holds, unless its version shows it to be older than another."""
    key, elements = ["kind", "id"], elements.select(*ELEMENTS.names)
    edited = elements.join(edits, key, "semi").withColumns({"is_deleted": F.lit(False), "turn": F.lit(-1)})
    element, version = Window.partitionBy(*key), F.coalesce("version", F.lit(0))
    states = edited.unionByName(edits).withColumn("is_old", (version > 0) & (version < F.max(version).over(element)))
    last = states.withColumn("place", F.row_number().over(element.orderBy("is_old", F.desc("turn"))))
    current = last.where((F.col("place") == 1) & ~F.col("is_deleted")).select(*ELEMENTS.names)
    return elements.join(edits, key, "anti").unionByName(current)


def _keep_edits(job: Job, files: list[File], turns: int) -> tuple[str, int]:
    """Diffs are XML, which cannot be split, so the driver reads them, in the order of their names."""
    location = f"{job.new_location()}.parquet"
    with job.storage.uploading(location) as path, pq.ParquetWriter(path, EDITS) as writer:
        rows = (row for file in files for row in _edits_in(job, file))
        while batch := list(itertools.islice(rows, BATCH_ROWS)):
            writer.write(pa.Table.from_pylist([row | {"turn": turns + n} for n, row in enumerate(batch)], EDITS))
            turns += len(batch)
    return job.keep(job.spark.read.parquet(literal(location))), turns


def _edits_in(job: Job, file: File) -> Iterator[dict[str, Any]]:
    import osmium

    with job.storage.local_copy(file.location) as path:
        form = next(ending for ending in ENDINGS if path.name.lower().endswith(ending))[1:]
        try:
            for element in osmium.FileProcessor(osmium.io.File(path, form)):
                yield _row(element)
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise InputError(f"{file.name}: cannot be read as OsmChange; it may be cut short. {error}") from error


def _row(element: Any) -> dict[str, Any]:
    kind = KINDS[element.type_str()]
    row = {"kind": kind, "id": element.id, "version": element.version, "is_deleted": element.deleted}
    if element.deleted:
        return row
    row["tags"] = [(tag.k, tag.v) for tag in element.tags]
    if kind == "node":
        return row | {"location": {"longitude": element.lon, "latitude": element.lat}}
    if kind == "way":
        return row | {"refs": [node.ref for node in element.nodes]}
    members = [(member.ref, member.role, KINDS[member.type].upper()) for member in element.members]
    return row | dict(zip(("refs", "ref_roles", "ref_types"), map(list, zip(*members, strict=True)), strict=False))

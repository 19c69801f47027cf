"""An editor's verdicts on findings. Each is kept with its finding's line, since an id may change with more GPS."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import shapely
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from conf.errors import InputError
from conf.tables import FINDINGS, VERDICTS
from jobs.job import Job, State
from jobs.sources.small_files import read_sheet
from jobs.tasks import batched_udf
from jobs.workspace import Table
from udfs.arrays import geometry_columns
from udfs.geometry.cells import with_cell
from udfs.side_roads.verdicts import is_judged

WORDS = {
    **dict.fromkeys(("accepted", "accept", "confirmed", "fixed", "yes", "true", "1"), "accepted"),
    **dict.fromkeys(("rejected", "reject", "not an issue", "no", "false", "0"), "rejected"),
}


def gathered_verdicts(job: Job) -> State:
    """`verdicts` by finding, each with its kind and line, and the files that are `gathered`. A later verdict holds."""
    past = job.past("side-roads")
    verdicts, gathered = dict(past.state.get("verdicts", {})), list(past.state.get("gathered", ()))
    for digest, file in job.contents("verdicts").items():
        if digest not in gathered:
            with job.storage.local_copy(file.location) as path:
                given = _read(path)
            known = verdicts | _findings(job, [name for name in given if name not in verdicts])
            for name in sorted(given.keys() - known.keys()):
                raise InputError(f"{file.name}: the lake has no finding {name}. Is the file from its latest report?")
            verdicts |= {name: known[name] | {"verdict": verdict} for name, verdict in given.items()}
            gathered = [digest]  # an earlier file that is given again then overrules this one
    return {"verdicts": verdicts, "gathered": gathered}


def verdict_table(job: Job, verdicts: dict[str, Any]) -> Table:
    """The table `verdicts`."""
    own = {name: [each[name] for each in verdicts.values()] for name in ("kind", "verdict", "line")}
    shapes = geometry_columns(shapely.from_wkb(pd.Series(own.pop("line"), dtype=object).to_numpy()))
    return Table(
        job.spark.createDataFrame(with_cell(pa.table({"finding": list(verdicts), **own, **shapes}, VERDICTS))),
        len(verdicts),
    )


def without_rejected(rows: DataFrame, kind: Column, verdicts: dict[str, Any]) -> DataFrame:
    """The findings that lie on no rejected one of their kind."""
    rejected = pd.DataFrame([each for each in verdicts.values() if each["verdict"] == "rejected"])

    def is_rejected(kinds: pd.Series, lines: pd.Series) -> pd.Series:
        return is_judged(kinds, lines, rejected["kind"], rejected["line"])

    return rows.where(~batched_udf(is_rejected, "boolean")(kind, "geometry")) if len(rejected) else rows


def _read(path: Path) -> dict[str, str]:
    sheet = read_sheet(path)
    names = pd.Series(None, sheet.index, object)
    for column, prefix in {"finding": "", "id": "", **{key: f"{table}/" for table, key in FINDINGS.items()}}.items():
        names = names.combine_first(prefix + sheet[column].str.strip()) if column in sheet else names
    if "verdict" not in sheet or (len(sheet) and names.isna().all()):
        raise InputError(f"{path}: expected CSV with the columns finding and verdict, as the report saves it.")
    words = sheet["verdict"].str.strip().str.lower().dropna()
    for word in sorted(set(words) - set(WORDS)):
        raise InputError(f"{path}: a verdict is '{word}'. It must be accepted, rejected or empty.")
    return dict(zip(names[words.index].fillna("(empty)"), words.map(WORDS), strict=True))


def _findings(job: Job, names: list[str]) -> dict[str, Any]:
    """Those of the lake's findings that have these names."""
    found = {}
    for table, key in FINDINGS.items():
        if names and (rows := job.past("side-roads").own(table)) is not None:
            name = F.concat(F.lit(f"{table}/"), F.col(key).cast("string"))
            kind = F.col("kind") if "kind" in rows.columns else F.lit("side_road")
            for own, its_kind, line in rows.where(name.isin(names)).select(name, kind, F.hex("geometry")).collect():
                found[own] = {"kind": its_kind, "line": line}
    return found

"""A region's roads with their labels, from a coarser map or from the user's own marks."""

from argparse import Namespace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from conf.errors import InputError
from jobs.job import Job
from jobs.learning.regions import build_region, whole_segments
from jobs.selection.marks import read_marks, with_marks
from jobs.selection.roads import with_strokes
from jobs.sources.small_files import read_labels
from jobs.summary import say
from jobs.workspace import Table
from models.selection.design import KEEP, Design
from udfs.arrays import column
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.selection.overlap import likely_scale, lines_of, marks_by_overlap


class Region(NamedTuple):
    """Roads with their strokes, in Spark and in the order of their ids; their marks; and the marks' scale."""

    name: str
    roads: Table
    meshes: DataFrame
    table: pa.Table
    marks: Array
    scale: float


def load_region(job: Job, roads: str, options: Namespace, scale: float | None) -> Region:
    """Build a region and label it by position. With no `scale`, the labels' density tells it."""
    if not options.reference and not options.labels:
        raise InputError("Give --reference, a coarser map of the same roads; or --labels, roads with a column keep.")
    references = [lines_of(read_labels(path).geometry.to_numpy())[0] for path in options.reference]
    for path, reference in zip(options.reference, references, strict=True):
        if not len(reference):
            raise InputError(f"{path}: it has no lines.")
    given = [read_marks(path) for path in options.labels]
    say(f"Labelling {roads} ...")
    tables = build_region(job, {"roads": roads}, "multilane")
    stroked = with_strokes(job, tables)
    table = whole_segments(with_marks(job, stroked, given), roads)
    lines, marks = Lines.from_table(table), column(table, "mark")
    if not scale and (references or (marks == KEEP).any()):
        kept = references[0] if references else lines.take(np.flatnonzero(marks == KEEP))
        scale = likely_scale(kept, 1 if references else _known_share(table, marks))
        say(f"The labels look like a map at 1:{scale:,.0f}. If they are not, set training.reference_scale.")
    for reference in references:
        found = marks_by_overlap(lines, reference, Design(scale or 0, {}).grain_m)
        marks = np.where(marks, marks, found)
    if not scale or not (marks == KEEP).any():
        raise InputError(f"{roads}: the labels keep none of its roads. Are they of the same place?")
    return Region(roads, stroked, tables["meshes"].frame, table, marks, scale)


def _known_share(table: pa.Table, marks: Array) -> float:
    """The share of roads with a label, among those that touch one. It is one inside an edited area."""
    ends = np.unique([column(table, "from_node"), column(table, "to_node")], return_inverse=True)[1]
    known = ends[:, marks != 0].ravel()
    return ((np.bincount(known)[known] - 1).sum() + 1) / ((np.bincount(ends.ravel())[known] - 1).sum() + 1)

"""The largest scale at which each segment is drawn."""

from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from conf.classes import NOT_FOR_CARS, RANKS
from conf.errors import InputError, unknown_name
from jobs.job import Inputs, Job, Result, Stage
from jobs.locations import qualified
from jobs.selection.marks import read_locks, with_marks
from jobs.selection.repairing import locked, repaired
from jobs.selection.roads import with_strokes
from jobs.selection.scales import by_square_root_law, selection_table, source_scales
from jobs.selection.scoring import with_levels
from jobs.workspace import Table
from models.folder import Model
from models.selection.design import DEFAULT, Design

MAX_NAMED = 12


def run(job: Job, inputs: Inputs) -> Result:
    """Group the segments into strokes, score them, and repair the network."""
    model, locks = job.model("selection"), read_locks(job)
    learned = inputs["segments"].frame.where(F.col("class").isin(*model.card["design"]["quotas"]))
    roads = with_marks(job, with_strokes(job, inputs, has_details=bool(locks) or not learned.isEmpty()), locks)
    return select(job, roads, inputs["meshes"].frame, model)


def select(job: Job, roads: Table, meshes: DataFrame, model: Model) -> Result:
    """The table `selection`, for roads that have their strokes and marks."""
    settings, design = job.settings.selection, Design(**model.card["design"])
    classes = {name: (count, marked) for name, count, marked in _tally(roads.frame)}
    notes = _notes_on_classes(design, model, classes)
    if settings.locks:
        if not (marked := sum(marked for _, marked in classes.values())):
            raise InputError(f"{settings.locks}: none of its locks names a road of the map.")
        notes.append(f"{marked:,} segments are locked.")
    levels = with_levels(job, roads, meshes, model if classes.keys() & design.quotas.keys() else None)
    if settings.method == DEFAULT:
        levels = repaired(job, levels, roads.rows)
        if settings.source_scale:
            levels = by_square_root_law(job.store(levels), F.lit(0), F.lit(settings.source_scale))
            levels = levels.join(roads.frame.select("segment_id", "mark"), "segment_id", "inner").withColumn(
                "level", locked(job, F.col("level"))
            )
    else:
        for name in settings.quotas.keys() - classes.keys():
            raise unknown_name("class (in selection.quotas)", name, filter(None, classes))
        quotas = source_scales({**design.quotas, **settings.quotas}, design.scale)
        source = F.lit(settings.source_scale) if settings.source_scale else quotas
        levels = by_square_root_law(job.store(levels), F.coalesce("class", F.lit("")), source).withColumn(
            "level", locked(job, F.col("level"))
        )
    return Result({"selection": Table(job.store(selection_table(levels)), roads.rows)}, notes=notes)


def _tally(roads: DataFrame) -> list[tuple[str | None, int, int]]:
    return [tuple(row) for row in roads.groupBy("class").agg(F.count("*"), F.count_if(F.col("mark") != 0)).collect()]


def _notes_on_classes(design: Design, model: Model, classes: dict[str | None, tuple[int, int]]) -> list[str]:
    rare = classes.keys() & set(model.card["too_few"])
    unseen = classes.keys() - {*design.quotas, *rare, *RANKS, *NOT_FOR_CARS}
    notes = []
    for names, why in ((unseen, "the model has never seen"), (rare, "had too few roads to train on")):
        largest = sorted(names, key=lambda name: (-classes[name][0], name or ""))
        listed = ", ".join(f"{name or 'no class'} ({classes[name][0]:,})" for name in largest[:MAX_NAMED])
        more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
        notes += [f"Selection ranks by strokes alone the classes that {why}: {listed}{more}."] * bool(names)
    return notes


def models(job: Job) -> dict[str, str]:
    """The versions of the model and of the locks that the settings name."""
    chosen, model = job.settings.selection, job.model("selection")
    if chosen.method not in model.card["thresholds"]:
        raise InputError(
            f"The selection model has no '{chosen.method}'. Train one with --set training.methods={chosen.method}."
        )
    if chosen.quotas and (chosen.method == DEFAULT or chosen.source_scale):
        raise InputError(
            "selection.quotas is for the paper's methods, such as selection.method=han, with no source_scale."
        )
    locks = (
        job.storage.digests(job.storage.namesakes(qualified(chosen.locks))) if read_locks(job) and chosen.locks else {}
    )
    return {"selection": model.version, **{f"locks{Path(file.name).suffix}": d[:16] for file, d in locks.items()}}


STAGE = Stage(
    "selection", reads=("segments", "meshes", "junctions", "multilane_roads"), settings=("selection",),
    writes=("selection",), run=run, models=models,
)  # fmt: skip

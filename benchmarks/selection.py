"""Road selection on nine US states: each unseen in turn, with a fifth of the labels known, and the paper's methods."""

import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.harness import DATA, WORK, options_for, referee, shared_job, show
from conf.settings import Selection
from jobs.job import Job
from jobs.learning.selection import design_of, fit, graph_of, judge
from jobs.learning.selection_labels import Region, load_region
from jobs.selection.marks import read_marks, with_marks
from jobs.stages.selection import select
from models.selection.design import DEFAULT, HOPS
from udfs.arrays import column, shapes_of
from udfs.kernel import Array
from udfs.transport import in_id_order

LABELLED, SCALE, KNOWN_SHARE = DATA / "selection/east_1m.parquet", 10_000_000, 0.2
FOLDER = WORK / "selection"


def trained(job: Job, region: Region, known: Array, methods: tuple[str, ...], is_partial: bool, name: str) -> Any:
    """A model that saw only the known labels."""
    hidden = [region._replace(marks=region.marks * known)]
    design = design_of(hidden)._replace(has_coordinates=is_partial)
    graphs = {method: graph_of(job, hidden, method, design) for method in methods}
    return fit(job, hidden, graphs, design, Namespace(**vars(options_for(name)) | {"labels": [LABELLED]}))


def task(
    job: Job, region: Region, pieces: gpd.GeoDataFrame, piece: Array, name: str, methods: tuple[str, ...]
) -> dict[str, float]:
    """Train without a state's labels, or with only a share of all; the referee gets only the pieces never seen."""
    is_partial = name == "partial"
    unseen = (
        np.random.default_rng(0).random(len(pieces)) >= KNOWN_SHARE
        if is_partial
        else (pieces["state"] == name).to_numpy()
    )
    model = trained(job, region, ~unseen[piece], methods, is_partial, "selection-task")
    pieces[unseen].to_parquet(FOLDER / "unseen.parquet")
    pieces[~unseen].to_parquet(FOLDER / "known.parquet")
    roads, found = with_marks(job, region.roads, [read_marks(FOLDER / "known.parquet")] * is_partial), {}
    for method in methods:
        settings = job.settings.model_copy(update={"selection": Selection(method=method, lock_scale=SCALE)})
        table = in_id_order(
            select(replace(job, settings=settings), roads, region.meshes, model).tables["selection"].frame.toArrow()
        )
        pq.write_table(table, FOLDER / "selection.parquet")
        [scores] = referee("score.py", "selection", FOLDER / "unseen.parquet", FOLDER)
        own = judge(region, column(table, "score"), column(table, "max_scale") >= SCALE, unseen[piece])
        found[method] = scores | {
            f"{key}_{way}": own[way][key]
            for way in ("by_quota", "at_scale")
            for key in ("isolated_roads", "new_dead_ends")
        }
        found[method] |= {"accuracy_at_scale": own["at_scale"]["accuracy"], "auc": own["by_quota"]["auc"]}
        show(unseen=name, method=method, **found[method])
    if "importance" in model.card:
        show(unseen=name, importance=model.card["importance"])
    return found[methods[0]]


def main(job: Job) -> None:
    """With `paper`, the paper's methods; with `overlap`, labelling by a coarser map; else the default, which ships."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    pieces = gpd.read_parquet(LABELLED)
    pieces.drop(columns=["keep", "state"]).to_parquet(FOLDER / "east_1m.parquet")
    region = load_region(job, str(FOLDER / "east_1m.parquet"), Namespace(reference=[], labels=[LABELLED]), SCALE)
    if "overlap" in sys.argv:
        coarse = Namespace(reference=[LABELLED.with_stem("east_10m")], labels=[])
        marks = load_region(job, str(FOLDER / "east_1m.parquet"), coarse, SCALE).marks
        show(labelled=(marks != 0).mean(), agreement=(marks == region.marks)[marks != 0].mean())
        return
    segments = gpd.GeoDataFrame(
        {"segment_id": column(region.table, "segment_id")}, geometry=shapes_of(region.table), crs=4326
    )
    segments.to_parquet(FOLDER / "segments.parquet")
    piece = pieces.sindex.nearest(
        segments.to_crs(5070).interpolate(0.5, normalized=True).to_crs(4326), return_all=False
    )[1]
    if "paper" in sys.argv:
        for name in ("North Carolina", "partial"):
            task(job, region, pieces, piece, name, tuple(method for method in HOPS if method != DEFAULT))
        return
    trained(job, region, np.ones(len(piece), bool), (DEFAULT, "han"), False, "selection").save(
        options_for("selection").out
    )
    task(job, region, pieces, piece, "partial", (DEFAULT,))
    states = [task(job, region, pieces, piece, state, (DEFAULT,)) for state in sorted(set(pieces["state"]))]
    show(unseen="mean of the states", **pd.DataFrame(states).mean().round(4))


if __name__ == "__main__":
    with shared_job() as shared:
        main(shared)

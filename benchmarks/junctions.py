"""Interchanges in regions that the model never saw. Arguments are settings, such as `training.network=googlenet`."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.spatial import KDTree

from benchmarks.harness import DATA, WORK, extract, options_for, referee, shared_job, show
from conf.settings import load_settings
from jobs.job import Job
from jobs.learning.junction_labels import OWN_LABELS, read_positions
from jobs.learning.junctions import examples_of, fit, fit_ramps
from jobs.learning.regions import build_region
from jobs.stages.junctions import find_candidates, name_patterns
from models.folder import Model, load_model
from udfs.geometry.frames import on_sphere
from udfs.junctions.stack import label_probabilities

FOLDS = (
    ("cn_nanjing", "pt_porto", "us_alaska_hawaii_major", "be_liege", "us_portland"),
    ("cn_north_anhui_xuzhou", "de_rhein_neckar", "us_salt_lake_city", "us_imperial_county", "us_harrisburg"),
)
ALWAYS_TRAINED_ON = ("us_motorways_14_states", "nl_den_haag_major", "us_boston", "cn_shenzhen", "br_sao_paulo",
                     "mt_malta", "es_las_palmas")  # fmt: skip
LABELS = DATA / "junction_labels.csv"
OVERLAP_M = 3000  # the extract of motorways covers some of the other regions


def roads_of(region: str) -> Path:
    """An extract, or a line layer."""
    return extract(region) if extract(region).exists() else DATA / f"lines/{region}.parquet"


def prepare(job: Job, folder: Path) -> None:
    """Each region's candidates, the labelled ones, and the forest for ramps. No region that needs it trains it."""
    names = (*FOLDS[0], *FOLDS[1], *ALWAYS_TRAINED_ON)
    regions = {name: build_region(job, {"roads": str(roads_of(name))}, "network")["segments"] for name in names}
    forest, labels = fit_ramps(regions), read_positions([LABELS, OWN_LABELS])
    Model.of({"kind": "junctions"}, forest).save(folder)
    for name in (*FOLDS[0], *FOLDS[1]):
        pq.write_table(find_candidates(job, regions[name], forest).frame.toArrow(), folder / f"{name}.parquet")
    examples = [examples_of(job, str(roads_of(name)), regions[name], labels, forest) for name in names]
    pd.concat(examples, ignore_index=True).to_parquet(folder / "examples.parquet")


def held_out(job: Job, folder: Path) -> None:
    """Train without each fold and score it. The default's model of all regions ships."""
    network, examples = job.settings.training.network, pd.read_parquet(folder / "examples.parquet")
    forest, places = load_model("junctions", str(folder)).arrays, on_sphere(examples[["lon", "lat"]].to_numpy())
    totals = pd.Series(0.0, ["found", "true", "right", "sure"])
    for number, fold in enumerate(FOLDS):
        is_unseen = examples["region"].isin([roads_of(name).name for name in fold]).to_numpy()
        is_apart = KDTree(places[is_unseen]).query(places)[0] > OVERLAP_M
        model = fit(job, examples[is_apart], forest, options := options_for(f"junctions-{network}-{number}"))
        model.save(options.out)
        for name in fold:
            candidates = job.counted(job.spark.read.parquet(f"file:{folder / name}.parquet"))
            found, export = name_patterns(job, candidates, model).frame.toArrow().to_pandas(), options.out / name
            export.mkdir(exist_ok=True)
            gpd.GeoDataFrame(found, geometry=gpd.GeoSeries.from_wkb(found["geometry"]), crs=4326).to_parquet(
                export / "junctions.parquet"
            )
            [scores] = referee("score.py", "junctions", LABELS, export, "--region", name)
            show(region=name, reported=len(found), **scores)
            totals += [
                scores["found"] * scores["true"],
                scores["true"],
                scores["accuracy"] * scores["sure"],
                scores["sure"],
            ]
    show(found=round(totals["found"] / totals["true"], 4), accuracy=round(totals["right"] / totals["sure"], 4))
    some = examples.head(64)
    for _ in range(2):  # the first call loads the networks
        started = time.process_time()
        label_probabilities(model, some["spans"].tolist(), np.stack(some["topology"].tolist()))
    show(classified_per_cpu_s=round(len(some) / (time.process_time() - started), 1))
    if network == "small":
        fit(job, examples, forest, options := options_for("junctions")).save(options.out)


if __name__ == "__main__":
    with shared_job() as shared:
        if not (WORK / "junctions/examples.parquet").exists():
            prepare(shared, WORK / "junctions")
        held_out(replace(shared, settings=load_settings(None, sys.argv[1:])), WORK / "junctions")

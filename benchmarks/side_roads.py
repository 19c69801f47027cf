"""Side roads in the referee's fleets: the default beside SRDet and its baselines, and how it fares with worse GPS."""

import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import DBSCAN
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import DATA, WORK, exported, extract, fleet, referee, shared_job, show
from jobs.job import Job
from jobs.learning.label_files import Source
from jobs.learning.side_road_labels import load_fleets
from jobs.learning.side_roads import examples_of
from models.forest import FOLDS, fit_random_forest, select_by_spearman
from models.scores import label_rates
from udfs.geometry.frames import on_sphere
from udfs.side_roads.evidence import MIN_TRIPS
from udfs.side_roads.gates import density_peaks
from udfs.side_roads.srdet import BANDWIDTH_M, GATE_M

USUAL = "--trips 6000 --side-roads 30 --seed 7"
REGIONS = {"pt_porto": USUAL, "cn_nanjing": USUAL, "mt_malta": f"{USUAL} --left-hand"}
SMALL = "--trips 2000 --side-roads 20 --radius 2500 --seed 8 --left-hand"
WORSE = (*(f"--interval {s}" for s in (1, 3, 5, 10, 15)), "--noise 2", "--noise 8", "--noise 12")


def found_in(roads: Path, truth: Path, method: str = "excursions") -> Path:
    """The export of a run."""
    given = ["--gps", truth / "gps.parquet", "--only", "side-roads", "--set", f"side_roads.method={method}"]
    return exported(truth.name, "--roads", roads, *given)


def scores(truth: Path, export: Path) -> dict[str, float]:
    """The referee's."""
    return referee("score.py", "side-roads", truth, export)[0] | referee("score.py", "access-points", truth, export)[0]


def dbscan_with_kde(export: Path) -> Path:
    """The paper's first baseline: each cluster of mutation points has an access point at each peak of its density."""
    changes, out = gpd.read_parquet(export / "lane_changes.parquet"), WORK / "export-dbscan"
    lonlat, points = shapely.get_coordinates(changes.geometry.values), []
    clusters = DBSCAN(BANDWIDTH_M, min_samples=MIN_TRIPS).fit_predict(on_sphere(lonlat))
    for number in range(clusters.max() + 1):
        points += list(shapely.points(density_peaks(lonlat[clusters == number], BANDWIDTH_M, GATE_M)[0]))
    out.mkdir(exist_ok=True)
    gpd.GeoDataFrame({"kind": ["both"] * len(points)}, geometry=points, crs=4326).to_parquet(
        out / "access_points.parquet"
    )
    return out


def targets(_: Job) -> None:
    """Three regions that the forests never saw; decoys alone; and real GPS."""
    for region, options in REGIONS.items():
        truth = fleet(region, options)
        for method in ("srdet", "excursions"):
            export = found_in(extract(region), truth, method)
            show(region=region, method=method, **scores(truth, export))
        baseline = referee("score.py", "access-points", truth, dbscan_with_kde(export))[0]
        show(region=region, method="dbscan", **{name: baseline[name] for name in ("precision", "recall", "f1")})
    for roads, truth in (
        (extract("pt_porto"), fleet("pt_porto", "--trips 6000 --decoys 60 --seed 7")),
        (DATA / "gps/chicago/roads.osm.pbf", DATA / "gps/chicago"),
    ):
        export = found_in(roads, truth)
        issues = pd.read_parquet(export / "map_issues.parquet")["kind"].value_counts().to_dict()
        show(case=truth.name, side_roads=len(pd.read_parquet(export / "side_roads.parquet")), **issues)


def sections(job: Job) -> None:
    """The paper's Table 9: five-fold scores over sections, for its forest and for an SVM on the same features."""
    examples = []
    for region, options in REGIONS.items():
        truth = fleet(region, options)
        [labelled] = load_fleets(
            job, Source(str(extract(region)), truth / "true_side_roads.parquet", str(truth / "gps.parquet")), 0
        )
        examples.append(examples_of(job, labelled, "srdet"))
    features, labels = (np.concatenate(parts) for parts in zip(*examples, strict=True))
    chosen = select_by_spearman(features, labels)
    show(model="forest, all features", **fit_random_forest(features, labels, np.arange(features.shape[1]), "")[1])
    show(model="forest", **fit_random_forest(features, labels, chosen, "")[1])
    found = cross_val_predict(make_pipeline(StandardScaler(), SVC(C=10)), features[:, chosen], labels, cv=FOLDS)
    show(model="svm", **label_rates(found, labels.astype(float)))


def quality(_: Job) -> None:
    """One thing at a time made worse, in Malta: the interval, the noise, and the share of the trips that is kept."""
    for options in WORSE:
        truth = fleet("mt_malta", f"{SMALL} {options}")
        show(case=options, **scores(truth, found_in(extract("mt_malta"), truth)))
    truth = fleet("mt_malta", f"{SMALL} --interval 3")
    gps = pd.read_parquet(truth / "gps.parquet")
    for every in (2, 4, 8):
        part = WORK / f"every-{every}"
        part.mkdir(exist_ok=True)
        gps[pd.factorize(gps["trip_id"])[0] % every == 0].to_parquet(part / "gps.parquet")
        show(case=f"one trip in {every}", **scores(truth, found_in(extract("mt_malta"), part)))


if __name__ == "__main__":
    with shared_job() as shared:
        for name in sys.argv[1:] or ["targets"]:
            {"targets": targets, "sections": sections, "quality": quality}[name](shared)

"""Multilane roads on regions that the model never saw: the default beside BRGC, and the paper's experiments."""

import sys
from pathlib import Path

from benchmarks.harness import WORK, exported, extract, options_for, referee, shared_job, show
from conf.settings import Training
from conf.tables import DESCRIPTORS
from jobs.job import Job
from jobs.learning.junctions import fit_ramps
from jobs.learning.multilane import fit, fit_network
from jobs.learning.multilane_labels import load_region
from jobs.learning.regions import build_region
from models.folder import Model, load_model

# Thresholds were chosen on the first three regions of each fold, and never on the last two.
FOLDS = (
    ("cn_nanjing", "pt_porto", "us_portland", "mt_malta", "nl_den_haag_major"),
    ("cn_north_anhui_xuzhou", "de_rhein_neckar", "br_sao_paulo", "es_las_palmas", "us_alaska_hawaii_major"),
)
ALWAYS_TRAINED_ON = ("au_sydney_cbd", "bz_belize", "cn_shenzhen", "gb_milton_keynes", "us_boston", "us_harrisburg",
                     "us_imperial_county")  # fmt: skip


def held_out(job: Job) -> None:
    """Train without each fold, and score its regions with their tags removed. The model of all regions ships."""
    folds = [options_for(f"multilane-{number}") for number in range(len(FOLDS))]
    if not all((options.out / "card.json").exists() for options in folds):
        regions = {name: load_region(job, str(extract(name))) for name in (*FOLDS[0], *FOLDS[1], *ALWAYS_TRAINED_ON)}
        for fold, options in zip(FOLDS, folds, strict=True):
            fit(job, [region for name, region in regions.items() if name not in fold], options).save(options.out)
        fit(job, list(regions.values()), shipped := options_for("multilane")).save(shipped.out)
    for fold, options in zip(FOLDS, folds, strict=True):
        junctions = junctions_without(job, fold, options.out / "junctions")
        for name in fold:
            truth = WORK / f"multilane-{name}"
            if not truth.exists():
                referee("multilane_truth.py", extract(name), truth)
            for method in ("brgc", "carriageways"):
                given = ["--set", f"multilane.model={options.out}", "--set", f"multilane.method={method}"]
                given += ["--set", f"junctions.model={junctions}"]
                export = exported(f"bare-{name}", "--roads", truth / "bare.osm.pbf", "--only", "multilane", *given)
                show(region=name, method=method, **referee("score.py", "multilane", truth, export)[0])


def junctions_without(job: Job, fold: tuple[str, ...], folder: Path) -> Path:
    """The shipped junction model, with a forest for ramps that never saw the fold's link tags."""
    if not folder.exists():
        others = [name for name in (*FOLDS[0][:3], *FOLDS[1][:3], *ALWAYS_TRAINED_ON[2:]) if name not in fold]
        regions = {name: build_region(job, {"roads": str(extract(name))}, "network")["segments"] for name in others}
        shipped = load_model("junctions")
        Model.of(shipped.card, {**shipped.arrays, **fit_ramps(regions)}).save(folder)
    return folder


def experiments(job: Job) -> None:
    """Semi-supervised, on Nanjing: F1 on the meshes whose labels were hidden."""
    region = load_region(job, str(extract("cn_nanjing")))
    changes = [
        *({"depth": depth} for depth in range(1, 6)), *({"order": order} for order in (2, 3)),
        *({"label_rate": rate} for rate in (0.15, 0.25)), *({"descriptors": (name,)} for name in DESCRIPTORS),
        *({"descriptors": tuple(other for other in DESCRIPTORS if other != name)} for name in DESCRIPTORS),
    ]  # fmt: skip
    for change in changes:
        scores = fit_network(job, [region], Training(**{"label_rate": 0.35} | change), options_for("experiment"))[1]
        show(**change, **{name: rates["f1"] for name, rates in scores["hidden_meshes"].items()})


if __name__ == "__main__":
    with shared_job() as shared:
        (experiments if "experiments" in sys.argv else held_out)(shared)

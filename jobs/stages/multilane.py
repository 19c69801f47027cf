"""Multilane roads."""

from conf.settings import Settings
from jobs.job import Inputs, Job, Result, Stage
from jobs.mesh_inference import classify_meshes
from models.folder import load_model


def run(job: Job, inputs: Inputs) -> Result:
    """Classify the meshes."""
    model = load_model("multilane", job.settings.multilane.model)
    return Result({"mesh_classes": classify_meshes(job, inputs["meshes"], inputs["mesh_links"], model)})


def models(settings: Settings) -> dict[str, str]:
    """The version of the model that the settings name."""
    return {"multilane": load_model("multilane", settings.multilane.model).version}


STAGE = Stage("multilane", ("meshes", "mesh_links"), ("multilane",), writes=("mesh_classes",), run=run, models=models)

"""`lane_changes`, which the matching pass finds while it has each trip in hand."""

from jobs.job import Inputs, Job, Result, Stage
from jobs.stages.matching import shared_pass


def run(job: Job, inputs: Inputs) -> Result:
    """Take the table from the pass; which runs here if `matching` was up to date."""
    return Result({"lane_changes": shared_pass(job, inputs["segments"]).tables["lane_changes"]})


STAGE = Stage("lane-changes", ("segments", "matched_points"), ("lane_changes",), writes=("lane_changes",), run=run)

"""`lane_changes` and `deviations`, which the matching pass finds while it has each trip in hand."""

from jobs.job import Inputs, Job, Result, Stage
from jobs.stages.matching import shared_pass
from udfs.deviations.excursions import MAX_INTERVAL_S, MAX_SPREAD_M

NOTEWORTHY_SHARE = 0.2


def run(job: Job, inputs: Inputs) -> Result:
    """Take the tables from the pass; which runs here if `matching` was up to date."""
    past = job.past(STAGE.name)
    matched = shared_pass(job, inputs["segments"], can_build_on=past.is_alike and "matching" not in past.missed)
    share = matched.counts["unusable_keys"] / max(matched.counts["matched_keys"], 1)
    note = (
        f"{share:.0%} of the GPS is too sparse or too noisy to show a side road, and is not used for that. It takes "
        f"a fix every {MAX_INTERVAL_S} s, with an error of under {MAX_SPREAD_M} m."
    )
    tables = {name: matched.tables[name] for name in STAGE.writes}
    return Result(tables, notes=[note] * (share >= NOTEWORTHY_SHARE), stale=matched.stale)


STAGE = Stage("lane-changes", ("segments", "matched_points"), ("lane_changes",), ("lane_changes", "deviations"), run)

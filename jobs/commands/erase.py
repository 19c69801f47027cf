"""`roadwright erase`."""

import sys
from argparse import Namespace
from datetime import UTC, datetime

from conf.errors import InputError
from conf.settings import load_settings
from jobs.commands.report import FOLDER
from jobs.opening import writing_to
from jobs.stage_list import GPS_STAGES, load_stage
from jobs.summary import say


def main(options: Namespace) -> None:
    """Take GPS out of every table and version, and find the side roads again without it."""
    trips, before, given = _trips(options), _microseconds(options.before), load_settings(options.config, options.set)
    if not trips and not options.before:
        raise InputError("Say what to erase: --trips, --trips-file or --before.")
    with writing_to(options.lake, given, [], 0, must_exist=True) as lake:
        from jobs.job import Erasure
        from jobs.runner import open_job, run_stages
        from jobs.upkeep import expire_all_but_newest

        if not (stages := [name for name in GPS_STAGES if name in lake.ledger.latest]):
            raise InputError(f"{options.lake}: it holds no GPS.")
        with open_job(lake.spark, lake.ledger.settings_of(stages, given), {}, lake.location) as job:
            job.erasure = Erasure(trips, before)
            counts = run_stages(job, lake, stages, say)[0]["counts"]
        expire_all_but_newest(lake, {"changes", *(table for name in stages for table in load_stage(name).writes)})
        lake.storage.delete(f"{lake.location}/{FOLDER}")
    sys.stdout.write(
        f"{counts.get('erased_fixes', 0):,} fixes of {counts.get('erased_trips', 0):,} trips are erased.\n"
    )


def _trips(options: Namespace) -> tuple[str, ...]:
    try:
        listed = options.trips_file.read_text(encoding="utf-8-sig").splitlines() if options.trips_file else []
    except (OSError, UnicodeError) as error:
        raise InputError(f"{options.trips_file}: cannot be read as lines of UTF-8: {error}") from error
    return tuple(dict.fromkeys(filter(None, (trip.strip() for trip in (*options.trips, *listed)))))


def _microseconds(date: str | None) -> int:
    try:
        time = datetime.fromisoformat(date or "1970-01-01")
    except ValueError as error:
        raise InputError(f"--before {date}: expected a date such as 2026-01-31, or an ISO time.") from error
    if (time := time.replace(tzinfo=time.tzinfo or UTC)) > datetime.now(UTC):
        raise InputError(f"--before {date}: it lies in the future, so GPS that is still to come would be refused.")
    return round(time.timestamp() * 1e6)

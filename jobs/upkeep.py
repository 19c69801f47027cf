"""Merge a lake's small files, and remove the files of its old versions."""

from collections.abc import Collection
from datetime import UTC, datetime
from importlib.metadata import version

from jobs.lake import Lake, side_by_side
from jobs.ledger import UPKEEP


def compact(lake: Lake, keep_runs: int) -> int:
    """Merge each table's files, and keep the versions of only the last runs. Returns the bytes that were freed."""
    ledger = lake.ledger
    runs = sorted({entry["run"] for entry in ledger.entries if entry["stage"] != UPKEEP})[-keep_runs:]
    then = {n: v for entry in ledger.entries if entry["run"] <= runs[0] for n, v in entry["table_versions"].items()}

    def merged(name: str) -> int | None:
        if name != "runs":
            lake.restore(name)
        lake.sql("OPTIMIZE {table}", name)
        return lake.version(name)

    versions = dict(side_by_side(merged, [*ledger.versions, "runs"]))
    del versions["runs"]
    return _expire(lake, versions, dict.fromkeys(versions, 0) | then)


def expire_all_but_newest(lake: Lake, names: Collection[str]) -> int:
    """Remove every earlier version of some tables."""
    return _expire(lake, {}, {name: version for name, version in lake.ledger.versions.items() if name in names})


def _expire(lake: Lake, versions: dict[str, int], first_kept: dict[str, int]) -> int:
    """The ledger is told first, so that no reader is sent to a version that is half gone."""
    ledger = lake.ledger
    ledger.first_kept |= {name: max(first, ledger.first_kept.get(name, 0)) for name, first in first_kept.items()}
    entry = {"stage": UPKEEP, "started_at": datetime.now(UTC), "product_version": version("roadwright")}
    lake.record([entry | {"table_versions": versions, "first_kept": ledger.first_kept}])

    def freed(name: str) -> int:
        named = {entry["table_versions"][name] for entry in ledger.entries if name in entry["table_versions"]}
        kept = [each for each in named if not ledger.has_expired(name, each)] or [None]
        in_use = {file.rpartition("/")[2] for each in kept for file in lake.read(name, each).inputFiles()}
        unused = [
            f for f in lake.storage.files(f"{lake.location}/{name}") if f.location.rpartition("/")[2] not in in_use
        ]
        for file in unused:
            lake.storage.delete(file.location)
        return sum(file.size for file in unused)

    return sum(side_by_side(freed, [*first_kept, "runs"]).values())

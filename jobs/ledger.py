"""What the `runs` table says about a lake. A run appends to it last, so it names only tables of finished runs."""

import json
from typing import Any

import pyarrow as pa

from conf.errors import InputError
from conf.settings import Settings
from conf.tables import LAKE_FORMAT

Entry = dict[str, Any]
UPKEEP = "compact"  # the `stage` of a row that changed no table's content


class Ledger:
    """The latest entry of each stage, and the version of each table that goes with them; or those after a given run."""

    def __init__(self, lake: str, runs: pa.Table, until: int | None = None) -> None:
        every = sorted(runs.to_pylist(maps_as_pydicts="strict"), key=lambda entry: entry["run"])
        if (newest := max((entry["lake_format"] for entry in every), default=0)) > LAKE_FORMAT:
            raise InputError(f"{lake}: the lake has format {newest}, which needs a newer Roadwright.")
        self.next_run: int = every[-1]["run"] + 1 if every else 1
        if until is not None and not 0 < until < self.next_run:
            raise InputError(f"{lake}: it has no run {until}. Its last is {self.next_run - 1}.")
        # For each table, the version before which all have expired.
        self.first_kept: dict[str, int] = {n: v for entry in every for n, v in (entry["first_kept"] or {}).items()}
        self.entries = [entry for entry in every if until is None or entry["run"] <= until]
        self.latest: dict[str, Entry] = {}
        self.versions: dict[str, int] = {}
        self._take_in(self.entries)

    def add(self, entries: list[Entry]) -> None:
        """Take in the entries of a run that is about to be recorded, and give each the versions of the whole lake."""
        self.entries += entries
        self._take_in(entries)
        for entry in entries:
            entry.update(run=self.next_run, lake_versions=self.current_versions(), lake_format=LAKE_FORMAT)
        self.next_run += 1

    def _take_in(self, entries: list[Entry]) -> None:
        self.latest |= {entry["stage"]: entry for entry in entries if entry["stage"] != UPKEEP}
        self.versions |= {name: version for entry in entries for name, version in entry["table_versions"].items()}

    def missed_by(self, stage: str) -> list[str]:
        """The stages that this one read from, and that have since run again."""
        return [
            name for name, then in self.latest[stage]["built_on"].items() if self.latest[name]["fingerprint"] != then
        ]

    def is_outdated(self, stage: str) -> bool:
        """Whether it, or a stage that it read from, has missed a run."""
        return bool(self.missed_by(stage)) or any(map(self.is_outdated, self.latest[stage]["built_on"]))

    def current_versions(self) -> dict[str, int]:
        """The versions of the tables that go together. One made from earlier roads or GPS than the rest is left out."""
        outdated = {name for stage, e in self.latest.items() if self.is_outdated(stage) for name in e["table_versions"]}
        return {name: v for name, v in self.versions.items() if name not in outdated - {"rejects", "changes"}}

    def version_read_by(self, stage: str, writer: str, table: str) -> int | None:
        """The version of a writer's table that a stage's last run read, or an equal one, unless it has expired."""
        wanted, found, is_that_run = self.latest[stage]["built_on"].get(writer), None, False
        for entry in self.entries:
            is_that_run = entry["fingerprint"] == wanted if entry["stage"] == writer else is_that_run
            found = entry["table_versions"].get(table, found) if is_that_run else found
        return None if found is None or self.has_expired(table, found) else found

    def settings_of(self, stages: list[str], given: Settings) -> Settings:
        """The settings with which some stages last ran, but for those that are given now."""
        as_run = {key: value for name in stages for key, value in json.loads(self.latest[name]["settings"]).items()}
        changed = given.model_dump(exclude_unset=True)
        return Settings.model_validate({key: as_run.get(key, {}) | changed.get(key, {}) for key in {*as_run, *changed}})

    def has_expired(self, table: str, version: int) -> bool:
        """Whether that version's files are gone."""
        return version < self.first_kept.get(table, 0)

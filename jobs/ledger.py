"""What the `runs` table says about a lake. A run appends to it last, so it names only tables of finished runs."""

from typing import Any

import pyarrow as pa

from conf.errors import InputError
from conf.tables import LAKE_FORMAT

Entry = dict[str, Any]


class Ledger:
    """The latest entry of each stage, and the version of each table that goes with them."""

    def __init__(self, lake: str, runs: pa.Table) -> None:
        entries = sorted(runs.to_pylist(maps_as_pydicts="strict"), key=lambda entry: entry["run"])
        if (newest := max((entry["lake_format"] for entry in entries), default=0)) > LAKE_FORMAT:
            raise InputError(f"{lake}: the lake has format {newest}, which needs a newer Roadwright.")
        self.next_run: int = entries[-1]["run"] + 1 if entries else 1
        self.latest: dict[str, Entry] = {entry["stage"]: entry for entry in entries}
        self.versions: dict[str, int] = {n: v for entry in entries for n, v in entry["table_versions"].items()}

    def is_outdated(self, stage: str) -> bool:
        """Whether a stage that this one read from has since run on other input."""
        return any(
            self.latest[other]["fingerprint"] != fingerprint or self.is_outdated(other)
            for other, fingerprint in self.latest[stage]["built_on"].items()
        )

    def outdated_tables(self) -> list[str]:
        """The tables that no longer go with the others."""
        stages = [entry for stage, entry in self.latest.items() if self.is_outdated(stage)]
        return [name for entry in stages for name in entry["table_versions"] if name != "rejects"]

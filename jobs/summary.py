"""What a run prints as it goes and at its end. It names no trip."""

import sys
from collections.abc import Sequence

from jobs.ledger import Entry

RECORDS = ("roads", "fixes")


def say(line: str) -> None:
    """Show progress, apart from the results on standard output."""
    sys.stderr.write(f"{line}\n")


def summary(entries: Sequence[Entry]) -> str:
    """Each table's rows; where every input record went; and the stages' notes."""
    tables = {
        name: e["counts"][name] for e in entries for name in e["table_versions"] if name not in ("rejects", "changes")
    }
    lines = ["", *(f"  {name:<20}{rows:>14,}" for name, rows in tables.items()), ""]
    for entry in entries:
        counts = entry["counts"]
        for records in RECORDS:
            if read := counts.get(f"{records}_read"):
                fates = {
                    n.removeprefix(f"{records}_"): c for n, c in counts.items() if n.startswith(f"{records}_") and c
                }
                del fates["read"]
                parts = [f"{count:,} {fate}" for fate, count in sorted(fates.items(), key=lambda fate: -fate[1])]
                lines.append(f"{read:,} {records} read = {' + '.join(parts)} + {counts['rejects']:,} in rejects")
    return "\n".join([*lines, *(note for entry in entries for note in entry["notes"])])

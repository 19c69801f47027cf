"""A lake as one finished run left it, read with no JVM."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from conf.errors import InputError, unknown_name
from jobs.ledger import Ledger
from jobs.locations import check_lake, local_path


class Snapshot:
    """The tables that go together after a run; by default, the last. Others are `left_out`, each with the reason."""

    def __init__(self, lake: str, run: int | None = None) -> None:
        self.lake, self.ledger = lake, Ledger(lake, open_table(lake, "runs").to_table(), run)
        versions = self.ledger.versions
        outdated = versions.keys() - self.ledger.current_versions()
        self.left_out = dict.fromkeys(outdated, "it was made from earlier roads or GPS")
        self.left_out |= {n: "that version has expired" for n, at in versions.items() if self.ledger.has_expired(n, at)}
        self.names = sorted(versions.keys() - self.left_out.keys() | {"runs"})

    def open(self, name: str) -> ds.Dataset:
        """A table, to be streamed."""
        if name in self.left_out:
            raise InputError(f"{self.lake}: {name} cannot be read: {self.left_out[name]}.")
        if name not in self.names:
            raise unknown_name(f"table in {self.lake} named", name, self.names)
        return open_table(self.lake, name, self.ledger.versions.get(name))

    def read(self, name: str, columns: Sequence[str] | None = None, where: ds.Expression | None = None) -> pa.Table:
        """Some of a table, in memory."""
        return self.open(name).to_table(columns=columns and list(columns), filter=where)


def open_table(lake: str, name: str, version: int | None = None) -> ds.Dataset:
    """One version of a lake's table; by default, the newest."""
    path = local_path(lake)
    check_lake(lake)
    try:
        return DeltaTable(path / name if path else f"{lake.rstrip('/')}/{name}", version).to_pyarrow_dataset()
    except (DeltaError, OSError) as error:
        raise InputError(f"{lake}: the table {name} cannot be read: {error}") from error

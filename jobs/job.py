"""What a stage is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from conf.errors import InputError
from conf.settings import Settings
from jobs.locations import qualified
from jobs.storage import File
from jobs.workspace import Table, Workspace
from models.folder import Model, load_model

State = dict[str, Any]  # as JSON holds it
SIDE_FILES = (".md", ".crc", ".yaml", ".yml", ".html", ".pdf", "readme", "readme.txt", "state.txt")  # left beside data
SHAPEFILE_PARTS = (".shp", ".dbf", ".prj", ".cpg")


class Stale(NamedTuple):
    """The trips whose rows a run replaces: how many, and a time in microseconds before which none of them has a row."""

    trips: Table
    since: int


@dataclass
class Result:
    """The tables of a stage or of one of its passes, with what the summary says of them.

    If `stale` is set, the tables hold only the rows of new and stale trips, and the lake's other rows stay.
    `state` is what the stage's next run needs to know.
    """

    tables: dict[str, Table]
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    stale: Stale | None = None
    state: State = field(default_factory=dict)


class Past(NamedTuple):
    """A stage's last run. It `is_alike` if it had today's settings, models and code, and its tables can be built on.

    Of the stages that it read from, it `missed` those that ran without it. It `has_new_inputs` if any has run since.
    `read` gives the tables that it read, as they were then, and `own` those that it wrote; or None if they are gone.
    """

    state: Mapping[str, Any] = {}
    is_alike: bool = False
    missed: Collection[str] = ()
    has_new_inputs: bool = False
    read: Callable[[str], DataFrame | None] = lambda _: None
    own: Callable[[str], DataFrame | None] = lambda _: None


class Erasure(NamedTuple):
    """Trips to forget, and a time in microseconds before which every fix is forgotten."""

    trips: tuple[str, ...] = ()
    before: int = 0


@dataclass
class Memory:
    """What a stage's passes over cells kept, last time and in this run.

    By what each pass computes: the name of its kept files, and its tasks' counts by their digests.
    """

    before: Mapping[str, tuple[str, dict[str, Counter[str]]]]
    after: dict[str, tuple[str, dict[str, Counter[str]]]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)


@dataclass
class Job(Workspace):
    """One run's settings and inputs, and what its stages know of earlier runs and of each other."""

    settings: Settings
    inputs: Mapping[str, str]
    pasts: dict[str, Past] = field(default_factory=dict)
    memory: Memory | None = None
    erasure: Erasure | None = None
    shared: dict[Any, Any] = field(default_factory=dict)  # what several stages need, and the first of them computes
    listings: dict[str, list[File]] = field(default_factory=dict)
    digests: dict[File, str] = field(default_factory=dict)

    def files(self, name: str) -> list[File]:
        """The files of an input, as they were when the run first looked; none if it was not given."""
        if name not in self.inputs:
            return []
        if name not in self.listings:
            location = qualified(self.inputs[name])
            if location.lower().endswith(SHAPEFILE_PARTS[0]):
                found = [f for f in self.storage.namesakes(location) if f.name.lower().endswith(SHAPEFILE_PARTS)]
            else:
                found = self.storage.matching(location)
                found = [file for file in found if not file.name.lower().endswith(SIDE_FILES)] or found
            self.listings[name] = found
        if not any(file.size for file in self.listings[name]):
            raise InputError(f"{self.inputs[name]}: it is missing, or holds no data.")
        return self.listings[name]

    def contents(self, name: str) -> dict[str, File]:
        """An input's files by a hash of their bytes. Of several that are the same, the first."""
        files = self.files(name)
        self.digests |= self.storage.digests([file for file in files if file not in self.digests])
        first = {self.digests[file]: file for file in reversed(files)}
        return dict(sorted(first.items(), key=lambda pair: pair[1]))

    def past(self, stage: str) -> Past:
        """What a stage left in the lake."""
        return self.pasts.get(stage, Past())

    def model(self, kind: str) -> Model:
        """The model that the settings name, from any file system."""
        folder = getattr(self.settings, kind.replace("-", "_")).model
        if (kind, folder) not in self.shared:
            with self.storage.local_folder(folder) if folder else nullcontext() as copy:
                self.shared[kind, folder] = load_model(kind, str(copy) if copy else None)
        return self.shared[kind, folder]


Inputs = Mapping[str, Table]


def model_version(kind: str) -> Callable[[Job], dict[str, str]]:
    """`Stage.models` for a stage that has one model."""
    return lambda job: {kind: job.model(kind).version}


class Stage(NamedTuple):
    """A step of the job. `reads` names tables and inputs; `settings` names sections.

    The files of the input that it `gathers` add to those of earlier runs. Its state lists their hashes as `gathered`.
    """

    name: str
    reads: tuple[str, ...]
    settings: tuple[str, ...]
    writes: tuple[str, ...]
    run: Callable[[Job, Inputs], Result]
    models: Callable[[Job], dict[str, str]] = lambda _: {}
    gathers: str | None = None

"""The stages, in an order in which they can run. A stage's module is imported only when it is needed."""

import importlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from conf.errors import InputError, unknown_name

if TYPE_CHECKING:
    from jobs.job import Stage

GPS_STAGES = ("matching", "lane-changes", "side-roads")
STAGES = ("network", "meshes", "junctions", "multilane", "selection", *GPS_STAGES)


def load_stage(name: str) -> "Stage":
    """The stage of that name."""
    return importlib.import_module(f"jobs.stages.{name.replace('-', '_')}").STAGE


def choose_stages(only: Sequence[str], inputs: Collection[str]) -> list[str]:
    """The stages asked for and those that they need; with none asked for, all that the inputs allow."""
    for name in only:
        if name not in STAGES:
            raise unknown_name("stage", name, STAGES)
    needs: dict[str, set[str]] = {}  # the stages and inputs behind each table and each stage
    for name in STAGES:
        stage = load_stage(name)
        behind = {name}.union(*(needs.get(read, {read}) for read in stage.reads))
        needs |= dict.fromkeys((name, *stage.writes), behind)
    lacking = {name: needs[name] - {*STAGES, *inputs} for name in STAGES}
    for name in only:
        if lacking[name]:
            raise InputError(f"The stage {name} needs --{min(lacking[name])}.")
    wanted = set().union(*(needs[name] for name in only or STAGES if not lacking[name]))
    return [name for name in STAGES if name in wanted]

"""Every setting, with its default. `docs/settings.md` describes them for users."""

import tomllib
import zoneinfo
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from conf.classes import RANKS
from conf.errors import InputError, unknown_name

_listed = BeforeValidator(lambda items: items.split(",") if isinstance(items, str) else items)
Names = Annotated[tuple[str, ...], _listed]
_paired = BeforeValidator(
    lambda items: dict(item.rpartition(":")[::2] for item in items.split(",")) if isinstance(items, str) else items
)
Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Scale = Annotated[float, Field(ge=1000, le=100_000_000)]
Selector = Literal["strokes", "han", "gat", "fastgtn", "mlp"]
CELL_RESOLUTION = 9  # of the stored `cell` column


def _has_area(bbox: tuple[float, ...]) -> tuple[float, ...]:
    if bbox[0] == bbox[2] or bbox[1] >= bbox[3]:
        raise ValueError("expected west, south, east and north, in that order")
    return bbox


def _is_zone(name: str) -> str:
    if name not in zoneinfo.available_timezones():
        raise ValueError("expected a name such as Europe/Lisbon")
    return name


class Section(BaseModel):
    """A group of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Spark(Section):
    """How Spark is started. Under spark-submit, its own options decide the master and the memory."""

    master: str = "local[*]"
    memory: str = Field(default="4g", pattern=r"^\d+[mMgG]$")
    jars_folder: str | None = None
    maven_mirror: str | None = None


class Partition(Section):
    """How work is shared out. No result depends on these."""

    h3_resolution: int | None = Field(default=None, ge=0, le=CELL_RESOLUTION)
    task_features: PositiveInt = 200_000
    task_fixes: PositiveInt = 4_000_000
    split_bytes: int | None = Field(default=None, ge=1024)


class Network(Section):
    """How roads are read."""

    classes: Names = tuple(RANKS)
    layer: str | None = None
    crs: str | None = None
    class_column: str | None = None
    split_crossings: bool | None = None
    snap_m: float = Field(default=0.05, ge=0, le=5)
    driving_side: Literal["auto", "left", "right"] = "auto"


class Area(Section):
    """The part of the world that a run is limited to."""

    bbox: Annotated[tuple[Longitude, Latitude, Longitude, Latitude], _listed, AfterValidator(_has_area)] | None = None
    polygon: str | None = None


class Gps(Section):
    """What a GPS file does not say of itself."""

    trip_id: str | None = None
    time: str | None = None
    lon: str | None = None
    lat: str | None = None
    points: str | None = None
    accuracy: str | None = None
    columns: Names | None = None
    encoding: str | None = None
    crs: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: Annotated[str, AfterValidator(_is_zone)] | None = None
    time_unit: Literal["s", "ms", "us", "ns", "excel"] | None = None
    interval_s: PositiveFloat | None = None


class Cleaning(Section):
    """Which fixes are dropped, and where a trip is split."""

    max_accuracy_m: PositiveFloat = 50
    max_speed_mps: PositiveFloat = 70
    gap_s: PositiveFloat = 300
    gap_m: float = Field(default=6000, gt=0, le=20_000)
    stay_s: PositiveFloat = 120
    stay_m: PositiveFloat = 25


class Matching(Section):
    """The hidden Markov model. Prices are metres of detour that a driver would accept to avoid the thing."""

    radius_m: float = Field(default=50, ge=10, le=300)
    noise_m: PositiveFloat = 6
    u_turn_m: float = Field(default=80, ge=0, le=500)
    banned_turn_m: float = Field(default=60, ge=0, le=500)


class LaneChanges(Section):
    """The thresholds of Equations 2 and 5 of the side-road paper."""

    min_range_m: PositiveFloat = 10
    min_deviation_m: PositiveFloat = 3
    min_angular_distance: PositiveFloat = 0.05
    surge: PositiveFloat = 2.8
    turn_deg: float = Field(default=30, gt=0, le=180)


class Junctions(Section):
    """Interchanges."""

    model: str | None = None


class Multilane(Section):
    """Multilane roads."""

    model: str | None = None
    method: Literal["carriageways", "brgc"] = "carriageways"
    min_length_m: float = Field(default=100, ge=50)
    min_confidence: float = Field(default=0.65, ge=0, le=1)


class Brgc(Section):
    """The thresholds of the multilane paper's Table 3, and the two angles that it leaves out."""

    turning_deg: PositiveFloat = 17
    edge_m: PositiveFloat = 180
    small_m2: PositiveFloat = 500
    common_m: PositiveFloat = 100
    centroid_deg: PositiveFloat = 150
    orientation_deg: PositiveFloat = 30


class Selection(Section):
    """The roads to draw at each scale."""

    model: str | None = None
    method: Selector = "strokes"
    locks: str | None = None
    lock_scale: Scale | None = None
    source_scale: Scale | None = None
    quotas: Annotated[dict[str, Annotated[float, Field(ge=0, le=1)]], _paired] = {}


class SideRoads(Section):
    """Side roads."""

    model: str | None = None
    method: Literal["excursions", "srdet"] = "excursions"
    min_confidence: float = Field(default=0.5, ge=0, le=1)


class Training(Section):
    """The training loop, and the shape of the network that it trains."""

    epochs: PositiveInt = 40
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 0.01
    decay: float = Field(default=0.93, gt=0, le=1)
    seed: int = Field(default=0, ge=0)
    bfloat16: bool = False
    depth: int = Field(default=3, ge=1, le=8)
    order: int = Field(default=1, ge=1, le=4)
    hidden: PositiveInt = 32
    descriptors: Names | None = None
    label_rate: float = Field(default=1, gt=0, le=1)
    fleets: PositiveInt = 3
    network: Literal["small", "alexnet", "googlenet"] = "small"
    coverages_m: Annotated[tuple[Annotated[float, Field(ge=100, le=2000)], ...], _listed] | None = None
    folds: int = Field(default=3, ge=2, le=10)
    pictures: PositiveInt = 40_000
    methods: Annotated[tuple[Selector, ...], _listed] = ("strokes",)
    reference_scale: Scale | None = None


class Settings(Section):
    """All sections."""

    spark: Spark = Spark()
    partition: Partition = Partition()
    network: Network = Network()
    area: Area = Area()
    gps: Gps = Gps()
    cleaning: Cleaning = Cleaning()
    matching: Matching = Matching()
    lane_changes: LaneChanges = LaneChanges()
    junctions: Junctions = Junctions()
    multilane: Multilane = Multilane()
    brgc: Brgc = Brgc()
    selection: Selection = Selection()
    side_roads: SideRoads = SideRoads()
    training: Training = Training()

    def locations(self) -> list[str]:
        """The files and folders that the settings name."""
        named = (self.junctions.model, self.multilane.model, self.selection.model, self.side_roads.model)
        return list(filter(None, (*named, self.selection.locks, self.area.polygon)))


def setting_names() -> list[str]:
    """Every `section.name`."""
    return [f"{section}.{name}" for section, values in Settings().model_dump().items() for name in values]


def load_settings(config: Path | None = None, assignments: Sequence[str] = ()) -> Settings:
    """The defaults, overridden by a TOML file, overridden by `KEY=VALUE` assignments."""
    given = _read_config(config) if config else {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: expected KEY=VALUE.")
        given[key.strip()] = value
    sections: dict[str, dict[str, Any]] = {}
    for key, value in given.items():
        if key not in setting_names():
            raise unknown_name("setting", key, setting_names())
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    try:
        return Settings.model_validate(sections)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"][:2]))
        raise InputError(f"Setting {key} cannot be {first['input']!r}. {first['msg']}.") from error


def _read_config(config: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{config}: cannot be read as TOML settings: {error}") from error
    flat: dict[str, Any] = {}
    for section, values in document.items():
        flat |= {f"{section}.{k}": v for k, v in values.items()} if isinstance(values, dict) else {section: values}
    return flat

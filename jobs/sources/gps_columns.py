"""Which column of a GPS file holds what."""

import re
from collections.abc import Sequence

from conf.errors import InputError, unknown_name
from conf.settings import Gps

USUAL_NAMES = {
    "trip_id": ("trip_id", "trip", "track_id", "trajectory_id", "traj_id", "vehicle_id", "device_id", "taxi_id",
                "car_id", "driver_id", "vehicle", "device"),
    "time": ("time", "timestamp", "datetime", "ts", "gps_time", "time_utc", "utc", "epoch", "start_time", "times",
             "timestamps", "date"),
    "date": ("date",),
    "lon": ("lon", "longitude", "lng", "long", "x", "easting"),
    "lat": ("lat", "latitude", "y", "northing"),
    "points": ("polyline", "points", "coordinates", "geometry", "geom", "wkt"),
    "accuracy": ("accuracy", "accuracy_m", "horizontal_accuracy"),
}  # fmt: skip


def column_for(role: str, columns: Sequence[str], settings: Gps) -> str | None:
    """The column that the settings name, or else the one with the most usual name; if it is there."""
    by_plain = {_plain(name): name for name in reversed(columns)}
    if chosen := getattr(settings, role, None):
        return chosen if chosen in columns else by_plain.get(_plain(chosen))
    return (
        role
        if role in columns
        else next(filter(None, (by_plain.get(_plain(name)) for name in USUAL_NAMES[role])), None)
    )


def find_columns(columns: Sequence[str], settings: Gps, source: str) -> dict[str, str]:
    """The column of each role. A position is either `lon` and `lat`, or `points`."""
    found = {role: name for role in USUAL_NAMES if (name := column_for(role, columns, settings))}
    # A first line that is data would show a trip id.
    is_headerless = any(re.search(r"\d[.,]\d", name) for name in columns)
    for role in USUAL_NAMES.keys() - found.keys():
        if (chosen := getattr(settings, role, None)) and not is_headerless:
            raise unknown_name(f"column in {source} named", chosen, columns)
    has_points = "points" in found and (bool(settings.points) or not {"lon", "lat"} <= found.keys())
    for role in ("trip_id", "time", *(() if has_points else ("lon", "lat"))):
        if role not in found and is_headerless:
            raise InputError(
                f"{source}: it has no header. Name its columns, as in --set gps.columns=trip_id,time,lon,lat."
            )
        if role not in found:
            raise InputError(
                f"{source}: the column '{role}' is missing; it has {', '.join(columns)}. Set gps.{role}=NAME."
            )
    unused = {"lon", "lat"} if has_points else {"points"}
    return {
        role: name for role, name in found.items() if role not in unused and (role != "date" or name != found["time"])
    }


def _plain(name: str) -> str:
    """Without case, spaces, marks, and a unit in brackets."""
    return re.sub(r"(?<=.)[(\[]\D*[)\]]$|[\W_]", "", name.lower())

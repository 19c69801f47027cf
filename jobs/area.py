"""The part of the world that a run is limited to."""

import hashlib

import shapely

from conf.errors import InputError
from jobs.job import Job
from jobs.locations import check_input
from jobs.sources.small_files import read_labels


def area_of(job: Job) -> shapely.Geometry | None:
    """What `area.bbox` and `area.polygon` have in common, if either is set."""
    settings, parts = job.settings.area, []
    if settings.bbox:
        west, south, east, north = settings.bbox
        spans = [(west, east)] if west < east else [(west, 180), (-180, east)]
        parts.append(shapely.union_all([shapely.box(low, south, high, north) for low, high in spans]))
    if settings.polygon:
        check_input(settings.polygon)
        with job.storage.local_copy(settings.polygon) as path:
            shapes = read_labels(path).geometry.to_numpy()
        parts.append(shapely.union_all(shapely.make_valid(shapes[shapely.get_dimensions(shapes) == 2])))
    area = shapely.intersection_all(parts) if parts else None
    if area is not None and not area.area:
        raise InputError(f"{settings.polygon}: it has no polygon{' inside the bbox' * bool(settings.bbox)}.")
    return area


def area_version(job: Job) -> dict[str, str]:
    """`Stage.models` for a stage that keeps to the area."""
    area = area_of(job)
    return {} if area is None else {"area": hashlib.sha256(area.wkb).hexdigest()[:16]}

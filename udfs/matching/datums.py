"""Positions in other coordinate systems, as WGS84. GCJ-02 and BD-09 are the shifted ones of Chinese maps."""

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from conf.errors import InputError
from udfs.kernel import Array

# GCJ-02 adds a polynomial and some sine waves, in metres on Krasovsky's ellipsoid.
AXIS_M, ECCENTRICITY_SQUARED = 6_378_245, 0.006693421622965943
CHINA = (72.004, 0.8293), (137.8347, 55.8271)  # outside this box nothing is shifted
ROUNDS = 5  # each leaves under a hundredth of the error


def check_system(name: str, source: str) -> bool:
    """Whether positions in a system need converting."""
    try:
        return _chinese(name) is not None or not CRS(name).equals("OGC:CRS84", ignore_axis_order=True)
    except CRSError as error:
        raise InputError(
            f"{source}: its coordinate system is unknown. Set gps.crs to an EPSG code, gcj02 or bd09."
        ) from error


def to_wgs84(x: Array, y: Array, name: str) -> Array:
    """Rows of longitude and latitude. The Chinese shifts have no formula back, so they are undone by iteration."""
    given = np.column_stack([x, y])
    if not (system := _chinese(name)):
        return np.column_stack(Transformer.from_crs(name, "EPSG:4326", always_xy=True).transform(x, y)).round(9)
    guess = given.copy()
    for _ in range(ROUNDS):
        guess += given - (to_gcj02(guess) if system == "gcj02" else to_bd09(to_gcj02(guess)))
    return guess.round(9)


def to_gcj02(lonlat: Array) -> Array:
    """From WGS84."""
    x, y = (lonlat - (105, 35)).T

    def waves(along: Array, *terms: tuple[float, float]) -> Array:
        return 2 / 3 * np.sum([height * np.sin(np.pi * along / half) for height, half in terms], axis=0)

    ripple, root = waves(x, (20, 1 / 6), (20, 1 / 2)), np.sqrt(np.abs(x))
    east = 300 + x + 2 * y + 0.1 * (x * x + x * y + root) + ripple + waves(x, (20, 1), (40, 3), (150, 12), (300, 30))
    north = (
        -100
        + 2 * x
        + 3 * y
        + 0.2 * (y * y + root)
        + 0.1 * x * y
        + ripple
        + waves(y, (20, 1), (40, 3), (160, 12), (320, 30))
    )
    lat = np.radians(lonlat[:, 1])
    flat = 1 - ECCENTRICITY_SQUARED * np.sin(lat) ** 2
    radii = AXIS_M * np.column_stack([np.cos(lat) / np.sqrt(flat), (1 - ECCENTRICITY_SQUARED) / flat**1.5])
    is_inside = ((lonlat >= CHINA[0]) & (lonlat <= CHINA[1])).all(axis=1, keepdims=True)
    return lonlat + is_inside * np.degrees(np.column_stack([east, north]) / radii)


def to_bd09(gcj02: Array) -> Array:
    """From GCJ-02, by a small wobble in polar coordinates and a fixed shift."""
    (x, y), rate = gcj02.T, np.pi * 3000 / 180
    radius, angle = np.hypot(x, y) + 2e-5 * np.sin(y * rate), np.arctan2(y, x) + 3e-6 * np.cos(x * rate)
    return np.column_stack([radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006])


def _chinese(name: str) -> str | None:
    plain = name.lower().replace("-", "")
    return plain if plain in ("gcj02", "bd09") else None

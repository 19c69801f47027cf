"""Ids that are hashes of their source. Lakes store them, so these functions must never change."""

import numpy as np

from udfs.kernel import Array

GRID_PER_DEG = 1e9  # positions are identified to a tenth of a millimetre


def mix(first: Array, second: Array) -> Array:
    """A non-negative 63-bit hash of each ordered pair of integers."""
    return (_scramble(_scramble(first.astype(np.uint64)) + second.astype(np.uint64)) >> np.uint64(1)).astype(np.int64)


def sequence_ids(values: Array, starts: Array) -> Array:
    """A hash of each non-empty run of integers, which depends on their order."""
    places = np.arange(len(values)) - np.repeat(starts[:-1], np.diff(starts))
    return mix(np.add.reduceat(mix(places, values), starts[:-1]), np.diff(starts))


def position_ids(lonlat: Array) -> Array:
    """A hash of each position."""
    on_grid = np.rint(lonlat * GRID_PER_DEG).astype(np.int64)
    return mix(on_grid[:, 0], on_grid[:, 1])


def snapped(lonlat: Array) -> Array:
    """Positions rounded so that those with the same id are equal."""
    return np.rint(lonlat * GRID_PER_DEG) / GRID_PER_DEG


def _scramble(bits: Array) -> Array:
    """The finaliser of the SplitMix64 generator."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))

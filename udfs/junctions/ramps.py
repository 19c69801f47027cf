"""Which segments are ramps, in a map that does not tag them as links."""

import numpy as np
import pyarrow as pa

from models.folder import Arrays
from udfs.arrays import Tables, column
from udfs.forest import forest_probability
from udfs.kernel import Array
from udfs.multilane.edge_features import context_of, segment_features
from udfs.multilane.sides import Survey, survey
from udfs.network.turns import is_link

PREFIX = "ramps."
MIN_PROBABILITY = 0.35
MEDIAN_M, MIN_COSINE = 45, 0.995


def forest_of(arrays: Arrays) -> Arrays:
    """The forest for ramps, out of all of a model's arrays."""
    return {name: array for name, array in arrays.items() if name.startswith(PREFIX)}


def ramp_features(found: Survey, chosen: Array) -> Array:
    """The features that tell carriageways apart, with a plain rule for which sides face one."""
    sides = found.sides
    is_facing = (sides["gap_m"] <= MEDIAN_M) & (sides["rank_gap"] == 0) & (sides["cosine"] >= MIN_COSINE)
    return segment_features(context_of(found, 1.0 * is_facing), chosen)


def infer_ramps(segments: pa.Table, arrays: Arrays) -> Tables:
    """The `ramps` among the owned segments, by the forest."""
    found = survey(segments)
    owned = np.flatnonzero(column(found.roads, "owned"))
    if not len(owned):
        return {}
    is_ramp = forest_probability(arrays, PREFIX, ramp_features(found, owned)) >= MIN_PROBABILITY
    return {"ramps": found.roads.select(["segment_id"]).take(owned[is_ramp])}


def ramp_examples(segments: pa.Table, bare: pa.Table) -> tuple[Array, Array]:
    """Features from the segments without their tags, and labels from the tags."""
    found = survey(bare)
    labels = np.isin(found.roads["segment_id"], segments["segment_id"].filter(is_link(segments)))
    return ramp_features(found, np.arange(len(labels))), labels

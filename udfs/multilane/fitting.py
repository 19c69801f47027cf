"""Fit the four forests to regions whose roads are known. They see geometry and class, and no other tag."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.folder import Arrays
from models.forest import fit_boosted
from udfs.arrays import column
from udfs.forest import forest_probability
from udfs.geometry.ids import mix
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.multilane.carriageways import THRESHOLDS, side_probabilities
from udfs.multilane.edge_features import beside_features, context_of, join_features, segment_features
from udfs.multilane.side_features import side_features
from udfs.multilane.sides import Survey, survey
from udfs.multilane.tag_rules import DOUBTFUL, NO_ROAD

EXAMPLES = 25_000  # from one region for one forest, so that a large region does not drown the others
TREES = {"sides": 120, "segments": 250, "joins": 200, "beside": 100}


class Examples(NamedTuple):
    """Rows of features, and their labels."""

    features: Array
    labels: Array


def without_tags(segments: pa.Table) -> pa.Table:
    """The segments with no name, ref, direction, roundabout or ramp class."""
    nothing, never = pa.nulls(len(segments), pa.string()), pa.repeat(False, len(segments))
    plain = pc.replace_substring_regex(segments["class"], "_link$", "")
    return _replaced(segments, {"name": nothing, "ref": nothing, "oneway": never, "roundabout": never, "class": plain})


def fit_forests(regions: Sequence[pa.Table], seed: int) -> Arrays:
    """The forests, from segments that have a column `road`. Each learns from what those before it make of the map."""
    random, arrays = np.random.default_rng(seed), dict[str, Array]()
    bare = [without_tags(segments) for segments in regions]
    bare += [_as_plain_layer(segments, has_classes=number % 3 > 0) for number, segments in enumerate(bare)]
    surveys = [found for found in map(survey, bare) if len(found.roads)]

    def sample(labels: Array) -> Array:
        return np.sort(random.permutation(np.flatnonzero(~np.isnan(labels)))[:EXAMPLES])

    def fit(name: str, examples: Iterable[Examples]) -> None:
        features, labels = (np.concatenate(parts, dtype=np.float32) for parts in zip(*examples, strict=True))
        arrays.update(fit_boosted(features, labels, f"{name}.", TREES[name]))

    def of_sides(found: Survey) -> Examples:
        facing, segment = np.flatnonzero(found.sides["partner"] >= 0), found.stations.segment
        labels = _same_road(found, segment[facing >> 1], segment[found.sides["partner"][facing] >> 1])
        rows = sample(labels)
        return Examples(side_features(found.sides, facing[rows]), labels[rows])

    fit("sides", map(of_sides, surveys))
    contexts = [context_of(found, side_probabilities(found, arrays, False)) for found in surveys]
    members = []
    for context in contexts:
        every = np.arange(len(context.found.roads))
        labels = _same_road(context.found, every, every)
        rows = sample(labels)
        members.append(Examples(segment_features(context, rows), labels[rows]))
    fit("segments", members)

    joins, beside = list[Examples](), list[Examples]()
    for context in contexts:
        found = context.found
        probability = forest_probability(arrays, "segments.", segment_features(context, np.arange(len(found.roads))))
        is_likely = probability > THRESHOLDS["segments"] / 10  # on an unseen map, some of these would pass
        turns, features = join_features(context, is_likely)
        pairs = (
            (joins, turns.source >> 1, turns.target >> 1, features),
            (beside, *beside_features(context, is_likely, probability)),
        )
        for examples, one, other, rows_of_pairs in pairs:
            labels = _same_road(found, one, other)
            rows = sample(labels)
            examples.append(Examples(rows_of_pairs[rows], labels[rows]))
    fit("joins", joins)
    fit("beside", beside)
    return arrays


def _same_road(found: Survey, one: Array, other: Array) -> Array:
    """1 or 0 for each pair of segments; NaN where that is in doubt."""
    road = column(found.roads, "road")
    first, second = road[one], road[other]
    is_known = (first == NO_ROAD) | (second == NO_ROAD) | ((first != DOUBTFUL) & (second != DOUBTFUL))
    return np.where(is_known, (first == second) & (first >= 0), np.nan)


def _as_plain_layer(segments: pa.Table, has_classes: bool) -> pa.Table:
    """The same roads as a GIS may hold them: as lines of two points, with no ways and perhaps no classes."""
    lines = Lines.from_table(segments)
    nodes = mix(column(segments, "segment_id")[lines.owner], np.arange(len(lines.owner)))
    nodes[lines.starts[:-1]], nodes[lines.starts[1:] - 1] = column(segments, "from_node"), column(segments, "to_node")
    spans = segments.take(lines.owner[lines.spans])
    return _replaced(spans, {
        "segment_id": mix(nodes[lines.spans], nodes[lines.spans + 1]), "way_id": pa.nulls(len(spans), pa.int64()),
        "from_node": nodes[lines.spans], "to_node": nodes[lines.spans + 1],
        "class": spans["class"] if has_classes else pa.nulls(len(spans), pa.string()),
        **lines.between(lines.spans, lines.spans + 1)[0].columns(),
    })  # fmt: skip


def _replaced(table: pa.Table, changed: dict[str, object]) -> pa.Table:
    return pa.table({name: changed.get(name, table[name]) for name in table.column_names})

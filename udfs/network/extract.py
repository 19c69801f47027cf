"""An OSM extract's ways get their nodes in three steps, between which tables are sent to numbered buckets.

1. Any elements are sorted out. A node and each use of it go to the node's bucket; a way and its rules to the way's.
2. A bucket of nodes locates their uses, and sends those to their ways.
3. A bucket of ways lists each one's nodes.

Overlapping extracts repeat elements. Of a node, the highest version holds. A way that comes in several forms is listed
as `disputed`, since the nodes of each form have been counted as used.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from conf.tables import COUNT, FLAG, ID, RESTRICTION, TEXT
from udfs.arrays import Tables, column, columns, flatten, run_starts, starts_of
from udfs.kernel import Array, kernel
from udfs.network.tags import KEYS
from udfs.network.ways import cut_ways

NODE, WAY, RELATION = range(3)
WAYS_AT_ONCE = 100_000
UNITS_PER_DEG = 1e7  # as OSM stores positions
_PLACE = {"x": COUNT, "y": COUNT, "barrier": FLAG}
_USE = {"way_id": ID, "version": COUNT, "place": COUNT}
DISPUTED = pa.schema({"id": ID, "version": COUNT, "is_outdated": FLAG})  # else its nodes differ in the same version
# The first column of each decides its bucket.
PARCELS = {
    "nodes": pa.schema({"node": ID, "version": COUNT, **_PLACE}),
    "uses": pa.schema({"node": ID, **_USE}),
    "ways": pa.schema({"way_id": ID, "version": COUNT, **dict.fromkeys(KEYS, TEXT)}),
    "rules": pa.schema([("way_id", ID), *RESTRICTION]),
    "located": pa.schema({**_USE, "node": ID, **_PLACE, "shared": FLAG}),
}


def sort_out(elements: pa.Table) -> Tables:
    """Step 1, for rows of `kind`, `id`, `version`, `lon`, `lat`, `barrier`, `nodes`, `values` of `KEYS`, `rules`."""
    kind = column(elements, "kind")
    nodes = elements.select(["id", "version", "lon", "lat", "barrier"]).filter(kind == NODE)
    ways = elements.select(["id", "version", "nodes", "values"]).filter(kind == WAY)
    way, refs = flatten(ways, "nodes")
    place = np.arange(len(way)) - starts_of(np.bincount(way))[way]
    x, y = (np.rint(column(nodes, axis) * UNITS_PER_DEG).astype(np.int32) for axis in ("lon", "lat"))
    tags = (pc.list_element(ways["values"], number) for number in range(len(KEYS)))
    return {
        "nodes": pa.table([nodes["id"], nodes["version"], x, y, nodes["barrier"]], PARCELS["nodes"].names),
        "uses": pa.table([refs, ways["id"].take(way), ways["version"].take(way), place], PARCELS["uses"].names),
        "ways": pa.table([ways["id"], ways["version"], *tags], PARCELS["ways"].names),
        "rules": pa.Table.from_struct_array(flatten(elements, "rules")[1]),
    }


def locate_uses(parcels: Tables) -> Tables:
    """Step 2. A node is `shared` if it is used twice."""
    nodes, uses = parcels["nodes"], parcels["uses"]
    node, ids = pd.factorize(column(uses, "node"))
    used = pd.Index(ids).get_indexer(column(nodes, "node"))
    row = _latest(used, len(ids), *(column(nodes, name) for name in ("version", *_PLACE)))[node]
    shared = _used_twice(node, len(ids), column(uses, "way_id"), column(uses, "place"))[node]
    places = nodes.select(list(_PLACE)).take(pa.array(row, mask=row < 0))
    located = {**columns(uses, (*_USE, "node")), **columns(places, _PLACE), "shared": shared}
    return {"located": pa.table(located), "ways": parcels["ways"], "rules": parcels["rules"]}


def cut_bucket(parcels: Tables, source: str, area: shapely.Geometry | None) -> Iterator[Tables]:
    """Step 3, and the ways cut into segments."""
    ways, disputed = _whole_ways(parcels)
    yield {"disputed": disputed}
    for first in range(0, len(ways), WAYS_AT_ONCE):
        yield cut_ways(ways[first : first + WAYS_AT_ONCE], source, area)


def _whole_ways(parcels: Tables) -> tuple[pa.Table, pa.Table]:
    """The roads' `way_id`, `tags`, `restrictions` and `nodes`; and those that are disputed."""
    ways = parcels["ways"].sort_by([("way_id", "ascending"), *((name, "descending") for name in ("version", *KEYS))])
    ways = ways.take(run_starts(column(ways, "way_id"))[:-1])
    known, uses = pd.Index(column(ways, "way_id")), parcels["located"]
    way = known.get_indexer(column(uses, "way_id"))
    node, place, version = (column(uses, name) for name in ("node", "place", "version"))
    counts, rows, is_odd = _in_order(way, len(ways), place, node)
    is_outdated = version < column(ways, "version")[way]
    disputed = pa.table([uses["way_id"], version, is_outdated], DISPUTED.names).filter(is_odd | is_outdated)
    uses = uses.take(rows)
    nodes = {
        "lon": column(uses, "x") / UNITS_PER_DEG, "lat": column(uses, "y") / UNITS_PER_DEG,
        **columns(uses, ("node", "shared")), "barrier": uses["barrier"].fill_null(False),
    }  # fmt: skip
    whole = pa.table({
        "way_id": ways["way_id"], "tags": ways.select(list(KEYS)).to_struct_array(),
        "restrictions": _restrictions(parcels["rules"], known), "nodes": _lists(counts, pa.table(nodes)),
    })  # fmt: skip
    return whole, disputed


def _restrictions(rules: pa.Table, ways: pd.Index) -> pa.ListArray:
    """Each way's distinct rules, in a fixed order."""
    vias = pc.binary_join(rules["via_ways"].cast(pa.list_(TEXT)), " ")
    keys = {"way": ways.get_indexer(column(rules, "way_id")), "via_node": rules["via_node"].fill_null(0), "vias": vias}
    keyed = pa.table(keys | columns(rules, ("to_way", "only"))).to_pandas()
    kept = keyed[keyed["way"] >= 0].drop_duplicates().sort_values(list(keyed))
    return _lists(
        np.bincount(kept["way"], minlength=len(ways)), rules.drop_columns("way_id").take(kept.index.to_numpy())
    )


def _lists(counts: Array, items: pa.Table) -> pa.ListArray:
    fields = [values.combine_chunks() for values in items.columns]
    return pa.ListArray.from_arrays(starts_of(counts), pa.StructArray.from_arrays(fields, items.column_names))


@kernel
def _latest(used: Array, count: int, version: Array, x: Array, y: Array, barrier: Array) -> Array:
    """The row of each used node, or -1."""
    rows = np.full(count, -1)
    for row in np.flatnonzero(used >= 0):
        old = rows[used[row]]
        if old < 0 or (version[row], x[row], y[row], barrier[row]) > (version[old], x[old], y[old], barrier[old]):
            rows[used[row]] = row
    return rows


@kernel
def _used_twice(node: Array, count: int, way: Array, place: Array) -> Array:
    last, is_shared = np.full(count, -1), np.zeros(count, np.bool_)
    for use in range(len(node)):
        before, last[node[use]] = last[node[use]], use
        is_shared[node[use]] |= before >= 0 and (way[before], place[before]) != (way[use], place[use])
    return is_shared


@kernel
def _in_order(way: Array, count: int, place: Array, node: Array) -> tuple[Array, Array, Array]:
    """How many places each way has; a use for each of them in turn; and the uses that name another node than it."""
    counts = np.zeros(count, np.int64)
    for use in range(len(way)):
        counts[way[use]] = max(counts[way[use]], place[use] + 1)
    firsts, rows = np.cumsum(counts) - counts, np.full(counts.sum(), -1)
    for use in range(len(way)):
        rows[firsts[way[use]] + place[use]] = use
    return counts, rows, node[rows[firsts[way] + place]] != node

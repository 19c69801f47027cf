import numpy as np
import pyarrow as pa
import pytest

from jobs.simulation.ways import segments_of
from tests.helpers import road
from udfs.arrays import column, columns
from udfs.components import component_labels
from udfs.selection.connecting import settle_branches
from udfs.selection.connectors import follow_roads
from udfs.selection.repair import repair
from udfs.selection.strokes import cut_strokes
from udfs.transport import in_id_order


def scene(*ways):
    """Segments of ways that are each given with a level."""
    segments = segments_of([way for way, _ in ways])
    way = np.unique(column(segments, "way_id"), return_inverse=True)[1]
    is_connector = column(segments, "roundabout") | np.char.endswith(column(segments, "class").astype(str), "_link")
    more = {"level": np.array([float(level) for _, level in ways])[way], "way": way, "stroke_id": way + 1}
    more |= {"mark": 0 * way, "road_id": 0 * way, "is_connector": is_connector}
    return pa.table(columns(segments, segments.column_names) | more)


def levels_after(roads, changes):
    frame = roads.select(["segment_id", "way", "level"]).to_pandas().set_index("segment_id")
    new = pa.concat_tables(changes.values()).to_pandas().groupby("segment_id")["level"].max()
    return new.reindex(frame.index).fillna(frame["level"]).groupby(frame["way"]).max().tolist()


def highway(y):
    return road((-30_000, y), (0, y), (300, y), (30_000, y)), 6


def test_a_stub_is_trimmed_and_a_dead_end_of_the_source_is_not():
    roads = scene(
        highway(0), (road((0, 0), (0, 900)), 6), (road((0, 900), (0, 20_000)), 5), (road((300, 0), (300, -900)), 6)
    )
    assert levels_after(roads, repair(roads, 7)) == [6, 5, 5, 6]


def test_a_gap_in_a_through_route_is_closed():
    roads = scene((road((0, 0), (9000, 0)), 6), (road((9000, 0), (10_000, 0)), 5), (road((10_000, 0), (19_000, 0)), 6))
    assert levels_after(roads, repair(roads, 7)) == [6, 6, 6]


def test_the_shortest_of_two_ways_round_a_long_detour_is_added():
    around = road((30_000, 0), (30_000, 500)), 6
    roads = scene(
        highway(0), highway(500), around, (road((0, 0), (0, 500)), 5), (road((300, 0), (400, 250), (300, 500)), 5)
    )
    assert levels_after(roads, repair(roads, 7)) == [6, 6, 6, 6, 5]


def test_a_ramp_goes_with_the_lesser_of_its_roads():
    link = {"highway": "motorway_link"}
    roads = scene(
        highway(0), (road((0, 0), (100, 100), **link), 4), (road((100, 100), (100, 400), **link), 4),
        (road((100, 100), (500, 100), **link), 4), (road((100, 400), (0, 9000)), 5.5),
        (road((500, 100), (900, 100)), 4.5),
    )  # fmt: skip
    assert levels_after(roads, follow_roads(roads)) == [6, 5.5, 5.5, 4.5, 5.5, 4.5]


@pytest.mark.parametrize(("r", "expected"), [(20, {(1, 2): 960, (3,): 400, (4,): 480}),
                                             (300, {(1,): 200, (2,): 200, (3,): 400, (4,): 200})])  # fmt: skip
def test_a_stroke_crosses_a_small_roundabout_and_keeps_to_its_class(r, expected):
    ways = (
        road((r, 0), (0, r), (-r, 0), (0, -r), (r, 0), junction="roundabout"),
        road((-500, 0), (-r, 0)),
        road((r, 0), (500, 0)),
        road((500, 0), (900, 0), highway="primary"),
        road((0, r), (0, 500)),
    )
    roads = scene(*((way, 5) for way in ways)).drop_columns("stroke_id")
    whole = {"owned": np.ones(len(roads), bool), "share": np.ones(len(roads))}
    found = cut_strokes(in_id_order(pa.table(columns(roads, roads.column_names) | whole)))["roads"].to_pandas()
    strokes = found[found["stroke_id"] != 0].groupby("stroke_id")
    lengths_m = {tuple(sorted(own["way"])): own["stroke_m"].max() / 1000 for _, own in strokes}
    assert lengths_m == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("seed", range(20))
def test_every_level_shows_one_network_for_each_piece(seed):
    random, count = np.random.default_rng(seed), 150
    ends, before = random.integers(0, 120, (2, count)), random.integers(40, 70, count) / 10
    demand = before - random.choice([0, 1, 3], count)
    edges = {"segment_id": np.arange(count), "from_node": ends[0], "to_node": ends[1], "level": before, "bbox": before}
    settled = settle_branches(pa.table(edges | {"from_demand": demand, "to_demand": demand, "owned": before > 0}))[
        "settled"
    ]
    levels = np.minimum(settled["level"], np.maximum(settled["from_ceiling"], settled["to_ceiling"]))
    assert (levels >= demand).all()
    pieces = component_labels(*ends, 120)[ends[0]]
    for level in np.unique(levels):
        shown = levels >= level
        parts = component_labels(*ends[:, shown], 120)[ends[0]]
        assert len(set(parts[shown])) == len(set(pieces[shown]))

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from conf.tables import SEGMENTS
from jobs.simulation.ways import segments_of
from tests.helpers import drive, fixes_at, match, road, ways_driven
from udfs.arrays import column
from udfs.matching import trees

MAIN = road((0, 0), (300, 0), (600, 0), (900, 0))
LOOP = road((300, 0), (300, 70), (600, 70), (600, 0))


def restricted(ways, **rule):
    """Segments of which way 1 starts a restriction."""
    segments = segments_of(ways)
    rules = [
        [{"via_node": None, "via_ways": [], "only": False, **rule}] * (way == 1)
        for way in segments["way_id"].to_pylist()
    ]
    field = SEGMENTS.field("restrictions")
    return segments.set_column(segments.schema.get_field_index(field.name), field, pa.array(rules, field.type))


def test_offsets_run_along_the_geometry_and_lateral_is_left_of_travel():
    tables = match([road((0, 0), (900, 0))], drive((800, 4), (200, 4)))
    [traversal] = tables["traversals"].to_dict("records")
    assert (traversal["from_m"], traversal["to_m"]) == pytest.approx((800, 200), abs=0.05)
    assert traversal["left_at"] - traversal["entered_at"] == 60_000_000
    assert tables["matched_points"]["lateral_m"].tolist() == pytest.approx([-4] * 21, abs=0.02)


def test_a_one_way_is_not_driven_backwards_however_near():
    ways = [road((900, 0), (0, 0), oneway="yes"), road((0, -20), (900, -20), oneway="yes")]
    assert ways_driven(match(ways, drive((50, 0), (850, 0)))) == [2]


def test_a_stop_at_a_junction_invents_no_detour():
    jitter = np.random.default_rng(0).normal((300, 0), 7, (30, 2))
    xy = np.r_[[(x, 0) for x in range(30, 300, 30)], jitter, [(x, 0) for x in range(330, 900, 30)]]
    traversals = match([MAIN, LOOP], fixes_at(xy, np.arange(len(xy)) * 3))["traversals"]
    assert traversals[["way_id", "forward"]].to_numpy().tolist() == [[1, True]] * 3


def test_a_stray_fix_on_another_road_is_ignored():
    xy = np.array([(x, 70 * (x == 450)) for x in range(30, 900, 30)])
    tables = match([MAIN, LOOP], fixes_at(xy, np.arange(len(xy)) * 3))
    assert ways_driven(tables) == [1]
    assert Counter(tables["matched_points"]["status"]) == {"matched": 28, "stray": 1}


def test_a_tunnel_is_driven_without_fixes():
    ways = [road((0, 0), (200, 0)), road((200, 0), (1200, 600), (2200, 0), tunnel="yes"), road((2200, 0), (2400, 0))]
    gps = fixes_at([(100, 0), (150, 0), (2250, 0), (2300, 0)], [0, 3, 130, 133])
    traversals = match(ways, gps)["traversals"]
    assert traversals["way_id"].tolist() == [1, 2, 3]
    assert traversals["entered_at"][1:].tolist() == traversals["left_at"][:-1].tolist()


def test_an_unmapped_car_park_is_off_road_and_the_trip_goes_on():
    tables = match([MAIN, LOOP], drive((20, 0), (150, 0), (150, -200), (250, -200), (250, 0), (880, 0), step_m=12))
    assert ways_driven(tables) == [1]
    assert tables["traversals"]["forward"].all()
    assert tables["matched_points"]["status"][20:48].eq("off_road").all()


def test_a_u_turn_in_mid_street_is_found():
    traversals = match([road((0, 0), (900, 0))], drive((100, -2), (610, -2), (610, 2), (100, 2)))["traversals"]
    assert traversals[["from_m", "to_m"]].to_numpy().ravel() == pytest.approx([100, 610, 610, 100], abs=5)


CHOICE = [
    road((-300, 0), (0, 0)), road((0, 0), (100, 0)), road((100, 0), (100, 100)), road((0, 0), (0, 110), (100, 100)),
    road((100, 100), (400, 100)),
]  # fmt: skip
SPARSE = fixes_at([(-200, 0), (-40, 0), (140, 100), (300, 100)], [0, 15, 40, 55])


@pytest.mark.parametrize(
    "rule",
    [
        {"via_node": 2, "to_way": 2},
        {"via_node": 2, "to_way": 4, "only": True},
        {"via_ways": [2], "to_way": 3},
        {"via_ways": [2, 3], "to_way": 5},
        {"via_ways": [2], "to_way": 99, "only": True},
    ],
)
def test_a_banned_turn_is_avoided_when_in_doubt_and_taken_when_plain(rule):
    assert ways_driven(match(CHOICE, SPARSE)) == [1, 2, 3, 5]
    assert ways_driven(match(restricted(CHOICE, **rule), SPARSE)) == [1, 4, 5]
    plain = drive((-200, 0), (100, 0), (100, 100), (300, 100))
    assert ways_driven(match(restricted(CHOICE, **rule), plain)) == [1, 2, 3, 5]


def test_a_fleets_routes_are_recovered(town, fleet):
    traversals = match(town, fleet.gps)["traversals"]
    ids = column(town, "segment_id")
    true = pd.concat(
        {f"trip-{n}": pd.Series(np.diff(c.edge_starts_m), ids[c.edges >> 1]) for n, c in enumerate(fleet.courses)}
    )
    found = (
        (traversals["to_m"] - traversals["from_m"])
        .abs()
        .groupby([traversals["trip_id"], traversals["segment_id"].astype(int)])
        .sum()
    )
    assert (
        found.sub(true.groupby(level=[0, 1]).sum().rename_axis(found.index.names), fill_value=0).abs().sum()
        < 0.02 * true.sum()
    )


def test_the_size_of_the_route_cache_changes_nothing(town, fleet, monkeypatch):
    gps = fleet.gps[:9000:7]
    expected = match(town, gps)["traversals"]
    monkeypatch.setattr(trees, "POOL_ENTRIES", 10)
    pd.testing.assert_frame_equal(match(town, gps)["traversals"], expected)


@pytest.mark.parametrize("seed", range(10))
def test_any_scribble_gives_one_row_a_fix_and_consistent_traversals(town, seed):
    rng = np.random.default_rng(seed)
    steps = rng.standard_t(1.5, (400, 2)) * rng.choice([3, 20, 100])
    gps = fixes_at((1500 + steps.cumsum(axis=0)).clip(-2000, 6000), rng.exponential(20, 400).round().cumsum())
    tables = match(town, gps)
    points, traversals = tables["matched_points"], tables["traversals"]
    assert sorted(points["lon"]) == sorted(gps["lon"])
    assert points["segment_id"].notna().tolist() == points["status"].eq("matched").tolist()
    assert set(points["segment_id"].dropna()) <= set(traversals["segment_id"])
    assert ((traversals["to_m"] - traversals["from_m"]) * np.where(traversals["forward"], 1, -1) >= 0).all()
    assert (np.diff(traversals[["entered_at", "left_at"]].to_numpy(np.int64).ravel()) >= 0).all()

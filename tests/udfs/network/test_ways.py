import pytest

from jobs.simulation.ways import segments_of, to_lonlat
from tests.helpers import road
from udfs.geometry.lines import Lines
from udfs.network.driving_side import vote
from udfs.network.turns import find_turns, link_table


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, {"oneway": False, "access": "yes", "bridge": False, "layer": 0}),
        ({"highway": "motorway"}, {"oneway": True}),
        ({"highway": "motorway", "oneway": "no"}, {"oneway": False}),
        ({"junction": "roundabout"}, {"oneway": True, "roundabout": True}),
        ({"oneway": "reversible"}, {"oneway": False}),
        ({"oneway": "yes", "oneway:motor_vehicle": "no"}, {"oneway": False}),
        ({"access": "no", "motorcar": "yes"}, {"access": "yes"}),
        ({"access": "yes", "motor_vehicle": "private"}, {"access": "private"}),
        ({"bridge": "viaduct", "layer": "2"}, {"bridge": True, "layer": 2}),
        ({"tunnel": "no", "layer": "-1;0"}, {"tunnel": False, "layer": 0}),
    ],
)
def test_tags_follow_osms_rules(tags, expected):
    [segment] = segments_of([road((0, 0), (100, 0), **tags)]).to_pylist()
    assert {name: segment[name] for name in expected} == expected


def test_a_way_driven_backwards_is_turned_round():
    segments = segments_of([road((0, 0), (100, 0), oneway="-1")])
    assert Lines.from_table(segments).firsts.tolist() == to_lonlat([(100, 0)]).tolist()
    assert segments.select(["from_node", "to_node", "oneway"]).to_pylist() == [
        {"from_node": 2, "to_node": 1, "oneway": True}
    ]


def test_the_halves_of_a_closed_way_have_different_ids():
    ring = road((0, 0), (50, 50), (100, 0), (50, -50), (0, 0))
    assert len(set(segments_of([ring, road((100, 0), (200, 0))])["segment_id"].to_pylist())) == 3


def test_a_bridge_makes_no_turn_and_a_left_turn_is_positive():
    ways = [road((0, 0), (100, 0)), road((100, 0), (100, 100), oneway="yes"), road((50, -50), (50, 50), bridge="yes")]
    segments = segments_of(ways)
    links = link_table(segments, find_turns(segments, Lines.from_table(segments))).to_pandas().sort_values("turn_deg")
    assert links[["turn_deg", "drivable"]].to_numpy().tolist() == [[-90, False], [90, True]]


@pytest.mark.parametrize(("oncoming_y", "expected"), [(15, 1), (-15, -1), (200, 0)])
def test_carriageways_vote_on_the_driving_side(oncoming_y, expected):
    tags = {"highway": "primary", "oneway": "yes"}
    segments = segments_of([road((0, 0), (300, 0), **tags), road((300, oncoming_y), (0, oncoming_y), **tags)])
    votes = vote(segments.append_column("cell", segments["segment_id"]), Lines.from_table(segments))
    assert votes["right_hand"].to_pylist() == [expected] * 2

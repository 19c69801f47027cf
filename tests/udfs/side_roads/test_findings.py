"""Scenes driven through the matcher, and pooled without Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from conf.settings import Settings
from jobs.simulation.ways import segments_of
from tests.helpers import fixes_at, in_metres, pieces_from, road
from udfs.arrays import shapes_of
from udfs.matching.task import Matcher
from udfs.side_roads.candidates import side_road_candidates
from udfs.side_roads.map_issues import breaches, missing_roads
from udfs.side_roads.srdet import ripley

MAIN = [road((x, 0), (x + 60, 0), highway="primary", oneway="yes") for x in range(0, 1800, 60)]


def deviations(roads, paths, kind, seed=0, passes=100):
    """Of trips along polylines, at 8 m/s with a fix every 3 s and an error of 1.5 m."""
    rng, trips = np.random.default_rng(seed), []
    for number, path in enumerate(paths):
        line = shapely.LineString(path)
        along = np.arange(rng.uniform(0, 24), line.length, 24)
        xy = shapely.get_coordinates(line.interpolate(along)) + rng.normal(0, 1.5, (len(along), 2))
        trips.append(fixes_at(xy, along / 8 + number * 40_000, number))
    [tables] = Matcher(segments_of(roads), Settings()).tables(pieces_from(pd.concat(trips), Settings()).to_batches())
    rows = tables["deviations"].filter(pa.compute.equal(tables["deviations"]["kind"], kind))
    return rows.append_column("trip", rows["trip_id"]).append_column("passes", pa.repeat(passes, len(rows)))


def aside(out_x, back_x, *ys):
    inside = zip(np.linspace(out_x + 15, back_x - 15, len(ys)), ys, strict=True)
    return [(0, 0), (out_x - 15, 0), *inside, (back_x + 15, 0), (1800, 0)]


@pytest.mark.parametrize("seed", range(3))
def test_a_side_road_is_followed_past_many_segments_and_through_its_gates(seed):
    paths = [aside(500, 800, -16, -16), aside(800, 1200, -16, -16), aside(500, 1200, -16, -16)] * 6
    [found] = side_road_candidates(deviations(MAIN, paths, "excursion", seed))
    assert [gate["kind"] for gate in found["gates"]] == ["main_to_side", "both", "side_to_main"]
    places = in_metres(shapely.points([(gate["lon"], gate["lat"]) for gate in found["gates"]]))
    assert shapely.get_x(places) == pytest.approx([500, 800, 1200], abs=6)
    assert (found["side"], found["trips"], found["days"]) == ("right", 18, 9)
    assert len(found["segment_ids"]) >= 11


def test_the_line_follows_the_fixes_and_no_fixed_offset():
    path = aside(500, 1100, 14, 18, 23, 18, 14)
    [found] = side_road_candidates(deviations(MAIN, [path] * 12, "excursion"))
    assert (
        shapely.hausdorff_distance(
            in_metres([found["geometry"]])[0].intersection(shapely.box(530, 0, 1070, 50)),
            shapely.LineString(path).intersection(shapely.box(530, 0, 1070, 50)),
        )
        < 2.5
    )


def test_four_trips_are_no_finding_however_often_they_pass():
    rows = deviations(MAIN, [aside(500, 900, -16, -16)] * 12, "excursion")
    assert side_road_candidates(rows)
    assert not side_road_candidates(rows.drop_columns("trip").append_column("trip", pa.array(np.arange(len(rows)) % 4)))


def test_a_mapped_side_road_is_no_finding_even_if_the_map_does_not_join_it():
    rows = deviations(
        [*MAIN, road((480, -16), (920, -16), highway="service")], [aside(500, 900, -16, -16)] * 12, "excursion"
    )
    assert len(rows) == 12
    assert not side_road_candidates(rows)


def test_a_road_that_the_map_lacks_is_drawn():
    roads = [road((0, 0), (900, 0)), road((0, 500), (900, 500))]
    there = [(0, 0), (400, 0), (480, 250), (400, 500), (900, 500)]
    [found] = missing_roads(deviations(roads, [there, there[::-1]] * 5, "off_road"))
    [line] = in_metres([found["geometry"]])
    assert shapely.LineString(there).buffer(7).contains(line)
    assert line.length > 430
    assert not missing_roads(deviations(roads, [there] * 4, "off_road"))


@pytest.mark.parametrize(("obeying", "findings"), [(3, 1), (500, 0)])
def test_a_one_way_is_doubted_only_if_more_than_a_few_drive_against_it(obeying, findings):
    roads = [road((0, 0), (300, 0)), road((600, 0), (300, 0), oneway="yes"), road((600, 0), (900, 0))]
    rows = deviations(roads, [[(0, 0), (900, 0)]] * 8, "wrong_way", passes=obeying)
    assert shapely.bounds(in_metres(shapes_of(rows)))[:, [0, 2]] == pytest.approx(np.tile([300, 600], (8, 1)), abs=0.1)
    assert len(breaches(rows)) == findings


def test_ripleys_function_tells_clusters_from_chance():
    rng = np.random.default_rng(0)
    assert abs(ripley(rng.uniform(0, 1000, (2000, 2)), 1e6)[1]) < 1
    assert ripley(rng.normal(0, 5, (200, 2)), 1e6)[1] > 400


def test_a_cloud_of_bad_fixes_is_no_missing_road():
    rng = np.random.default_rng(0)
    paths = [[(0, 0), (300, 0), *rng.uniform((350, 50), (550, 170), (2, 2)), (600, 0), (900, 0)] for _ in range(60)]
    rows = deviations([road((0, 0), (900, 0))], paths, "off_road")
    assert len(rows) > 50
    assert not missing_roads(rows)


def test_fixes_that_stray_onto_the_oncoming_carriageway_do_not_contradict_it():
    oncoming = road((1800, 24), (0, 24), highway="primary", oneway="yes")
    assert not len(deviations([*MAIN, oncoming], [aside(500, 700, 22, 22)] * 8, "wrong_way"))


def test_excursions_by_different_routes_between_two_gates_give_no_line():
    ring = [road((600, 0), (600, 300), (1000, 300), (1000, 0), highway="primary")]
    around = [
        (0, 0),
        (485, 0),
        (515, 16),
        (584, 16),
        (584, 316),
        (1016, 316),
        (1016, 16),
        (1085, 16),
        (1115, 0),
        (1800, 0),
    ]
    roads = [road((0, 0), (600, 0), (1000, 0), (1800, 0), highway="primary"), *ring]
    rows = deviations(roads, [aside(500, 1100, 16, 16), around] * 8, "excursion")
    assert len(rows) >= 14
    assert not side_road_candidates(rows)

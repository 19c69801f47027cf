"""Scenes that the paper's method gets wrong, with the shipped forests, with tags and without."""

import numpy as np
import pyarrow as pa
import pytest
import shapely

from jobs.simulation.town import generate_town
from jobs.simulation.ways import segments_of
from models.folder import load_model
from tests.helpers import dual, in_metres, road
from udfs.arrays import column, flatten
from udfs.components import label_components
from udfs.multilane.carriageways import find_carriageways
from udfs.multilane.centre_lines import find_centres
from udfs.multilane.fitting import without_tags

WINDING = [(x, 60 * np.sin(x / 500)) for x in range(0, 2001, 50)]
RING = [(800 * np.cos(a), 800 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 73)]


@pytest.fixture(params=["tagged", "bare"])
def roads_of(request):
    def find(ways):
        """The ways of each road."""
        segments = segments_of(ways)
        is_tagged = request.param == "tagged"
        found = find_carriageways(
            segments if is_tagged else without_tags(segments), load_model("multilane").arrays, is_tagged
        )
        if not found or not len(found["carriageways"]):
            return []
        ids, (row, linked) = column(found["carriageways"], "segment_id"), flatten(found["carriageways"], "linked")
        links = pa.table({"member": ids[row], "other": linked}).filter(np.isin(linked, ids))
        roots = label_components(links)["components"].to_pandas()
        ways_of = segments.to_pandas().set_index("segment_id")["way_id"]
        return sorted(sorted(set(ways_of[group])) for _, group in roots.groupby("root")["member"])

    return find


def test_carriageways_that_close_no_mesh_are_a_road(roads_of):
    assert roads_of(dual(*WINDING)) == [[1, 2]]


def test_a_ring_road_is_one_road(roads_of):
    assert roads_of(dual(*RING)) == [[1, 2]]


def test_the_towns_roads_stay_whole_and_apart_through_its_interchanges(roads_of):
    ways = generate_town()
    named = {}
    for number, way in enumerate(ways, 1):
        if way.tags["highway"] in ("motorway", "trunk", "primary"):
            named.setdefault(way.tags.get("name") or way.tags["ref"], []).append(number)
    assert roads_of(ways) == sorted(named.values())


def test_a_narrow_block_and_a_car_park_are_no_roads(roads_of):
    streets = [road((0, y), (400, y)) for y in (0, 22)] + [road((x, 0), (x, 22)) for x in (0, 400)]
    aisles = [road((600, y), (800, y), highway="service") for y in range(0, 80, 16)]
    assert roads_of([*streets, *aisles, road((0, 500), (900, 500), highway="primary")]) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_centre_line_runs_midway_from_end_to_end(seed):
    rng = np.random.default_rng(seed)
    xs, half_m = np.arange(0, 3001, 50), rng.uniform(4, 25)
    middle = np.column_stack([xs, rng.uniform(0, 200) * np.sin(xs / rng.uniform(400, 900))])
    members = segments_of(dual(*middle, half_m=half_m))
    centres = find_centres(members, np.zeros(len(members), int), 1)
    [line] = in_metres(centres.lines.shapes())
    assert shapely.hausdorff_distance(line, shapely.LineString(middle)) < 4
    assert (centres.carriageways[0], centres.width_m[0]) == (2, pytest.approx(2 * half_m, abs=0.5))


def test_a_rings_centre_line_is_closed():
    members = segments_of(dual(*RING))
    [line] = in_metres(find_centres(members, np.zeros(len(members), int), 1).lines.shapes())
    assert line.is_closed
    assert line.length == pytest.approx(2 * np.pi * 800, rel=0.01)

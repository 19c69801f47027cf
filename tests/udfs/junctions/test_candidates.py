import numpy as np
import pyarrow as pa
import pytest
import shapely

from jobs.simulation.interchanges import generate_scenes
from jobs.simulation.town import MOTORWAY_Y, TRUNK_X, generate_town
from jobs.simulation.ways import Way, segments_of
from models.folder import load_model
from tests.helpers import dual, in_metres, road
from udfs.arrays import column, shapes_of
from udfs.junctions.candidates import find_candidates
from udfs.junctions.pictures import draw
from udfs.junctions.ramps import infer_ramps
from udfs.junctions.stack import classify, label_probabilities
from udfs.multilane.fitting import without_tags
from udfs.network.turns import is_link


def interchanges(ways, has_tags=True):
    segments, model = segments_of(ways), load_model("junctions")
    is_ramp = is_link(segments)
    if not has_tags:
        segments = without_tags(segments)
        is_ramp = np.isin(segments["segment_id"], infer_ramps(segments, model.arrays)["ramps"]["segment_id"])
    found = find_candidates(segments.append_column("is_ramp", pa.array(is_ramp)))["candidates"]
    rows = found.to_pandas().assign(x=shapely.get_x(in_metres(shapes_of(found))))
    return rows.join(classify(rows["spans"], rows["topology"], model)).query("real >= 0.5").sort_values("x")


@pytest.mark.parametrize("has_tags", [True, False])
def test_the_towns_interchanges_are_found_and_named(has_tags):
    found = interchanges(generate_town(), has_tags)
    assert found["pattern"].tolist() == ["diamond", "cloverleaf"]
    assert found["x"].iloc[1] == pytest.approx(TRUNK_X, abs=80)
    assert found["is_complete"].all()
    if has_tags:
        assert found["segment_ids"].map(len).tolist() == [4, 8]


def test_one_that_the_extracts_edge_cuts_is_flagged():
    ways = [
        Way(way.xy[way.xy[:, 1] > MOTORWAY_Y - 500], way.tags) if way.tags.get("ref") == "B7" else way
        for way in generate_town()
    ]
    assert interchanges(ways)["is_complete"].tolist() == [True, False]


def test_a_rest_area_is_no_interchange():
    bay = [(-300, -9), (-150, -30), (-100, -70), (100, -70), (150, -30), (300, -9)]
    aisle = [(-150, -30), (-60, -40), (60, -40), (150, -30)]
    ramps = [road(*np.multiply(line, side), highway="motorway_link") for line in (bay, aisle) for side in (1, -1)]
    motorway = dual((-2000, 0), (-300, 0), (300, 0), (2000, 0), highway="motorway")
    segments = segments_of([*motorway, *ramps, road((0, 600), (500, 900))])
    assert len(find_candidates(segments.append_column("is_ramp", pa.array(is_link(segments))))["candidates"]) == 0


def test_a_verdict_does_not_depend_on_its_batch(town):
    found = find_candidates(town.append_column("is_ramp", pa.array(is_link(town))))["candidates"]
    scenes, topology = generate_scenes(37, 0)[0], np.tile(column(found, "topology")[0], (37, 1))
    together = label_probabilities(load_model("junctions"), scenes, topology)
    assert (label_probabilities(load_model("junctions"), scenes[21:24], topology[21:24]) == together[21:24]).all()
    assert together.sum(axis=1) == pytest.approx(1)


def test_the_papers_picture_has_white_lines_two_pixels_wide():
    [picture] = draw([np.array([-900, 0, 900, 0, 0], "f4").tobytes()], 500, 250, False)
    assert set(picture.ravel()) == {0, 1}
    assert picture[0].sum(axis=0).tolist() == [2] * 250

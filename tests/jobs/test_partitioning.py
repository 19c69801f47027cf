"""No result depends on how the work is shared out."""

import h3
import numpy as np
import pandas as pd
import pytest
import shapely

from jobs.simulation.town import generate_town
from jobs.simulation.ways import write_osm
from tests.helpers import as_options, assert_same_lakes, drive, read, road, run

FAR = [(x, 9000 + 400 * np.sin(x / 3000)) for x in range(-30_000, 30_001, 500)]
BACK = [(x, y + 20) for x, y in reversed(FAR)]


@pytest.fixture(scope="module")
def region(spark, tmp_path_factory, fleet):
    """The town, inside a face 45 km across, beside a dual carriageway of 60 km that one trip drives from end to end."""
    folder = tmp_path_factory.mktemp("region")
    motorway = {"highway": "motorway", "ref": "A9"}
    ways = [
        *generate_town(),
        road((-20_000, -25_000), (25_000, -25_000), (25_000, 6000), (-20_000, 6000), (-20_000, -25_000)),
        *(road(*line[at : at + 11], **motorway) for line in (FAR, BACK) for at in range(0, 120, 10)),
        road(FAR[0], BACK[-1]),
        road(FAR[-1], BACK[0]),
    ]
    write_osm(ways, folder / "roads.osm.pbf")
    astray = [drive((9000 + n, 6000), (9500, 6000), (9500, 5000), trip_id=f"astray-{n}") for n in range(6)]
    gps = pd.concat(
        [fleet.gps, *astray, drive(*FAR, step_m=70, trip_id="far"), drive((9e4, 0), (9e4, 300), trip_id="lost")]
    ).sample(frac=1, random_state=0)
    gps.iloc[::20_000, 2] = np.nan
    gps.to_csv(folder / "gps.csv", index=False)

    def lake(name, *assignments, roads="roads.osm.pbf", gps="gps.csv"):
        inputs = ["--roads", folder / roads, "--gps", folder / gps]
        assert run("run", *inputs, "--lake", folder / name, *as_options(assignments)) == 0
        return folder / name

    ways[40] = road(*ways[40].xy, highway="service", oneway="yes")
    write_osm(ways[:-1], folder / "old.osm.pbf")
    return lake, lake("whole")


@pytest.mark.parametrize(
    "assignments",
    [
        ["partition.h3_resolution=4", "partition.task_features=300", "partition.task_fixes=9000"],
        pytest.param(["partition.h3_resolution=7"], marks=pytest.mark.slow),
    ],
    ids=lambda assignments: assignments[0],
)
def test_every_table_is_the_same_in_any_partition(region, assignments):
    lake, whole = region
    assert_same_lakes(lake(assignments[0], *assignments), whole, all_filled=True)


@pytest.mark.slow
def test_a_lake_updated_to_a_new_extract_equals_one_built_from_nothing(region):
    lake, whole = region
    assignments = ["partition.h3_resolution=6", "partition.split_bytes=700000"]
    lake("updated", *assignments, roads="old.osm.pbf")
    updated = lake("updated", *assignments)
    assert_same_lakes(updated, whole, all_filled=True)
    counts = {row.stage: dict(row.counts) for row in read(updated, "runs").query("run == 2").itertuples()}
    for stage in ("network", "meshes", "junctions", "multilane", "selection"):
        assert 0 < counts[stage]["tasks_reused"] < counts[stage]["tasks"], stage
    assert 0 < counts["matching"]["matched_in_this_run"] < len(read(updated, "matched_points"))


def test_the_meshes_are_those_of_one_polygonize(region):
    segments, meshes = (shapely.from_wkb(read(region[1], name)["geometry"]) for name in ("segments", "meshes"))
    expected = shapely.get_parts(shapely.polygonize([shapely.union_all(segments)]))
    assert np.sort(shapely.area(meshes)) == pytest.approx(np.sort(shapely.area(expected)), abs=1e-10)
    assert read(region[1], "meshes")["area_m2"].max() > 1e9


def test_a_long_trip_is_stitched_whole(region):
    traversals = read(region[1], "traversals").query("trip_id == 'far'").sort_values("seq")
    lengths = traversals["segment_id"].map(read(region[1], "segments").set_index("segment_id")["length_m"])
    assert traversals["seq"].tolist() == list(range(12))
    assert (traversals["to_m"] - traversals["from_m"]).tolist() == pytest.approx(lengths.tolist(), abs=0.1)
    assert traversals["entered_at"][1:].tolist() == traversals["left_at"][:-1].tolist()


def test_the_stored_cell_is_h3s(region):
    for row in read(region[1], "segments").head(50).itertuples():
        lon, lat = (row.bbox["xmin"] + row.bbox["xmax"]) / 2, (row.bbox["ymin"] + row.bbox["ymax"]) / 2
        assert h3.int_to_str(row.cell) == h3.latlng_to_cell(lat, lon, 9)

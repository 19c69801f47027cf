import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from conf.settings import Settings
from jobs.runner import open_job
from jobs.simulation.ways import write_osm
from jobs.stages.multilane import find_members
from jobs.workspace import Table
from tests.helpers import build, dual, in_metres, read, road, rows_of
from udfs.components import component_labels

NAMES = ["A1", "B7", "Grand Boulevard", "Harbour Avenue", "Mill Avenue"]


def networks(lines):
    """The connected network of each line."""
    ends = pd.factorize(np.r_[lines["from_node"], lines["to_node"]])[0].reshape(2, -1)
    return component_labels(*ends, ends.max() + 1)[ends[0]]


def assert_connects_the_same(segments, simplified):
    sources = simplified.assign(network=networks(simplified)).explode("source_segment_ids")
    before = dict(zip(segments["segment_id"], networks(segments), strict=True))
    assert set(sources["source_segment_ids"]) == set(before)
    assert sources.groupby(sources["source_segment_ids"].map(before))["network"].nunique().max() == 1
    lines = shapely.from_wkb(simplified["geometry"])
    ends = shapely.get_coordinates(np.r_[shapely.get_point(lines, 0), shapely.get_point(lines, -1)])
    places = pd.DataFrame(ends).groupby(np.r_[simplified["from_node"], simplified["to_node"]]).nunique()
    assert places.max().max() == 1
    assert simplified["segment_id"].is_unique


def test_the_towns_roads_are_described(town_lake):
    roads = read(town_lake, "multilane_roads")
    assert sorted(roads["name"].fillna(roads["ref"])) == NAMES
    assert roads["carriageways"].tolist() == [2] * 5
    assert roads["width_m"].tolist() == pytest.approx([18] * 5, abs=1)
    assert {line.geom_type for line in shapely.from_wkb(roads["centerline"])} == {"LineString"}


def test_the_simplified_town_connects_what_the_town_does(town_lake):
    simplified = read(town_lake, "simplified_segments")
    assert_connects_the_same(read(town_lake, "segments"), simplified)
    nodes = simplified.melt(["name", "ref"], ["from_node", "to_node"]).assign(road=lambda r: r["name"].fillna(r["ref"]))
    nodes = nodes.groupby("road")["value"].agg(set)
    assert len(nodes["Mill Avenue"] & nodes["Grand Boulevard"]) == 1
    assert not nodes["A1"] & (nodes["B7"] | nodes["Station Road"])  # both pass it on bridges


def test_a_bridge_on_a_multilane_road_keeps_its_extent(spark, tmp_path):
    parts = [*dual((0, 0), (500, 0)), *dual((500, 0), (560, 0), bridge="yes"), *dual((560, 0), (1200, 0))]
    write_osm([*parts, road((530, -200), (530, 200))], tmp_path / "roads.osm.pbf")
    lines = build(spark, "multilane", roads=tmp_path / "roads.osm.pbf")["simplified_segments"].to_pandas()
    [bridge] = in_metres(shapely.from_wkb(lines.loc[lines["bridge"], "geometry"]))
    assert bridge.bounds == pytest.approx((500, 0, 560, 0), abs=1)
    assert (len(lines), len(set(networks(lines)))) == (4, 2)


def test_the_papers_method_finds_the_avenues(spark, town_files):
    roads = build(spark, "multilane", "multilane.method=brgc", roads=town_files[0])["multilane_roads"].to_pandas()
    longest = roads.groupby("name")["length_m"].max()
    assert longest[NAMES[2:]].min() > 2000


def test_no_mesh_and_no_ramp_give_empty_tables(spark, tmp_path):
    write_osm([road((0, 0), (100, 0))], tmp_path / "roads.osm.pbf")
    assert len(build(spark, "junctions", roads=tmp_path / "roads.osm.pbf")["junctions"]) == 0
    tables = build(spark, "multilane", roads=tmp_path / "roads.osm.pbf")
    assert [len(tables[name]) for name in ("mesh_classes", "multilane_roads", "simplified_segments")] == [0, 0, 1]
    assert "centerline" in tables["multilane_roads"].column_names


def test_overlapping_duplicate_and_empty_lines_do_not_stop_a_run(spark, tmp_path):
    lines = [[(0, 0), (900, 0)], [(900, 0), (0, 0)], [(300, 0), (600, 0)], [(0, 15), (900, 15)], [(5, 5), (5, 5)]]
    shapes = [shapely.LineString(np.add(line, (500_000, 5_000_000))) for line in lines]
    gpd.GeoDataFrame({"highway": "trunk"}, range(5), geometry=shapes, crs=32632).to_parquet(tmp_path / "roads.parquet")
    tables = {
        name: table.to_pandas() for name, table in build(spark, "multilane", roads=tmp_path / "roads.parquet").items()
    }
    assert tables["multilane_roads"]["length_m"].tolist() == pytest.approx([900], abs=10)
    assert_connects_the_same(tables["segments"], tables["simplified_segments"])


def test_a_real_city_stays_connected_and_is_the_same_in_any_partition(spark, real_data):
    whole, split = (
        build(spark, "multilane", *given, roads=real_data / "osm/br_sao_paulo.osm.pbf")
        for given in ([], ["partition.h3_resolution=6", "partition.task_features=1500"])
    )
    assert_connects_the_same(whole["segments"].to_pandas(), whole["simplified_segments"].to_pandas())
    for name in ("multilane_roads", "simplified_segments"):
        assert rows_of(split[name]) == rows_of(whole[name]), name


def test_a_road_made_only_of_an_interchanges_ramps_is_dropped(spark, town_lake, tmp_path):
    ramps, partly = (list(map(int, ids)) for ids in read(town_lake, "multilane_roads")["segment_ids"][:2])
    inputs = {
        "segments": Table(spark.read.format("delta").load(f"{town_lake}/segments"), 1000),
        "junctions": Table(spark.createDataFrame([(ramps + partly[1:],)], "segment_ids array<long>"), 1),
    }
    with open_job(spark, Settings(), {}, f"file:{tmp_path}") as job:
        members = set(find_members(job, inputs, None, job.model("multilane")).toPandas()["segment_id"])
    assert set(partly) <= members
    assert not set(ramps) & members

import json
from argparse import Namespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from conf.errors import InputError
from conf.settings import load_settings
from jobs.learning.selection import judge
from jobs.learning.selection_labels import load_region
from jobs.runner import open_job
from jobs.selection.marks import read_marks, with_marks
from jobs.simulation.ways import to_lonlat
from jobs.stages.selection import STAGE, select
from jobs.workspace import Table
from models.folder import load_model
from tests.helpers import read, run
from udfs.selection.measures import isolated
from udfs.transport import in_id_order


@pytest.fixture
def selected(spark, town_lake, tmp_path):
    """The town's segments, with a selection under some settings."""

    def select(*assignments):
        with open_job(spark, load_settings(None, assignments), {}, f"file:{tmp_path}") as job:
            tables = {name: Table(spark.read.format("delta").load(f"{town_lake}/{name}"), 1000) for name in STAGE.reads}
            return read(town_lake, "segments").merge(STAGE.run(job, tables).tables["selection"].frame.toPandas())

    return select


def assert_connected_at_every_scale(roads, lake):
    members = read(lake, "multilane_roads").explode("segment_ids")
    road_ids = roads["segment_id"].map(
        dict(zip(members["segment_ids"], pd.factorize(members["road_id"])[0] + 1, strict=True))
    )
    ends = np.unique(roads[["from_node", "to_node"]].to_numpy().T, return_inverse=True)[1]
    for scale in roads["max_scale"].unique():
        shown = (roads["max_scale"] >= max(scale, 1)).to_numpy()
        assert not isolated(ends, road_ids.fillna(0).to_numpy(), roads["length_m"].to_numpy(), shown).any(), scale
    assert roads.groupby(road_ids)["max_scale"].nunique().eq(1).all()


def test_the_town_thins_out_as_one_network(town_lake):
    roads = read(town_lake, "segments").merge(read(town_lake, "selection"), validate="1:1").sort_values("score")
    assert len(roads) == len(read(town_lake, "segments"))
    assert roads["max_scale"].is_monotonic_increasing
    assert roads["min_zoom"].is_monotonic_decreasing
    usual = roads.groupby("class")["max_scale"].median()
    assert usual["motorway"] > usual["primary"] > usual["residential"]
    assert_connected_at_every_scale(roads, town_lake)


def test_locks_hold_and_the_network_stays_connected(town_lake, tmp_path, selected):
    ways = read(town_lake, "segments").query("`class` == 'residential'")["way_id"].sort_values().unique()
    (tmp_path / "locks.csv").write_text(f"Way_ID;Keep\n{ways[0]};yes\n{ways[-1]};TRUE\n{ways[3]};no\n{ways[4]};\n")
    roads = selected(f"selection.locks={tmp_path / 'locks.csv'}")
    assert roads.loc[roads["way_id"].isin(ways[[0, -1]]), "min_zoom"].eq(0).all()
    assert set(roads.loc[roads["max_scale"] == 0, "way_id"]) == {ways[3]}
    assert_connected_at_every_scale(roads, town_lake)


@pytest.mark.parametrize(
    ("text", "message"), [("way_id,keep\n1,maybe\n", "keep is 'maybe'"), ("id,keep\n1,yes\n", "way_id")]
)
def test_bad_locks_are_named(tmp_path, text, message):
    (tmp_path / "locks.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_marks(tmp_path / "locks.csv")


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    """A grid whose coarse map keeps every third road. The others are of the same class, but have gaps."""
    folder, rows, random = tmp_path_factory.mktemp("atlas"), [], np.random.default_rng(0)
    nodes = np.stack(np.meshgrid(*[np.arange(16) * 2000.0] * 2), axis=-1) + random.normal(0, 100, (16, 16, 2))
    for number, line in enumerate([*nodes, *nodes.transpose(1, 0, 2)]):
        for at in range(15):
            keep = number % 16 % 3 == 0
            if keep or (at + number) % 4:
                kind = "Track" if number == 1 else "Road"
                rows.append((kind, f"R{number}", keep, shapely.LineString(to_lonlat(line[at : at + 2]))))
    roads = gpd.GeoDataFrame(rows, columns=["class", "ref", "keep", "geometry"], crs=4326)
    roads.drop(columns="keep").to_parquet(folder / "fine.parquet")
    roads[roads["keep"]].dissolve("ref")[["geometry"]].to_file(folder / "coarse.geojson")
    return folder


def test_a_model_is_trained_from_two_maps_and_scores_alike_in_any_partition(spark, atlas, tmp_path):
    settings = ["training.methods=strokes,han,gat,fastgtn,mlp", "training.epochs=15", "training.reference_scale=250000"]
    arguments = ["--roads", atlas / "fine.parquet", "--reference", atlas / "coarse.geojson", "--out", tmp_path]
    assert run("train", "selection", *arguments, *(word for each in settings for word in ("--set", each))) == 0
    card = json.loads((tmp_path / "card.json").read_text())
    assert (card["too_few"], list(card["design"]["quotas"])) == (["Track"], ["Road"])
    assert {"auc", "betweenness", "mesh_density", "type"} < set(card["importance"])

    with open_job(spark, load_settings(), {}, f"file:{tmp_path}") as job:
        options = Namespace(reference=[atlas / "coarse.geojson"], labels=[])
        region = load_region(job, str(atlas / "fine.parquet"), options, 250_000)
        assert (region.marks == 1).sum() == 12 * 15

        def selection(*assignments):
            job.settings = load_settings(None, assignments)
            result = select(
                job, with_marks(job, region.roads, []), region.meshes, load_model("selection", str(tmp_path))
            )
            assert "too few roads to train on: Track" in result.notes[0]
            return in_id_order(result.tables["selection"].frame.toArrow()).to_pandas()

        default = selection()
        scores = judge(
            region, default["score"].to_numpy(), default["max_scale"].to_numpy() >= 250_000, region.marks != 0
        )
        assert scores["by_quota"]["accuracy"] > 0.9
        assert scores["at_scale"]["isolated_roads"] == 0
        assert selection("partition.h3_resolution=6").equals(default)
        han = selection("selection.method=han", "selection.quotas=Road:0.4")
        is_road = region.table["class"].to_numpy() == "Road"
        assert (han["max_scale"][is_road] >= 250_000).mean() == pytest.approx(0.4, abs=0.02)
        assert (han["max_scale"][is_road] >= 1_000_000).mean() == pytest.approx(0.2, abs=0.02)
        assert selection("selection.method=han", "selection.quotas=Road:0.4", "partition.h3_resolution=6").equals(han)

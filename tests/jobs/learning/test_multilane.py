import json

import geopandas as gpd
import pytest
import shapely

from tests.helpers import read, run

pytestmark = pytest.mark.usefixtures("spark")


def test_a_model_trained_on_a_part_of_the_meshes_can_be_evaluated(town_files, tmp_path, capsys):
    arguments = ["train", "multilane", "--roads", town_files[0], "--out", tmp_path, "--set", "training.decay=1"]
    assert run(*arguments, "--resume") == 2
    assert run(*arguments, "--set", "training.epochs=80", "--set", "training.label_rate=0.5") == 0
    hidden = json.loads((tmp_path / "card.json").read_text())["hidden_meshes"]
    assert min(hidden["network"]["f1"], hidden["svm"]["f1"]) > 0.85
    capsys.readouterr()
    assert run("evaluate", "multilane", "--roads", town_files[0], "--set", f"multilane.model={tmp_path}") == 0
    output = capsys.readouterr()
    assert min(scores["f1"] for scores in json.loads(output.out)["town.osm.pbf"].values()) > 0.85
    assert "trained on town.osm.pbf" in output.err


@pytest.mark.parametrize("labelled", ["roads", "meshes"])
def test_users_labels_replace_the_tags(town_files, town_lake, tmp_path, capsys, labelled):
    roads = read(town_lake, "multilane_roads").query("name == 'Mill Avenue'")
    shapes = shapely.from_wkb(roads["geometry"])
    shapes = shapes if labelled == "roads" else shapely.buffer(shapely.from_wkb(roads["centerline"]), 5e-5)
    gpd.GeoDataFrame(geometry=shapes, crs=4326).to_crs(25832).to_file(tmp_path / "labels.gpkg")
    assert run("evaluate", "multilane", "--roads", town_files[0], "--labels", tmp_path / "labels.gpkg") == 0
    scores = json.loads(capsys.readouterr().out)["town.osm.pbf"]["road"]
    assert (scores["recall"], scores["precision"]) == (1, 0.2)

import json

import pandas as pd
import pytest
import shapely

from conf.errors import InputError
from jobs.learning.junction_labels import read_positions
from tests.helpers import read, run


@pytest.fixture
def labels(town_lake, tmp_path):
    found = read(town_lake, "junctions")
    lon, lat = shapely.get_coordinates(shapely.from_wkb(found["geometry"])).T
    pd.DataFrame({"Lon": lon, "Lat": lat, "Pattern": found["pattern"]}).to_csv(
        tmp_path / "labels.csv", sep=";", encoding="utf-8-sig"
    )
    return tmp_path / "labels.csv"


def test_the_towns_interchanges_are_written(town_lake):
    found = read(town_lake, "junctions")
    assert sorted(found["pattern"]) == ["cloverleaf", "diamond"]
    classes = read(town_lake, "segments").set_index("segment_id")["class"]
    assert set(classes[found["segment_ids"].explode()]) == {"motorway_link"}


def test_a_model_is_trained_on_users_labels_and_evaluated(town_files, labels, tmp_path, capsys):
    twin = tmp_path / "twin.osm.pbf"
    twin.write_bytes(town_files[0].read_bytes())
    settings = ["training.pictures=400", "training.coverages_m=900", "training.folds=2"]
    arguments = ["--roads", town_files[0], twin, "--labels", labels, "--out", tmp_path / "model"]
    assert run("train", "junctions", *arguments, *(word for each in settings for word in ("--set", each))) == 0
    capsys.readouterr()
    assert (
        run(
            "evaluate",
            "junctions",
            "--roads",
            twin,
            "--labels",
            labels,
            "--set",
            f"junctions.model={tmp_path / 'model'}",
        )
        == 0
    )
    scores = json.loads(capsys.readouterr().out)
    assert (scores["labelled"], scores["found"], scores["seven_patterns"]["accuracy"]) == (2, 1, 1)
    assert scores["nine_patterns"]["confusion"]["diamond"] == {"diamond": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat,pattern\n1,2,trumpett\n", "Did you mean 'trumpet'"),
        ("x,y,pattern\n1,2,other\n", "columns lon, lat"),
        ("lon,lat,pattern\n500000,2,other\n", "not in degrees"),
    ],
)
def test_bad_labels_are_named(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_positions([tmp_path / "labels.csv"])

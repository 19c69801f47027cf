import json

import numpy as np
import pytest

from conf.errors import InputError
from models.folder import Model, load_model


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    model = Model.of({"kind": "multilane"}, {"weights": np.arange(3.0)})
    model.save(tmp_path)
    loaded = load_model("multilane", str(tmp_path))
    assert (loaded.version, loaded.arrays["weights"].tolist()) == (model.version, [0, 1, 2])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("card.json", json.dumps({"kind": "multilane", "format": 99}), "needs a newer Roadwright"),
        ("card.json", json.dumps({"kind": "junctions", "format": 1}), "is a junctions model"),
        ("weights.safetensors", "cut short", "not a model's folder"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, file, content, message):
    load_model("multilane").save(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        load_model("multilane", str(tmp_path))

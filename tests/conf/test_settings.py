import re
from pathlib import Path

import pytest

from conf.errors import InputError
from conf.settings import load_settings, setting_names


def test_an_assignment_overrides_the_file_which_overrides_the_default(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text("[matching]\nradius_m = 70\nnoise_m = 9\n", encoding="utf-8-sig")
    matching = load_settings(config, ["matching.noise_m=3"]).matching
    assert (matching.radius_m, matching.noise_m, matching.u_turn_m) == (70, 3, 80)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("matching.radius=9", "Did you mean 'matching.radius_m'"),
        ("h3_resolution=5", "Did you mean 'partition.h3_resolution'"),
        ("partition.h3_resolution=16", "partition.h3_resolution cannot be '16'"),
        ("matching.noise_m=nan", "matching.noise_m cannot be 'nan'"),
        ("matching.noise_m", "expected KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_settings(None, [assignment])


def test_the_manual_lists_exactly_the_settings():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert set(re.findall(r"^\| `(\w+\.\w+)`", manual, re.MULTILINE)) == set(setting_names())

import numpy as np
import pytest

from udfs.matching.datums import to_bd09, to_gcj02, to_wgs84


def test_a_place_in_chengdu_agrees_with_a_published_conversion():
    assert to_wgs84([104.07008157], [30.73199687], "gcj02")[0] == pytest.approx([104.06756309, 30.73437796], abs=2e-5)


@pytest.mark.parametrize(
    ("name", "shifted"), [("GCJ-02", to_gcj02), ("bd09", lambda lonlat: to_bd09(to_gcj02(lonlat)))]
)
def test_a_shift_is_undone_to_a_centimetre(name, shifted):
    true = np.random.default_rng(0).uniform((75, 18), (135, 53), (2000, 2))
    assert np.abs(shifted(true) - true).mean() > 1e-3
    assert np.abs(to_wgs84(*shifted(true).T, name) - true).max() < 1e-7

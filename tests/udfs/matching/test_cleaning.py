import numpy as np
import pandas as pd

from conf.settings import Settings
from tests.helpers import drive, fixes_at, match, pieces_from, road
from udfs.matching import bundles

STREET = [road((-100, 0), (9000, 0))]


def statuses(gps):
    return match(STREET, gps)["matched_points"]["status"].tolist()


def test_each_dropped_fix_keeps_its_row_and_its_reason():
    gps = fixes_at([(0, 0), (30, 0), (33, 0), (60, 0), (90, 5000), (120, 0), (150, 0)], [0, 3, 3, 6, 9, 12, 15])
    gps["accuracy"] = [5, 5, 9, 80, 5, 5, 5]
    assert statuses(gps) == ["matched", "matched", "duplicate", "inaccurate", "impossible_speed", "matched", "matched"]


def test_a_wild_first_or_last_fix_costs_no_other():
    gps = fixes_at([(0, 90_000), (0, 0), (30, 0), (60, 0), (0, 90_000)], np.arange(5) * 3)
    assert statuses(gps) == ["impossible_speed", "matched", "matched", "matched", "impossible_speed"]


def test_a_stay_keeps_only_its_ends():
    gps = fixes_at([(0, 0), (100, 0), (102, 3), (97, -2), (101, 0), (200, 0)], [0, 10, 70, 130, 190, 200])
    assert statuses(gps) == ["matched", "matched", "stay", "stay", "matched", "matched"]


def test_a_gap_splits_the_route_but_not_the_trip():
    tables = match(STREET, fixes_at([(0, 0), (50, 0), (1000, 0), (2000, 0), (2050, 0)], [0, 5, 1000, 2000, 2005]))
    assert tables["matched_points"]["status"][2] == "isolated"
    assert tables["traversals"][["seq", "from_m", "to_m"]].round().to_numpy().tolist() == [
        [0, 100, 150],
        [1, 2100, 2150],
    ]
    assert set(tables["traversals"]["trip_id"]) == {"a"}


def test_the_order_of_the_input_does_not_matter():
    gps = pd.concat([drive((0, 0), (900, 0)), drive((0, 4), (900, 4)), drive((900, 0), (0, 0), trip_id="b")])
    assert pieces_from(gps.sample(frac=1, random_state=1), Settings()).equals(pieces_from(gps, Settings()))


def test_no_trip_is_in_two_chunks(monkeypatch):
    monkeypatch.setattr("udfs.arrays.CHUNK_BYTES", 1)
    rows = bundles.pa.table({"trip_id": [1, 1, 1, 2, 3, 3, 4]})
    chunks = [chunk["trip_id"].to_pylist() for chunk in bundles.whole_trips(rows.to_batches(2))]
    assert chunks == [[1, 1, 1], [2], [3, 3], [4]]

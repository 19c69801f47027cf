"""An updated lake equals one built from nothing."""

import shutil

import numpy as np
import osmium
import pandas as pd
import pyarrow.parquet as pq
import pytest
from osmium.osm.mutable import Node, Way

from tests.helpers import assert_same_lakes, read, run


class EditedMap:
    """An extract that takes random edits, and writes each night's as OsmChange."""

    def __init__(self, path, seed):
        self.random, self.nodes, self.ways = np.random.default_rng(seed), {}, {}
        for each in osmium.FileProcessor(path):
            if each.is_node():
                self.nodes[each.id] = Node(id=each.id, version=1, location=(each.lon, each.lat))
            else:
                self.ways[each.id] = Way(id=each.id, version=1, nodes=[n.ref for n in each.nodes], tags=dict(each.tags))

    def edit(self, path):
        deleted, retagged, shortened, bent = (
            self.ways[n] for n in self.random.choice(list(self.ways), 4, replace=False)
        )
        moved = self.nodes[self.random.choice(bent.nodes)]
        moved.location = tuple(np.round(moved.location + self.random.normal(0, 1e-4, 2), 7))
        self.ways.pop(deleted.id).visible = False
        retagged.tags |= {"oneway": "-1"}
        shortened.nodes = shortened.nodes[: max(2, len(shortened.nodes) // 2)]
        new = max(*self.ways, deleted.id) + 1
        self.ways[new] = Way(
            id=new, version=0, nodes=[deleted.nodes[0], retagged.nodes[0]], tags={"highway": "service"}
        )
        with osmium.SimpleWriter(path) as writer:
            for each in (moved, deleted, retagged, shortened, self.ways[new]):
                each.version += 1
                writer.add(each)
        return deleted.id

    def write(self, path):
        with osmium.SimpleWriter(path) as writer:
            for each in (*self.nodes.values(), *self.ways.values()):
                writer.add(each)


def last_counts(lake):
    runs = read(lake, "runs")
    return {row.stage: dict(row.counts or ()) for row in runs[runs["run"] == runs["run"].max()].itertuples()}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_nights_of_diffs_and_gps_add_up(spark, tmp_path, town_files, fleet, seed):
    lake, roads, gps = tmp_path / "lake", EditedMap(town_files[0], seed), tmp_path / "gps"
    trips = fleet.gps[fleet.gps["trip_id"].isin(fleet.gps["trip_id"].unique()[:300])]
    # Each night ends in the middle of a trip.
    middles = trips.groupby("trip_id")["time"].median().sort_values()
    night = np.searchsorted(middles.iloc[[200, 290]], trips["time"])

    def update(*arguments):
        assert run("run", "--roads", town_files[0], "--lake", lake, "--only", "side-roads", *arguments) == 0
        return last_counts(lake)

    gps.mkdir()
    trips[night == 0].assign(lon=trips["lon"] + 1e-4).to_csv(gps / "1.csv")
    update("--gps", gps)
    before = read(lake, "segments")

    trips[night == 0].to_csv(gps / "1.csv")  # corrected
    trips[night == 1].to_parquet(tmp_path / "tonight.parquet")
    shutil.copy(tmp_path / "tonight.parquet", gps / "2.parquet")
    deleted = roads.edit(tmp_path / "1.osc.gz")
    update("--gps", gps, "--changes", tmp_path / "1.osc.gz")
    changes, after = (
        read(lake, "changes").query("table == 'segments'").set_index("id")["change"],
        read(lake, "segments"),
    )
    assert set(changes) == {"added", "removed", "data_changed"}
    assert set(changes.index[changes == "added"]) == set(after["segment_id"]) - set(before["segment_id"])
    assert set(changes.index[changes == "removed"]) >= set(before.loc[before["way_id"] == deleted, "segment_id"])
    assert len(changes) < len(before) / 2

    roads.edit(tmp_path / "2.osc")
    assert "matching" in update("--gps", tmp_path / "tonight.parquet", "--changes", tmp_path / "2.osc")  # a copy
    trips[night == 2].to_parquet(gps / "2.parquet")  # written anew with the next day
    counts = update("--gps", gps)
    assert "network" not in counts
    assert (night == 2).sum() < counts["matching"]["matched_in_this_run"] < len(trips) / 4
    assert counts["matching"]["fixes_read"] == counts["matching"]["matched_points"] == len(trips)

    roads.write(tmp_path / "new.osm.pbf")
    trips.to_parquet(tmp_path / "all.parquet")
    inputs = ["--roads", tmp_path / "new.osm.pbf", "--gps", tmp_path / "all.parquet"]
    assert run("run", *inputs, "--lake", tmp_path / "new", "--only", "side-roads") == 0
    assert_same_lakes(lake, tmp_path / "new")

    assert run("compact", "--lake", lake, "--keep-runs", 3) == 0
    assert_same_lakes(lake, tmp_path / "new")
    assert run("export", "--lake", lake, "--to", tmp_path / "out", "--run", 2, "--tables", "segments,traversals") == 0
    assert set(pd.read_parquet(tmp_path / "out/segments.parquet")["segment_id"]) == set(after["segment_id"])
    assert run("export", "--lake", lake, "--to", tmp_path / "out", "--run", 1, "--tables", "segments") == 2
    assert set(update("--gps", gps)) == {"compact"}


def test_erased_gps_is_in_no_file_and_does_not_come_back(town_lake, town_files, fleet, tmp_path):
    lake, gps = shutil.copytree(town_lake, tmp_path / "lake"), fleet.gps
    gone, cutoff = [gps["trip_id"].max(), gps["trip_id"].min()], gps["time"].quantile(0.1).floor("s")
    assert run("erase", "--lake", lake, "--trips", *gone, "--before", cutoff.isoformat()) == 0
    left = gps[~gps["trip_id"].isin(gone) & (gps["time"] >= cutoff)]
    checked = 0
    for path in filter(lambda path: path.is_file(), lake.rglob("*")):
        assert not any(trip.encode() in path.read_bytes() for trip in gone), path
        if path.suffix == ".parquet" and "trip_id" in pq.read_schema(path).names:
            rows, checked = pd.read_parquet(path), checked + 1
            assert not rows["trip_id"].isin(gone).any()
            for name in {"time", "first"} & set(rows):
                assert (pd.to_datetime(rows[name], unit="us", utc=True) >= cutoff).all()
    assert checked >= 6
    assert len(read(lake, "matched_points")) == len(left)
    assert run("export", "--lake", lake, "--to", tmp_path, "--run", 1, "--tables", "traversals") == 2

    gps[gps["trip_id"].isin(gone) | (gps["time"] < cutoff)].to_csv(tmp_path / "again.csv")
    assert (
        run("run", "--roads", town_files[0], "--gps", tmp_path / "again.csv", "--lake", lake, "--only", "matching") == 0
    )
    assert len(read(lake, "matched_points")) == len(left)
    assert read(lake, "rejects")["reason"].eq("it was erased").sum() == len(gps) - len(left)

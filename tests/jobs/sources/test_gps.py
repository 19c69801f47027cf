import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from deltalake import write_deltalake

from conf.errors import InputError
from conf.settings import load_settings
from jobs.matching.archive import updated_archive
from jobs.matching.checks import check_trip_sizes
from jobs.matching.trips import by_trip, in_pieces
from jobs.runner import open_job
from jobs.simulation.town import generate_town
from jobs.simulation.ways import to_lonlat, write_osm
from tests.helpers import START, build, drive, in_metres
from udfs.matching.datums import to_gcj02
from udfs.matching.fixes import from_bytes

GPS = drive((0, 0), (300, 0), step_s=2, trip_id="007")
EPOCH = GPS["time"].astype("int64")


def read_fixes(spark, path, *assignments):
    with open_job(spark, load_settings(None, assignments), {"gps": str(path)}, f"file:{path.parent}") as job:
        archive = updated_archive(job)
        rows, rejects = (
            in_pieces(job, by_trip(job, archive.bundles)).toArrow(),
            archive.rejects.frame.toArrow().to_pandas(),
        )
        return (
            rows["trip_id"].to_pylist(),
            from_bytes(rows["fixes"])[0],
            rejects,
            archive.counts["new_fixes"] + len(rejects),
        )


def as_gpx(gps, path):
    points = "".join(
        f'<trkpt lat="{r.lat}" lon="{r.lon}"><time>{r.time.isoformat()}</time></trkpt>' for r in gps.itertuples()
    )
    track = f"<trk><name>{gps['trip_id'][0]}</name><trkseg>{points}</trkseg></trk>"
    path.write_text(f'<gpx version="1.1" creator="test" xmlns="http://www.topografix.com/GPX/1/1">{track}</gpx>')


def as_text(gps, form):
    return gps.assign(time=gps["time"].dt.strftime(form))


def as_points(gps):
    return gpd.GeoDataFrame(gps[["trip_id", "time"]], geometry=gpd.points_from_xy(gps["lon"], gps["lat"]), crs=4326)


def as_one_row(gps, **columns):
    return gps[["trip_id", "time"]].head(1).assign(**{name: [value] for name, value in columns.items()})


def titled(gps, path):
    rows = gps.to_csv(index=False).splitlines()
    path.write_text("\n".join(["sep=,", "Fleet export, January,,", "", *rows[:4], ",,,", rows[0], *rows[4:], " ", ""]))


EXCEL = {"sep": ";", "decimal": ",", "index": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
FORMS = {
    "milliseconds.parquet": lambda gps, path: gps.assign(time=EPOCH // 1000).to_parquet(path),
    "seconds.csv.gz": lambda gps, path: gps.assign(time=EPOCH / 1e6).to_csv(path),
    "other_zone.csv.zip": lambda gps, path: gps.assign(time=gps["time"].dt.tz_convert("Asia/Kolkata")).to_csv(path),
    "digits.csv.xz": lambda gps, path: as_text(gps, "%Y%m%d%H%M%S").to_csv(path),
    "afternoon.csv.bz2": lambda gps, path: as_text(gps, "%Y/%m/%d %I:%M:%S %p").to_csv(path),
    "excel.csv": lambda gps, path: as_text(gps, "%d.%m.%Y %H:%M:%S").to_csv(path, **EXCEL),
    "apart.csv": lambda gps, path: as_text(gps, "%H:%M:%S").assign(Date=gps["time"].dt.date).to_csv(path),
    "named.tsv": lambda gps, path: (
        gps[::-1].set_axis(["Vehicle ID", "Timestamp (UTC)", "LNG", "Latitude"], axis=1).to_csv(path, sep="\t")
    ),
    "titled.csv": titled,
    "lines.jsonl": lambda gps, path: gps.to_json(path, orient="records", lines=True, date_format="iso"),
    "track.gpx": as_gpx,
    "list.csv": lambda gps, path: as_one_row(gps, POLYLINE=str(gps[["lon", "lat"]].to_numpy().tolist())).to_csv(path),
    "wkt.csv": lambda gps, path: as_points(gps).to_csv(path),
    "nanoseconds.parquet": lambda gps, path: gps.assign(time=gps["time"].dt.as_unit("ns")).to_parquet(path),
    "no_zone.parquet": lambda gps, path: gps.assign(time=gps["time"].dt.tz_localize(None)).to_parquet(path),
    "projected.parquet": lambda gps, path: as_points(gps).to_crs(32632).to_parquet(path),
    "lists.parquet": lambda gps, path: (
        as_one_row(gps, points=gps[["lon", "lat", "time"]].to_dict("records")).drop(columns="time").to_parquet(path)
    ),
}


def assert_is_the_trip(fixes):
    assert fixes["time"].tolist() == EPOCH.tolist()
    assert np.abs(np.column_stack([fixes["lon"], fixes["lat"]]) - GPS[["lon", "lat"]]).max(axis=None) < 2e-9


def test_every_form_gives_the_same_fixes(spark, tmp_path):
    for name, write in FORMS.items():
        write(GPS.assign(trip_id=f"007 {name}"), tmp_path / name)
    trips, fixes, rejects, _ = read_fixes(spark, tmp_path / "*.*", "gps.interval_s=2")
    assert (sorted(trip.removeprefix("track/") for trip in trips), rejects.to_csv(header=False)) == (
        sorted(f"007 {name}" for name in FORMS),
        "",
    )
    for own in np.split(fixes, len(FORMS)):
        assert_is_the_trip(own)


@pytest.mark.parametrize(
    ("write", "assignments"),
    [
        (
            lambda path: GPS.to_csv(path, header=False, encoding="utf-16"),
            ["gps.columns=,trip_id,time,lon,lat", "gps.encoding=utf-16"],
        ),
        (
            lambda path: as_text(
                GPS.assign(time=GPS["time"].dt.tz_convert("America/Denver")), "%-m/%-d/%y %-I:%M:%S %p"
            ).to_csv(path),
            ["gps.date_order=mdy", "gps.timezone=America/Denver"],
        ),
        (lambda path: GPS.assign(time=EPOCH / 86_400e6 + 25_569).to_csv(path), ["gps.time_unit=excel"]),
    ],
)
def test_a_setting_tells_what_a_file_does_not(spark, tmp_path, write, assignments):
    write(tmp_path / "gps.csv")
    trips, fixes, _, _ = read_fixes(spark, tmp_path / "gps.csv", *assignments)
    assert trips == ["007"]
    assert_is_the_trip(fixes)


def test_a_lake_table_gives_only_its_newest_rows(spark, tmp_path):
    for rows in (GPS.assign(trip_id="old"), GPS):
        write_deltalake(tmp_path / "table", rows, mode="overwrite", partition_by="trip_id")
    trips, fixes, _, _ = read_fixes(spark, tmp_path / "table")
    assert trips == ["007"]
    assert_is_the_trip(fixes)


def test_portos_published_trips_have_a_fix_every_15_s(spark, tmp_path, real_data):
    trips, fixes, _, _ = read_fixes(spark, Path(shutil.copy(real_data / "gps/porto_taxi.csv", tmp_path)))
    assert "1399392858620000523" in trips
    assert np.median(np.diff(fixes["time"])) == 15_000_000


def test_shifted_gps_is_refused_with_a_hint_and_converted_when_set(spark, tmp_path, fleet):
    write_osm(generate_town(), tmp_path / "town.osm.pbf", origin=(118, 32))
    gps = fleet.gps[fleet.gps["trip_id"].isin(fleet.gps["trip_id"].unique()[:40])].copy()
    true = to_lonlat(shapely.get_coordinates(in_metres(shapely.points(gps["lon"], gps["lat"]))), (118, 32))
    gps[["lon", "lat"]] = to_gcj02(true)
    gps.to_parquet(tmp_path / "gps.parquet")
    inputs = {"roads": tmp_path / "town.osm.pbf", "gps": tmp_path / "gps.parquet"}
    with pytest.raises(InputError, match=r"a steady 5\d\d m off the roads.*gcj02"):
        build(spark, "matching", **inputs)
    statuses = build(spark, "matching", "gps.crs=GCJ-02", **inputs)["matched_points"]["status"].to_numpy()
    assert (statuses == "matched").mean() > 0.99


def test_nanoseconds_near_1970_are_not_taken_for_seconds(spark, tmp_path):
    GPS.assign(trip_id=7, time=(pd.Timestamp(0) + (GPS["time"] - START)).dt.as_unit("ns")).to_parquet(
        tmp_path / "gps.parquet"
    )
    trips, fixes, _, _ = read_fixes(spark, tmp_path / "gps.parquet")
    assert (trips, fixes["time"][1]) == ([7], 2_000_000)


def test_unreadable_records_are_rejected_by_row(spark, tmp_path):
    bad = ["a,noon,9,47", "a,1,9,97", ",1,9,47", "a,1,9,5,47,5", "a,1,,47", "a,01/02/2026 10:00,9,47", "a,1,9"]
    (tmp_path / "gps.csv").write_text("\n".join(["trip_id,time,lon,lat", *(f"a,{n},9,47" for n in range(500)), *bad]))
    _, fixes, rejects, records = read_fixes(spark, tmp_path / "gps.csv", "partition.split_bytes=1024")
    assert (len(fixes), records) == (500, 507)
    assert sorted(rejects["position"]) == [f"row {number}" for number in range(501, 508)]
    assert set(rejects["source"]) == {str(tmp_path / "gps.csv")}


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("cut.parquet", lambda path: path.write_bytes(GPS.to_parquet()[:-30]), "cut short"),
        (
            "cut.csv.gz",
            lambda path: (drive((0, 0), (3e5, 0)).to_csv(path), path.write_bytes(path.read_bytes()[:-999])),
            "cut short",
        ),
        ("none.parquet", GPS[:0].to_parquet, "holds no fixes"),
        ("none.csv", GPS[:0].to_csv, "holds no fixes"),
        ("no_lat.parquet", GPS.drop(columns="lat").to_parquet, "the column 'lat' is missing"),
        ("utm.csv", GPS.assign(lon=500_000).to_csv, "not in degrees.*gps.crs"),
        ("china.csv", GPS.assign(lat=118).to_csv, "swapped, set gps.lon"),
        ("dates.csv", as_text(GPS, "%d/%m/%Y %H:%M:%S").to_csv, "In row 1, .*gps.date_order"),
        ("days.csv", GPS.assign(time=EPOCH / 86_400e6 + 25_569).to_csv, "gps.time_unit"),
        ("rounded.csv", GPS.assign(trip_id="1.39939E+18").to_csv, "spreadsheet has rounded"),
        ("latin.csv", lambda path: GPS.assign(trip_id="é").to_csv(path, encoding="cp1252"), "gps.encoding"),
        ("bare.csv", lambda path: GPS.to_csv(path, header=False), "no header.*gps.columns"),
        ("list.csv", as_one_row(GPS, polyline="[[9, 47], [9, 47.1]]").to_csv, "gps.interval_s"),
        ("endless.csv", lambda path: path.write_text("trip_id,time,lon,lat\n" + "a" * (17 << 20)), "longer than 16 MB"),
        ("swapped.parquet", GPS.assign(lon=GPS["lat"], lat=GPS["lon"]).to_parquet, "no fix lies near the roads"),
        ("lone.parquet", GPS.assign(trip_id=range(len(GPS))).to_parquet, "most are 'isolated'"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(spark, tmp_path, town_files, name, write, message):
    write(tmp_path / name)
    is_matched = name in ("swapped.parquet", "lone.parquet")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        build(spark, "matching", roads=town_files[0], gps=tmp_path / name) if is_matched else read_fixes(
            spark, tmp_path / name
        )


def test_a_trip_past_the_limit_is_refused(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.matching.checks.TRIP_FIXES", 10)
    bundles = spark.createDataFrame([("a", 6), ("b", 6), ("a", 4)], "trip_id string, count long")
    check_trip_sizes(bundles, 16)
    with pytest.raises(InputError, match="over 10 fixes"):
        check_trip_sizes(bundles.union(bundles), 32)

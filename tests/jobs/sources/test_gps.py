import pandas as pd
import pytest

from conf.errors import InputError
from conf.settings import load_settings
from jobs.matching.archive import updated_archive
from jobs.runner import open_job
from jobs.sources.trips import pieces_of
from tests.helpers import START, build, drive
from udfs.matching.fixes import from_bytes

GPS = drive((0, 0), (300, 0), step_s=1.5, trip_id="007")
EPOCH = GPS["time"].astype("int64")


def read_fixes(spark, path, *assignments):
    with open_job(spark, load_settings(None, assignments), {"gps": str(path)}, f"file:{path.parent}") as job:
        archive = updated_archive(job)
        rows, rejects = pieces_of(job, archive.bundles).toArrow(), archive.rejects.frame.toArrow().to_pandas()
        return (
            rows["trip_id"].to_pylist(),
            from_bytes(rows["fixes"])[0],
            rejects,
            archive.counts["new_fixes"] + len(rejects),
        )


FORMS = {
    "nanoseconds.parquet": lambda path: GPS.assign(time=GPS["time"].dt.as_unit("ns")).to_parquet(path),
    "no_zone.parquet": lambda path: GPS.assign(time=GPS["time"].dt.tz_localize(None)).to_parquet(path),
    "milliseconds.parquet": lambda path: GPS.assign(time=EPOCH // 1000).to_parquet(path),
    "seconds.csv.gz": lambda path: GPS.assign(time=EPOCH / 1e6).to_csv(path),
    "other_zone.csv": lambda path: GPS.assign(time=GPS["time"].dt.tz_convert("Asia/Kolkata")).to_csv(path, index=False),
    "excel.csv": lambda path: GPS.to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "named.tsv": lambda path: GPS.set_axis(["Trip ID", "Timestamp", "Longitude", "Latitude"], axis=1).to_csv(
        path, sep="\t"
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_fixes(spark, tmp_path, name):
    FORMS[name](tmp_path / name)
    trips, fixes, rejects, records = read_fixes(spark, tmp_path / name)
    assert (trips, records, len(rejects)) == (["007"], len(GPS), 0)
    assert fixes[["time", "lon", "lat"]].tolist() == list(zip(EPOCH, GPS["lon"], GPS["lat"], strict=True))


def test_nanoseconds_near_1970_are_not_taken_for_seconds(spark, tmp_path):
    GPS.assign(trip_id=7, time=(pd.Timestamp(0) + (GPS["time"] - START)).dt.as_unit("ns")).to_parquet(
        tmp_path / "gps.parquet"
    )
    trips, fixes, _, _ = read_fixes(spark, tmp_path / "gps.parquet")
    assert (trips, fixes["time"][1]) == ([7], 1_500_000)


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
        ("utm.csv", GPS.assign(lon=500_000).to_csv, "not in degrees"),
        ("swapped.parquet", GPS.assign(lon=GPS["lat"], lat=GPS["lon"]).to_parquet, "no fix lies near the roads"),
        ("lone.parquet", GPS.assign(trip_id=range(len(GPS))).to_parquet, "most are 'isolated'"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(spark, tmp_path, town_files, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        build(spark, "matching", roads=town_files[0], gps=tmp_path / name)

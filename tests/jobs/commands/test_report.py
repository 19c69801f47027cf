import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from benchmarks.browser import opened
from tests.helpers import read, run

HOSTILE = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"


@pytest.fixture(scope="module")
def report(town_lake, tmp_path_factory):
    """Of the town, with every road given a name that is markup."""
    lake = shutil.copytree(town_lake, tmp_path_factory.mktemp("report") / "lake")
    segments = DeltaTable(lake / "segments").to_pyarrow_dataset().to_table()
    shutil.rmtree(lake / "segments")
    write_deltalake(
        lake / "segments", segments.drop_columns("name").append_column("name", pa.repeat(HOSTILE, len(segments)))
    )
    for _ in range(2):
        assert run("report", "--lake", lake) == 0
    return lake / "report"


def drawn(page, prefix):
    page.wait_for_function("() => map.loaded() && !map.isMoving()")
    return page.evaluate(
        "(prefix) => map.queryRenderedFeatures().filter((each) => each.layer.id.startsWith(prefix)).length", prefix
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="`make test` installs Chromium")
def test_an_editor_can_go_through_the_findings_with_no_network(report, town_lake, tmp_path):
    side_roads = read(town_lake, "side_roads")
    with opened(report / "index.html") as (page, problems):
        assert all(drawn(page, layer) for layer in ("roads", "carriageways", "junctions", "side-roads"))
        every_road = drawn(page, "roads")
        page.get_by_label("Map scale").fill("5")
        page.wait_for_function("() => map.loaded()")
        assert 0 < drawn(page, "roads") < every_road

        page.get_by_label("Kind of finding").select_option("side_road")
        assert page.locator("#list button span").all_text_contents() == [HOSTILE] * len(side_roads)
        page.locator("#list button").first.click()
        assert drawn(page, "access_points") >= 2
        assert page.locator("#detail svg rect[fill='#ffd23f']").count() > 0
        page.get_by_text("It is not").click()
        with page.expect_download() as download:
            page.locator("#save").click()
        header, verdict = download.value.path().read_text().splitlines()
        assert header == "finding,verdict"
        assert verdict in {f"side_roads/{number},rejected" for number in side_roads["side_road_id"]}

        page.get_by_role("button", name="Summary").click()
        assert "matching" in page.locator("#summary").inner_text()
        assert (page.evaluate("() => window.hacked"), problems) == (None, [])


def test_it_names_no_trip_and_replaces_no_other_files(report, town_lake, tmp_path):
    assert "trip-" not in (report / "content.js").read_text()
    (tmp_path / "mine.txt").touch()
    assert run("report", "--lake", town_lake, "--to", tmp_path) == 2
    assert (tmp_path / "mine.txt").exists()

"""The seconds that north Anhui's selection takes, that its report takes to write, and that its first view takes."""

import shutil

from benchmarks.browser import opened
from benchmarks.harness import BIN, WORK, call, extract, show, timed
from jobs.snapshot import Snapshot

if __name__ == "__main__":
    shutil.rmtree(lake := WORK / "lake-report", ignore_errors=True)
    call(BIN / "roadwright", "run", "--roads", extract("cn_north_anhui_xuzhou"), "--lake", lake)
    show(**{stage: round(entry["seconds"], 1) for stage, entry in Snapshot(str(lake)).ledger.latest.items()})
    show(written_s=timed(BIN / "roadwright", "report", "--lake", lake))
    with opened(lake / "report/index.html") as (page, problems):
        show(first_view_s=int(page.locator("body").get_attribute("data-drawn-ms") or 0) / 1000, problems=problems)
        page.screenshot(path=WORK / "report.png")

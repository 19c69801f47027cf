"""A report in headless Chromium."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Error, Page, sync_playwright

OPTIONS = ("--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking")


@contextmanager
def opened(report: Path) -> Iterator[tuple[Page, list[str]]]:
    """The page, offline, once its map is drawn; and a list that gathers its errors and any request to a network."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OPTIONS)
        page, problems = browser.new_page(viewport={"width": 1440, "height": 860}, offline=True), list[str]()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: problems.extend([message.text] * (message.type == "error")))
        page.on("request", lambda request: problems.extend([request.url] * request.url.startswith("http")))
        page.goto(report.as_uri())
        try:
            page.wait_for_selector("body[data-drawn-ms]")
        except Error as error:
            raise AssertionError(problems) from error
        yield page, problems
        browser.close()

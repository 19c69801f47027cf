"""An input given as a URL. A broken download goes on where it was, and an unchanged file is not fetched again."""

import fcntl
import hashlib
import http.client
import shutil
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from conf.cache import cache_folder
from conf.errors import InputError
from jobs.locations import local_path, make_folder

TRIES, TIMEOUT_S = 4, 60


def is_url(location: str) -> bool:
    """Whether it is one to download."""
    return location.startswith(("http://", "https://"))


def downloaded(url: str) -> Path:
    """The file in the cache. A URL's query may hold a token, so no message or table shows it."""
    local_path(url)  # refuses a password
    shown = urlsplit(url)._replace(query="", fragment="").geturl()
    folder = make_folder(cache_folder() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16])
    target = folder / (Path(unquote(urlsplit(url).path)).name.lstrip("._") or "download")
    with (folder / "_lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for _ in range(TRIES):
            try:
                return _fetch(url, target)
            except HTTPError as error:
                if error.code == HTTPStatus.NOT_MODIFIED:
                    return target
                if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    raise InputError(f"{shown}: the server answers {error.code} {error.reason}.") from error
                (folder / "_part").unlink(missing_ok=True)
                cause = error.reason
            except (OSError, http.client.HTTPException) as error:
                cause = str(getattr(error, "reason", type(error).__name__))
    raise InputError(f"{shown}: the download failed ({cause}). Run again to go on from where it broke off.")


def _fetch(url: str, target: Path) -> Path:
    """`_version` holds the server's name for the version that the part, or else the target, is of."""
    part, version_file, headers = target.with_name("_part"), target.with_name("_version"), {}
    version = version_file.read_text() if version_file.exists() else ""
    if version and part.exists():
        headers = {"Range": f"bytes={part.stat().st_size}-", "If-Range": version}
    elif version and target.exists():
        headers = {"If-None-Match" if version.endswith('"') else "If-Modified-Since": version}
    with urlopen(Request(url, headers=headers), timeout=TIMEOUT_S) as response:  # noqa: S310
        with part.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            version_file.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified") or "")
            shutil.copyfileobj(response, file)
        if response.length:
            raise http.client.IncompleteRead(b"")
    return part.replace(target)

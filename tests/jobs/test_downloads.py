import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from conf.errors import InputError
from jobs.downloads import downloaded


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It breaks off after `at_most` bytes of each answer."""
    monkeypatch.setattr("jobs.downloads.cache_folder", lambda: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = SimpleNamespace(content=bytes(range(250)) * 4, tag='"1"', at_most=150, sent=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if "roads" not in self.path:
                return self.send_error(404)
            start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == site.tag else 0
            body = b"" if self.headers["If-None-Match"] == site.tag else site.content[start:]
            self.send_response(206 if start else 200 if body else 304)
            self.send_header("ETag", site.tag)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            site.sent += len(body[: site.at_most])
            return self.wfile.write(body[: site.at_most])

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        site.url = f"http://127.0.0.1:{running.server_port}/roads.osm.pbf?token=secret"
        yield site
        running.shutdown()


def test_a_download_goes_on_where_it_broke_off_and_is_not_repeated(server):
    with pytest.raises(InputError, match=r"roads\.osm\.pbf: the download failed"):
        downloaded(server.url)
    for _ in range(2):
        file = downloaded(server.url)
        assert (file.name, file.read_bytes(), server.sent) == ("roads.osm.pbf", server.content, 1000)


def test_a_file_that_changes_meanwhile_is_fetched_from_its_start(server):
    with pytest.raises(InputError):
        downloaded(server.url)
    server.content, server.tag, server.at_most = b"new" * 300, '"2"', 1000
    assert downloaded(server.url).read_bytes() == server.content


def test_a_refusal_is_named(server):
    with pytest.raises(InputError, match="404"):
        downloaded(server.url.replace("roads", "other"))

"""The page's files, as the daemon serves them. tests/browser has what they do."""

from daemon import Daemon
from http_api import HTTP, api_of
from programs import ROOT

TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def test_each_file_is_served_as_it_is_with_no_token(tmp_path):
    files = {f"/{path.name}": path for path in (ROOT / "server/page").iterdir()}
    with Daemon(tmp_path, *HTTP, token="secret") as daemon, api_of(daemon).connect() as client:
        for target, path in {**files, "/": files["/index.html"]}.items():
            response = client.ask(target, headers={"Authorization": None})
            assert (response.status, response.headers.get_content_type()) == (200, TYPES[path.suffix])
            assert "script-src 'self';" in response.headers["Content-Security-Policy"]
            assert response.read() == path.read_bytes()


def test_a_browser_keeps_the_files_of_this_build_alone(tmp_path):
    with Daemon(tmp_path, *HTTP) as daemon, api_of(daemon).connect() as client:
        first = client.ask("/")
        page = first.read()
        for tag, status, body in ((first.headers["ETag"], 304, b""), ('"another"', 200, page)):
            response = client.ask("/", headers={"If-None-Match": tag})
            assert (response.status, response.read()) == (status, body)
        api_of(daemon).error(403, "/", headers={"Host": "other.example"})
        api_of(daemon).error(404, "/../Makefile")

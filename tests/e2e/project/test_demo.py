"""deploy/demo.sh, which is the end of `make run`."""

import gzip
import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from daemon import NOBODY, public_directory, wait_until
from programs import BUILD, HAYRAKE, HAYRAKED, ROOT, TIMEOUT_SECONDS, count, output_of


def demo(directory, build=BUILD, script=ROOT / "deploy/demo.sh", **options):
    command = [script, build, directory]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options)


def test_a_relative_directory_is_counted_and_nothing_is_left(tmp_path):
    (tmp_path / "-my logs").mkdir()
    (tmp_path / "-my logs/a.log").write_text("one two\nthree\n")
    (tmp_path / "link").symlink_to("-my logs")
    for name in ("-my logs", "link/", "~/link", f"../{tmp_path.name}/link"):
        done = demo(name, cwd=tmp_path, env={**os.environ, "HOME": str(tmp_path)})
        assert done.returncode == 0 and "not complete" not in done.stderr, done.stderr
        assert re.search(r"\b2 +3 +14 .*/a\.log", done.stdout)
        assert not Path(re.search(r"listening on unix:(\S+)", done.stderr)[1]).parent.exists()


def test_unreadable_files_are_named_and_are_no_failure():
    with public_directory() as home:
        for program in (HAYRAKE, HAYRAKED, ROOT / "deploy/demo.sh"):
            shutil.copy(program, home)
        (home / "logs").mkdir()
        (home / "logs/open.log").write_text("one\n")
        (home / "logs/secret.log").touch(mode=0)
        done = demo("logs", home, home / "demo.sh", cwd=home, user=NOBODY if os.geteuid() == 0 else None)
    assert done.returncode == 0, done.stderr
    assert "secret.log: unreadable" in done.stderr and "not complete" in done.stderr
    assert re.search(r"\b1 +1 +4 .*/open\.log", done.stdout)


def test_what_cannot_run_fails_with_the_cause(tmp_path):
    done = demo(tmp_path / "none")
    assert done.returncode == 2 and "is not a directory" in done.stderr
    done = demo(tmp_path, build=tmp_path)
    assert done.returncode == 2 and "did not start" in done.stderr


def test_the_last_result_is_the_answer_to_the_question_of_the_readme(tmp_path):
    lines = output_of(ROOT / "deploy/demo.sh", BUILD, tmp_path, BUILD / "example").splitlines()
    web = BUILD / "example/web"
    requests = (web / "access.log").read_bytes() + gzip.decompress((web / "access.log.1.gz").read_bytes())
    assert lines[-1].split() == [str(len(re.findall(rb'" 5\d\d ', requests))), "total"]
    assert any(line.endswith("2026-03-01T14:05:00Z") for line in lines)


def test_the_last_line_is_a_command_that_serves_the_page(tmp_path):
    logs, url = tmp_path / "it's my logs", tmp_path / "url"
    logs.mkdir()
    (logs / "a.log").write_text("one\ntwo\n")
    command = demo(logs).stderr.splitlines()[-1]
    with url.open("w") as output, subprocess.Popen(["bash", "-c", f"exec {command}"], stdout=output) as web:
        try:
            address, token = wait_until(
                lambda: re.match(r"http://(.*)/#token=(.*)\n", url.read_text())
            ).groups()
            with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request("GET", "/")
                page = connection.getresponse()
                assert page.status == 200 and page.headers.get_content_type() == "text/html" and page.read()
                body = json.dumps({"words": [str(logs)]})
                headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
                connection.request("POST", "/api/v1/count", body, headers)
                assert json.load(connection.getresponse())["total"] == count(logs)["total"] == {"lines": 2}
        finally:
            web.terminate()

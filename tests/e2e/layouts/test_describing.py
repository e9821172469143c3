"""Layouts that users describe: the manual's example, where descriptions are found, and their mistakes."""

import os
import re
import time

import pytest

from asking import by_key
from daemon import Daemon
from programs import ROOT, count, run

RELAY_LOG, RELAY = re.findall(r"```\n(.*?)```", (ROOT / "docs/describing.md").read_text(), re.DOTALL)[:2]
SETTLE_SECONDS = 2.1


@pytest.fixture
def layouts(tmp_path):
    folder = tmp_path / "config/hayrake/layouts"
    folder.mkdir(parents=True)
    (folder / "relay.layout").write_text(RELAY)
    (tmp_path / "log").write_text(RELAY_LOG)
    return folder


def test_the_manuals_example_needs_no_option(tmp_path, layouts):
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / "config")}
    result = count("--where=took>1s", "--by=_layout,client", tmp_path / "log", env=env)
    assert (by_key(result), result["complete"]) == ({("relay", "192.0.2.1"): 1}, True)
    done = run("--check-layouts", env=env)
    assert (done.returncode, done.stdout.decode()) == (0, f"{layouts}/relay.layout: ok, 3 expect lines\n")
    assert (
        b"\nrelay: the delivery log of our mail relay\n    client, worker"
        in run("--list-layouts", env=env).stdout
    )


def test_a_description_may_be_saved_on_windows(layouts):
    (layouts / "relay.layout").write_bytes(("\ufeff" + RELAY).replace("\n", "\r\n").encode())
    assert run("--check-layouts", "--layouts", layouts).returncode == 0


@pytest.mark.parametrize(
    "old, new, says",
    [
        ("info | error", "info | warn", "line 12: _level is 'info | error'"),
        ("${worker:number}", "${worker:digits3}", "line 11: the example is read as"),
        ("continues  indented", "", "line 11: '  550 no such user' does not fit"),
        ("expect", "# expect", "it has 0 expect lines"),
    ],
)
def test_the_check_names_what_does_not_hold(layouts, old, new, says):
    (layouts / "relay.layout").write_text(RELAY.replace(old, new))
    done = run("--check-layouts", "--layouts", layouts)
    assert done.returncode == 1 and says in done.stdout.decode()


def test_the_check_agrees_with_the_tests_of_the_layouts_that_are_built_in():
    done = run("--check-layouts", "--layouts", ROOT / "server/layouts/known")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "text, says",
    [
        ("line $a\nlien $b\n", "line 2: there is no directive 'lien'"),
        ("line ${a:colour}\n", "line 1:"),
        ("line $($a\n", "line 1:"),
        ("line $a\nunit days a\n", "line 2: 'days' is not one of"),
        ("line $a\nlevels x=loud\n", "line 2:"),
        ("syntax json\n", "needs a has"),
        ("line $a\ntime-format %Q\n", "line 2:"),
        ("line $a\n" * 300, "at most 256 rules"),
        ("#" * 300_000, "at most 256 KiB"),
    ],
    ids=range(9),
)
def test_a_mistake_stops_the_program_with_its_place(tmp_path, layouts, text, says):
    (layouts / "bad.layout").write_text(text)
    done = run("--layouts", layouts, "--events", tmp_path / "log")
    assert done.returncode == 2 and b"bad.layout" in done.stderr and says in done.stderr.decode()


def test_a_users_description_replaces_one_that_is_built_in(tmp_path, layouts):
    (layouts / "relay.layout").rename(layouts / "haproxy.layout")
    result = count("--layouts", layouts, "--layout=haproxy", "--by=result", tmp_path / "log")
    assert by_key(result) == {"ok": 1, "bounce": 1}


def test_a_daemon_knows_its_own_layouts(tmp_path, layouts):
    with Daemon(tmp_path, "--layouts", layouts) as daemon:
        result = count("--server", daemon.address, "--layout=relay", "--by=_level", tmp_path / "log")
        assert by_key(result) == {"info": 1, "error": 1}
        done = run("--server", daemon.address, "--layout=nothing", tmp_path / "log")
        assert done.returncode == 2 and b"there is no layout 'nothing'" in done.stderr


def test_a_remembered_result_goes_with_its_description(tmp_path, layouts):
    (tmp_path / "log").write_text(RELAY_LOG * 20000)
    time.sleep(SETTLE_SECONDS)
    args = ["--state", tmp_path / "state", "--layouts", layouts, "--by=_level", tmp_path / "log"]
    assert by_key(count(*args)) == {"info": 20000, "error": 20000}
    (layouts / "relay.layout").write_text(RELAY.replace("bounce=error", "bounce=fatal"))
    assert by_key(count(*args)) == {"info": 20000, "fatal": 20000}


def test_a_template_of_many_choices_takes_time_in_proportion(tmp_path, layouts):
    (layouts / "relay.layout").write_text("line " + "$*a" * 40 + "b\n")
    (tmp_path / "log").write_text(("b" + "a" * 3000 + "\n") * 20)
    result = count("--layouts", layouts, "--by=_layout", tmp_path / "log")
    assert by_key(result) == {"lines": 20}


def test_a_few_lines_of_a_known_layout_are_found_among_other_json(tmp_path):
    other, request = '{"level":"info","msg":"up"}\n', '{"DownstreamStatus":500,"RequestPath":"/"}\n'
    (tmp_path / "log").write_text(other * 5 + request * 2 + other * 33)
    assert count("--where=status=500", tmp_path / "log")["total"]["events"] == 2


def test_the_keys_that_a_document_shares_serve_rules_and_measures(tmp_path, layouts):
    (layouts / "relay.layout").write_text(
        "syntax json\nrecords rows\nshared grade n\nhas k\nset _level $grade\n"
    )
    (tmp_path / "log").write_text('{"grade":"error","n":5,"rows":[{"k":1},{"k":2}]}')
    assert by_key(count("--layouts", layouts, "--by=_level", tmp_path / "log")) == {"error": 2}
    assert count("--layouts", layouts, "--sum=n", tmp_path / "log")["total"] == {"sum:n": 10}


def test_seconds_are_made_of_minutes_and_hours(layouts):
    (layouts / "relay.layout").write_text("line $up_hours $up_minutes\nseconds up $up_hours $up_minutes\n")
    huge = "9" * 28
    result = count("--layouts", layouts, "--by=up", input=f"2 1.5\n{huge} 1\n".encode())
    assert by_key(result) == {"7290": 1, huge: 1}


@pytest.mark.parametrize(
    "rules, line, condition",
    [
        ("line $a $b\nset _both k=$a-$b\npairs _both = ,", "xx yy", "k=xx-yy"),
        ('line $a $b\nset c [{"key":"k","value":"$a-$b"}]\nattributes c', "xx yy", "k=xx-yy"),
        ('line $a $b\nset c {"k":"$a-$b"}', "xx yy", "c.k=xx-yy"),
        ("line $a $b\nset url /$a/$b\nset k $path", "xx yy", "k=/xx/yy"),
        ("line $a\nset _request GET /$a HTTP/1.1\nsplit method $k", "xx", "k=GET"),
        ("syntax json\nhas a\nset k ${a.b}", '{"a":[{"b":1},{"b":2}]}', "k~1,2"),
    ],
)
def test_a_condition_finds_a_value_that_is_no_part_of_its_line(layouts, rules, line, condition):
    (layouts / "relay.layout").write_text(rules + "\n")
    result = count("--layouts", layouts, "--where", condition, input=f"{line}\n".encode())
    assert result["total"]["events"] == 1


@pytest.mark.parametrize("own, hour", [("0301 08:00:00.000000", 10), ("20250301 08:00:00.000000", 8)])
def test_a_message_s_time_beats_its_syslog_heading_s_only_with_a_year(own, hour):
    line = f"Mar  1 10:00:00 node1 kubelet[7]: E{own}     412 sync.go:301] Could not sync\n"
    result = count("--tz=UTC", "--year=2025", "--every=1h", "--by=_layout", input=line.encode() * 3)
    assert by_key(result) == {(f"2025-03-01T{hour:02}:00:00Z", "klog"): 3}

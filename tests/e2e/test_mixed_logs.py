"""Logs that mix kinds of entry, or put a level or a client where a first look does not find it."""

import json

import pytest

from programs import count, run

TIME = "2026-03-01T10:00:00Z"
LATER = "2026-03-01T11:00:00Z"
ACCESS = '192.0.2.1 - - [01/Mar/2026:11:00:00 +0000] "GET / HTTP/1.1" 500 5 "-" "curl"'
SYSLOG = f"{TIME} web1 app[7]:"


def groups(tmp_path, lines, *options):
    (tmp_path / "f").write_text("".join(line + "\n" for line in lines))
    result = count("--tz=UTC", *options, tmp_path / "f")
    return {tuple(g["key"]): g["counts"]["events"] for g in result["groups"]}, result.get("warnings", [])


@pytest.mark.parametrize("usual", [f"{TIME} INFO started", f"{SYSLOG} started"])
@pytest.mark.parametrize(
    "entry",
    [
        json.dumps({"time": LATER, "level": "error", "status": 500}),
        f'time="{LATER}" level=error status=500',
        ACCESS,
    ],
)
def test_an_entry_of_another_kind_is_an_event_with_its_fields_and_time(tmp_path, usual, entry):
    found, [warning] = groups(tmp_path, [usual] * 5 + [entry] * 2, "--by=_time,status")
    assert found == {(TIME, None): 5, (LATER, "500"): 2}
    assert "2 lines are not" in warning and "line 6" in warning


@pytest.mark.parametrize(
    "later, warns",
    [
        (["INFO:     GET /", "ERROR:    failed"], True),
        (['{"a":1}', '{"a":2}'], True),
        (["working"] * 200, True),
        (["working"] * 199, False),
        (["java.io.IOException: closed", *["\tat a.B.c(B.java:1)"] * 300], False),
        ([json.dumps({"timestamp": LATER, "status": 500})], False),
    ],
)
def test_later_lines_that_look_like_entries_are_warned_of(tmp_path, later, warns):
    found, warnings = groups(tmp_path, [f"{TIME} INFO started"] * 5 + later, "--by=_level")
    assert found == {("info",): 5}
    assert ["line 5; --layout lines" in warning for warning in warnings] == [True] * warns


@pytest.mark.parametrize(
    "lines, levels",
    [
        ([f"ERROR {TIME} a", f" WARN {TIME} b", f" INFO {TIME} c"], ["error", "warn", "info"]),
        ([f'{TIME} level=info msg="got ERROR from a peer"'], ["info"]),
        ([f"{TIME} [LOG-FLUSH] ERROR a", f"{TIME} [ALERT-worker] INFO b"], ["error", "info"]),
        (["Mar 01, 2026 10:00:00 AM org.example.Pool start", "SEVERE: no connection"], ["error"]),
        (
            [f"{SYSLOG} E0301 10:00:01.000001  2 a.go:1] a", f"{SYSLOG} 2026-03-01 10:00:02,123 WARN b"],
            ["error", "warn"],
        ),
        (
            [f"{TIME} stdout F {ACCESS}", f"{TIME} stderr F 2026/03/01 10:00:00 [error] 7#7: a"],
            [None, "error"],
        ),
    ],
)
def test_the_level_is_the_entrys_own(tmp_path, lines, levels):
    assert groups(tmp_path, lines, "--by=_level") == ({(level,): 1 for level in levels}, [])


@pytest.mark.parametrize("prefix", [TIME, "[pod/web-1/nginx]", f"[pod/web-1/nginx] {TIME}"])
def test_a_collectors_prefix_is_neither_client_nor_host(tmp_path, prefix):
    assert groups(tmp_path, [f"{prefix} {ACCESS}"], "--by=client,host") == ({("192.0.2.1", None): 1}, [])


@pytest.mark.parametrize("document, indent", [([{"a": 1}], 2), ([{"a": 1}], None), ({"a": 1}, 2)])
def test_a_json_document_is_named_as_the_cause(tmp_path, document, indent):
    _, warnings = groups(tmp_path, [json.dumps(document, indent=indent)], "--by=_file")
    assert any("it is a JSON document" in warning for warning in warnings)


def test_comparing_a_time_points_to_the_window_options():
    done = run("--where", "_time>2026-03-01", "-")
    assert done.returncode == 2 and b"use --since and --until" in done.stderr

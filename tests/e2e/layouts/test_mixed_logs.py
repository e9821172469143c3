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
        f'time="{LATER}" k8s/pod=a sample#load=1 level=error status=500',
        ACCESS,
    ],
)
def test_an_entry_of_another_kind_is_an_event_with_its_fields_and_time(tmp_path, usual, entry):
    found = groups(tmp_path, [usual] * 5 + [entry] * 2, "--by=_time,status")
    assert found == ({(TIME, None): 5, (LATER, "500"): 2}, [])


@pytest.mark.parametrize(
    "first", [json.dumps({"time": TIME, "level": "info"}), f"time={TIME} level=info a=1"]
)
def test_text_among_named_fields_has_its_level_and_time(tmp_path, first):
    found = groups(tmp_path, [first] * 5 + [f"{LATER} ERROR no disk"] * 2, "--by=_time,_level")
    assert found == ({(TIME, "info"): 5, (LATER, "error"): 2}, [])


@pytest.mark.parametrize("lead", ["\0", "\ufeff"])
def test_nuls_and_marks_before_lines_do_not_change_their_layout(tmp_path, lead):
    lines = ["restarts:", *[f"  at {LATER}"] * 20]
    found, _ = groups(tmp_path, [lead + line for line in lines], "--lenient", "--by=_layout")
    assert found == groups(tmp_path, lines, "--by=_layout")[0] == {("lines",): 21}


def test_a_line_that_starts_with_a_level_starts_an_event(tmp_path):
    found, _ = groups(
        tmp_path, [f"{TIME} INFO up"] * 5 + ["INFO:     GET /", "ERROR:    failed"], "--by=_level"
    )
    assert found == {("info",): 6, ("error",): 1}


def test_a_containers_stack_trace_joins_the_event_of_its_stream(tmp_path):
    entry = [
        f"{TIME} stderr F 2026-03-01 10:00:00 ERROR failed",
        f"{TIME} stderr F java.io.IOException: closed",
        f"{TIME} stdout F 2026-03-01 10:00:00 INFO meanwhile",
        f"{TIME} stderr F \tat a.B.c(B.java:1)",
    ]
    for threads in ("-j1", "-j3"):
        found = groups(tmp_path, entry * 20000, threads, "--by=stream,_level")
        assert found == ({("stderr", "error"): 20000, ("stdout", "info"): 20000}, [])
        found = groups(tmp_path, entry * 20000, threads, "--by=stream", "--where=~B[.]java")
        assert found == ({("stderr",): 20000}, [])


@pytest.mark.parametrize(
    "later, is_doubtful",
    [
        (['{"a":1}', '{"a":2}'], True),
        (["working"] * 200, True),
        (["working"] * 199, False),
        (["java.io.IOException: closed", *["\tat a.B.c(B.java:1)"] * 300], False),
        (['{"status": 500}'], False),
    ],
)
def test_later_lines_that_look_like_entries_are_doubted(tmp_path, later, is_doubtful):
    found, warnings = groups(tmp_path, [f"{TIME} INFO started"] * 5 + later, "--by=_level", "--lenient")
    assert found == {("info",): 5}
    assert ["line 5; --layout lines" in warning for warning in warnings] == [True] * is_doubtful
    assert count("--by=_level", tmp_path / "f")["complete"] != is_doubtful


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


def test_comparing_a_time_points_to_the_window_options():
    done = run("--where", "_time>2026-03-01", "-")
    assert done.returncode == 2 and b"use --since and --until" in done.stderr


def test_a_containers_other_lines_keep_the_runtimes_times(tmp_path):
    lines = [f"{TIME} stdout F 2026-03-01 10:00:00 INFO up"] * 2 + [f"{LATER} stdout F GET /a 200 3 ms"] * 9
    assert groups(tmp_path, lines, "--by=_time") == ({(TIME,): 2, (LATER,): 9}, [])

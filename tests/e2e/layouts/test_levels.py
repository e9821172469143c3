"""`_level`: words, numbers on a layout's scale, and doubt about the rest."""

import pytest

from asking import ask, by_key, doubt, sure
from programs import count, run

PINO = '{"level":40,"time":1772323200000,"pid":1,"hostname":"h","msg":"a"}\n'
BARE = '{"level":40,"msg":"a"}\n'


@pytest.mark.parametrize("line", ['{"levelno":%d}', '{"level":%d,"level_number":%d}', "a=1 levelno=%d"])
def test_pythons_keys_have_pythons_scale(line):
    for number, name in {5: "trace", 10: "debug", 25: "info", 30: "warn", 40: "error", 50: "fatal"}.items():
        assert sure(line.replace("%d", str(number)) + "\n", "--by=_level") == {name: 1}


@pytest.mark.parametrize(
    "scale, levels",
    [
        ("syslog", {2: "fatal", 3: "error", 4: "warn", 6: "info", 7: "debug"}),
        ("pino", {10: "trace", 30: "info", 40: "warn", 50: "error", 60: "fatal"}),
        ("python", {10: "debug", 20: "info", 30: "warn", 40: "error", 50: "fatal"}),
        ("monolog", {100: "debug", 250: "info", 300: "warn", 400: "error", 550: "fatal"}),
        ("otel", {1: "trace", 5: "debug", 9: "info", 13: "warn", 20: "error", 21: "fatal"}),
        ("windows", {1: "fatal", 2: "error", 3: "warn", 4: "info"}),
        ("slog", {-4: "debug", 0: "info", 4: "warn", 8: "error"}),
    ],
)
def test_a_scale_can_be_given(scale, levels):
    text = "".join(f'{{"level":{number}}}\n' for number in levels)
    assert "--level-scale" in doubt(ask(text, "--by=_level"))
    found = sure(text, "--by=level,_level", "--level-scale", scale)
    assert found == {(str(number), name): 1 for number, name in levels.items()}


@pytest.mark.parametrize(
    "text",
    [
        "Mar  1 10:00:00 h app[1]: ERROR a\nMar  1 10:00:00 h app[1]: level=40 msg=a\n".replace(
            "Mar  1 10:00:00 h app[1]: level", "level"
        ),
        "level,name\n" + "info,root\n" * 3 + "40,root\n",
        PINO * 2000 + BARE,
        '{"level":"info"}\n' * 5000 + BARE,
    ],
    ids=range(4),
)
def test_one_number_on_no_known_scale_is_a_doubt(text):
    cause = doubt(ask(text, "--where=_level=warn"))
    assert "1 event has a number" in cause and f"line {len(text.splitlines())};" in cause
    assert ask(text, "--by=level")["complete"]


def test_a_word_beats_a_number():
    for line in (
        '{"level":4,"levelname":"Information"}',
        '{"severity":"info","level":50}',
        "lvl=info level=3",
    ):
        assert sure(line + "\n", "--by=_level") == {"info": 1}


def test_a_known_layout_gives_the_scale_also_to_a_window():
    assert sure(PINO * 3, "--by=_level", "--since=2026-01-01") == {"warn": 3}


def test_a_word_that_is_not_known_is_a_doubt():
    assert "line 2" in doubt(ask('{"level":"info"}\n{"level":"Fehlerhaft"}\n', "--where=_level>=warn"))


def test_a_file_with_levels_does_not_hide_one_without(tmp_path):
    (tmp_path / "with").write_text("2026-03-01 10:00:00 ERROR a\n")
    (tmp_path / "without").write_text("2026-03-01 10:00:00 <9> a\n")
    (tmp_path / "access").write_text('::1 - - [01/Mar/2026:11:00:00 +0000] "GET / HTTP/1.1" 500 5\n')
    (tmp_path / "empty").write_text("")
    result = count("--where=_level>=warn", tmp_path)
    assert "no event has a level" in doubt(result) and result["total"]["events"] == 1
    assert [row["path"] for row in result["files"] if row["status"] != "ok"] == [str(tmp_path / "without")]
    assert count("--where=_level>=warn", "--lenient", tmp_path)["complete"]


@pytest.mark.parametrize(
    "conditions, is_doubtful",
    [
        (["_level=error", "status>=500"], False),
        (["_level=error", "status<500"], True),
        (["_level!=error", "status<500"], True),
        (["x=error", "_level~^(?<x>.*)"], True),
    ],
)
def test_the_order_of_conditions_does_not_change_what_is_doubted(conditions, is_doubtful):
    text = '{"level":40,"status":200}\n{"level":"error","status":500}\n'
    for order in (conditions, conditions[::-1]):
        assert ask(text, *(f"--where={condition}" for condition in order))["complete"] != is_doubtful


def test_only_a_level_in_the_window_is_doubted():
    text = "time=2026-03-01T10:00:00Z level=40\ntime=2026-03-02T10:00:00Z level=info\n"
    assert doubt(ask(text, "--by=_level", "--since=2026-03-01"))
    assert sure(text, "--by=_level", "--since=2026-03-02") == {"info": 1}


def test_a_condition_on_the_level_takes_no_number_of_two_scales():
    for condition in ("_level>=40", "_level=10", "_level!=59"):
        done = run("--where", condition, "-")
        assert done.returncode == 2 and b"one level for pino and another for Python" in done.stderr
    for condition in ("_level=3", "_level<60", "_level>=400"):
        assert sure('{"level":"error"}\n', "--where", condition) == 1


def test_lenient_counts_a_number_of_no_scale_under_none():
    result = ask(BARE + '{"level":"info"}\n', "--by=_level", "--lenient")
    assert by_key(result) == {None: 1, "info": 1} and result["complete"] and len(result["warnings"]) == 1


def test_a_number_in_a_condition_is_on_the_given_scale():
    text = '{"level":3}\n' + '{"level":4}\n' * 2
    assert sure(text, "--level-scale=dotnet", "--where=_level=3") == 1
    assert sure(BARE, "--level-scale=python", "--where=_level>=40") == 1


@pytest.mark.parametrize(
    "line, level",
    [
        ("[2026/03/17 10:00:01] [ warn] [net] timeout", "warn"),
        ("2026-03-17 10:00:01 [error    ] failed", "error"),
        ("2026-03-17 10:00:00,000 - alert - INFO - sent", "info"),
        ("2026-03-17 10:00:02,000 [utility pool 1 worker thread number 2] WARN a.B - x", "warn"),
        ("Mar 17 10:00:01 mx dovecot: imap(ann): Error: broken", "error"),
        ('Mar 17 10:00:02 mx app[2]: {"msg":"no ERROR","level":"warn"}', "warn"),
        ('{"level":"http","message":"GET /"}', "info"),
    ],
)
def test_a_level_is_found_where_programs_put_it(line, level):
    assert sure(line + "\n", "--by=_level") == {level: 1}


@pytest.mark.parametrize("line", ["DEBUG = True", "CONFIG GET maxmemory", "TRACE / HTTP/1.1"])
def test_a_word_that_only_looks_like_a_level_starts_no_event(line):
    assert sure(f"2026-03-17 10:00:00 INFO it said\n{line}\n", "--by=_level") == {"info": 1}

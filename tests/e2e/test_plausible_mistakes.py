"""Queries and files that give a plausible wrong number unless they are read with care, or get a warning."""

import pytest

from programs import count, run


def ask(text, *options):
    return count("--tz=UTC", *options, "-", input=text.encode())


def levels(result):
    return {group["key"][0]: group["counts"]["events"] for group in result["groups"]}


@pytest.mark.parametrize("line", ['{"levelno":%d}', '{"level":%d,"level_number":%d}', "a=1 levelno=%d"])
def test_pythons_keys_have_pythons_scale(line):
    for number, name in {5: "trace", 10: "debug", 25: "info", 30: "warn", 40: "error", 50: "fatal"}.items():
        result = ask(line.replace("%d", str(number)) + "\n", "--by=_level")
        assert (levels(result), result.get("warnings", [])) == ({name: 1}, [])


def test_a_number_on_either_scale_gets_a_warning_unless_the_log_is_pinos():
    [warning] = ask('{"level":40,"message":"a"}\n', "--by=_level")["warnings"]
    assert "not as Python's" in warning
    assert not ask('{"level":40,"message":"a"}\n', "--by=level").get("warnings")
    result = ask('{"level":40,"msg":"a"}\n', "--by=_level")
    assert (levels(result), result.get("warnings", [])) == ({"warn": 1}, [])


@pytest.mark.parametrize("row", ["Total,,7", ",TOTAL:,7", '"Grand Total","",7'])
def test_a_row_of_totals_is_named(row):
    table = f"shop,town,sold\nTotal Wine,a,3\nsouth,total,4\n{row}\n"
    [warning] = ask(table, "--sum=sold")["warnings"]
    assert "1 row looks like a total" in warning and "line 4" in warning
    assert not ask(table, "--sum=sold", "--where=sold<7").get("warnings")


def test_csv_says_when_top_left_groups_out():
    for top, says in ((1, True), (2, False)):
        done = run("--by=a", "--top", top, "--format=csv", "-", input=b"a=1\na=1\na=2\n")
        assert (b"1 of 2 groups, and no row for the rest" in done.stderr, done.returncode) == (says, 0)


@pytest.mark.parametrize(
    "options, says",
    [
        (["--every=1h"], "has no time"),
        (["--by=_level"], "is not an entry"),
        (["--every=1h", "--where=_level=info"], "is not an entry"),
    ],
)
def test_a_banner_gets_one_warning(options, says):
    [warning] = ask("My server\n" + "2026-03-01 10:00:00 INFO up\n" * 5, *options)["warnings"]
    assert says in warning and "line 1" in warning


@pytest.mark.parametrize("option", ["--encoding", "--time-field"])
def test_an_empty_name_is_refused(option):
    done = run("--events", option, "", "-")
    assert done.returncode == 2 and f"{option} needs".encode() in done.stderr


@pytest.mark.parametrize(
    "condition, advice",
    [
        ("status=5xx", "class of statuses"),
        ('method="GET"', "quotes"),
        ("status=500 and method=GET", "its own --where"),
        ("status=500 OR status=502", "either value"),
        ("status=500,502", "a list"),
    ],
)
def test_a_habit_that_chooses_nothing_gets_a_hint(condition, advice):
    [warning] = ask("status=500 method=GET\n", "--where", condition)["warnings"]
    assert advice in warning


def test_a_plain_zero_or_a_condition_that_chooses_gets_no_hint():
    for condition, events in (("status=404", 0), ("status=5xx", 1)):
        result = ask("status=5xx method=GET\n", "--where", condition)
        assert (result["total"]["events"], result["warnings"]) == (events, [])

"""Mistakes in expressions, their limits, doubts and times. test_differential.py judges their values."""

import time

import pytest

from asking import ask, doubt, jsonl, sure
from daemon import Daemon
from programs import run


def refusal(*options):
    done = run(*options, "/no/such/file")
    assert (done.returncode, done.stdout) == (2, b"")
    return done.stderr.decode()


# The » stands before the mistake.
MISTAKES = [
    ("a = 1 »&& b = 2", "write and"),
    ("a »=~ 'x'", "write ~"),
    ("a in »[1, 2]", "in parentheses"),
    ("(a = 1 or b = 2»", "')' is missing"),
    ("a = 1»)", "closes nothing"),
    ("_text »|= 'x'", "_text like"),
    ("a > 1 »| stats count by b", "--by"),
    ("»{a='x'}", 'a = "x" and'),
    ("»where a > 1", "without 'where'"),
    ("»SELECT * from t", "without 'SELECT'"),
    ("a > 1 »order by b", "--sort"),
    ("a > »10KB", "10 * 1024"),
    ("a = 5*»", "wildcard"),
    ("»like(a, 'x%')", "come first"),
    ("a + »' ' + b = 'x y'", "concat(a, b)"),
    ("a = 1 »b = 2", "join conditions"),
    ("a »contains 'x'", "like"),
    ("1 < a »< 5", "a < x and x < b"),
    ("a = »'open", "not closed"),
    ("größe = »“x”", "straight quotes"),
    ("path = »/api", "a text goes in quotes"),
    ("client = »10.0.0.1", "a text goes in quotes"),
    ("day = »2026-03-01", "a date goes in quotes"),
    ("status = »5xx", "between 500 and 599"),
    ("a > 5%»", "0.05"),
    ("a = »null", "is null"),
    ("a is »5", "only null"),
    ("a = 1 or »'b'", "is no condition"),
    ("a »+ 1", "no condition"),
    ("»rond(a) = 1", "did you mean round?"),
    ("»ifnull(a, 0) = 1", "coalesce(a, b)"),
    ("»round(a, 1, 2) = 1", "round(x[, digits])"),
    ("»count() > 5", "function of a group"),
    ("a ~ »'('", "pattern"),
    ("a ~ »b", "in quotes"),
    ("_level > »'loud'", "not a level"),
    ("_time > »'soonish'", "soonish"),
    ("_time > »5", "a time in quotes"),
    ("a * 2 > »1s", "no unit"),
    ("»_pattern = 'x'", "key of --by"),
    ("a = 1 and " * 20 + "»b(c)" + " and a = 1" * 20, "no function 'b'"),
    ("a = 1\n\tand »b(c)", "no function 'b'"),
]


@pytest.mark.parametrize("marked, advice", MISTAKES)
def test_a_mistake_is_marked_before_anything_is_read(marked, advice):
    before, after = marked.split("»")
    message, shown, mark = refusal("--filter", before + after).splitlines()
    assert message.startswith("hayrake: --filter: ") and advice in message
    column = mark.index("^")
    assert shown[column:].startswith(after[:10]) and shown[:column].endswith(
        " ".join(before[-3:].split("\t")).replace("\n", " ")
    )
    assert len(shown) <= 80


def test_a_client_shows_the_mark_and_a_daemon_answers_in_one_line(tmp_path):
    with Daemon(tmp_path) as daemon:
        assert refusal("--server", daemon.address, "--filter", "rond(a) = 1").endswith("  rond(a) = 1\n  ^\n")
        error = daemon.connect().call("COUNT", "--filter", "rond(a)\n= 1", ".")
        assert "did you mean round?" in str(error)


def test_a_mark_shows_no_control_character():
    assert "\x1b" not in refusal("--filter", "a = '\x1b[31m' b")


@pytest.mark.parametrize(
    "options, advice",
    [
        (["--let", "a + 1"], "NAME = EXPR"),
        (["--let", "_a = 1"], "cannot start with _"),
        (["--let", "a = 1", "--let", "a = 2"], "given twice"),
        (["--let", "a = b + 1", "--let", "b = a + 1"], "depend on each other"),
        (["--let", "unused = rond(a)"], "did you mean round?"),
        (["--let", "t = a", "--time-field", "t"], "before any --let"),
        (["--filter", "_time > '5m'", "--shard", "0/2"], "different moments"),
    ],
)
def test_a_wrong_definition_is_refused(options, advice):
    assert advice in refusal(*options)


@pytest.mark.parametrize(
    "within, past, limit",
    [
        (["(" * 99 + "a = 1" + ")" * 99], ["(" * 50_000 + "a = 1"], "deeper"),
        (["not " * 98 + "a = 1"], ["not " * 30_000 + "a = 1"], "deeper"),
        (["a" + " + 0" * 99 + " = 1"], ["a" + " + 0" * 100 + " = 1"], "deeper"),
        (
            [" or ".join(f"a = {n}" for n in range(900))],
            [" or ".join(f"a = {n}" for n in range(1100))],
            "operations",
        ),
        (
            [f"a in ({','.join(map(str, range(19_000)))})"],
            [f"a in ({','.join(map(str, range(20_000)))})"],
            "20000",
        ),
        (["a = 1"] * 256, ["a = 1"] * 257, "256"),
        (["a = 1" + " " * 100_000] * 2, ["a = 1" + " " * 100_000] * 3, "256 KiB"),
    ],
    ids=["parentheses", "not", "sum", "or", "list", "count", "bytes"],
)
def test_each_limit_is_where_the_manual_says(within, past, limit):
    assert sure("a=1\na=-1\n", *(f"--filter={each}" for each in within)) == 1
    assert limit in refusal(*(f"--filter={each}" for each in past))


def test_fields_that_each_use_the_last_twice_take_no_longer():
    lets = ["--let=c0 = k = 'on'", "--let=n0 = a"]
    for n in range(1, 40):
        lets += [f"--let=c{n} = c{n - 1} or c{n - 1}", f"--let=n{n} = if(c0, n{n - 1}, n{n - 1})"]
    assert sure("k=on a=3s\nk=off a=4s\n", *lets, "--filter=c39 and n39 > 1s", "--sum=n39") == 3


@pytest.mark.parametrize("test", ["between 1 and 2", "in (1, 2, 3)"])
def test_comparisons_that_use_their_left_side_twice_take_no_longer(test):
    assert sure("a=1\na=5\n", "--filter", "(" * 40 + "a" + f" {test})" * 40) == 1


ODD = jsonl({"kind": "a", "v": 7}, {"kind": "b", "v": "1,500"})


@pytest.mark.parametrize(
    "options",
    [
        ["--filter", "kind = 'b' or v > 5"],
        ["--filter", "v > 5 or kind = 'b'"],
        ["--filter", "not (v > 5 and kind = 'a')"],
        ["--let", "x = if(kind = 'a', v)", "--sum", "x"],
    ],
)
def test_an_odd_value_that_cannot_matter_gets_no_warning(options):
    assert sure(ODD, *options) > 0


@pytest.mark.parametrize(
    "options",
    [
        ["--filter", "kind = 'c' or v > 5"],
        ["--filter", "v * 2 > 5"],
        ["--filter", "if(v > 5, 'big', 'small') = 'big'"],
        ["--filter", "round(v) ~ '^7'"],
        ["--filter", "v in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)"],
        ["--let", "k = 5 + 0", "--filter", "v > concat(k, '')"],
        ["--let", "x = bucket(v, 10)", "--by", "x"],
        ["--filter", "kind = 'b' or round(v) ~ '(?<digit>.)'", "--by", "digit"],
        ["--filter", "trim(if(v > 5, '[1, 2]', '[8, 9]')) > 3"],
        ["--let", "x = v > 5", "--filter", "v > 5 or x or v < 2", "--by", "x"],
    ],
)
def test_an_odd_value_that_may_matter_is_one_doubt(options):
    assert doubt(ask(ODD, *options)).startswith("1 value of 'v' has a separator")


def test_a_list_is_no_number_to_calculate_with():
    text = jsonl({"v": [1, 9]}, {"v": [9, "1,500"]})
    assert sure(text, "--filter", "v > 5") == 2
    assert "lists of numbers" in doubt(ask(jsonl({"v": [1, 9]}, {"v": "502, 200"}), "--filter", "v + 1 > 5"))


def test_a_field_is_a_condition_if_it_spells_a_truth():
    text = jsonl({"c": True}, {"c": "No"}, {"c": 1}, {"d": 1})
    assert [sure(text, "--filter", each) for each in ("c", "not c", "c = false", "c != true")] == [2, 2, 1, 2]
    assert "neither true nor false" in doubt(ask(jsonl({"c": "boom"}), "--filter", "c"))


def test_units_meet():
    text = jsonl({"a_ms": 1500, "b_s": 1, "took": "2s"})
    for holds in (
        "a_ms > b_s",
        "a_ms < took",
        "a_ms + b_s = 2500",
        "a_ms / b_s = 1.5",
        "bucket(a_ms, 1s) = 1000",
        "coalesce(b_s, a_ms) = 1s",
    ):
        assert sure(text, "--filter", holds) == 1, holds
    assert "has no unit" in doubt(ask("n=5\n", "--filter", "abs(n) > 1s"))


@pytest.mark.parametrize("limit", ["2 * 1s", "1s * 2", "4s / 2", "if(true, 2s, 1s)", "1s + 2 * 500ms"])
def test_a_duration_that_is_worked_out_is_still_one(limit):
    assert sure("a_ms=1500\na_ms=2500\n", "--filter", f"a_ms > {limit}") == 1
    assert "has no unit" in doubt(ask("n=150\n", "--filter", f"n > {limit}"))
    assert "has no unit" in doubt(ask("n=150\n", "--filter", f"n - ({limit}) > 0"))


def test_a_text_from_the_level_keeps_the_order_of_levels():
    text = jsonl({"level": "error"}, {"level": "fatal"}, {"level": "warn"}, {"level": "info"}, {"a": 1})
    assert sure(text, "--filter", "coalesce(_level, 'info') >= 'warn'") == 3
    assert sure(text, "--let", "l = coalesce(_level, 'info')", "--where", "l<warn") == 2


def test_a_measure_of_times_does_not_make_a_time_of_the_field_with_its_name():
    text = jsonl({"time": "2026-03-01T10:00:00Z", "last": "Smith"})
    assert sure(text, "--events", "--measure", "last = max(_time)", "--filter", "last = 'Smith'") == 1


@pytest.mark.parametrize(
    "option, events, advice",
    [
        ("--where=ip=10.0.0.0/33", 0, "not a range"),
        ("--where=ip!=10.0.0.0/33", 1, "not a range"),
        ("--filter=ip = '10.0.0.0/33'", 0, "not a range"),
        ("--filter=status in ('4xx', '3xx')", 0, "status between 400 and 499"),
        ("--filter=status > 1 and (ip != 'a' and status != '4xx')", 1, "status not between 400 and 499"),
        ("--filter=not (status = '4xx' or ip = 'a')", 1, "left no event out"),
        ("--filter=ip not like '11.*'", 1, "its wildcard is %"),
        (r"--filter=dir like 'C:\%'", 0, "is a plain %"),
        ("""--filter="peer" = '10.0.0.1'""", 0, "quotes make a text"),
    ],
)
def test_a_habit_that_chose_nothing_or_everything_gets_a_hint(option, events, advice):
    result = ask(jsonl({"status": 500, "ip": "10.0.0.1", "dir": "C:\\x"}), "--where=status>0", option)
    [warning] = result["warnings"]
    assert result["complete"] and result["total"]["events"] == events and advice in warning


def test_a_negation_that_left_an_event_out_gets_no_hint():
    assert sure("status=5xx\nstatus=200\n", "--filter", "status != '5xx'") == 1


@pytest.mark.parametrize("word, advice", [("start", "--since"), ("if", "--filter"), ("stones", "--help")])
def test_another_word_is_not_taken_for_a_slip(word, advice):
    assert advice in refusal(f"--{word}")


def test_a_let_is_a_field_to_every_option_in_any_order():
    text = "p=/A n=1\np=/a n=2\np=/b n=5\n"
    options = [
        "--by=p",
        "--where=big=false",
        "--let=big = twice > 5",
        "--let=twice = n * 2",
        "--let=p = lower(p)",
    ]
    assert sure(text, *options) == {"/a": 2}


def test_the_named_groups_of_a_filter_are_fields():
    text = "p=/a/1 took 5\np=/a/2 took 9\np=/b took 9\n"
    filters = ["--filter", r"p ~ '^/(?<p>\w+)/' and t > 6 and _text ~ 'took (?<t>\d+)'"]
    assert sure(text, *filters, "--by=p") == {"a": 1}


def test_a_result_states_the_times_of_its_expressions_in_full():
    now = int(time.time())
    result = ask(
        jsonl({"time": now - 7200}, {"time": now}), "--filter", "_time >= '1h' and _time > '2001-02-03'"
    )
    assert result["total"]["events"] == 1
    assert "1h" not in result["query"][0] and result["query"][0].endswith('_time > "2001-02-03T00:00:00Z"')


def test_events_without_a_time_put_a_comparison_of_times_in_doubt():
    text = jsonl(*[{"time": "2026-03-01T10:00:00Z"}] * 5, *[{"a": 1}] * 20)
    assert "no time" in doubt(ask(text, "--filter", "_time < '2026-01-01'"))


@pytest.mark.parametrize(
    "option, advice", [("--filter=a = GET", "a text goes in quotes"), ("--by=lower(a)", "name it with --let")]
)
def test_a_field_that_no_event_has_may_be_a_slip_of_syntax(option, advice):
    result = ask("a=GET\n", option)
    assert not result["complete"] and advice in result["warnings"][0]


def test_regexes_keep_to_the_bound_on_memory():
    regexes = " or ".join(f"a ~ '(?:(a|b+)[cd]*?){{1000}}{n}'" for n in range(1500))
    assert "--max-memory" in refusal("-j1", "--max-memory=64M", "--filter", regexes)


def test_a_number_is_equal_to_a_member_of_a_list_in_any_spelling():
    text = jsonl({"a": 200.0, "l": [404, 200]}, {"a": 200, "l": [404]}, {"a": "200.0", "l": "502, 200"})
    assert sure(text, "--filter=a = l") == sure(text, "--filter=l = a") == 2

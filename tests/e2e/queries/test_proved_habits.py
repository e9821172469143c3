"""A comparison is in doubt if the events show that it was meant otherwise, and only then."""

from pathlib import Path

import pytest

from asking import ask, doubt, jsonl, sure
from daemon import Daemon
from programs import run
from shards import run_shards

REQUESTS = jsonl(
    {"status": 200, "method": "GET", "path": "/cart", "took_ms": 90, "user": "al", "day": "2026-03-01"},
    {"status": 503, "method": "POST", "path": "/login", "took_ms": 5000, "day": "2025-12-31"},
)
MISTAKES = [
    (['--fail-if=count_if(status = "5xx") > 0'], "between 500 and 599"),
    (['--measure=n = sum(if(status = "500-599", took_ms))'], "a range"),
    (['--let=bad = status in ("4xx", "5xx")', "--by=bad"], "between 500 and 599"),
    (['--having=status = "5xx"', "--by=status"], "between 500 and 599"),
    (['--filter=status = "5xx" or method = "GET"'], "between 500 and 599"),
    (['--filter=status != "5xx"'], "not between 500 and 599"),
    (['--filter=lower(method) = "get,put"'], "a list"),
    (['--filter=path like "/c*"'], "its wildcard is %"),
    (['--filter="method" = "GET"'], "backticks"),
    (['--filter="status" >= "500"'], "backticks"),
    (["--filter=1 > 100"], "`1`"),
    (["--where=status=500,503"], "a list"),
    (["--where=status!=500, 503"], "not in"),
    (["--where=path=/c*", "--where=method=GET"], "a wildcard"),
    (["--where=user=-"], "user is null"),
    ([r"--where=~POST\|PUT"], "write | for either"),
    ([r"--where=method!~^\(POST\|PUT\)$"], "write | for either"),
]


@pytest.mark.parametrize("options, advice", MISTAKES)
def test_a_habit_that_would_have_fitted_is_a_doubt(options, advice):
    result = ask(REQUESTS, *options)
    assert advice in doubt(result) and not result["warnings"]
    lenient = ask(REQUESTS, "--lenient", *options)
    [warning] = lenient["warnings"]
    assert lenient["complete"] and advice in warning


@pytest.mark.parametrize(
    "option",
    [
        '--fail-if=count_if(status = "4xx") > 0',
        "--where=status=500,502",
        "--where=path=/x*",
        "--where=path=/c_r*",
        "--where=_route=/c*",
        r"--where=~PUT\|DELETE",
        '--filter="all" = "GET" or 1 = 0',
        '--filter=user = "-" or user is null',
    ],
)
def test_a_number_that_is_right_in_either_reading_is_complete(option):
    assert ask(REQUESTS, option)["complete"]


def test_a_text_that_the_log_has_is_meant_as_it_stands():
    text = jsonl({"accept": "*/*", "k": "a"}, {"accept": "text/html", "k": "b"})
    assert sure(text, "--where=accept=*/*") == 1
    assert ask(text, "--where=accept=*/*", "--where=k=b")["complete"]
    assert ask("ERROR|web|x\nINFO|db|y\n", r"--where=~ERROR\|db")["complete"]


@pytest.mark.parametrize("last, status", [("503", 1), ("5xx", 3), ("200", 0)])
def test_the_proof_is_the_same_from_shards_daemons_and_stored_results(tmp_path, monkeypatch, last, status):
    monkeypatch.chdir(tmp_path)
    Path("a").write_text("status=200 k=a\n" * 300)
    Path("b").write_text("status=200 k=a\n" * 300 + f"status={last} k=a\n")
    question = ['--fail-if=count_if(status = "5xx") > 0', '--filter=k != "x*" and k = "a"']
    question = [*question, tmp_path / "a", tmp_path / "b"]

    def verdict(*args):
        done = run(*args)
        return done.returncode, done.stderr

    wanted = verdict(*question)
    assert wanted[0] == status
    assert verdict("--merge", *run_shards(3, "--shard-size=1K", *question)) == wanted
    for form in ("--format=json", "--mergeable"):
        Path("stored").write_bytes(run(form, *question).stdout)
        assert verdict("--merge", "stored") == wanted
    with Daemon(tmp_path) as one, Daemon(tmp_path) as two:
        assert verdict("--server", one.address, "--server", two.address, *question) == wanted


@pytest.mark.parametrize(
    "option",
    [
        '--filter=took_ms > "1000"',
        '--filter="1s" < took_ms',
        '--measure=n = count_if(took_ms between "100" and "999")',
    ],
)
def test_a_number_in_quotes_is_a_doubt_where_the_order_of_texts_differs(option):
    assert "leave out the quotes" in doubt(ask(REQUESTS, option))


def test_a_number_in_quotes_is_no_doubt_where_the_orders_agree():
    assert sure(REQUESTS, '--filter=status >= "500"') == 1
    assert sure(REQUESTS, '--filter=day >= "2026"') == 1


@pytest.mark.parametrize(
    "option, advice",
    [
        ("--measure=n = count(status >= 500)", "count_if("),
        ("--fail-if=count(_bot) > 0", "count_if("),
        ("--measure=n = sum(2)", "`2`"),
        ('--measure=n = distinct("user")', "`user`"),
        (r"--regexp=\<POST\>|GET", r"write \b"),
        (r"--where=~\<POST", r"write \b"),
        (r'--filter=method ~ "(GET|POST)\>"', r"write \b"),
    ],
)
def test_what_cannot_be_meant_is_refused_with_what_to_write(option, advice):
    done = run(option, "-", input=REQUESTS.encode())
    assert (done.returncode, done.stdout) == (2, b"") and advice in done.stderr.decode()


def test_the_neighbours_of_those_mistakes_are_accepted():
    assert sure(REQUESTS, "--measure=n = count(1)") == 2
    assert sure(REQUESTS, "--measure=n = count(user)") == 1
    for options in (["--lenient", "-e", r"\<a\>"], ["-F", "-e", r"\<b"], ["-e", r"-\>"], ["-e", r"\\<b"]):
        assert sure("<a> -> \\<b\n", *options) == 1
    assert sure("from=<a@b>\n", "-e", r"[\<a][^\s\>]+") == 1


def test_an_expression_that_uses_a_full_list_of_values_is_a_doubt():
    many, few = ("".join(f"k={number}\n" for number in range(size)) for size in (200, 99))
    assert "first 100" in doubt(ask(many, '--measure=x = "99" in values(k)'))
    assert sure(few, '--measure=x = "98" in values(k)') is True
    assert len(sure(many, "--measure=x = values(k)")) == 100


@pytest.mark.parametrize("line", ["2026-03-01 10:00:00 INFO took={}\n", "a=1 b=2 took={} c=3\n"])
@pytest.mark.parametrize("option", ["--sum=took", "--where=took>6"])
def test_different_units_after_a_space_are_a_doubt(line, option):
    for one, other in (("5 s", "7 ms"), ("5 MB", "7 KB")):
        assert "different units" in doubt(ask(line.format(one) + line.format(other), option))
    for one, other in (("5 sec", "7 seconds"), ("5 for", "7 to"), ("5 ms", "7 s=1")):
        assert sure(line.format(one) + line.format(other), option) == (12 if "sum" in option else 1)


def test_units_after_a_space_are_read_as_the_message_advises():
    text = "10:00 INFO op=a took=5 s\n10:00 INFO op=b took=7 ms\n"
    assert sure(text, r"--where=~took=(?<value>\S+ \w+)", "--sum=value") == 5.007
    assert sure(text, "--where=op=b", "--sum=took") == 7


def test_units_after_a_space_are_compared_across_files_and_shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").write_text("a=1 took=5 s\n")
    Path("b").write_text("a=1 took=7 ms\n")
    for words in (["--sum=took", "a", "b"], ["--merge", *run_shards(2, "--sum=took", "a", "b")]):
        done = run(*words)
        assert done.returncode == 1 and b"such as ms and s" in done.stderr


def test_a_sum_of_tiny_numbers_keeps_its_digits():
    assert sure(jsonl({"n": 1e-10}, {"n": 1e-10}), "--sum=n") == 2e-10
    assert sure(jsonl({"n": -1.5e-9}), "--sum=n") == -1.5e-9

"""Patterns through the real program. tests/unit/test_measure.c has the fine points of their meaning."""

import gzip
import platform
import random
import sys
import tarfile

import pytest

from packing import tar
from programs import BUILD, MIB, ROOT, SANITIZE, count, output_of, peak_resident_bytes, run, totals

only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an x86-64 CPU")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def each(*patterns):
    return [word for pattern in patterns for word in ("-e", pattern)]


def write_after_hole(path, hole_bytes, content):
    with open(path, "wb") as file:
        file.seek(hole_bytes)
        file.write(content)


def test_counts_agree_with_perl():
    script = ROOT / "tests/patterns/compare_with_perl.py"
    patterns = 100 if SANITIZE else 1000
    output = output_of(
        sys.executable,
        "-B",
        script,
        BUILD / "tests/count_cut",
        "--seed=100",
        "--patience=60",
        f"--patterns={patterns}",
    )
    assert "equal and above zero" in output and "given up" not in output


def test_search_kernels_agree_with_the_obvious_search():
    assert len(output_of(BUILD / "tests/check_searches").split()) >= 2


@pytest.mark.release_only
def test_neon_search_kernels_agree_with_the_obvious_search():
    assert output_of("qemu-aarch64", BUILD / "tests/check_searches_arm").split() == ["scalar", "neon"]


def test_each_pattern_has_its_own_count_among_the_other_measures():
    result = count("-e", "a", "--bytes", "-e", "b$", "-l", "-e", "z", input=b"a b\r\na\nc")
    assert result["measures"] == ["match:a", "bytes", "match:b$", "lines", "match:z"]
    assert totals(result) == [2, 8, 1, 2, 0]


def test_a_pattern_file_saved_on_windows(tmp_path):
    (tmp_path / "patterns").write_bytes(b"\xef\xbb\xbfhit\r\n\r\nmiss\r\n")
    assert count("-f", tmp_path / "patterns", input=b"hit\nhit\n")["total"] == {
        "match:hit": 2,
        "match:miss": 0,
    }


def test_lines_end_with_their_archive_member(log):
    members = {"a": b"hit\nhi", "b": b"t\nhit", "c.gz": gzip.compress(b"\xef\xbb\xbfhit\r\n")}
    log.write_bytes(gzip.compress(tar(members, tarfile.PAX_FORMAT)))
    assert totals(count(*each("hit", "^h.t$"), log)) == [3, 3]


def test_utf16_is_matched_as_utf8():
    assert totals(count("-i", *each("^échec$", "^ok$"), input="ÉCHEC\r\nok\r\n".encode("utf-16"))) == [1, 1]


def test_the_hole_that_copytruncate_leaves_is_part_of_the_first_line(log):
    write_after_hole(log, 3 * MIB, b"hit\nhit\n")
    assert totals(count("--records", *each("hit", "^hit"), log)) == [2, 2, 1]


def test_a_match_across_the_edge_of_a_buffer(log):
    log.write_bytes(b"x" * (MIB - 2) + b"hit\n")
    assert totals(count(*each("hit", "x+h.t$"), log)) == [1, 1]


@pytest.mark.parametrize("options", [["-j", 1], ["-j", 3, "--io", "pread"], ["-j", 3, "--io", "mmap"]])
def test_one_file_on_several_threads(log, options):
    block = b"".join(b"id=%d took=%dms%b\r\n" % (n, n % 200, b" x" * (n % 50)) for n in range(1000))
    times = 20 * MIB // len(block)
    log.write_bytes(block * times)
    patterns = each("id=7 ", r"took=\d{3}ms", "ms$")
    assert totals(count(*options, *patterns, log)) == [times, 500 * times, 20 * times]


@pytest.mark.release_only
@pytest.mark.parametrize("options", [["-F", "-e", "hit"], ["-iwo", "-e", "HIT"], ["-i", "-e", "hit É"]])
def test_a_literal_in_a_giant_line_takes_little_memory(log, options):
    write_after_hole(log, 200 * MIB, "hit é\n".encode())
    with open(log.with_name("out"), "w+b") as out:
        assert peak_resident_bytes("-j", 2, "--io", "pread", "--total", *options, log, stdout=out) < 32 * MIB
        out.seek(0)
        assert out.read() == b"1\n"


def test_a_line_over_the_limit_is_left_out_by_regexes_alone(log):
    write_after_hole(log, 3 * MIB, b"hit\nhit\n")
    result = count("--max-line", "1M", *each("h.t", "hit"), log)
    assert totals(result) == [1, 2]
    assert result["files"][0]["status"] == "limit"
    assert "1 MiB (--max-line)" in result["files"][0]["detail"]


def test_a_line_that_exhausts_the_match_limit_is_left_out():
    result = count("-e", "^(a+)+b?$", input=b"aa\n" + b"a" * 40 + b"c\nab\n")
    assert totals(result) == [2]
    assert result["files"][0]["status"] == "limit"
    assert "match limit" in result["files"][0]["detail"]


def test_honest_work_on_a_long_line_is_within_the_limits():
    assert totals(count("-e", "^(a|b)*c", input=b"ab" * 100_000 + b"c\n")) == [1]
    result = count("-e", "^.*?b[cd]$", input=b"a" * 12_000_000 + b"bc\n")
    assert (result["complete"], totals(result)) == (True, [1])


# Left alone, these would take hours, and a search that steps back would take minutes in the next test.
@pytest.mark.skipif(SANITIZE == "thread", reason="TSan holds signals back while PCRE2's machine code runs")
@pytest.mark.parametrize(
    "pattern, content",
    [(r"(a+)+(b|c)\2", (b"a" * 21 + b"bd\n") * 40_000), (r"(a)[ab]*+\1[cd]", b"ab" * 4 * MIB + b"\n")],
    ids=["many slow lines", "one slow line"],
)
def test_a_timeout_ends_slow_matching(log, pattern, content):
    log.write_bytes(content)
    assert count("--timeout", 0.2, "-e", pattern, log)["statuses"] == {"cancelled": 1}


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], ["-i"], ["-w"], ["-x"], ["-o"]])
def test_a_literal_takes_linear_time_on_data_that_nearly_matches_everywhere(log, options):
    log.write_bytes(b"a" * 8 * MIB + b"\n")
    result = count("--timeout", 20, *options, *each("a" * 60_000, "a" * 59_999 + "e"), log)
    expected = {"-w": 0, "-x": 0, "-o": 8 * MIB // 60_000}.get("".join(options), 1)
    assert (result["complete"], totals(result)) == (True, [expected, 0])


@pytest.mark.release_only
@pytest.mark.parametrize("form", ["req={}", r"req={} took=\d+ms$"])
def test_ten_thousand_patterns(tmp_path, log, form):
    ids = [f"{number:08x}" for number in random.Random(1).sample(range(1 << 32), 10_000)]
    (tmp_path / "patterns").write_text("".join(form.format(id) + "\n" for id in ids))
    log.write_text("".join(f"req={id} took=5ms\n" * (place % 3) for place, id in enumerate(ids)))
    assert totals(count("-f", tmp_path / "patterns", log)) == [place % 3 for place in range(len(ids))]
    assert peak_resident_bytes("-f", tmp_path / "patterns", log) < 256 * MIB


@pytest.mark.release_only
def test_literals_that_end_alike_are_not_tried_one_by_one(tmp_path, log):
    """That would take half a minute."""
    addresses = [f"user{number}@example.com\n" for number in range(10_000)]
    (tmp_path / "patterns").write_text("".join(addresses))
    log.write_text("".join(addresses) * 100)
    result = count("-j", 1, "--timeout", 10, "-F", "-f", tmp_path / "patterns", log)
    assert (result["complete"], totals(result)) == (True, [100] * len(addresses))


@pytest.mark.release_only
@pytest.mark.parametrize(
    "form",
    [
        "https://cdn.example.com/bucket/customers/exports/2024/file-{:05}.csv",
        "Connection REFUSED.*user {:05}",
    ],
)
def test_regexes_that_begin_alike_are_not_tried_one_by_one(tmp_path, log, form):
    """That would take minutes."""
    lines = "".join(form.format(number) + "\n" for number in range(5000))
    (tmp_path / "patterns").write_text(lines)
    log.write_text(lines * 40)
    result = count("-j", 1, "--timeout", 10, "-f", tmp_path / "patterns", log)
    assert (result["complete"], totals(result)) == (True, [40] * 5000)


@pytest.mark.release_only
def test_short_regexes_that_compile_to_too_much_are_refused(tmp_path):
    bulky = "(" * 6 + r"\R*?\R*?" + "){2}" * 6
    (tmp_path / "patterns").write_text("".join(f"{number}{bulky}\n" for number in range(30_000)))
    done = run("-f", tmp_path / "patterns")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"more than 512 MiB when compiled" in done.stderr


@pytest.mark.parametrize(
    "options, message",
    [
        (each("fine", "a(b"), b"bad pattern 'a(b' at position 3: missing closing parenthesis"),
        (["-w", "-e", "a)(b"], b"bad pattern 'a)(b' at position 1: unmatched closing parenthesis"),
        (["-e", "ab\\"], b"at position 3"),
        (["-e", "\x1b[31m"], b"bad pattern '\\x1b[31m'"),
    ],
)
def test_a_bad_pattern_is_named_with_its_position(options, message):
    done = run(*options)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr


@pytest.mark.release_only
def test_literals_load_no_library():
    def loads_pcre2(*patterns):
        return b"libpcre2" in run(*each(*patterns), wrapper=["env", "LD_DEBUG=files"]).stderr

    words = [f"word{number}" for number in range(100)]
    assert not loads_pcre2("ERROR", r"10\.0\.0\.1", *words)
    assert loads_pcre2(r"took=\d+ms", *words)


@only_on_x86
@pytest.mark.release_only
@pytest.mark.parametrize("cpu", ["core2duo", "Opteron_G2"])
def test_a_list_of_literals_on_a_cpu_without_avx2_or_ssse3(cpu):
    patterns = each(r"word\d$", *(f"word{number}" for number in range(30)))
    result = count(*patterns, input=b"word1\nword12\n", wrapper=["qemu-x86_64", "-cpu", cpu])
    assert totals(result) == [1] + [{1: 2, 12: 1}.get(number, 0) for number in range(30)]

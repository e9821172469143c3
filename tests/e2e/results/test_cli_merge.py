"""--shard and --merge: the merged shards equal the whole, and what does not belong together is refused."""

import gzip
import io
import json
import os
import random
import tarfile

import pytest

from programs import ROOT, SANITIZE, count, run
from shards import assert_refused, run_shards, write

STORED = ROOT / "tests" / "stored" / "results-v1"
SEEDS = int(os.environ.get("HAYRAKE_SHARD_SEEDS", 10 if SANITIZE else 60))
PIECES = [b"hit", b"HIT", b"a", b"bb", b" ", b" ", b"\t", b"\n", b"\n", b"\r\n", b"\0", b"\xff", b"w" * 150]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def random_text(generator):
    mark = generator.choice([b"", b"", b"\xef\xbb\xbf"])
    return mark + b"".join(generator.choices(PIECES, k=generator.choice([0, 1, 5, 40, 300])))


def random_tar(generator):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in generator.choices(["z", "m", "a", "d/a"], k=generator.randrange(5)):
            member = tarfile.TarInfo(name)
            content = random_text(generator)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def random_content(generator):
    kind = generator.randrange(10)
    content = random_tar(generator) if kind in (0, 1) else random_text(generator)
    if kind == 2:
        return content.decode(errors="replace").encode("utf-16")
    if kind in (1, 3, 4):
        content = gzip.compress(content, mtime=0)
    return content[:-9] if kind == 4 else content


def make_random_tree(generator):
    directories = [b"tree"]
    os.mkdir(directories[0])
    for number in range(generator.randrange(25)):
        stem = generator.choice([b"a", b"Z", b"\xff", b"new\nline", "é".encode()])
        path = b"%s/%s%d%s" % (generator.choice(directories), stem, number, generator.choice([b"", b".log"]))
        kind = generator.randrange(12)
        if kind < 2:
            os.mkdir(path)
            directories.append(path)
        elif kind == 2:
            os.symlink(generator.choice([b".", b"absent", os.path.abspath(directories[-1])]), path)
        elif kind == 3:
            os.mkfifo(path)
        else:
            write(path, random_content(generator))
    return generator.choices([*directories, *[b"tree"] * 5, b"absent"], k=generator.randint(1, 3))


def random_query(generator):
    def some(choices):
        return [word for choice in choices if generator.random() < 0.3 for word in choice.split(" ")]

    patterns = some(["-e hit", "-e ^a", "-e t$", r"-e b\s+\w", "-e ^$", "-e w{200}"])
    modifiers = some(["-i", "-w", generator.choice(["-v", "-o"])]) if patterns else []
    measures = some(["--lines", "--records", "--bytes", "--words", "--byte 0"])
    return measures + patterns + modifiers + some(["--raw", "--follow", "--total", "--exclude *.log"])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_merged_shards_equal_the_whole(seed):
    generator = random.Random(seed)
    args = make_random_tree(generator) + random_query(generator)
    names = run_shards(generator.randint(1, 6), "--shard-size", generator.choice([1, 7, 64, 500]), *args)
    generator.shuffle(names)
    form = ["--format", generator.choice(["json", "json", "csv", "text"])]
    whole, merged = run(*form, *args), run(*form, "--merge", *names)
    assert whole.returncode != 2, whole.stderr
    assert (merged.stdout, merged.stderr, merged.returncode) == (whole.stdout, whole.stderr, whole.returncode)


def test_a_large_file_is_really_shared_out():
    write("big", b"line\n" * 1000)
    parts = [json.load(open(name)) for name in run_shards(3, "--shard-size", 50, "--total", "big")]
    assert all(200 < part["total"]["lines"] < 500 and part["files"][0]["partial"] for part in parts)


def test_the_text_of_a_shard_does_not_pass_for_the_whole():
    write("big", b"line\n" * 1000)
    lines = run("--shard", "1/3", "--shard-size", 50, "big", "big").stdout.decode().splitlines()
    assert [line.split(None, 1)[1] for line in lines] == ["big (part)", "big (part)", "total of shard 1/3"]


def test_shards_that_had_their_paths_in_different_orders_join_the_right_parts():
    write("a", b"line\n" * 1000)
    write("b", b"line\n" * 2000)
    for index, paths in enumerate(["aba", "baa", "aab"]):
        run("--format", "json", "--shard", f"{index}/3", "--shard-size", 50, "--output", index, *paths)
    result = count("--merge", 0, 1, 2)
    rows = [(row["path"], row["counts"]["lines"]) for row in result["files"]]
    assert (rows, result["statuses"]) == ([("a", 1000), ("b", 2000), ("a", 1000)], {"ok": 3})


def test_a_pattern_with_a_nul_merges():
    write("log", b"a\0b\na\\u0000b\n" * 50)
    write("patterns", b"a\0b\na\\u0000b\n")
    result = count("--merge", *run_shards(2, "--shard-size", 50, "-F", "-f", "patterns", "log"))
    assert result["total"] == {"match:a\0b": 50, "match:a\\u0000b": 50}


def test_shards_that_found_only_links_merge_as_incomplete():
    os.mkdir("tree")
    os.symlink("absent", "tree/link")
    names = run_shards(2, "tree")
    assert all(json.load(open(name))["complete"] for name in names)
    assert not count("--merge", *names)["complete"]


@pytest.mark.parametrize(
    "name, content", [("tree/big", b"x\n" * 501), ("tree/new", b""), ("tree/small", b"")]
)
def test_shards_that_saw_different_trees_merge_as_changed(name, content):
    os.mkdir("tree")
    write("tree/big", b"x\n" * 500)
    write("tree/small", b"x\n")
    os.rename(run_shards(2, "--shard-size", 50, "tree")[0], "early.json")
    write(name, content)
    result = count("--merge", "early.json", run_shards(2, "--shard-size", 50, "tree")[1])
    statuses = {row["path"]: row["status"] for row in result["files"]}
    assert statuses["shard-1.json"] == statuses["tree/big"] == "changed"
    assert sum(result["statuses"].values()) == len(result["files"])
    assert not result["complete"]


def stored(index):
    return json.loads((STORED / f"shard-{index}.json").read_bytes())


def merge_with(document, *args):
    """Merges the stored shard 0 with `document` in the place of shard 1."""
    write("other.json", document if isinstance(document, bytes) else json.dumps(document).encode())
    return run("--merge", "--format", "json", *args, STORED / "shard-0.json", "other.json")


@pytest.mark.parametrize("names", [["shard-1.json", "shard-0.json"], ["whole.json"]])
def test_stored_results_of_version_1_always_open(names):
    result = count("--merge", *[STORED / name for name in names])
    assert result == json.loads((STORED / "whole.json").read_bytes())


def test_shards_of_version_1_merge_with_new_ones():
    """So which shard counts what, and the digest of the listing, may never change within a version."""
    os.mkdir("logs")
    write("logs/big.log", b"GET /\nERROR disk\n" * 100)
    write("logs/small.log", b"error\n")
    for name in (b"a", b"b", b"c", b"\xff"):
        write(b"logs/%s.log" % name, b"ok\n")
    os.symlink("big.log", "logs/current")
    args = ["-l", "-i", "-e", "ERROR", "--shard-size", 256, "logs", "gone"]
    for index in (0, 1):
        assert count("--shard", f"{index}/2", *args) == stored(index)


def test_a_whole_result_of_totals_opens_as_it_was():
    write("log", b"x\n")
    write("whole.json", run("--format", "json", "--total", "log", "log", "absent").stdout)
    assert run("--merge", "whole.json").stdout == b"2\n"
    assert count("--merge", "whole.json") == json.load(open("whole.json"))


def test_total_in_the_merge_or_in_any_shard_hides_the_complete_rows():
    whole = json.loads((STORED / "whole.json").read_bytes())
    expected = {**whole, "files": [row for row in whole["files"] if row["status"] == "unreadable"]}
    assert json.loads(merge_with(stored(1), "--total").stdout) == expected
    shard = stored(1)
    shard["shard"]["total_only"] = True
    shard["files"] = [row for row in shard["files"] if row["partial"] or row["status"] == "unreadable"]
    assert json.loads(merge_with(shard).stdout) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_may_be_saved_again_by_other_tools(encoding):
    text = json.dumps({**stored(1), "note": "added later"}, indent=2, sort_keys=True).replace("\n", "\r\n")
    assert merge_with(text.encode(encoding)).stdout == merge_with(stored(1)).stdout != b""


def big_row(document):
    return next(row for row in document["files"] if row["path"] == "logs/big.log")


@pytest.mark.parametrize("status", ["unreadable", "limit", "cancelled"])
def test_a_joined_row_keeps_the_problem_of_any_part(status):
    shard = stored(1)
    big_row(shard).update(status=status, detail="the cause")
    shard["statuses"]["ok"] -= 1
    shard["statuses"][status] = shard["statuses"].get(status, 0) + 1
    shard["complete"] = False
    result = json.loads(merge_with(shard).stdout)
    assert (big_row(result)["status"], big_row(result)["detail"]) == (status, "the cause")
    assert sum(result["statuses"].values()) == len(result["files"])


@pytest.mark.parametrize("order", [0, 99])
def test_a_file_that_a_cancelled_shard_never_reached_is_not_ok(order):
    zeros = dict.fromkeys(stored(1)["measures"], 0)
    row = {
        "path": "logs",
        "format": "none",
        "status": "cancelled",
        "order": order,
        "partial": True,
        "counts": zeros,
    }
    shard = {**stored(1), "files": [row], "total": zeros, "statuses": {"cancelled": 1}, "complete": False}
    shard["shard"]["listing"] = "0" * 16
    result = json.loads(merge_with(shard).stdout)
    assert big_row(result)["status"] == "cancelled"
    assert "changed" not in result["statuses"]


def test_a_file_that_a_cancelled_shard_finished_is_ok():
    shard = stored(1)
    shard["files"][-1]["status"] = "cancelled"
    shard.update(statuses={"ok": 2, "cancelled": 1}, complete=False)
    assert big_row(json.loads(merge_with(shard).stdout))["status"] == "ok"


def with_more_lines(more):
    shard = stored(1)
    big_row(shard)["counts"]["lines"] += more
    shard["total"]["lines"] += more
    return shard


def test_counts_are_exact_to_63_bits_and_refused_past_that():
    room = 2**63 - 1 - stored(0)["total"]["lines"] - stored(1)["total"]["lines"]
    assert json.loads(merge_with(with_more_lines(room)).stdout)["total"]["lines"] == 2**63 - 1
    assert b"more than 63 bits" in merge_with(with_more_lines(room + 1)).stderr


@pytest.mark.parametrize(
    "keys, value, cause",
    [
        (["version"], 2, "format version 2"),
        (["version"], None, "not a Hayrake result"),
        (["shard"], None, "the result of a whole run"),
        (["shard", "index"], 0, "shard 0/2 is repeated"),
        (["shard", "index"], 2, "there is no shard 2/2"),
        (["shard", "count"], 3, "a different number of shards: 3 against 2"),
        (["shard", "range_bytes"], 512, "a different --shard-size: 512 against 256"),
        (["shard", "listing"], "abc", '"listing" is missing or is not'),
        (["query"], [], "a different query: nothing against --ignore-case"),
        (["measures"], ["match:ERROR", "lines"], "a different query: match:ERROR against lines"),
        (["measures"], ["lines", "lines"], 'repeats "lines"'),
        (["measures"], [], '"measures" is empty'),
        (["total", "lines"], 1, 'do not add up to its total for "lines"'),
        (["total", "lines"], 10**6, 'do not add up to its total for "lines"'),
        (["total", "lines"], 1.0, '"lines" is missing or is not a count'),
        (["statuses", "ok"], 9, '"statuses" says 9'),
        (["complete"], not stored(1)["complete"], '"complete" does not agree'),
        (["files", 0], 7, 'row 1: "path" is missing'),
        (["files", 0, "status"], "fine", 'row 1: unknown status "fine"'),
        (["files", 0, "order"], None, 'row 1: "order" is missing'),
        (["files", 0, "path_hex"], "f", '"path_hex" is missing or is not hexadecimal'),
        (["files", 0, "counts", "lines"], -1, '"lines" is missing or is not a count'),
        (["files", 0, "counts", "words"], 1, "one count for each measure"),
    ],
)
def test_a_result_that_does_not_fit_is_refused_by_name(keys, value, cause):
    document = holder = stored(1)
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    if value is None:
        del holder[keys[-1]]
    done = merge_with(document)
    assert_refused(done, cause)
    assert b"other.json" in done.stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "the file is empty"),
        (b"12  app.log\n", "not a JSON result"),
        (b'{"version": 1, "meas', "the JSON ends early"),
        (b"{}\n{}\n", "more follows the result, in line 2"),
        (b'{"version": 1,\n"version": 1}', "not valid JSON, in line 2"),
    ],
)
def test_a_file_that_is_no_result_is_refused_by_name(content, cause):
    assert_refused(merge_with(content), f"other.json: {cause}")


def test_missing_shards_are_named():
    assert_refused(run("--merge", "-", input=json.dumps(stored(0)).encode()), "missing: shard 1\n")
    shard = stored(1)
    shard["shard"]["count"] = 1000000
    done = run("--merge", "-", input=json.dumps(shard).encode())
    assert_refused(done, "999999 of 1000000 shards are missing: shard 0, 2, 3")

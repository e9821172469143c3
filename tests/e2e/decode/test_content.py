"""Content that is not what it seems is decoded, refused or warned of, wherever it is met."""

import gzip
import random
import struct
import zlib

import pytest

from daemon import Daemon
from packing import brief, count_each, count_piped, flip, log, measured, tar, tool, whole, zip_of
from programs import MIB, count, run, totals

TEXT = log(300)
NOISE = b"\1" + random.Random(1).randbytes(2000)
NOTHING = measured(b"")
lzip = tool("lzip", "-0")


def statuses(rows):
    return {case: [row["status"] for row in own] for case, own in rows.items()}


def warnings_of(*args, **options):
    return count(*args, **options).get("warnings", [])


def places(tmp_path, content):
    """The content as a file, a pipe, a compressed file and a member: the arguments and options of a run."""
    for name, stored in {
        "file": content,
        "packed": gzip.compress(content, 1),
        "bundle": tar({"m": content}),
    }.items():
        (tmp_path / name).write_bytes(stored)
        yield [tmp_path / name], {}
    yield [], {"input": content}


@pytest.mark.parametrize("name, pack", [("zlib", zlib.compress), ("lzip", lzip)])
def test_zlib_and_lzip_are_decoded_and_checked(tmp_path, name, pack):
    large = log(20_000)
    sound = {"small": TEXT, "large": large, "empty": b"", "zeros": bytes(MIB)}
    files = {case: pack(content) for case, content in sound.items()}
    files["twice"], sound["twice"] = pack(large) + pack(TEXT), large + TEXT
    checksum = -1 if name == "zlib" else -20
    files |= {"cut": pack(large)[:-2], "half": pack(TEXT)[:900], "wrong": flip(pack(TEXT), checksum)}
    files["more"] = pack(TEXT) + b"and text\n"
    rows = count_each(tmp_path, files)
    assert {case: brief(rows[case]) for case in sound} == {
        case: [whole(text)] for case, text in sound.items()
    }
    assert {own[0]["format"] for own in rows.values()} == {name}
    expected = {"cut": ["truncated"], "half": ["truncated"], "wrong": ["corrupt"], "more": ["trailing-data"]}
    assert statuses({case: rows[case] for case in expected}) == expected


def test_a_deflate_stream_ends_exactly_wherever_the_buffers_do(tmp_path):
    contents = {}
    for shift in range(-24, 24):
        contents[f"input{shift}"] = (random.Random(shift).randbytes(32768 - 7 + shift), 0)
        contents[f"output{shift}"] = (log(4000)[: 131072 + shift], 6)
    files = {case: zlib.compress(text, level) * 2 for case, (text, level) in contents.items()}
    rows = count_each(tmp_path, files)
    assert {case: brief(own) for case, own in rows.items()} == {
        case: [whole(text * 2)] for case, (text, _) in contents.items()
    }


def test_a_deflate_block_may_end_just_as_a_buffer_fills(tmp_path):
    """On arm64, ISA-L before 2.32 takes such a block for the last."""
    text, files = bytes(random.Random(1).choices(b"aab\n", k=140_000)), {}
    for size in (*range(65536, 65540), *range(131072, 131076)):
        packer = zlib.compressobj(wbits=16 + zlib.MAX_WBITS, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
        first = packer.compress(text[:size]) + packer.flush(zlib.Z_BLOCK)
        files[str(size)] = first + packer.compress(text[size:]) + packer.flush()
    assert all(brief(rows) == [whole(text)] for rows in count_each(tmp_path, files).values())


def test_zlib_of_any_window_is_known_but_text_and_noise_are_not(tmp_path):
    files = {f"window-{bits}": zlib.compress(TEXT, wbits=bits) for bits in range(9, 16)}
    others = {f"text-{start}": start.encode() + TEXT for start in ("x^", "HK", "80", "(S", "hb", "XG")}
    others |= {f"noise-{seed}": b"\x78\x9c\6" + random.Random(seed).randbytes(500) for seed in range(20)}
    others |= {
        f"start-{word}": word.encode() + b"\n" + TEXT for word in ("PAR1", "ORC", "LZ4Block", "070707", "MZ")
    }
    others["hive-table"] = b"PARENT\1CHILD\n" + TEXT
    rows = count_each(tmp_path, files | others)
    assert all(brief(rows[case]) == [whole(TEXT)] for case in files)
    assert all(brief(rows[case]) == [whole(content)] for case, content in others.items())


UNDECODED = {
    "a": ("parquet", b"PAR1\x15\0" + NOISE + b"PAR1"),
    "b": ("orc", b"ORC\n\x0b\n\3\0\0\0" + NOISE),
    "c": ("avro", b"Obj\1\4\x16avro.schema" + TEXT),
    "d": ("evtx", b"ElfFile\0" + bytes(100) + NOISE),
    "e": ("spark-lz4", b"LZ4Block\x25" + NOISE),
    "f.lz4": ("hadoop-lz4", struct.pack(">II", 4096, len(NOISE)) + NOISE),
    "g.snappy": ("hadoop-snappy", struct.pack(">II", 4096, len(NOISE)) + NOISE),
    "h.orc": ("orc", NOISE),
    "i.z02": ("split-zip", NOISE),
    "j.zip.002": ("split-zip", NOISE),
}


def test_data_files_are_unsupported_unless_only_bytes_are_counted(tmp_path):
    files = {case: content for case, (_, content) in UNDECODED.items()}
    rows = count_each(tmp_path, files | {"bundle": tar(files)})
    expected = [(name, "unsupported", NOTHING) for name, _ in UNDECODED.values()]
    assert [(row["format"], row["status"], row["counts"]) for case in files for row in rows[case]] == expected
    assert [row["format"] for row in rows["bundle"]] == [f"tar+{name}" for name, _, _ in expected]
    result = count("--bytes", "--byte", "0", tmp_path / "each")
    everything = b"".join(files.values())
    assert totals(result) == [2 * len(everything), 2 * everything.count(0)]
    assert result["complete"] and not result.get("warnings")


def test_a_name_that_claims_a_format_is_held_to_it(tmp_path):
    suffixes = "gz GZ tgz zst xz bz2 lz4 lz zz zip Z 7z rar lzo".split()
    files = {f"empty.{suffix}": b"" for suffix in suffixes} | {
        f"noise.{suffix}": NOISE for suffix in suffixes
    }
    rows = count_each(tmp_path, files | {"bundle": tar(files), "other.gz": lzip(TEXT)})
    expected = [("truncated" if case.startswith("empty") else "corrupt", NOTHING) for case in files]
    assert [(row["status"], row["counts"]) for case in files for row in rows[case]] == expected
    assert [(row["status"], row["counts"]) for row in rows["bundle"]] == expected
    assert brief(rows["other.gz"]) == [whole(TEXT)]


@pytest.mark.parametrize("name, claim", [("a.gz", "gzip"), ("a.zip", "zip")])
def test_text_under_a_name_that_claims_a_format_is_counted_with_a_warning(tmp_path, name, claim):
    (tmp_path / name).write_bytes(TEXT)
    (tmp_path / "bundle").write_bytes(tar({name: TEXT}))
    for path in (name, "bundle"):
        result = count(tmp_path / path)
        [warning] = result["warnings"]
        assert totals(result) == [300] and result["complete"]
        assert name in warning and f"says {claim}" in warning
    assert not warnings_of("--raw", tmp_path / name)


def wide(text):
    return text.decode().replace("\n", "\r\n").encode("utf-16-le")


DOUBTFUL = {
    "utf-16": (wide(TEXT), "NUL"),
    "large-binary": (NOISE * 600, "looks compressed"),
    "cr": (TEXT.replace(b"\n", b"\r"), "CR"),
    "cr-and-a-last-newline": (b"one\rtwo\rthree\n", "CR"),
    "utf-16-first": (b"\xff\xfe" + wide(b"first\n") + TEXT * 2, "mixes"),
    "utf-16-around": (b"\xff\xfe" + wide(TEXT * 5) + b"done\r\n" + wide(TEXT), "mixes"),
    "utf-8-first": (b"first\r\n" + wide(TEXT), "mixes"),
    "much-utf-8-first": (TEXT * 150 + wide(b"last\n"), "mixes"),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_content_that_is_not_text_gets_one_warning(tmp_path, case):
    content, word = DOUBTFUL[case]
    for args, options in places(tmp_path, content):
        result = count(*args, **options)
        [warning] = result["warnings"]
        assert result["complete"]
        assert all(part in warning for part in (word, "--encoding", "--raw", *map(str, args)))
    assert not warnings_of("--bytes", "--byte", "10", tmp_path / "file", tmp_path / "packed")
    assert not warnings_of("--raw", tmp_path / "file")


def doubt_of(*args, **options):
    """The detail of the one row if that is in doubt, and None if the result is complete."""
    result = count(*args, **options)
    [row] = result["files"]
    assert row["status"] in ("ok", "unparsed")
    return None if result["complete"] else row["detail"]


WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
FOREIGN = {
    **{encoding: TEXT.decode().encode(encoding) for encoding in [*WIDE, "cp037"]},
    **{f"short-{encoding}": "hit\n".encode(encoding) for encoding in WIDE},
    "ebcdic-with-crlf": "hit 1\r\nhit 2\r\n".encode("cp037"),
    "russian": "Ошибка при записи\n".encode("utf-16-be") * 300,
    "chinese": "12:00:01 无法写入文件，磁盘已满，请稍后再试一次\n".encode("utf-16-le") * 300,
    "after-a-hole": bytes(100) + wide(TEXT) + bytes(100),
    **{case: content for case, (content, word) in DOUBTFUL.items() if word == "mixes"},
}


@pytest.mark.parametrize("case", FOREIGN)
def test_patterns_and_events_doubt_another_encoding(tmp_path, case):
    for args, options in places(tmp_path, FOREIGN[case]):
        for query in (["-e", "hit"], ["--layout=lines"]):
            assert "--encoding" in doubt_of(*query, *args, **options)
        assert not doubt_of("--words", *args, **options)
    [warning] = warnings_of("--lenient", "-e", "hit", tmp_path / "file")
    assert "--encoding" in warning and not doubt_of("--raw", "-e", "hit", tmp_path / "file")


@pytest.mark.parametrize(
    "encoding, word", [("cp1252", "ungültig"), ("shift_jis", "無効です"), ("gbk", "无效的请求"), ("koi8-r", "ошибка")]
)
@pytest.mark.parametrize("before, times", [(0, 1), (200, 9), (200, 40_000)])
def test_text_outside_ascii_doubts_a_legacy_encoding(tmp_path, encoding, word, before, times):
    content = b"k=a line that is all ASCII\n" * before + f"k={word}\n".encode(encoding) * times
    for args, options in places(tmp_path, content):
        for query in (["-e", word], [f"--where=k={word}"]):
            assert "--encoding" in doubt_of(*query, *args, **options)
        assert not warnings_of("-e", "k=", *args, **options)
    many = [word for number in range(100) for word in ("-e", f"p{number}")]
    assert doubt_of(*many, "-e", word, input=content) and not doubt_of(*many, input=content)


def test_stray_bytes_are_no_encoding(tmp_path):
    texts = [
        "ungültig\nfür\n".encode() + b"caf\xe9\n",
        b"caf\xe9 \xff\xfe\n" * 3 + TEXT,
        b"bad request \x16\x03\x01\xfc\xe9\n" * 50 + TEXT,
        b"x" * 65_535 + "ü\n".encode(),
        "無効@です%".encode(),
    ]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_bytes(text)
    result = count("-e", "ungültig", tmp_path)
    assert totals(result) == [1] and result["complete"] and not result.get("warnings")


BINARY = {
    "wtmp": struct.pack(
        "<hxxi32s4s32s256s4xiii36x", 7, 812, b"pts/0", b"ts/0", b"root", b"192.0.2.1", 0, 9, 5
    )
    * 20,
    "lastlog": bytes(292) + struct.pack("<i32s256s", 1772323200, b"pts/0", b"192.0.2.1"),
    "names": b"".join(b"/var/log/app-%d.log\0" % number for number in range(300)),
    "records": b'{"short_message": "hit"}\n\0' * 300,
}


@pytest.mark.parametrize("case", BINARY)
def test_binary_data_is_only_a_warning_under_patterns(case):
    result = count("-e", "root", "-e", "für", input=BINARY[case])
    assert result["complete"] and any("NUL" in warning for warning in result["warnings"])
    assert "NUL" in doubt_of("--strict", "-e", "root", input=BINARY[case])


def test_strict_refuses_a_false_name_but_not_an_archive_without_the_member(tmp_path):
    (tmp_path / "a.gz").write_bytes(TEXT)
    assert "says gzip" in doubt_of("--strict", tmp_path / "a.gz")
    assert not doubt_of("--strict", "--member=*.log", input=tar({"a.txt": TEXT}))


def test_sound_text_gets_no_warning(tmp_path):
    rng = random.Random(2)
    chinese = "".join(rng.choices([*map(chr, range(0x4E00, 0x7A00, 7)), *"上" * 40, *"\n" * 40], k=200_000))
    texts = [
        TEXT.replace(b"\n", b"\r\n"),
        b"10%\r50%\r100%\n" + TEXT,
        b"one\r\n",
        b"no newline",
        TEXT + bytes(99),
    ]
    texts += [
        ("\ufeff" + text).encode(order)
        for text in (TEXT.decode(), chinese)
        for order in ("utf-16-le", "utf-16-be")
    ]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_bytes(text)
    assert not warnings_of(tmp_path)


def test_many_files_share_one_warning(tmp_path):
    for number in range(50):
        (tmp_path / f"{number:02}").write_bytes(NOISE)
    [line] = run(tmp_path).stderr.decode().splitlines()
    assert "00 and 49 other files" in line


@pytest.mark.parametrize(
    "encoding, line",
    [
        ("UTF-16LE", "ungültig"),
        ("UTF-32BE", "ungültig"),
        ("CP1252", "ungültig €"),
        ("SHIFT_JIS", "無効"),
        ("CP037", "ungültig"),
    ],
)
def test_an_encoding_is_decoded_wherever_the_text_is(tmp_path, encoding, line):
    text = f"{line}\nother\n" * 30_000
    name = "IBM037" if encoding == "CP037" else encoding
    for args, options in places(tmp_path, text.encode(encoding)):
        result = count("--encoding", name, "--bytes", "-e", line, *args, **options)
        assert totals(result) == [len(text.encode()), 30_000] and not result.get("warnings")
        assert result["files"][0]["format"].endswith(name.lower().replace("_", "-"))


def test_a_byte_order_mark_wins_over_the_encoding(tmp_path):
    for mark in ("utf-8-sig", "utf-16", "utf-32"):
        (tmp_path / mark).write_bytes("für\n".encode(mark))
    assert totals(count("--encoding", "CP1252", "-e", "für", tmp_path)) == [3]


def test_text_that_is_not_in_the_encoding_fails_its_row():
    [row] = count_piped(b"one\n\x81two\n", "--encoding", "CP1252")
    assert (row["status"], row["counts"]) == ("corrupt", measured(b"one\n")) and "byte 4" in row["detail"]
    [row] = count_piped(b"a\0\n\0b", "--encoding", "UTF-16LE")
    assert (row["status"], row["counts"]) == ("truncated", measured(b"a\n"))


def test_members_are_chosen_by_base_name_through_inner_archives(tmp_path):
    inner = gzip.compress(tar({"deep/b.log": TEXT, "deep/notes": NOISE}))
    members = {
        "x/a.log": TEXT,
        "README": NOISE,
        "old.log.d/c": TEXT,
        "d.log.gz": gzip.compress(TEXT),
        "inner": inner,
    }
    members |= {"cut.gz": gzip.compress(TEXT)[:20], "none.zip": zip_of({"e": TEXT}), "f.parquet": NOISE}
    files = {"tar": tar(members), "zip": zip_of(members), "loose": TEXT}
    rows = count_each(tmp_path, files, "--member", "*.log", "--member", "?.log.gz")
    expected = [whole(TEXT, name) for name in ("x/a.log", "d.log.gz", "inner/deep/b.log")]
    assert brief(rows["tar"]) == brief(rows["zip"]) == expected
    assert brief(rows["loose"]) == [whole(TEXT)]


def test_what_may_hide_a_chosen_member_is_reported(tmp_path):
    members = {"a.7z": b"7z\xbc\xaf\x27\x1c" + NOISE, "b.tar.gz": gzip.compress(tar({"b.log": TEXT}))[:40]}
    rows = count_piped(tar(members), "--member", "*.log")
    assert [(row["member"], row["status"]) for row in rows] == [
        ("a.7z", "unsupported"),
        ("b.tar.gz", "truncated"),
    ]
    result = count("--member", "*.log", input=tar({"a.txt": TEXT}))
    assert totals(result) == [0] and result["complete"] and "--member" in result["warnings"][0]


def test_the_confined_daemon_takes_encodings_and_members(root):
    (root / "bundle").write_bytes(tar({"a.log": "無効\n".encode("euc-jp") * 3, "b.txt": b"\n"}))
    with Daemon(root) as daemon:
        result = daemon.count("--encoding", "EUC-JP", "--member", "*.log", "-l", "-e", "無効", "bundle")
        assert result["total"] == {"lines": 3, "match:無効": 3} and result["complete"]

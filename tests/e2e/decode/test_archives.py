"""tar and zip: a row for each regular member, and one for a problem with the archive itself."""

import stat
import subprocess
import tarfile
import zipfile

import pytest

from daemon import Daemon
from packing import (
    MEASURES,
    CODECS,
    brief,
    count_each,
    count_piped,
    flip,
    log,
    lz4_legacy,
    lzma_alone,
    measured,
    tar,
    whole,
    zip_of,
)
from programs import MIB, count

SMALL, LARGE = log(3), log(9000, seed=1)
MEMBERS = {"a.log": b"no newline", "empty": b"", "x/b.log": LARGE, "c.log": SMALL}
ROWS = [whole(content, name) for name, content in MEMBERS.items()]
NOTHING = measured(b"")
gzip = CODECS["gzip"]
ARCHIVES = {
    "gnu": tar,
    "pax": lambda members: tar(members, tarfile.PAX_FORMAT),
    "zip": zip_of,
    "zip-streamed": lambda members: zip_of(members, streamed=True),
    "zip-stored": lambda members: zip_of(members, zipfile.ZIP_STORED),
    "zip-stored-streamed": lambda members: zip_of(members, zipfile.ZIP_STORED, streamed=True),
    "zip-bzip2": lambda members: zip_of(members, zipfile.ZIP_BZIP2),
    "zip-lzma": lambda members: zip_of(members, zipfile.ZIP_LZMA),
}


def special(kind):
    info = tarfile.TarInfo()
    info.type, info.linkname = kind, "a.log"
    return info


def statuses(rows):
    return [(row.get("member"), row["status"]) for row in rows]


@pytest.mark.parametrize("kind", ARCHIVES)
def test_members_stay_apart_however_the_archive_arrives(tmp_path, kind):
    data, name = ARCHIVES[kind](MEMBERS), "zip" if kind.startswith("zip") else "tar"
    files = {f"{codec}+{name}": pack(data) for codec, pack in CODECS.items()} | {name: data}
    for layers, rows in count_each(tmp_path, files).items():
        assert brief(rows) == ROWS, layers
        assert {row["format"] for row in rows} == {layers}
    assert brief(count_piped(data)) == ROWS


@pytest.mark.parametrize("make", [tar, zip_of])
def test_what_follows_an_archive(tmp_path, make):
    data = make(MEMBERS)
    files = {
        "zeros": (data + bytes(100_001), ROWS),
        "another": (data + data, ROWS * 2),
        "zeros-and-another": (data + bytes(9216) + data, ROWS * 2),
        "text": (data + b"appended\n", [*ROWS, (None, "trailing-data", NOTHING)]),
        "zeros-and-text": (data + bytes(20_000) + b"appended\n", [*ROWS, (None, "trailing-data", NOTHING)]),
    }
    rows = count_each(tmp_path, {case: each for case, (each, _) in files.items()})
    for case, (_, expected) in files.items():
        assert brief(rows[case]) == expected, case


@pytest.mark.parametrize("make", [tar, zip_of])
def test_layers_stack_inside_members(tmp_path, make):
    members = {f"log.{codec}": pack(SMALL) for codec, pack in CODECS.items()}
    members |= {
        "log.lzma": lzma_alone(SMALL),
        "wide": SMALL.decode().encode("utf-16"),
        "in.tgz": gzip(tar({"one": SMALL, "two.zip": zip_of({"three": SMALL})})),
        "last": SMALL,
    }
    rows = count_piped(CODECS["zstd"](make(members)))
    outer = "zstd+tar" if make is tar else "zstd+zip"
    assert [(row["member"], row["format"].removeprefix(outer)) for row in rows] == [
        *((f"log.{codec}", f"+{codec}") for codec in (*CODECS, "lzma")),
        ("wide", "+utf-16"),
        ("in.tgz/one", "+gzip+tar"),
        ("in.tgz/two.zip/three", "+gzip+tar+zip"),
        ("last", ""),
    ]
    assert all((row["status"], row["counts"]) == ("ok", measured(SMALL)) for row in rows)


@pytest.mark.parametrize("kind", ["gnu", "zip", "zip-streamed"])
def test_a_bad_member_fails_only_its_own_row(tmp_path, kind):
    members = {
        "cut.gz": gzip(SMALL)[:-1],
        "then-text.gz": gzip(SMALL) + LARGE,
        "7z": b"7z\xbc\xaf\x27\x1c\0\4" + LARGE,
        "cut.tar": tar({"inner": SMALL})[:1024],
        "good": SMALL,
    }
    data = ARCHIVES[kind](members)
    expected = [
        ("cut.gz", "truncated", measured(SMALL)),
        ("then-text.gz", "trailing-data", measured(SMALL)),
        ("7z", "unsupported", NOTHING),
        whole(SMALL, "cut.tar/inner"),
        ("cut.tar", "truncated", NOTHING),
        whole(SMALL, "good"),
    ]
    assert brief(count_each(tmp_path, {"file": data})["file"]) == expected
    assert brief(count_piped(data)) == expected


@pytest.mark.parametrize("codec", CODECS)
def test_the_outer_layer_is_read_to_its_end(tmp_path, codec):
    data = CODECS[codec](tar(MEMBERS) + bytes(MIB))
    files = {"corrupt": flip(data, -2), "truncated": data[:-1], "trailing-data": data + b"text"}
    for status, rows in count_each(tmp_path, files).items():
        assert brief(rows) == [*ROWS, (None, status, NOTHING)]
        assert codec in rows[-1]["detail"]


def test_a_cut_shows_in_the_member_that_it_hit(tmp_path):
    packed = gzip(tar(MEMBERS))
    files = {"gzip stream": packed[:40_000], "tar archive": tar(MEMBERS)[:40_000]}
    files["zip archive"] = zip_of(MEMBERS)[:40_000]
    for what, rows in count_each(tmp_path, files).items():
        assert statuses(rows) == [("a.log", "ok"), ("empty", "ok"), ("x/b.log", "truncated")], what
        assert rows[-1]["detail"] == f"{what} ends early"
        assert rows[-1]["counts"] == measured(LARGE[: rows[-1]["counts"]["bytes"]]) != NOTHING


def test_the_end_of_a_tar(tmp_path):
    data = tar({"a": SMALL, "b": SMALL})
    first, both = [whole(SMALL, "a")], [whole(SMALL, "a"), whole(SMALL, "b")]
    files = {
        "cut-between-members": (data[:1024], [*first, (None, "truncated", NOTHING)]),
        "cut-in-a-header": (data[:1100], [*first, (None, "truncated", NOTHING)]),
        "damaged-header": (flip(data, 1030), [*first, (None, "corrupt", NOTHING)]),
        "damaged-first-header": (flip(data, 6), [(None, "corrupt", NOTHING)]),
        "wiped-header": (data[:1024] + bytes(512) + data[1536:], [*first, (None, "trailing-data", NOTHING)]),
        "half-a-marker": (data[:-512], both),
        "stray-byte-in-marker": (data[:-1] + b"\n", both),
    }
    rows = count_each(tmp_path, {case: each for case, (each, _) in files.items()})
    for case, (_, expected) in files.items():
        assert brief(rows[case]) == expected, case


def test_only_regular_members_have_rows(tmp_path):
    kinds = [tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE]
    others = {f"special-{index}": special(kind) for index, kind in enumerate(kinds)}
    # Some programs give a hard link the size of its target.
    others["sized-link"] = special(tarfile.LNKTYPE)
    others["sized-link"].size = len(SMALL)
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    linked = zip_of({"a.log": SMALL, "folder/": b"", link: b"a.log"})
    files = {
        "tar": tar({"a.log": SMALL, **others}),
        "zip": linked,
        "no-files": tar(others),
        "none": zip_of({}),
    }
    rows = count_each(tmp_path, files)
    assert brief(rows["tar"]) == brief(rows["zip"]) == [whole(SMALL, "a.log")]
    assert brief(rows["no-files"]) == brief(rows["none"]) == [whole(b"")]
    # Only the directory, which comes last, says that an entry is a link.
    assert statuses(count_piped(linked)) == [("a.log", "ok"), ("link", "ok"), (None, "unsupported")]


@pytest.mark.parametrize(
    "options",
    ["-H v7", "-H ustar", "-H oldgnu -S", "-H gnu -S -V label", "-H pax -S", "--sparse-version=0.1 -H pax"],
)
def test_what_gnu_tar_writes_holes_included(tmp_path, options):
    with open(tmp_path / "holes", "wb") as file:
        for offset in (MIB, 2 * MIB + 5):
            file.seek(offset)
            file.write(SMALL)
        file.truncate(3 * MIB)
    with open(tmp_path / "all-hole", "wb") as file:
        file.truncate(MIB)
    (tmp_path / "BZh91AY&SY").write_bytes(SMALL)
    names = ["BZh91AY&SY", "holes", "all-hole"]
    data = subprocess.check_output(["tar", "-c", *options.split(), *names], cwd=tmp_path)
    assert brief(count_piped(data)) == [whole((tmp_path / name).read_bytes(), name) for name in names]


def test_a_member_that_spans_volumes_is_complete_in_neither(tmp_path):
    (tmp_path / "large").write_bytes(LARGE)
    (tmp_path / "small").write_bytes(SMALL)
    subprocess.run("tar -H gnu -cM -L 200 -f one -f two large small".split(), cwd=tmp_path, check=True)
    rows = count_each(tmp_path, {name: (tmp_path / name).read_bytes() for name in ("one", "two")})
    assert statuses(rows["one"]) == [("large", "truncated")]
    assert brief(rows["two"]) == [("large", "unsupported", NOTHING), whole(SMALL, "small")]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_member_names_are_bytes_in_any_locale(tmp_path, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    names = ["journal-é-日本", "new\nline\033[2J", "../up", "d/" * 200 + "long"]
    members = dict.fromkeys(names, SMALL)
    odd = {"latin-\udce9": SMALL, "e\u0301": SMALL, "n" * 5000: SMALL}
    files = {kind: ARCHIVES[kind](members | odd) for kind in ("gnu", "pax")} | {"zip": zip_of(members)}
    files["unmarked-zip"] = zip_of({"latin-?": SMALL}).replace(b"latin-?", b"latin-\xe9")
    files["wrongly-marked-zip"] = zip_of({"é": SMALL}).replace("é".encode(), b"\xff\xff")
    rows = count_each(tmp_path, files)
    assert brief(rows["zip"]) == [whole(SMALL, name) for name in names]
    for kind in ("gnu", "pax"):
        shown = [*names, "latin-\ufffd", "e\u0301", "n" * 4096 + "..."]
        assert brief(rows[kind]) == [whole(SMALL, name) for name in shown], kind
        assert rows[kind][len(names)]["member_hex"] == b"latin-\xe9".hex()
    assert rows["unmarked-zip"][0]["member_hex"] == b"latin-\xe9".hex()
    assert brief(rows["wrongly-marked-zip"]) == [whole(SMALL, "(entry 1)")]


def test_damage_in_a_zip_spares_the_other_members(tmp_path):
    stored, deflated = ARCHIVES["zip-stored"](MEMBERS), zip_of(MEMBERS)
    body = deflated.index(b"x/b.log") + len(b"x/b.log")
    unknown_method = bytearray(deflated)
    unknown_method[deflated.index(b"x/b.log") - 22] = unknown_method[deflated.rindex(b"x/b.log") - 36] = 77
    files = {
        "checksum": (flip(stored, 5000, 1), "corrupt"),
        "data": (deflated[:body] + b"\7" + deflated[body + 1 :], "corrupt"),
        "method": (bytes(unknown_method), "unsupported"),
    }
    rows = count_each(tmp_path, {case: data for case, (data, _) in files.items()})
    for case, (data, status) in files.items():
        expected = [(name, status if name == "x/b.log" else "ok") for name in MEMBERS]
        assert statuses(rows[case]) == statuses(count_piped(data)) == expected, case
    assert rows["checksum"][2]["counts"]["bytes"] == len(LARGE)


def with_bad_data(data, names):
    """A deflated zip in which these members start with a block of no known type."""
    changed = bytearray(data)
    for name in names:
        changed[data.index(name.encode()) + len(name)] = 7
    return bytes(changed)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_zip_is_read_on_after_each_member_that_cannot_be_decoded(tmp_path, streamed):
    members = {f"{number}.log": LARGE for number in range(6)}
    bad = ["0.log", "2.log", "3.log", "5.log"]
    data = with_bad_data(zip_of(members, streamed=streamed), bad)
    expected = [(name, "corrupt", NOTHING) if name in bad else whole(LARGE, name) for name in members]
    rows = count_each(tmp_path, {"zip": data, "stub": b"#!/bin/sh\n" + data, "twice": data * 2})
    assert brief(rows["zip"]) == brief(rows["stub"]) == brief(count_piped(data)) == expected
    assert brief(rows["twice"]) == expected * 2
    cut = data[: data.index(b"PK\1\2") - 100]
    assert brief(count_piped(cut)) == [*expected, (None, "truncated", NOTHING)]


def test_a_zip_file_is_given_up_after_100_damaged_members(tmp_path):
    names = [f"{number:03}.log" for number in range(102)]
    data = zip_of(dict.fromkeys(names, SMALL))
    rows = count_each(tmp_path, {str(bad): with_bad_data(data, names[:bad]) for bad in (100, 101)})
    assert statuses(rows["100"])[99:] == [("099.log", "corrupt"), ("100.log", "ok"), ("101.log", "ok")]
    assert statuses(rows["101"])[100:] == [("100.log", "corrupt"), (None, "corrupt")]


def test_a_zip_entry_that_goes_missing_is_noticed(tmp_path):
    data = zip_of(MEMBERS)
    lost_header = flip(data, data.rindex(b"PK\3\4"))
    assert statuses(count_piped(lost_header))[-1] == (None, "corrupt")
    offset_field = data.rindex(b"PK\1\2") + 42
    listed_twice = data[:offset_field] + bytes(4) + data[offset_field + 4 :]
    rows = count_each(tmp_path, {"corrupt": listed_twice, "truncated": data[:-30], "ok": bytes(512) + data})
    assert statuses(rows["corrupt"])[-1] == (None, "corrupt")
    assert brief(rows["truncated"]) == [*ROWS, (None, "truncated", NOTHING)]
    assert brief(rows["ok"]) == ROWS


def test_a_stream_decodes_only_deflate_without_a_length(tmp_path):
    data = zip_of({"a": SMALL, "b": SMALL}, zipfile.ZIP_BZIP2, streamed=True)
    assert brief(count_each(tmp_path, {"file": data})["file"]) == [whole(SMALL, "a"), whole(SMALL, "b")]
    assert statuses(count_piped(data)) == [("a", "unsupported"), ("b", "unsupported")]


def test_what_zip_writes_encryption_and_zip64_included(tmp_path):
    for name in ("secret", "open"):
        (tmp_path / name).write_bytes(LARGE)
    for command in ("zip -q -P word mixed.zip secret", "zip -q mixed.zip open", "zip -q -fz wide.zip open"):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    files = {name: (tmp_path / name).read_bytes() for name in ("mixed.zip", "wide.zip")}
    files["piped.zip"] = subprocess.check_output(["zip", "-q", "-", "-"], input=LARGE)
    expected = {
        "mixed.zip": [("secret", "unsupported", NOTHING), whole(LARGE, "open")],
        "wide.zip": [whole(LARGE, "open")],
        "piped.zip": [whole(LARGE, "-")],
    }
    for name, rows in count_each(tmp_path, files).items():
        assert brief(rows) == brief(count_piped(files[name])) == expected[name], name


def test_the_daemon_gives_the_same_rows(tmp_path):
    members = {f"log.{codec}": pack(LARGE) for codec, pack in CODECS.items()}
    members |= {"log.lzma": lzma_alone(SMALL), "legacy": lz4_legacy(SMALL), "cut.gz": gzip(LARGE)[:-9]}
    members |= {order: ("\ufeff" + "é\n").encode(order) for order in ("utf-16-le", "utf-16-be")}
    members["in.zip"] = zip_of({"journal-é": SMALL})
    (tmp_path / "bundle").write_bytes(CODECS["zstd"](tar(members | {"é": SMALL}, tarfile.PAX_FORMAT)))
    local = count(*MEASURES, tmp_path)
    assert local["statuses"] == {"ok": len(members), "truncated": 1}
    with Daemon(tmp_path) as daemon:
        assert daemon.count(*MEASURES, tmp_path)["files"] == local["files"]

"""The limits on decoding: depth, one decoder's memory, the budget for all, and time."""

import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from packing import (
    CODECS,
    brief,
    count_each,
    count_piped,
    log,
    lz4_legacy,
    lzma_alone,
    measured,
    tar,
    tool,
    whole,
    zip_of,
)
from programs import HAYRAKE, MIB, TIMEOUT_SECONDS, count, peak_resident_bytes

CONTENT = log(2000)
gzip = CODECS["gzip"]


def wrapped(data, layers):
    makers = [gzip, lambda inner: tar({"t": inner}), CODECS["xz"], lambda inner: zip_of({"z": inner})]
    for layer in range(layers):
        data = makers[layer % len(makers)](data)
    return data


def with_window(log2):
    return tool("zstd", "-1", f"--long={log2}")(CONTENT)


def assert_limit(rows, option):
    assert [(row["status"], row["counts"]) for row in rows] == [("limit", measured(b""))]
    assert option in rows[0]["detail"]


@pytest.mark.parametrize("depth, options", [(8, []), (1, ["--max-depth", 1]), (64, ["--max-depth", 64])])
def test_one_layer_past_the_depth_is_a_limit(tmp_path, depth, options):
    files = {"at": wrapped(CONTENT, depth), "past": wrapped(CONTENT, depth + 1)}
    files["utf-16-is-no-layer"] = wrapped(CONTENT.decode().encode("utf-16"), depth)
    rows = count_each(tmp_path, files, *options)
    for case in ("at", "utf-16-is-no-layer"):
        assert [(row["status"], row["counts"]) for row in rows[case]] == [("ok", measured(CONTENT))]
    assert rows["at"][0]["format"].count("+") == depth - 1
    assert_limit(rows["past"], f"--max-depth ({depth})")


def test_the_default_memory_takes_a_window_of_1_gib_and_no_more(tmp_path):
    huge_lzma = b"\x5d" + struct.pack("<I", 0xFFFF0000) + lzma_alone(CONTENT)[5:]
    rows = count_each(tmp_path, {"30": with_window(30), "31": with_window(31), "huge.lzma": huge_lzma})
    assert brief(rows["30"]) == [whole(CONTENT)]
    assert_limit(rows["31"], "--max-decoder-memory")
    assert_limit(rows["huge.lzma"], "--max-decoder-memory")
    assert brief(count_piped(with_window(31), "--max-decoder-memory", "3G")) == [whole(CONTENT)]


def test_every_decoder_obeys_the_memory_limit(tmp_path):
    files = {codec: pack(CONTENT) for codec, pack in CODECS.items()}
    files |= {"lzma": lzma_alone(CONTENT), "legacy": lz4_legacy(CONTENT)}
    files["zip-lzma"] = zip_of({"member": CONTENT}, zipfile.ZIP_LZMA)
    for rows in count_each(tmp_path, files, "--max-decoder-memory", "16K").values():
        assert_limit(rows, "--max-decoder-memory (16 KiB)")


def test_a_later_frame_that_needs_too_much_keeps_the_count_so_far():
    [row] = count_piped(with_window(20) + with_window(27), "--max-decoder-memory", "64M")
    assert (row["status"], row["counts"]) == ("limit", measured(CONTENT))


def test_a_need_above_the_whole_budget_is_refused_at_once():
    assert_limit(count_piped(with_window(27), "--decoder-budget", "64M"), "--decoder-budget (64 MiB)")


def test_files_take_turns_when_the_budget_holds_one(tmp_path):
    files = {f"frames-{index}": with_window(20) + with_window(24) * 20 for index in range(12)}
    files |= {f"tar-{index}": tar({"member": with_window(24) * 21}) for index in range(6)}
    for rows in count_each(tmp_path, files, "-j", 4, "--decoder-budget", "20M").values():
        assert [(row["status"], row["counts"]) for row in rows] == [("ok", measured(CONTENT * 21))]


def test_members_of_compressed_archives_take_turns_too(tmp_path):
    member = tool("xz", "--lzma2=preset=0,dict=16M")(CONTENT) * 20
    files = {f"bundle-{index}": gzip(tar({"member": member})) for index in range(8)}
    for rows in count_each(tmp_path, files, "-j", 4, "--decoder-budget", "20M").values():
        assert brief(rows) == [whole(CONTENT * 20, "member")]


def test_an_inner_decoder_that_can_never_fit_does_not_wait():
    members = {"large": with_window(24), "small": gzip(CONTENT)}
    bundle = tool("zstd", "--long=24")(tar(members) + bytes(MIB))
    rows = count_piped(bundle, "--decoder-budget", "20M")
    assert_limit(rows[:1], "--decoder-budget")
    assert brief(rows[1:]) == [whole(CONTENT, "small")]


def test_a_map_of_holes_without_end_is_a_limit():
    header = tarfile.TarInfo("holes")
    header.size = 2**32
    header.pax_headers = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0", "GNU.sparse.realsize": "1"}
    start = header.tobuf(tarfile.PAX_FORMAT) + b"900000000\n"
    assert_limit(count_piped(gzip(start) + gzip((b"0" * 63 + b"\n") * 16384) * 64), "8 MiB")


def endless_files():
    """Each would take minutes, and most of them give no content meanwhile."""

    def blown_up(start, filler):
        unit = zlib.compress(filler * (MIB // len(filler)), wbits=16 + zlib.MAX_WBITS)
        return gzip(gzip(start)) + gzip(unit * 100) * 1000

    header = tarfile.TarInfo("holes")
    header.pax_headers = {"GNU.sparse.size": str(2**56), "GNU.sparse.map": f"{2**56},0"}
    return {
        "content": blown_up(b"", b"\n"),
        "padding": blown_up(gzip(CONTENT), b"\0"),
        "empty-streams": blown_up(b"", gzip(b"")),
        "tar-padding": blown_up(tar({"a": b""}), b"\0"),
        "zip-junk": blown_up(zip_of({"a": b""}).split(b"PK\1\2")[0], b"junk"),
        "holes": tar({"holes": header}, tarfile.PAX_FORMAT),
    }


def test_a_file_that_never_ends_obeys_the_timeout(tmp_path):
    for case, data in endless_files().items():
        (tmp_path / case).write_bytes(data)
        rows = count("--timeout", "0.1", tmp_path / case)["files"]
        assert [row["status"] for row in rows if row["status"] != "ok"] == ["cancelled"], case


def test_a_timeout_keeps_the_first_lines_of_a_slow_pipe():
    with subprocess.Popen(
        [HAYRAKE, "--timeout", "0.5"], stdin=-1, stdout=-1, stderr=-1, bufsize=0
    ) as process:
        process.stdin.write(b"one\ntwo\n")
        assert process.wait(TIMEOUT_SECONDS) == 1
        assert process.stdout.read() == b"2\n"


@pytest.mark.release_only
def test_expanding_a_thousandfold_takes_no_memory(tmp_path):
    unit = b"\n" * (16 * MIB)
    header = tarfile.TarInfo("member")
    header.size = 16 * len(unit)
    for codec in ("gzip", "zstd", "lz4"):
        pack = CODECS[codec]
        (tmp_path / codec).write_bytes(pack(header.tobuf()) + pack(unit) * 16 + pack(bytes(1024)))
    assert peak_resident_bytes("-j", 1, tmp_path) < 32 * MIB


@pytest.mark.release_only
@pytest.mark.parametrize(
    "command", ["zstd -1", f"zstd -1 --stream-size={36 * MIB}", "xz -0 -T2 --block-size=12MiB"]
)
def test_expanding_a_thousandfold_takes_no_memory_on_several_cores(tmp_path, command):
    (tmp_path / "file").write_bytes(tool(*command.split())(b"\n" * (36 * MIB)) * 4 + bytes(MIB))
    assert peak_resident_bytes("-j", 4, tmp_path / "file") < 32 * MIB

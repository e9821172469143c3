"""Hayrake's bzip2 decoder beside libbz2, which Python's module uses. A block's checksum covers the order
of its content, so a row that is `ok` has all of it right."""

import bz2
import os
import random
import re

import pytest

from bzip2_writer import as_randomised, sort_rotations, stream, unsort
from packing import brief, count_each, count_piped, flip, log, whole

SEED = int(os.environ.get("HAYRAKE_SEED", "1"))
TEXT = b"a line of text\nand one more, with other words\n" * 3 + b"the end\n"
SYMBOLS = len(set(TEXT)) + 2


def odd(**how):
    return stream(TEXT, *sort_rotations(TEXT), **how)


def one_byte_value(rows):
    """Four bytes and a count of 10 more, again and again. Rows past a multiple of 5 are single bytes."""
    return stream(b"\n" * (rows // 5 * 14 + rows % 5), b"\n" * rows, 0)


def judge(data):
    try:
        return bz2.decompress(data)
    except (OSError, ValueError):
        return None


def check_sound(folder, files, *options):
    rows = count_each(folder, files, *options)
    for case, data in files.items():
        assert brief(rows[case]) == [whole(bz2.decompress(data))], f"{case}, with HAYRAKE_SEED={SEED}"


@pytest.mark.parametrize("threads", [1, 4])
def test_any_content_comes_back(tmp_path, threads):
    chance = random.Random(SEED)
    runs = b"".join(bytes([length % 7]) * length for length in range(1, 600))
    contents = {
        "every-byte-value": chance.randbytes(250_000),
        "two-byte-values": bytes(chance.choices(b"a\n", k=250_000)),
        "runs": runs,
        "runs-past-a-call": b"\n" * 3_000_000,
        "one-period": b"ab\n" * 50_000,
        "long-period": chance.randbytes(9_001) * 7,
        "rows-of-one-byte-across-sections": b"ab" * 200_000 + b"c",
        **{f"ends-in-{length}": b"some text before it" + b"\n" * length for length in range(1, 18)},
        **{
            f"size-{size}": log(400)[:size] for size in (*range(1, 14), 511, 512, 513, 15_872, 16_384, 16_385)
        },
    }
    files = {
        case: bz2.compress(content, 5 if "sections" in case else 1) for case, content in contents.items()
    }
    check_sound(tmp_path, {**files, "largest-block": bz2.compress(log(20_000), 9)}, "-j", threads)


def test_blocks_that_no_compressor_writes_are_read_as_libbz2_reads_them(tmp_path):
    chance = random.Random(SEED)
    columns = [bytes(chance.choices(range(256), k=size)) for size in (2, 1000, 20_000)]
    texts = [(unsort(column, row), column, row) for column in columns for row in (0, len(column) - 1)]
    files = {
        "too-few-codes": odd(),
        "longest-codes": odd(lengths=[20] * SYMBOLS),
        "every-length": odd(lengths=[6 + symbol % 15 for symbol in range(SYMBOLS)]),
        "too-many-codes-in-an-unused-table": odd(unused_lengths=[1] * SYMBOLS),
        "most-selectors": odd(spare_selectors=32_760),
        "tables-longer-than-a-call": odd(detours=4000),
        "full-block": one_byte_value(100_000),
        "ends-in-three": one_byte_value(8),
    }
    # Their rows form several cycles, of which the text repeats one. By chance it may hold a run.
    files |= {f"cycles-{place}": data for place, each in enumerate(texts) if judge(data := stream(*each))}
    assert sum(case.startswith("cycles") for case in files) >= 3
    check_sound(tmp_path, files)
    assert brief(count_piped(files["tables-longer-than-a-call"])) == [whole(TEXT)]


def test_a_stretch_that_outgrows_its_lane_is_walked_to_its_end(tmp_path):
    # Each row leads 512 rows on, so the walk passes the rows at which lanes start, and then all the rest.
    column = b"b" * 512 + b"a" * (175 * 512 + 1)
    content = re.sub(rb"(?s)(.)\1{3}(.)", lambda run: run[1] * (4 + run[2][0]), unsort(column, 0))
    check_sound(tmp_path, {"long": stream(content, column, 0)})


@pytest.mark.parametrize("option", ["--max-decoder-memory", "--decoder-budget"])
def test_it_needs_no_more_memory_than_the_first_release(tmp_path, option):
    check_sound(tmp_path, {"largest-block": bz2.compress(log(20_000), 9)}, option, 3_700_000)


def test_randomised_blocks_are_read(tmp_path):
    # Long enough to use the format's distances more than once. No flip can make a run.
    packed = bz2.compress(text := b"".join(b"%c-" % (65 + number % 23) for number in range(300_000)), 9)
    content = bz2.BZ2Decompressor().decompress(as_randomised(packed, b""), len(text) - 1) + text[-1:]
    assert sum(new != old for new, old in zip(content, text)) > 2 * 512
    check_sound(tmp_path, {"randomised": as_randomised(packed, content)})


def test_blocks_past_the_limits_of_the_format_are_corrupt(tmp_path):
    files = {
        "one-row-too-many": one_byte_value(100_001),
        "run-without-its-count": one_byte_value(9),
        "origin-past-the-rows": stream(TEXT, sort_rotations(TEXT)[0], len(TEXT)),
        "one-selector-too-few": odd(spare_selectors=-1),
        "code-of-21-bits": odd(unused_lengths=[20] * (SYMBOLS - 1) + [21]),
        "code-of-no-bits": odd(unused_lengths=[1] * (SYMBOLS - 1) + [0]),
    }
    rows = count_each(tmp_path, files)
    for case, data in files.items():
        assert judge(data) is None, case
        assert rows[case][0]["status"] == "corrupt", case


def test_a_changed_bit_is_damage_exactly_when_libbz2_says_so(tmp_path):
    packed = bz2.compress(TEXT)
    files = {f"bit-{bit}": flip(packed, bit // 8, 1 << bit % 8) for bit in range(80, 8 * len(packed))}
    rows = count_each(tmp_path, files)
    for case, data in files.items():
        if (content := judge(data)) is None:
            assert rows[case][0]["status"] in ("corrupt", "truncated"), case
        else:
            assert brief(rows[case]) == [whole(content)], case

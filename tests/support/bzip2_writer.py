"""Writes bzip2 blocks bit by bit, including those that the format allows and no compressor makes."""

import zlib
from collections.abc import Sequence

BLOCK_MARK, END_MARK = 0x314159265359, 0x177245385090
CODES_PER_SELECTOR = 50
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def bits(value: int, count: int) -> str:
    return f"{value:0{count}b}"


def as_bytes(text: str) -> bytes:
    text += "0" * (-len(text) % 8)
    return int(text, 2).to_bytes(len(text) // 8, "big")


def checksum(content: bytes) -> str:
    """gzip's CRC, with the bits in the other order."""
    return bits(zlib.crc32(content.translate(MIRRORED)), 32)[::-1]


def sort_rotations(text: bytes) -> tuple[bytes, int]:
    """The last column, and the row of the text."""
    starts = sorted(range(len(text)), key=lambda start: text[start:] + text[:start])
    return bytes(text[start - 1] for start in starts), starts.index(0)


def unsort(column: bytes, row: int) -> bytes:
    """Any column has a text, though it may not be that text's column."""
    following, text = sorted(range(len(column)), key=column.__getitem__), bytearray()
    for _ in column:
        row = following[row]
        text.append(column[row])
    return bytes(text)


def symbols_of(column: bytes) -> list[int]:
    recent, run = sorted(set(column)), 0
    symbols: list[int] = []
    for byte in [*column, None]:
        if byte == recent[0]:
            run += 1
            continue
        while run:
            run, digit = divmod(run - 1, 2)
            symbols.append(digit)
        place = len(recent) if byte is None else recent.index(byte)
        symbols.append(place + 1)
        if byte is not None:
            recent.insert(0, recent.pop(place))
    return symbols


def codes_of(lengths: Sequence[int]) -> dict[int, str]:
    codes, code = {}, 0
    for length in range(1, max(lengths) + 1):
        for symbol in (symbol for symbol, its in enumerate(lengths) if its == length):
            codes[symbol] = bits(code, length)
            code += 1
        code *= 2
    return codes


def table_bits(lengths: Sequence[int], detours: int = 0) -> str:
    """A detour takes a length up by one and down again."""
    steps = (
        "1011" * detours + "10" * (length - last) + "11" * (last - length) + "0"
        for last, length in zip([lengths[0], *lengths], lengths)
    )
    return bits(lengths[0], 5) + "".join(steps)


def stream(
    content: bytes,
    column: bytes,
    origin: int,
    *,
    lengths: Sequence[int] = (),
    unused_lengths: Sequence[int] = (),
    spare_selectors: int = 0,
    detours: int = 0,
) -> bytes:
    """One block at level 1, with the checksum of `content`. Every selector names the first of two tables."""
    used, symbols = set(column), symbols_of(column)
    lengths = lengths or [9] * (len(used) + 2)
    ranges = ["".join("01"[16 * high + low in used] for low in range(16)) for high in range(16)]
    selectors = -(-len(symbols) // CODES_PER_SELECTOR) + spare_selectors
    codes = codes_of(lengths)
    parts = [
        bits(BLOCK_MARK, 48) + checksum(content) + "0" + bits(origin, 24),
        *("01"["1" in members] for members in ranges),
        *(members for members in ranges if "1" in members),
        bits(2, 3) + bits(selectors, 15) + "0" * selectors,
        table_bits(lengths, detours) + table_bits(unused_lengths or lengths),
        *(codes[symbol] for symbol in symbols),
        bits(END_MARK, 48) + checksum(content),
    ]
    return b"BZh1" + as_bytes("".join(parts))


def as_randomised(packed: bytes, content: bytes) -> bytes:
    """A stream of one block, with that block marked as randomised, and with the checksum of `content`."""
    text = bits(int.from_bytes(packed, "big"), 8 * len(packed))
    start, end = 32 + 48, text.rindex(bits(END_MARK, 48)) + 48
    return as_bytes(text[:start] + checksum(content) + "1" + text[start + 33 : end] + checksum(content))

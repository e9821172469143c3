"""Writes the first inputs of the time scanner's fuzzer into the directory that it is given."""

import sys
from pathlib import Path

LINES = [
    "2026-10-25T02:30:06.25+01:00 a",
    "[2026-10-25 02:30:06,250] INFO a",
    "2026-03-01 15:05:06 CET",
    "<13>Feb 29 14:05:06 host a: b",
    "::1 - - [01/Mar/2026:07:05:06 -0700] a",
    "Sun Mar  1 02:05:06 PM UTC 2026",
    "E0301 14:05:06.250000 7 a",
    "03/05/2026 10:00:00\n21/05/2026 10:00:00",
    "20260301T140506Z",
    "type=A msg=audit(1772373906.250:45): a",
    "1.77237390625e+09",
    "\x1b[32mMar  1 \x1b[0m14:05:06",
    "[17-Mar-2026 14:40:00 Europe/Paris] a\n[17-Mar-2026 14:40:01 PRC] a",
    "2026-03-17 16:40:00 +0300 MSK m=+0.1\n2026-03-17 16:40:00 +03 INFO\n2026-03-17 16:40:00 +03 +03",
    "2026-03-17 16:40:00 UTC a\n2026-03-17 16:40:00 UTC +02:00\n2026-03-17 16:40:00 GMT+0800 (a)",
    "2026-03-17 16:40:00 a\n" * 9 + "2026-03-17 16:40:00 CET [7]\n2026-03-17 16:40:00 CET a",
    "20260317-22:16:1:606|a\n20260317-22:16:2:6|a\n081109 203615",
    "2026/3/17 下午 1:40:00\n2026-03-17 1:40:00 p. m. Pacific Standard Time",
    "date\n2026-03-17\ntime\n13:40:00\ntz\n-0700\nts\n/Date(1773754800000)/\nt\n202603171000",
    "yesterday 14:00",
    "<-03>3<-02>,J60/-2,300/26",
]
FORMATS = ["%F %T.%f %z\n2026-03-01 15:05:06.25 +01:00", "%y%j %r\n26060 02:05:06 PM", "%s\n5.5"]

folder = Path(sys.argv[1])
for number, line in enumerate(LINES):
    (folder / f"line-{number}").write_text(f"\x01{line}\n{line}\n", encoding="utf-8")
for number, text in enumerate(FORMATS):
    (folder / f"format-{number}").write_text(f"\x03{text}\n")
(folder / "zone").write_bytes(b"\x00" + Path("/usr/share/zoneinfo/Asia/Kolkata").read_bytes())

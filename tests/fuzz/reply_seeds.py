"""Writes valid results for fuzz_reply.c to start from, since chance would never find one."""

import sys
from pathlib import Path

COUNTS = "%1 +lines :7"
ROWS = {
    "ok": f"%4 +path $2 /a +format +plain +status +ok +counts {COUNTS}",
    "corrupt": "%10 +path +? +path_hex +2fff +member +? +member_hex +e9 +format +gzip+tar +status +corrupt "
    f"+detail +why +order :3 +partial #t +counts {COUNTS}",
}

SHARD = "+shard %5 +index :0 +count :2 +range_bytes :9 +total_only #f +listing +0123456789abcdef"

for status, row in ROWS.items():
    complete = "#t" if status == "ok" else "#f"
    for setting in range(252, 256):
        extra = SHARD if setting & 2 else "+warnings *1 +why"
        document = (
            f"%6 +version :1 +files *1 {row} {extra} +total {COUNTS} "
            f"+statuses %1 +{status} :1 +complete {complete} "
        )
        seed = bytes([setting, 0]) + document.replace(" ", "\r\n").encode()
        Path(sys.argv[1], f"{status}-{setting}").write_bytes(seed)

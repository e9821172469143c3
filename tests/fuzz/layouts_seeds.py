"""Writes a small log of each layout for fuzz_layouts.c to start from."""

import sys
from pathlib import Path

TIME = "2026-03-01T10:00:00.1Z"
ACCESS = '192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "curl"\n'
JSON = (
    f'{{"ts":"{TIME}","level":"info","a":{{"b":1.5,"c":[1,{{"d":null}}]}},"msg":"x \\u00e9\\" 7","k":true}}\n'
)
DOCKER = '{"log":"%s","stream":"stdout","time":"' + TIME + '"}\n'
# By the index of the layout that can be forced on them.
LOGS = [
    (1, JSON * 3 + "web-1 | " + JSON),
    (2, f'ts={TIME} level=warn a= k="x\\" y" \x1b[31mb\x1b[0m=1\n' * 2),
    (3, ACCESS * 2 + "a.example:80 ::1, " + ACCESS.replace('"curl"', '"c\\x22" rt=1')),
    (4, f'Mar  1 10:00:00 h a[7]: error: k=1\n more\n<11>1 {TIME} h a - - [x k="1"] y\n'),
    (5, '#Fields: date time k\n2026-03-01 10:00:00 "a b"\n#Fields: k a\n-\t1\n'),
    (6, f'Title\r\n\r\nk,a,time\r\n"x\r\n""y",1,{TIME}\r\nz,2,\r\nz,3,\r\n'),
    (7, f"{TIME} stdout P k=\n{TIME} stderr F {JSON}{TIME} stdout F 1\n"),
    (7, DOCKER % '{\\"k\\":' + DOCKER % "1}\\n" + DOCKER % '{\\"k\\":2}\\n' * 2),
    (
        8,
        "banner\n2026-03-01 10:00:00,123 [main] ERROR - a (k=1)\n\tat b\nE0301 10:00:00.000001 7 a.go:1] c\n",
    ),
    (9, "\ufeffWARN a k='x y', b=2\n\nlast"),
    (
        10,
        """log_format m '$remote_addr - $remote_user [$time_local] "$uri$is_args$args" ' """
        """'$status $upstream_x';\n""" + ACCESS,
    ),
    (10, 'LogFormat "%h %l %u %t \\"%r\\" %>s %D \\"%{Referer}i\\" \\"%{User-Agent}i\\"" c\n' + ACCESS),
]

for number, (layout, text) in enumerate(LOGS):
    for settings in [(layout, 127, 3), (layout, 6, 1), (0 if layout < 10 else layout, 127, 1)]:
        Path(sys.argv[1], "-".join(map(str, (number, *settings)))).write_bytes(
            bytes(settings) + text.encode()
        )

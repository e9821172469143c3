"""Writes a small log of each layout for fuzz_layouts.c to start from."""

import json
import sys
from pathlib import Path

from known_layouts import KNOWN

TIME = "2026-03-01T10:00:00.1Z"
ACCESS = '192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "curl"\n'
JSON = (
    f'{{"ts":"{TIME}","level":"info","a":{{"b":1.5,"c":[1,{{"d":null}}]}},"msg":"x \\u00e9\\" 7","k":true}}\n'
)
DOCKER = '{"log":"%s","stream":"stdout","time":"' + TIME + '"}\n'
TRACE = ["2026-03-01 10:00:00 ERROR a k=1", "java.io.IOException: b", "  at c", "2026-03-01 10:00:01 INFO d"]
SYSLOG = "2026-03-01T10:00:00+00:00 h a[7]:"
# The walk starts after sixteen lines that no shape knew, and needs readable bytes after a line.
SHAPES = [f'{{"{key}":1}}' for key in "cdefghijlmnopqrs"]
WALKED = [
    '{"k":0.5,"a":{"b":"x\\n\\"","c":[1,{"d":2}],"e":{}},"level":"warn"}',
    '{ "z" : {"k":-1e3} , "a.b":null,"msg":"\\u00e9\\\\","k":true}',
    f'{{"z":{{{" " * 130}}},"k":{"1" * 70}}}',
    '{"k":"open',
    f'{{"ts":"{TIME}","a":[],"b":"{"x" * 130}"}}',
]
PAIRS = [
    f'ts={TIME} level=warn a.b= k="x\\" y\\\\" b=c=d',
    "k='x y' a=1  b=2 word",
    'z="open k=1',
    f'k=1 {"z" * 130}=2 msg="{"x" * 70}"',
]
FRAMES = [
    (0, "%s\n"),
    (0, "web-1 | %s\r\n"),
    (7, f"{TIME} stdout F %s\n"),
    (7, DOCKER),
    (4, f"{SYSLOG} %s\n"),
]
# The known layouts are numbered after the forms of fuzz_layouts.c.
FIRST_KNOWN = 13
# By the number of the form that can be forced on them.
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
    # Documents.
    (1, f"[{JSON},{JSON}]\n[]\n[INFO] started\n"),
    (1, '\ufeff{\n  "k": "}{\\\\",\n  "a": [{"b": 1}, {"b": "{\\"c\\":2}"}]\n}\n{"k":1,\n{"k":2}{"k":3}\n'),
    (1, JSON * 3 + '{"k":1}{"k":2}\n[{"k":3},{"k":4}]\n{\n'),
    (10, f'{{"k":"x","a":[{{"b":[{JSON},"y"]}},{{"b":[]}}],"z":[1]}}{{"k":1}}{{"a":{{"b":[{{"k":'),
    # Traces in a container's log, on one stream and with the other in between.
    (7, "".join(DOCKER % f"{line}\\n" for line in TRACE)),
    (7, "".join(f"{TIME} stderr F {line}\n{TIME} stdout F {line}\n" for line in TRACE * 2)),
    (7, f"{TIME} stdout F {TRACE[0]}\n" * 4 + f"{TIME} stdout P  a\n{TIME} stderr F  b\n{TIME} stdout F c\n"),
    # A journal, with the decoder's mark before each entry.
    (
        4,
        f'\x1f3{SYSLOG} k=1\n b\n\x1f6{SYSLOG} {{"level":"warn"}}\n\x1f-{SYSLOG} message repeated 2 times\n',
    ),
    # The holes that truncation leaves.
    (1, f"\0\0\0{JSON}{JSON}\0\0\n\0{JSON}\0"),
    (8, f"\0\0{TRACE[0]}\n\0\0{TRACE[2]}\n{TRACE[3]}\n\0\n{TRACE[1]}\n\0"),
    # The key index, in each frame.
    *(
        (
            frame_form or form,
            "".join(frame % (json.dumps(f"{line}\n")[1:-1] if frame == DOCKER else line) for line in lines),
        )
        for form, lines in [(1, SHAPES + WALKED), (2, PAIRS * 2)]
        for frame_form, frame in FRAMES
    ),
    # Lines whose times are read while they are split, among those whose times are not.
    (8, f"{TRACE[0]} {'word ' * 15}\n{TRACE[3]}\r\n{TRACE[1]}\n{TRACE[3]} \x1b[1mk=2\n{TRACE[0]}\n" * 2),
]
TIMES, LISTS, HALF, JUMPS = 1, 2, 64, 128


def write(name: str, settings: list[tuple[int, int, int, int]], fields: list[str], text: str) -> None:
    """Each of the settings is the query, the cuts, the layout and the fields."""
    for number, each in enumerate(settings):
        Path(sys.argv[1], f"{name}-{number}").write_bytes(
            bytes(each) + f"{' '.join(fields)}\n{text}".encode()
        )


for number, (form, text) in enumerate(LOGS):
    ways = [(TIMES | LISTS, 0, form, 255), (TIMES | JUMPS, 0, form, 6), (TIMES, 0, 0, 255), (HALF, 5, 0, 255)]
    write(f"general-{number}", ways, [], text)

for number, known in enumerate(KNOWN):
    for place, text in enumerate(known.examples):
        ways = [(TIMES, 0, 0, 0), (TIMES | LISTS, 5, FIRST_KNOWN + number, 255)]
        write(f"known-{number}-{place}", ways, known.fields, text)

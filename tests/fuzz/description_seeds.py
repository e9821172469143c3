"""Writes each known layout's rules with its first example, and some formats, for fuzz_description.c."""

import sys
from pathlib import Path

from known_layouts import KNOWN

RECOGNISED, FORCED, LOG_FORMAT = range(3)
ACCESS = '192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "curl"\n'
FORMATS = [
    """log_format m '$remote_addr - $user [$time_local] "$uri$is_args$args" ' '$status $upstream_x';""",
    'LogFormat "%h %l %u %t \\"%r\\" %>s %D \\"%{Referer}i\\" \\"%{User-Agent}i\\"" c',
    '%a - %u [%{%d/%b/%Y:%H:%M:%S %z}t] "%m %U%q %H" %s %{ms}T "%{a}C" "%400{b}o"',
    """log_format m escape=json '$host - - [$time_local] "$request" ${status} $msec "$a" "$b"';""",
]
CHECKED = "line ${_time:time} $k$( $*$)\ncontinues indented\nexample 2026-03-01 10:00:00 a\nexpect k a\n"
# Its rules read what other rules have made, as few of the known layouts' do.
CHAINED = """line $a $took_minutes
seconds took $took_minutes
set url /$a/$a
split path /${k:text}
set _list [{"key":"message","value":"$a-$a"}]
attributes _list
"""

SEEDS = [
    *((use, known.rules, known.examples[0]) for known in KNOWN for use in (RECOGNISED, FORCED)),
    *((LOG_FORMAT, text, ACCESS * 2) for text in FORMATS),
    (FORCED, CHAINED, "xx 2\n"),
    (RECOGNISED, CHECKED, "Mar  1 10:00:00 h a[7]: 2026-03-01 10:00:00 a b\n more\n"),
    (FORCED, CHECKED, "2026-03-01T10:00:00Z stdout F 2026-03-01 10:00:00 a\n" * 2),
]

for number, (use, text, content) in enumerate(SEEDS):
    settings = bytes([3 if use == FORCED else 1, 0, use, 255])
    Path(sys.argv[1], f"seed-{number}").write_bytes(settings + f"{text}\0{content}".encode())

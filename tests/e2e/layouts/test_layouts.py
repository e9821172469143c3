"""How each layout is told, where its events start, and what its fields are."""

import json
import subprocess

import pytest

from layouts import FITS, MISFIT, SHOW_EVENTS, TOO_LONG, lines, read, read_once, text_of
from programs import count, samples, totals

TEN = 1772359200 * 10**9  # 2026-03-01T10:00:00Z
CRI = "2026-03-01T10:00:00Z"
WHEN = "[01/Mar/2026:10:00:00 +0000]"
RED, PLAIN = "\x1b[31m", "\x1b[0m"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "f"


def access(sender="192.0.2.1 - -", request="GET / HTTP/1.1", rest='200 5 "-" "curl"'):
    return f'{sender} {WHEN} "{request}" {rest}'


def docker(payload, stream="stdout"):
    return json.dumps({"log": payload, "stream": stream, "time": CRI}, separators=(",", ":"))


# A layout, lines of it, a field, and the field's values.
CLEAN = [
    ("json", [f'{{"ts":"{CRI}","k":"a"}}', f'{{"k":"b","ts":"{CRI}"}}'], "k", ["a", "b"]),
    ("json", [f'web-1  | {{"time":{TEN // 10**6},"k":1}}', f'{CRI} {{"k":true}}'], "k", ["1", "true"]),
    ("logfmt", [f"ts={CRI} k=a", f'ts={CRI} k="b c"'], "k", ["a", "b c"]),
    ("access", [access(), access(rest="404 -")], "status", ["200", "404"]),
    ("syslog", ["Mar  1 10:00:00 h app[7]: a", f"{CRI} h cron: b"], "message", ["a", "b"]),
    ("w3c", ["#Version: 1.0", "#Fields: date time k", "2026-03-01 10:00:00 a"], "k", ["a"]),
    ("csv", ["when,k", "2026-03-01 10:00:00,a", "2026-03-01 10:00:00,b"], "k", ["a", "b"]),
    ("csv", ["Date;Time;k", "2026-03-01;10:00:00;a"], "k", ["a"]),
    ("container", [f"{CRI} stdout F k=a", f"{CRI} stderr F k=b"], "k", ["a", "b"]),
    ("container", [docker('{"k":"a","time":1}\n'), docker('{"k":"b"}\r\n')], "k", ["a", "b"]),
    ("text", ["2026-03-01 10:00:00,000 INFO a", "2026-03-01 10:00:00,000 WARN b"], "message", ["a", "b"]),
]
SAVINGS = {
    "clean": lambda texts: lines(*texts),
    "crlf and a mark": lambda texts: "\ufeff" + lines(*texts).replace("\n", "\r\n"),
    "no final newline": "\n".join,
    "blank lines": lambda texts: "\n" + lines(*texts).replace("\n", "\n\n"),
}


@pytest.mark.parametrize("layout, texts, field, values", CLEAN)
def test_a_layout_is_read_however_it_was_saved(log, layout, texts, field, values):
    for saving, save in SAVINGS.items():
        reading = read(log, save(texts), field, options=["-t"], cuts=[[], ["-s", 1]])
        assert (reading.layout, reading.values) == (layout, [[value] for value in values]), saving
        assert set(reading.each("fit")) == {FITS} and set(reading.each("time")) == {TEN}, saving


@pytest.mark.parametrize(
    "texts, layout",
    [
        (["hello, world", "goodbye, all"], "lines"),
        (["a,b"] * 5, "lines"),
        (["ERROR,disk full", "INFO,fine"], "lines"),
        (["web-1 | started", "web-1 | listening"], "lines"),
        (["a=1, b=2", "a=3, b=4"], "lines"),
        (["Starting, version two", *["2026-03-01 10:00:00,123 INFO a"] * 5], "text"),
        (['2026-03-01 10:00:00 INFO request {"a":1}'], "text"),
        (["2026-03-01T10:00:00Z INFO app: started"], "text"),
        ([f"Mar  1 10:00:00 web nginx: {access()}"], "syslog"),
        ([f'{{"log":"a\\n","stream":"stdout","time":"{CRI}","pod":"b"}}'], "json"),
        (['{"a":1}', "Traceback:", *["  at b"] * 50, '{"a":2}'], "json"),
        (['{"a":"' + "x" * 70000 + '"}'], "json"),
        ([], "lines"),
    ],
)
def test_a_sample_is_not_taken_for_a_layout_that_it_resembles(log, texts, layout):
    assert read(log, lines(*texts), cuts=[[]]).layout == layout


def test_real_logs_get_their_layouts():
    logs = samples("logs")
    wanted = {
        "elastic-examples/apache_logs": ("access", 10000),
        "elastic-examples/nginxplus_json_logs": ("json", 500),
        "elastic-examples/kafka0/server.log": ("text", 60),
        "lnav/logfile_ansi.1": ("syslog", 10),
        "lnav/logfile_caddy_log.0": ("caddy", 39),
        "lnav/logfile_glog.0": ("klog", 7),
        "lnav/logfile_haproxy.0": ("haproxy", 17),
        "lnav/logfile_laravel.0": ("monolog", 82),
        "lnav/logfile_logfmt.0": ("logfmt", 5),
        "lnav/logfile_w3c_big.0": ("iis", 210),
    }
    readings = {name: read_once(logs / name, [], []) for name in wanted}
    assert {name: (reading.layout, len(reading.events)) for name, reading in readings.items()} == wanted


def test_a_json_line_that_breaks_off_keeps_the_values_that_are_whole(log):
    reading = read(
        log, lines(*['{"a":"x","b":500}'] * 3, '{"a":"y","b":50', "panic: oh no", '{"a":"z"}x'), "a", "b"
    )
    assert reading.values[3:] == [["y", None], [None, None], ["z", None]]
    assert reading.each("fit") == [FITS] * 3 + [MISFIT] * 3


def test_a_file_that_ends_at_an_opening_brace_is_one_torn_line(log):
    reading = read(log, '{"a":1,"b":{', "a")
    assert (reading.layout, reading.values, reading.each("fit")) == ("json", [["1"]], [MISFIT])


def test_lines_in_brackets_among_documents_keep_their_own_text(log):
    reading = read(log, lines('[{"k":1},{"k":2}]', '[{"k":3}]', "[INFO] a", '["b"]'))
    assert reading.each("text") == ['{"k":1}', '{"k":2}', '{"k":3}', "[INFO] a", '["b"]']


def test_json_nests_to_its_limit_and_no_further(log):
    def nested(depth):
        return [
            '{"k":1,"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}",
            '{"a":' * depth + "1" + "}" * depth,
        ]

    reading = read(log, lines(*nested(256), *nested(257), *nested(100000)))
    assert reading.each("fit") == [FITS] * 2 + [MISFIT] * 4


def test_json_with_ever_new_keys_is_still_read(log):
    texts = [
        json.dumps({f"a{n % 15}": 0, f"b{n % 14}": 0, f"c{n % 13}": 0, f"d{n}": 0, "k": n})
        for n in range(8000)
    ]
    assert read(log, lines(*texts), "k", cuts=[[]]).values == [[str(n)] for n in range(8000)]


def test_a_journals_priority_holds_whatever_keys_its_json_has(log):
    texts = [f'\x1f3{CRI} h app[7]: {{"key{number}":1}}' for number in range(20)]
    assert read(log, lines(*texts), "_level", options=["-l", "json"]).values == [["error"]] * 20


def test_logfmt_values(log):
    texts = [r'a= b=1 k=YQ== m="x\" n=9" n=2 n=3', f"{RED}a{PLAIN}=1 flag", 'a=2 m="open', "no pairs", "a=4"]
    reading = read(log, lines(*texts), *"abkmn")
    assert reading.values[:3] == [
        ["", "1", "YQ==", 'x" n=9', "2"],
        ["1", *[None] * 4],
        ["2", None, None, "open", None],
    ]
    assert reading.each("fit") == [FITS, FITS, MISFIT, MISFIT, FITS]


def test_pairs_in_prose_end_at_its_punctuation(log):
    texts = ["done (a=1, b=f(2)) for /x?c=3&d=4", "then a='p q';b=5,c=6 --d=7", ""]
    assert read(log, lines(*texts), *"abcd").values == [
        ["1", "f(2)", None, None],
        ["p q", "5", "6", "7"],
        [None] * 4,
    ]


def test_columns_are_awks_and_a_field_can_be_named_twice(log):
    assert read(log, lines("a \t x", " b k=y", "c"), "2", "k", "2").values == [
        ["x", None, "x"],
        ["k=y", "y", "k=y"],
        [None] * 3,
    ]


@pytest.mark.parametrize(
    "sender, wanted",
    [
        ("2001:db8::1 - ann", [None, "2001:db8::1", "ann"]),
        ("192.0.2.1 - ann lee", [None, "192.0.2.1", "ann lee"]),
        ("192.0.2.9, 10.0.0.1, 10.0.0.2 - -", [None, "192.0.2.9", None]),
        ("example.com:443 192.0.2.1 - -", ["example.com", "192.0.2.1", None]),
        ("example.com 192.0.2.9, 10.0.0.1 - ann", ["example.com", "192.0.2.9", "ann"]),
        ("web-1  | 192.0.2.1 - -", [None, "192.0.2.1", None]),
    ],
)
def test_who_sent_a_request(log, sender, wanted):
    reading = read(log, lines(*[access(sender)] * 2), "host", "client", "user")
    assert (reading.layout, reading.values) == ("access", [wanted] * 2)


def test_odd_requests_keep_their_status(log):
    requests = {
        "GET /a b?x=1 HTTP/1.1": ["GET", "/a b?x=1", "/a b", "HTTP/1.1"],
        r"GET /\"q\x22 HTTP/2": ["GET", '/"q"', '/"q"', "HTTP/2"],
        'VERSION-CONTROL /"x" y HTTP/1.0': ["VERSION-CONTROL", '/"x" y', '/"x" y', "HTTP/1.0"],
        "GET /": ["GET", "/", "/", None],
        r"\x16\x03 \x01": [None] * 4,
        "-": [None] * 4,
        "": [None] * 4,
    }
    reading = read(
        log,
        lines(*(access(request=request) for request in requests)),
        "method",
        "url",
        "path",
        "protocol",
        "status",
    )
    assert reading.values == [[*parts, "200"] for parts in requests.values()]


def test_what_follows_the_status(log):
    rests = [r'200 - "r" "Tab 10\" Build" "-" rt=0.5', "304 123456789012", '200 5 "-" "cut', "200 5x", "20"]
    content = lines(*(access(rest=rest) for rest in rests))
    reading = read(log, content, "bytes", "referer", "agent", "rt")
    assert reading.values[:3] == [
        [None, "r", 'Tab 10" Build', "0.5"],
        ["123456789012", *[None] * 3],
        ["5", None, "cut", None],
    ]
    assert (
        reading.each("fit")
        == read(log, content, "status").each("fit")
        == [FITS, FITS, MISFIT, MISFIT, MISFIT]
    )


@pytest.mark.parametrize(
    "log_format",
    [
        '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
        '"$http_user_agent" $request_time',
        """log_format main '$remote_addr - $remote_user [$time_local] "$request" '
                       '$status $body_bytes_sent "$http_user_agent" ${request_time}';""",
        '%h %l %u %t "%r" %>s %b "%{User-Agent}i" %T',
        r'LogFormat "%h %l %u %t \"%m %U%q %H\" %>s %O \"%{User-agent}i\" %T" timed',
        r'"%a %l %u %t \"%r\" %s %B \"%{User-Agent}i\" %T"',
    ],
)
def test_a_log_format_is_taken_as_it_stands_in_the_configuration(log, log_format):
    texts = [access(request="GET /a?b HTTP/1.1", rest=r'200 5 "x\" y" 2'), access(rest='oops 5 "x" 2')]
    fields = {
        "client": "192.0.2.1",
        "remote_addr": "192.0.2.1",
        "user": None,
        "url": "/a?b",
        "path": "/a",
        "status": "200",
        "bytes": "5",
        "agent": 'x" y',
        "http_user_agent": 'x" y',
        "request_time": "2",
    }
    reading = read(log, lines(*texts), *fields, options=["-t", "-f", log_format])
    assert reading.values[0] == list(fields.values())
    assert reading.each("fit") == [FITS, MISFIT] and reading.each("time") == [TEN] * 2


@pytest.mark.parametrize(
    "log_format, text, field, value",
    [
        ("%h %D", "::1 1500", "request_time", "0.0015"),
        ("%h %{ms}T", "::1 12345", "request_time", "12.345"),
        ("$upstream_addr $status", "a:1, b:2 : c:3 200", "upstream_addr", "a:1, b:2 : c:3"),
        ("$time_local $request $status", "01/Mar/2026:10:00:00 +0000 GET /a HTTP/1.1 200", "path", "/a"),
        ("$host$request_uri $status", "example.com/a?b 200", "host", "example.com"),
        ("$uri$is_args$args $status", "/a?b=1 200", "args", "b=1"),
        ("%h %T/%D", "::1 1/1500000", "request_time", "1.5"),
        ("%h %{ms}T %D %T", "::1 1 1500 0", "request_time", "0.0015"),
        ("%h %s %>s", "::1 200 404", "status", "404"),
        ("%{c}a %a", "::1 192.0.2.1", "client", "192.0.2.1"),
        ("%a:%{remote}p %p", "::1:5100 80", "server_port", "80"),
        ("$remote_addr:$remote_port $status", "2001:db8::7:5100 200", "client", "2001:db8::7"),
        ("%h %l %u %t", r"::1 - bo \"b\" lee [01/Mar/2026:10:00:00 +0000]", "user", 'bo "b" lee'),
        ("$http_user_agent rt=$request_time", "a b rt=1", "agent", "a b"),
        ("$uri$is_args$args $status", "/a- 200", "url", "/a"),
        ("$uri$is_args$args $status", "-- 400", "url", None),
        ('"$request" "$http_referer"', '"GET / HTTP/1.1" "r"', "referer", "r"),
        ("""log_format j escape=json '{"u":"$uri"}';""", r'{"u":"/\u00e9\""}', "uri", '/é"'),
    ],
)
def test_values_of_a_log_format(log, log_format, text, field, value):
    reading = read(log, lines(text), field, options=["-f", log_format], cuts=[[]])
    assert (reading.values, reading.each("fit")) == ([[value]], [FITS])


@pytest.mark.parametrize(
    "log_format, text",
    [
        (r"%{%F}t\t%{%T}t\t%h", "2026-03-01\t10:00:00\t::1"),
        ("%{%d/%m/%y %I:%M:%S %p}t %h", "01/03/26 10:00:00 AM ::1"),
        ("%{%D %T}t %h", "03/01/26 10:00:00 ::1"),
        ("[%{%m/%d/%Y %T}t.%{msec_frac}t %{%z}t] %h", "[03/01/2026 11:00:00.000 +0100] ::1"),
        ("%{%d/%m/%Y}t|%h|%{%T}t", "01/03/2026|::1|10:00:00"),
    ],
)
def test_apaches_own_format_says_how_to_read_its_time(log, log_format, text):
    reading = read(log, lines(text), "client", options=["-t", "-f", log_format], cuts=[[]])
    assert (reading.values, reading.each("time")) == ([["::1"]], [TEN])


@pytest.mark.parametrize(
    "log_format, cause",
    [
        ("combined", "no variable"),
        ("$status$request_time", "nothing between status and request_time"),
        ("%h %Z", "unknown directive at '%Z'"),
        ("%i", "needs a name"),
        ("$a " * 129, "at most 128 variables"),
    ],
)
def test_a_log_format_that_cannot_be_used_is_refused(log, log_format, cause):
    log.write_text("")
    done = subprocess.run([SHOW_EVENTS, "-f", log_format, log], capture_output=True, text=True)
    assert done.returncode == 1 and cause in done.stderr


def test_syslog_headings(log):
    texts = {
        "<11>Mar  1 10:00:00 web1 app[7]: a k=1": ["web1", "app", "7", "a k=1", "1", "error"],
        f'<165>1 {CRI} web1 app - ID7 [x@1 k="a\\"]"][y] \ufeffb': ["web1", "app", None, "b", 'a"]', "info"],
        "<12>1 - - app 8 - - c": [None, "app", "8", "c", None, "warn"],
        "Mar  1 10:00:00 web1 postfix/smtpd[9]: warning: d": [
            "web1",
            "postfix/smtpd",
            "9",
            "warning: d",
            None,
            "warn",
        ],
        "Mar  1 10:00:00 box daemon.err dnsmasq[3]: e": ["box", "dnsmasq", "3", "e", None, "error"],
        "Mar  1 10:00:00 web1 last message repeated": [
            "web1",
            None,
            None,
            "last message repeated",
            None,
            None,
        ],
        "Mar  1 10:00:00 web1 kernel: f\n  more": ["web1", "kernel", None, "f\n  more", None, None],
    }
    reading = read(
        log, lines("-- No entries before this --", *texts), "host", "program", "pid", "message", "k", "_level"
    )
    assert (reading.layout, reading.values) == ("syslog", list(texts.values()))


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("2026-03-01 10:00:00,123 - app - WARNING - a b", ["WARNING", "warn", "a b"]),
        ("[2026-03-01 10:00:00] local.ERROR: a", ["ERROR", "error", "a"]),
        ("2026-03-01 10:00:00.1 UTC [7] LOG:  a", ["LOG", "info", "a"]),
        ("2026/03/01 10:00:00 [crit] 7: a", ["crit", "fatal", "7: a"]),
        ("E0301 10:00:00.000001       7 a.go:1] a INFO", ["E", "error", "a INFO"]),
        ("SEVERE 2026-03-01 10:00:00 a", ["SEVERE", "error", "a"]),
        (f"{CRI}\tdebug\ta", ["debug", "debug", "a"]),
        (f"{RED}2026-03-01 10:00:00{PLAIN} {RED}ERROR{PLAIN} a", ["ERROR", "error", "a"]),
        ("2026-03-01 10:00:00 a level=notice", ["notice", "info", "a level=notice"]),
        (
            "2026-03-01 10:00:00 user info is fine, no error: a",
            [None, None, "user info is fine, no error: a"],
        ),
    ],
)
def test_the_level_and_message_of_text(log, text, wanted):
    reading = read(log, lines(text), "level", "_level", "message", cuts=[[]])
    assert reading.values == [wanted]


def test_levels_however_they_are_spelled(log):
    levels = {
        '"level":50': None,
        '"level":10,"severity":"warn"': "warn",
        '"PRIORITY":"2"': "fatal",
        '"Severity":"Information"': "info",
        '"log":{"level":"WARNING"}': "warn",
        '"level":400,"level_name":"ALERT"': "fatal",
        '"level":"top"': None,
        '"priority":1': None,
        '"level":null,"lvl":"dbug"': "debug",
    }
    assert read(log, lines(*(f"{{{text}}}" for text in levels)), "_level").values == [
        [v] for v in levels.values()
    ]


def test_templates(log):
    templates = {
        "took 12ms  for 10.0.0.1:80.": "took * for *.",
        "user:1234 (ann@example.com) read /var/a, id=deadbeef": "user:* (*) read *, id=*",
        "GET https://example.com/a?b=c&d=e gave 1,234 I/O errors": "GET * gave * I/O errors",
        "first\nsecond": "first",
        "a\tb \t c, 1,x why? x=1": "a b c, *,x why? x=*",
        "1" * 600 + " ab" * 200: "*" + " ab" * 169 + " ...",
        "é" * 600: "é" * 254 + "...",
    }
    log.write_text(lines(*(json.dumps({"n": n, "msg": message}) for n, message in enumerate(templates))))
    found = {int(group["key"][0]): group["key"][1] for group in count("--by", "n,_template", log)["groups"]}
    assert found == dict(enumerate(templates.values()))


def test_lines_with_no_time_continue_an_event(log):
    first, second = (
        "2026-03-01 10:00:00 ERROR a\nclosed at 2019-01-01 00:00:00\n\n\tat b",
        "2026-03-01 10:00:00 INFO c",
    )
    reading = read(log, lines("", "banner", "more", first, second, second), options=["-t"])
    assert reading.each("text") == ["banner\nmore", first, second, second]
    assert reading.each("line") == [2, 4, 8, 9]
    assert reading.each("fit") == [MISFIT, FITS, FITS, FITS] and reading.each("time") == [None, TEN, TEN, TEN]


def test_an_event_past_the_limit_fails_alone(log):
    start = "2026-03-01 10:00:00 INFO a\n"
    reading = read(
        log, start + "b\n" * 10 + start + "b\n" * 10 + "\n" + start, options=["-m", len(start) + 20]
    )
    assert reading.each("fit") == [FITS, TOO_LONG, FITS]


def test_the_latest_fields_line_counts(log):
    old, new = "#Fields: a b", "#Fields: b c a"
    texts = [old, *["1 2"] * 20000, new, '3 "x ""y" -', "4\tz z\t5", "6", old, "7 8"]
    reading = read(log, lines(*texts), "A", "b", "c", cuts=[[], ["-s", 20002]])
    assert reading.values[19999:] == [
        ["1", "2", None],
        [None, "3", 'x "y'],
        ["5", "4", "z z"],
        [None, "6", None],
        ["7", "8", None],
    ]
    assert reading.each("fit")[20000:] == [FITS, FITS, MISFIT, FITS]


@pytest.mark.parametrize(
    "content",
    [
        "Sales for March\n\nkind;amount\nx;1\ny;2\n",
        "Sales, March 2026\nkind\tamount\nx\t1\ny\t2\n",
        "Report,,\nMade by,Ann,\n,,\nkind,amount,note\nx,1,a\n,,\ny,2,b\n",
        "Report,March\n\nkind,amount\nx,1\ny,2\n",
        "sep=|\nkind|amount\nx|1\ny|2\n",
        "# kinds, amounts\nkind,amount\nx,1\ny,2\n",
        ' Kind , AMOUNT \n "x" , 1 \n y , 2 \n',
        '"kind","a\nb","amount"\n"x","","1"\n"","",""\n"y","","2"\n',
        "kind,amount,\nx,1\ny,2,,\n",
        "kind,amount\nx,1\n\ufeffkind,amount\ny,2\n",
        ",kind,amount\n0,x,1\n1,y,2\n",
    ],
)
@pytest.mark.parametrize("name", ["f", "f.csv"])
def test_a_table_as_people_save_it(tmp_path, content, name):
    reading = read(tmp_path / name, content, "kind", "amount", cuts=[[], ["-s", 1]])
    assert (reading.layout, reading.values, reading.each("fit")) == (
        "csv",
        [["x", "1"], ["y", "2"]],
        [FITS] * 2,
    )


def test_semicolons_make_the_comma_a_decimal_mark(log):
    reading = read(log, lines("kind;Größe", "x;1,5", "y;2,25"), "GRÖßE")
    assert reading.decimal_comma and reading.values == [["1,5"], ["2,25"]]


@pytest.mark.parametrize("other, is_doubtful", [("2,5", True), ("2.5", False)])
def test_a_point_that_may_separate_thousands_is_doubted(log, other, is_doubtful):
    log.write_text(lines("kind;amount", "x;1.500", f"y;{other}"))
    result = count("--sum", "amount", log)
    assert totals(result) == [4]
    assert result["complete"] != is_doubtful
    assert ("thousands" in result["files"][0].get("detail", "")) == is_doubtful


def test_a_csv_file_with_no_header_loses_no_row(tmp_path):
    assert read(tmp_path / "f.csv", lines("x,1,2", "y,3,4"), "2").values == [["1"], ["3"]]
    assert read(tmp_path / "f.csv", lines("1", "2"), "1").values == [["1"], ["2"]]
    assert read(tmp_path / "f.csv", lines("land,2025,2026", "x,3,4"), "2026").values == [["4"]]


def test_csv_rows_that_do_not_fit(tmp_path):
    texts = ["a,b,c", *["1,2,3"] * 20, "1,2", "1,2,3,4", '1,"2"x,3', '1,"open', "1,2,3"]
    reading = read(tmp_path / "f.csv", lines(*texts), "b")
    assert reading.values[20:] == [["2"], ["2"], ['"2"x'], ["open\n1,2,3"]]
    assert reading.each("fit") == [FITS] * 20 + [MISFIT] * 4


def test_a_cut_in_quotes_is_noticed_and_no_other(log):
    log.write_text("id,note\n" + '1,"a,b"\n' * 10000 + '2,"c\n3,d"\n')
    assert not read_once(log, [], ["-s", 10001]).in_order
    assert read_once(log, [], ["-s", 10002]).in_order


def test_partial_lines_are_joined_for_each_stream(log):
    parts = [
        ("stdout", '{"k":"a', False),
        ("stderr", "k=", False),
        ("stdout", "\\", False),
        ("stderr", "c", True),
        ("stdout", 'nb"}', True),
        ("stdout", "k=cut", False),
    ]
    cri = [f"{CRI} {stream} {'F' if ends else 'P'} {text}" for stream, text, ends in parts]
    for texts in cri, [docker(text + "\n" * ends, stream) for stream, text, ends in parts]:
        reading = read(log, lines(*texts), "stream", "k")
        assert reading.values == [["stdout", "a\nb"], ["stderr", "c"], ["stdout", "cut"]]
        assert reading.each("line") == [1, 2, 6]


def test_a_payload_has_the_fields_of_its_own_layout(log):
    payloads = [
        *[access()] * 4,
        "2020/01/01 00:00:00 [error] 7#7: a",
        '{"stream":"x","status":5}',
        '{"status":6,',
    ]
    reading = read(
        log,
        lines(*(f"{CRI} stdout F {text}" for text in payloads), "junk"),
        "status",
        "stream",
        "_level",
        options=["-t"],
    )
    assert reading.values[3:7] == [
        ["200", "stdout", None],
        [None, "stdout", "error"],
        ["5", "stdout", None],
        ["6", "stdout", None],
    ]
    assert reading.each("fit") == [FITS] * 6 + [MISFIT] * 2 and reading.each("time") == [TEN] * 7 + [None]


@pytest.mark.parametrize(
    "text, options",
    [
        (f'{{"time":0.25,"seen":"{CRI}"}}', []),
        (f'{{"ts":"2020-01-01T00:00:00Z","a":{{"b":"{CRI}"}}}}', ["-T", "a.b"]),
        (f"2020-01-01 00:00:00 INFO sent={CRI}", ["-T", "sent"]),
        (f"a b {TEN // 10**9}", ["-T", "3"]),
        ("date=2026-03-01 time=10:00:00 k=a", []),
    ],
)
def test_where_the_time_is(log, text, options):
    assert read(log, lines(text), options=["-t", *options], cuts=[[]]).each("time") == [TEN]


def test_all_fields_can_be_listed(log):
    (event,) = read(
        log, lines(f'{{"ts":"{CRI}","a":{{"b":[1]}},"lvl":"E","c":null}}'), options=["-t", "-a"]
    ).events
    assert {name: text_of(value) for name, value in event["fields"]} == {
        "ts": CRI,
        "a": '{"b":[1]}',
        "a.b": "[1]",
        "lvl": "E",
        "_time": CRI,
        "_level": "error",
    }

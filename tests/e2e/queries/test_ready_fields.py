"""_route, _bot, _exception, the fields of a Kubernetes log, and the lists of _template."""

import gzip
import json
import random
import string
import uuid

import pytest

from packing import tar
from programs import count, run

ACCESS = '192.0.2.1 - - [01/Mar/2026:11:00:00 +0000] "GET %s HTTP/1.1" 200 5 "-" "%s"\n'
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"
UID, CONTAINER_ID = "0b9f1c52-7a3e-4d61-9c0a-5e2f8d7b6a41", "3f" * 32


def groups(*args, **options):
    result = count("--top", 10000, *args, **options)
    assert result["complete"], result
    return {tuple(group["key"]): group["counts"]["events"] for group in result["groups"]}


def each(field, key, values):
    """The field's value for each of the values of a JSON key."""
    text = "".join(json.dumps({"n": n, key: value}) + "\n" for n, value in enumerate(values))
    found = dict(groups("--by", f"n,{field}", input=text.encode()).keys())
    return {value: found[str(n)] for n, value in enumerate(values)}


def test_ids_in_a_route_become_stars():
    routes = {
        "/users/42/orders/7/?page=2": "/users/*/orders/*/",
        f"/a/{UID}/{UID.upper()}#top": "/a/*/*",
        "/commit/3f9a2c1/d41d8cd98f00b204e9800998ecf8427e": "/commit/*/*",
        "/o/01ARZ3NDEKTSV4RRFFQ69G5FAV/cus_NffrFeUfNV2Hib/dQw4w9WgXcQ/ORD-20931": "/o/*/*/*/*",
        "/day/2026-03-01/2026-03-01T10:00:00Z/2026/03": "/day/*/*/*/*",
        "/posts/123.json": "/posts/*.json",
        "/static/app.3f9a2c1b.js": "/static/app.*.js",
        "/hosts/10.0.0.1/ann@example.com/bo%40example.com": "/hosts/*/*/*",
        "/jobs/17:cancel/sha256:" + CONTAINER_ID: "/jobs/*:cancel/sha256:*",
        "/cart;jsessionid=A1/9": "/cart/*",
        "https://example.com:8443/items/9?a=/1": "/items/*",
        "http://example.com?a=1": "/",
        "POST /items/9 HTTP/1.1": "/items/*",
    }
    assert each("_route", "url", routes) == routes


def test_names_in_a_route_stay():
    names = """v2 v1.2 v1alpha1 v2beta10 oauth2 s3 html5 html5shiv.js utf-8 iso-8859-1 wp-login.php i18n
    k8s 2fa x86_64 log4j2 base64 top-10-tips best-of-2024 jquery-3.7.1.min.js logo@2x.png @ann
    getUserById a.tar.7z XMLHttpRequest getOAuth2Token listS3ObjectsV2 ServiceWorker.js README.md facade
    .well-known .. café %E4%B8%AD%E6%96%87 annual%202020 internationalization 1080p"""
    paths = ["/", "//a//", *(f"/{name}" for name in names.split())]
    assert each("_route", "path", paths) == {path: path for path in paths}


@pytest.mark.parametrize(
    "alphabet, size",
    [
        (string.hexdigits[:16], 12),
        ("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26),
        (string.ascii_lowercase + string.digits, 24),
        (string.ascii_letters + string.digits + "-_", 21),
    ],
)
def test_nearly_every_random_token_is_an_id(alphabet, size):
    chance = random.Random(size)
    text = "".join(ACCESS % ("/t/" + "".join(chance.choices(alphabet, k=size)), "x") for _ in range(2000))
    assert groups("--by", "_route", input=text.encode())[("/t/*",)] >= 1880


def test_bots_are_told_from_people_and_api_clients():
    bots = """Googlebot-Image/1.0|kube-probe/1.29|ELB-HealthChecker/2.0|UptimeRobot/2.0
    |Prometheus/2.53.0|GoogleHC/1.0|Consul Health Check|Amazon-Route53-Health-Check-Service
    |Blackbox Exporter/0.25|Datadog/Synthetics|Envoy/HC|check_http/v2.3 (monitoring-plugins 2.3)
    |Mozilla/5.0+(compatible;+bingbot/2.0)|Bytespider|Zabbix|zgrab/0.x|Site24x7|Load Balancer Agent
    |facebookexternalhit/1.1|Uptime-Kuma/1.23|Odd/1.0 (+https://example.com/odd)
    |Odd/1.0 (ann@example.com)"""
    others = f"""{FIREFOX}|Mozilla/5.0 (Linux; Android 10; CUBOT_X30) Chrome/120.0 Mobile|curl/8.11.1
    |okhttp/4.12.0|python-requests/2.32.3|Go-http-client/2.0
    |node-fetch/1.0 (+https://github.com/bitinn/node-fetch)|Checkout/3
    |Stripe/1.0 (+https://stripe.com/docs/webhooks)|Bottle/1|-|{"x" * 2000}"""
    expected = {agent.strip(): "true" for agent in bots.split("|")}
    expected |= {agent.strip(): "false" for agent in others.split("|")}
    assert each("_bot", "user_agent", expected) == expected


def test_more_agents_than_the_cache_holds():
    agents = [f"{'Abot' if n % 3 == 0 else 'Atob'}/{n % 6000} {'x' * (n % 150)}" for n in range(18000)]
    text = "".join(ACCESS % ("/", agent) for agent in agents)
    assert groups("-j1", "--by", "_bot", input=text.encode()) == {("true",): 6000, ("false",): 12000}


@pytest.mark.parametrize(
    "head, line",
    [
        ("", ACCESS),
        ("", '{"http":{"path":"%s"},"userAgent":"%s"}\n'),
        (
            "",
            '{"path":"/var/log/a","url":{"path":"%s"},"agent":{"type":"x"},"user_agent":{"original":"%s"}}\n',
        ),
        ("", '{"uri":"/index.php","request_uri":"%s?a=1","http_user_agent":"%s"}\n'),
        ("", '{"request":"GET %s HTTP/1.1","agent":"%s"}\n'),
        (
            "",
            '{"level":30,"time":1772359200000,"pid":1,"hostname":"a",'
            '"req":{"url":"%s","headers":{"user-agent":"%s"}}}\n',
        ),
        ("", '{"attributes":{"url.full":"https://example.com%s","user_agent.original":"%s"}}\n'),
        ("", 'level=info msg=done uri=%s user_agent="%s"\n'),
        ("", '2026-03-01 10:00:00 INFO the request is done now path=%s ua="%s"\n'),
        ("", "2026-03-01T10:00:00.1Z stdout F " + ACCESS),
        ("n,URL,User-Agent\r\n", '1,%s,"%s"\r\n'),
        (
            "#Fields: date time cs-method cs-uri-stem sc-status cs(User-Agent)\n",
            "2026-03-01 10:00:00 GET %s 200 %s\n",
        ),
    ],
)
def test_the_path_and_the_agent_are_found_under_their_usual_names(head, line):
    text = (
        head + line % ("/a/1", "Firefox/1") + line % ("/a/2", "curl/8") + line % ("/b", "Googlebot")
    ).encode()
    assert groups("--filter", "not _bot", "--by", "_route", input=text) == {("/a/*",): 2}
    assert groups("--where", "_route=/a/*", "--by", "_bot", input=text) == {("false",): 2}
    assert groups("--where", "_bot=true", "--by", "_route", input=text) == {("/b",): 1}
    listed = run("--fields", input=text).stdout.decode().split()
    assert "_route" in listed and "_bot" in listed and "_exception" not in listed and "_pod" not in listed


@pytest.mark.parametrize(
    "text, options, field",
    [
        (ACCESS.replace(' "-" "%s"', "") % "/", ["--filter", "not _bot"], "_bot"),
        ('{"agent":"-","path":"/"}\n', ["--where", "_bot=false"], "_bot"),
        ('{"request":"req-7"}\n', ["--distinct", "_route"], "_route"),
        ("2026-03-01 10:00:00 INFO up\n", ["--by", "_route"], "_route"),
        ("2026-03-01 10:00:00 INFO up\n", ["--by", "_pod"], "_pod"),
    ],
)
def test_a_log_that_lacks_the_source_says_so(text, options, field):
    done = run(*options, input=text.encode())
    assert done.returncode == 1 and f"'{field}'; it needs".encode() in done.stderr


def test_the_functions_take_any_field():
    text = b'{"to":"/a/1","by":"Googlebot","why":"KeyError: 1"}\n'
    options = ["--let", "r = route(to)", "--let", "e = exception(why)", "--filter", "bot(by)", "--by", "r,e"]
    assert groups(*options, input=text) == {("/a/*", "KeyError"): 1}


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    raise OtherError("x")\n'
TRACES = {
    "failed\njava.io.IOException: a\nb\n\tat a.B.c(B.java:1)\n"
    "Caused by: a.BException\n\t... 3 more": "java.io.IOException",
    "after TimeoutError: x\nkafka.common.Stopped\n\tat a.B.c(B.kt:1)": "kafka.common.Stopped",
    'Exception in thread "main" a.B$Oops: x\n\tat a.B.c(B.java:1)': "a.B$Oops",
    "search failed: java.net.ConnectException: refused": "java.net.ConnectException",
    f"failed\n{TRACEBACK}KeyError: 1\n\nDuring handling of the above exception, "
    "another exception occurred:\n\n"
    f"{TRACEBACK}shop.Cart.DoesNotExist: a\nNote: b": "shop.Cart.DoesNotExist",
    f"{TRACEBACK}KeyboardInterrupt": "KeyboardInterrupt",
    'x\n  + Exception Group Traceback (most recent call last):\n  |   File "a.py"\n'
    "  | ExceptionGroup: a\n  +-+---- 1 ----\n"
    '    | Traceback (most recent call last):\n    |   File "a.py"\n    | ValueError: b': "ExceptionGroup",
    "Unhandled exception. System.AggregateException: a\n"
    " ---> System.IO.IOException: b\n   at A.B()": "System.AggregateException",
    "x\nNpgsql.PostgresException (0x80004005): a\n   at A.B()": "Npgsql.PostgresException",
    "crashed\nError: boom\n    at f (/a.js:1:2)": "Error",
    "TypeError [ERR_INVALID_ARG_TYPE]: a\n    at f (/a.js:1:2)": "TypeError",
    "a.rb:3:in 'open': no such file (Errno::ENOENT)\n\tfrom a.rb:9:in 'main'": "Errno::ENOENT",
    "x\nActiveRecord::RecordNotFound (no user):\n\napp/a.rb:3:in `show'": "ActiveRecord::RecordNotFound",
    "[7f] ActionView::Missing (no view):": "ActionView::Missing",
    "a.rb:3:in 'open': no such file (Errno::ENOENT) ": "Errno::ENOENT",
    "ActionDispatch::Expired (no token):\r": "ActionDispatch::Expired",
    "nested is a.HttpException$BadRequest: 400": "a.HttpException$BadRequest",
    "PHP Fatal error:  Uncaught Exception: a in /a.php:3\nStack trace:\n#0 {main}": "Exception",
    "Uncaught App\\Pay\\CardException: a in /a.php:3": "App\\Pay\\CardException",
    "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nmain.f()\n\t/a.go:3 +0x1d": "panic",
    "http: panic serving 192.0.2.1:1: a\ngoroutine 7 [running]:\nnet/http.f()": "panic",
    "task failed: ValueError('a')": "ValueError",
    "in the end it would raise ValueError('a')": None,
    "answered with rcode=NoError": None,
    "cannot open it, GetLastError: 5": None,
    "Error: the disk is full": None,
    "Exception while reading, an Error occurred\n  and another": None,
    "do not panic: lastError: none": None,
    "registered a mapper for IOException in com.shop.Cart: done (shop.Logger)": None,
    'got {"LastError": null}': None,
}


def framed(frame):
    return lambda trace: "".join(frame(line) for line in f"2026-03-01 10:00:00 ERROR {trace}".split("\n"))


@pytest.mark.parametrize(
    "write",
    [
        framed(lambda line: line + "\n"),
        framed(lambda line: line + "\r\n"),
        framed(lambda line: f"2026-03-01T10:00:00.1Z stderr F {line}\n"),
        framed(
            lambda line: json.dumps({"log": line + "\n", "stream": "stderr", "time": "2026-03-01T10:00:00Z"})
            + "\n"
        ),
        lambda trace: json.dumps({"msg": trace}) + "\n",
        lambda trace: json.dumps({"msg": "failed", "exc_info": trace}) + "\n",
        lambda trace: json.dumps({"@t": "2026-03-01T10:00:00Z", "@mt": "failed", "@x": trace}) + "\n",
        lambda trace: f"level=error msg=failed stack_trace={json.dumps(trace)}\n",
    ],
    ids="text crlf cri docker message exc_info clef logfmt".split(),
)
def test_the_type_of_an_exception(write):
    found = groups("--by", "_exception", input="".join(map(write, TRACES)).encode())
    del found[(None,)]  # in a container's log, a line of prose is an event of its own
    assert found == {(kind,): list(TRACES.values()).count(kind) for kind in TRACES.values() if kind}


@pytest.mark.parametrize("key", ["error", "err", "exception"])
def test_a_stated_type_beats_the_message(key):
    text = json.dumps({"msg": "after KeyError: 1", key: {"type": "Timeout"}}) + '\n{"msg":"fine"}\n'
    assert groups("--by", "_exception", input=text.encode()) == {("Timeout",): 1, (None,): 1}


def test_a_panic_that_starts_an_event():
    text = b"2026-03-01 10:00:00 INFO up\n" * 9 + b"panic: boom\n\ngoroutine 1 [running]:\nmain.f()\n"
    assert groups("--by", "_exception", input=text) == {("panic",): 1, (None,): 9}


def test_a_log_without_exceptions_is_complete():
    assert groups("--by", "_exception", input=b"2026-03-01 10:00:00 INFO up\n") == {(None,): 1}


def test_the_path_of_a_kubernetes_log(tmp_path):
    line = b"2026-03-01T10:00:00.1Z stdout F up\n"
    files = {
        f"pods/shop_web-7d9_{UID}/app/0.log": line,
        f"pods/shop_web-7d9_{UID}/app/0.log.20260301-100000.gz": gzip.compress(line),
        f"copy/kube-system_etcd-a.b_{uuid.UUID(UID).hex}/etcd/12.log.20260301-100000": line,
        f"containers/db-0_shop_side-car-{CONTAINER_ID}.log": line,
        "node.tar": tar({f"pay_api_{UID}/main/1.log": line}),
        "my_own_logs/app/0.log": line,
        "my_own_app-2.log": line,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert groups("--by", "_namespace,_pod,_container", ".", cwd=tmp_path) == {
        ("shop", "web-7d9", "app"): 2,
        ("kube-system", "etcd-a.b", "etcd"): 1,
        ("shop", "db-0", "side-car"): 1,
        ("pay", "api", "main"): 1,
        (None, None, None): 2,
    }
    assert groups("--where", "_namespace=pay", "--by", "_pod", tmp_path) == {("api",): 1}
    assert b"side-car" in run("--fields", tmp_path / "containers").stdout.rpartition(b"_container")[2]


@pytest.mark.parametrize(
    "form, member, separator, template",
    [
        ("ids [%s] left", "{n}", ", ", "ids [*] left"),
        ("ids [%s] left", "10.0.0.{n}", " ", "ids [*] left"),
        ("ids=[%s]", '"a{n}"', ",", "ids=[*]"),
        ("users [%s] left", "'{word}'", ", ", "users [*] left"),
        ("cities=[%s]", '"{word}"', ",", "cities=[*]"),
        ("where a in (%s) and b", "'{word}'", ", ", "where a in (*) and b"),
        ("hosts %s are down.", "db{n}:5432", ", ", "hosts * are down."),
        ("where id in (%s) and a", "?", ", ", "where id in (?) and a"),
        ("values %s;", "({n}, ${n})", ",", "values (*);"),
        ("for %s now", "[{word},{n}]", ",", "for [*] now"),
        ("got [%s] back", '{{"id":{n},"a":"}}"}}', ",", 'got [{"id":*,"a":"}"}] back'),
        ("got [%s] back", "{{a {n}}}", " ", "got [{a *}] back"),
        ("Map(%s) set", "[{word},{n}] -> List(1, {n})", ", ", "Map([*] -> List(*)) set"),
        ("at {%s}", "orders-{n}={n}", ", ", "at {*=*}"),
        ("List(%s )", "Node(id={n})", " , ", "List(Node(id=*) )"),
    ],
)
def test_a_list_of_any_length_is_one_kind(form, member, separator, template):
    members = [member.format(n=n, word=["sales", "users"][n % 2]) for n in range(2000)]
    messages = [form % separator.join(members[:size]) for size in (1, 2, 3, 2000)]
    assert set(each("_template", "msg", messages).values()) == {template}


def test_what_is_no_list_stays_in_a_template():
    templates = {
        "a=1,b=2, c=3": "a=*,b=*, c=*",
        '{"a":"x1","b2":3}': '{"a":"*","*":*}',
        "[main] f() (Leader:1,ISR:2) [pid:3]": "[main] f() (Leader:*,ISR:*) [pid:*]",
        "select [id], [name], count(a), count(b) from t(a, b)": (
            "select [id], [name], count(a), count(b) from t(a, b)"
        ),
        "[Consumer id=1, group=a] red, green": "[Consumer id=*, group=a] red, green",
        "none [] or [red, green] or ('a', 'b')": "none [*] or [*] or (*)",
        "row['a'][\"b\"] f('c') ('d' or e) () ['f": "row['a'][\"b\"] f('c') ('d' or e) () ['f",
        'errors ["name is blank"] ("disk is full")': 'errors ["name is blank"] ("disk is full")',
        "cut [1, 2, ": "cut [*",
        "a,[1" * 100000: ("a," + "[*," * 200)[:509] + "...",
    }
    assert each("_template", "msg", templates) == templates

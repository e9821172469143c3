"""Names that reach into arrays and strings, units, address ranges, and values with spaces."""

import ipaddress
import json
import random

import pytest

from asking import sure
from programs import count

ORDERS = [
    {"tags": ["a", "b"], "items": [{"n": 1}, {"n": 20}], "body": json.dumps({"user": {"id": 7}}), "2": "two"},
    {"tags": ["b"], "items": [{"n": 3}], "body": "plain", "2": "deux"},
    {"tags": [], "items": [], "body": json.dumps({"user": {"id": 8}}), "2": "two"},
]


@pytest.mark.parametrize(
    "option, answer",
    [
        ("--where=tags=b", 2),
        ("--where=tags!=a", 2),
        ("--where=items.n>10", 1),
        ("--sum=items.n", 24),
        ("--by=tags[0]", {"a": 1, "b": 1, None: 1}),
        ("--by=items[1].n", {"20": 1, None: 2}),
        ("--by=body.user.id", {"7": 1, "8": 1, None: 1}),
        ("--by=2", {"two": 2, "deux": 1}),
    ],
)
def test_a_name_reaches_further(option, answer):
    assert sure("".join(json.dumps(order) + "\n" for order in ORDERS), option) == answer


@pytest.mark.parametrize(
    "name, half_a_second",
    [
        ("took_ms", 500),
        ("tookMs", 500),
        ("took_us", 500_000),
        ("took_seconds", 0.5),
        ("took_ns", 5 * 10**8),
    ],
)
def test_a_name_states_its_unit(name, half_a_second):
    text = "".join(json.dumps({name: half_a_second * factor}) + "\n" for factor in (0.5, 1, 2, 4))
    assert [sure(text, f"--where={name}>{bound}") for bound in ("500ms", "1s", half_a_second)] == [2, 1, 2]


def test_a_duration_is_summed_in_the_unit_of_its_name():
    assert sure("a=1 took_ms=850ms\na=1 took_ms=150\na=1 took_ms=2s\n", "--sum=took_ms") == 3000


@pytest.mark.parametrize(
    "network",
    ["10.0.0.0/8", "10.128.0.0/9", "10.1.2.3/32", "0.0.0.0/0", "2001:db8::/32", "2001:db8:8000::/33"],
)
def test_an_address_range_holds_what_pythons_holds(network):
    chance = random.Random(1)
    addresses = [f"{chance.choice([10, 11, 100])}.{chance.randrange(256)}.2.3" for _ in range(100)]
    addresses += [f"2001:db{chance.choice('89')}:{chance.randrange(65536):x}::1" for _ in range(100)] + [
        "10.1.2.3"
    ]
    inside = sum(ipaddress.ip_address(address) in ipaddress.ip_network(network) for address in addresses)
    text = "".join(f"ip={address} a=1\n" for address in addresses)
    assert sure(text, f"--where=ip={network}") == inside > 0
    assert sure(text, f"--where=ip!={network}") == len(addresses) - inside


@pytest.mark.parametrize(
    "line, field, value",
    [
        ("a='two words' b=1", "a", "two words"),
        ("2026-03-17 10:00:00 INFO name='O'Brien' n=3", "name", "O'Brien"),
        ("a=1 name='O'Brien' n=3", "name", "O'Brien"),
        ("2026-03-17 10:00:00 INFO user=[Ann Lee] n=3", "user", "[Ann Lee]"),
        ("upstream=0.1, 0.2 b=1 c=2 d=3", "upstream", "0.1, 0.2"),
        ("time=2026-03-17 10:00:00 level=info a=1", "_time", "2026-03-17T10:00:00Z"),
        ("2026-03-17 10:00:00 INFO done at=2026-03-18 09:00:00 a=1", "at", "2026-03-18 09:00:00"),
    ],
)
def test_a_value_goes_on_after_a_space(line, field, value):
    assert sure(line + "\n", "--by", field) == {value: 1}


def test_the_times_of_several_upstreams_are_each_a_number():
    text = '::1 200 "0.100, 0.200 : 0.300"\n::1 200 "0.400"\n::1 499 "-"\n'
    log_format = '--log-format=$remote_addr $status "$upstream_response_time"'
    assert sure(text, log_format, "--sum=upstream_response_time") == 1
    assert sure(text, log_format, "--where=upstream_response_time=0.200") == 1


def test_what_a_database_prints_around_its_rows_is_no_row():
    assert sure(" id | n\n----+---\n  1 | 2\n  2 | 3\n(2 rows)\n", "--separator=|", "--events") == 2


def test_a_w3c_log_may_say_that_its_times_are_local():
    text = "#Time Format: Local\n#Fields: date time action\n2026-03-17 11:00:00 DROP\n"
    assert count("--tz=+01:00", "--min=_time", input=text.encode())["total"] == {
        "min:_time": "2026-03-17T11:00:00+01:00"
    }

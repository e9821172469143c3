"""Events that are not lines: the objects of arrays, of wrappers and of documents, judged by Python's json."""

import gzip
import json
import random
from collections import Counter

import pytest

from asking import by_key, doubt, sure
from programs import MIB, SANITIZE, count, peak_resident_bytes

TRICKY = ["}", "{", "}{", "],[", '"', "\\", '\\"', "\n", "é", "Records", " " * 90]


def records(number):
    chance = random.Random(number)
    return [
        {
            "eventVersion": "1.08",
            "note": "".join(chance.choices(TRICKY, k=chance.randrange(5))),
            "eventTime": "2026-03-01T10:00:00Z",
            "inner": {"Records": [{"kind": "inner"}] * chance.randrange(3)},
            "kind": f"k{chance.randrange(5)}",
        }
        for _ in range(number)
    ]


def halves(events):
    return events[: len(events) // 2], events[len(events) // 2 :]


FORMS = {
    "an array": json.dumps,
    "an indented array": lambda events: json.dumps(events, indent=2),
    "an array with CRLF and a mark": lambda events: "\ufeff"
    + json.dumps(events, indent=1).replace("\n", "\r\n"),
    "an array to a line": lambda events: "\n".join(map(json.dumps, halves(events))),
    "objects with nothing between": lambda events: "".join(map(json.dumps, events)),
    "indented objects": lambda events: "\n".join(json.dumps(event, indent=4) for event in events),
    "lines and then glued objects": lambda events: "\n".join(map(json.dumps, events[:-2]))
    + "\n"
    + "".join(map(json.dumps, events[-2:])),
    "a wrapper": lambda events: json.dumps({"Records": events}, separators=",:"),
    "an indented wrapper": lambda events: json.dumps({"Records": events}, indent=2),
    "wrappers of joined files": lambda events: "".join(
        json.dumps({"Records": half}) for half in halves(events)
    ),
}


@pytest.mark.parametrize("number", [6, 16_000])
@pytest.mark.parametrize("form", FORMS)
def test_each_record_is_an_event_however_it_is_read(tmp_path, form, number):
    events = records(number)
    content, wanted = FORMS[form](events).encode(), Counter(event["kind"] for event in events)
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "packed").write_bytes(gzip.compress(content, 1))
    for args in (["-j3", tmp_path / "plain"], ["--io=mmap", tmp_path / "plain"], [tmp_path / "packed"], []):
        result = count("--by=kind", *args, input=content)
        assert (by_key(result), result["complete"], result["warnings"]) == (wanted, True, []), args
    result = count("--where=kind=k1", "--lines", "--bytes", "--events", tmp_path / "plain")
    assert result["total"]["events"] == wanted["k1"]


def test_an_empty_wrapper_has_no_events():
    assert [sure(text, "--events") for text in ('{"Records":[]}', "[]", "[\n]\n")] == [0, 0, 0]


def test_otlp_records_have_the_attributes_of_their_own_resource():
    def batch(service, *severities):
        logs = [{"timeUnixNano": "1772359200000000000", "severityNumber": number} for number in severities]
        attributes = [{"key": "service.name", "value": {"stringValue": service}}]
        return {"resource": {"attributes": attributes}, "scopeLogs": [{"logRecords": logs}]}

    text = json.dumps({"resourceLogs": [batch("shop", 9, 17, 17), batch("mail", 13)]}) + "\n"
    wanted = {("shop", "error"): 4, ("shop", "info"): 2, ("mail", "warn"): 2}
    assert sure(text * 2, "--by=service.name,_level") == wanted


def test_a_record_that_is_too_long_is_refused(tmp_path):
    (tmp_path / "f").write_text(json.dumps([{"a": 1}, {"a": "x" * 3 * MIB}, {"a": 2}]))
    result = count("--by=a", "--max-line=1M", tmp_path / "f")
    assert [row["status"] for row in result["files"]] == ["limit"]


def test_a_document_that_is_cut_anywhere_is_never_complete():
    text = json.dumps({"Records": records(3)})
    for size in range(len(text) - 150, len(text), 7):
        assert doubt(count("--events", input=text[:size].encode()))


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer has memory of its own")
def test_memory_does_not_grow_with_a_document_of_one_line(tmp_path):
    members = json.dumps(records(4000))[1:-1].encode()
    with open(tmp_path / "f", "wb") as file:
        file.writelines([b'{"Records":[', members, *[b"," + members] * (100 * MIB // len(members)), b"]}"])
    assert peak_resident_bytes("--by=kind", "-j2", tmp_path / "f") < 64 * MIB


def test_a_torn_object_among_indented_ones_takes_no_other_with_it():
    whole = json.dumps({"a": 1, "b": 2}, indent=2) + "\n"
    result = count("--by=a", input=(whole * 3 + '{\n  "a": 5\n' + whole * 4).encode())
    assert (by_key(result)["1"], result["total"]["events"], len(result["warnings"])) == (7, 8, 1)


def test_a_log_that_starts_by_printing_its_settings_is_no_document():
    entry = "2026-03-01 10:00:00 ERROR failed\n\tat a.B.c(B.java:1)\n"
    result = count("--by=_layout", input=('{\n  "port": 80\n}\n' + entry * 50).encode())
    assert by_key(result) == {"text": 51}


def test_an_event_with_a_time_is_no_wrapper_of_a_known_layout():
    inner = [{"time": "2026-03-01T09:00:00Z", "resourceId": "a"}] * 2
    line = json.dumps({"time": "2026-03-01T10:00:00Z", "level": "info", "records": inner}) + "\n"
    assert sure(line * 3, "--by=_layout") == {"json": 3}


def test_a_query_on_the_outer_keys_asks_about_the_outer_objects():
    line = json.dumps({"status": "paid", "payments": [{"date": "2026-03-01"}] * 2}) + "\n"
    assert sure(line * 3, "--by=status") == {"paid": 3}


def test_the_members_of_a_named_array_need_not_be_objects():
    assert count("--events", "--events-in=a", input=b'{"a":[1,true,"x",{}]}')["total"]["events"] == 4


def test_an_example_keeps_its_text_when_a_longer_line_follows():
    text = '{\n  "a": 1\n}\n{\n  "a": "' + "y" * 9000 + '"\n}\n["first"]\n["' + "x" * 5000 + '"]\n'
    assert count("--show=3", input=text.encode())["examples"][2]["text"] == '["first"]'

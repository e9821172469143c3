"""A log that needs a description in /etc/hayrake/layouts, one of a built-in layout, and the right answer."""

import json

RELAY = "line ${_time:time}|${worker:number}|$result\nset _level $result\nlevels ok=info bounce=error\n"
LOGS = {
    "relay.log": "2026-03-01 10:00:00|7|bounce\n" * 2,
    "redis.log": "41:M 01 Mar 2026 10:00:00.250 # The disk is full\n",
}
QUERY = ["--by", "_layout", "--by", "_level"]


def check(output):
    result = json.loads(output)
    groups = [(group["key"], group["counts"]["events"]) for group in result["groups"]]
    assert result["complete"] and groups == [(["relay", "error"], 2), (["redis", "warn"], 1)], result

"""The logs of docs/recipes.md. Each writer returns what a test needs for the answer. As a program, it writes
them all into the folder that it is given."""

import gzip
import json
import random
import sys
from collections import namedtuple
from datetime import datetime, timedelta
from pathlib import Path

Request = namedtuple("Request", "time client route status took_ms is_bot")
Login = namedtuple("Login", "time client succeeded")

# Each with its share of the requests, its error rate in November and in December, and its usual time.
ROUTES = {
    "/api/items/*": (40, 0.004, 0.005, 30),
    "/api/orders/*": (20, 0.01, 0.08, 90),
    "/api/users/*/cart": (15, 0.02, 0.02, 60),
    "/search": (24, 0.001, 0.002, 120),
    "/admin/export": (1, 0.3, 0.3, 900),
}
BOTS = ["kube-probe/1.31", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"]


def write_requests(folder):
    chance, requests, lines = random.Random(1), [], []
    for number in range(8000):
        time = datetime(2026, 11, 1) + timedelta(seconds=658 * number)
        [route] = chance.choices(list(ROUTES), [share for share, *_ in ROUTES.values()])
        _, *rates, usual_ms = ROUTES[route]
        is_bot, client = chance.random() < 0.2, f"10.{chance.randrange(40)}.{chance.randrange(40)}.7"
        status = 503 if chance.random() < (0.5 if is_bot else rates[time.month - 11]) else 200
        took_ms = min(250, 1 + int(usual_ms * chance.random() * chance.random()))
        agent = (
            chance.choice(BOTS)
            if is_bot
            else "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"
        )
        path = route.replace("*", str(chance.randrange(10**6)))
        requests.append(Request(time, client, route, status, took_ms, is_bot))
        lines.append(
            f'{client} - - [{time:%d/%b/%Y:%T} +0000] "GET {path} HTTP/1.1" {status} 512 '
            f'"-" "{agent}" took_ms={took_ms}\n'
        )
    (folder / "api.log").write_text("".join(lines))
    return requests


def write_suspects(folder):
    """5,000 addresses and 200 ranges, of which a few have visited."""
    addresses = [f"172.16.{number // 250}.{number % 250}" for number in range(4998)] + [
        "10.3.14.7",
        "10.20.9.7",
    ]
    ranges = [f"100.{64 + number // 100}.{number % 100}.0/24" for number in range(199)] + ["10.31.8.0/22"]
    (folder / "blocklist.txt").write_text("\n".join(addresses + ranges) + "\n")
    return addresses + ranges


def write_logins(folder):
    start, logins = datetime(2026, 12, 7, 2), []
    # The failures and the seconds between them, and the second of a success.
    for client, failures, step, success in (
        ("203.0.113.9", 25, 7, 400),
        ("198.51.100.4", 11, 29, 3000),
        ("198.51.100.77", 11, 30, 3000),
        ("192.0.2.60", 40, 3, None),
        ("192.0.2.61", 12, 5, -60),
        ("192.0.2.15", 2, 10, 30),
    ):
        logins += [
            Login(start + timedelta(seconds=step * number), client, False) for number in range(failures)
        ]
        logins += [Login(start + timedelta(seconds=success), client, True)] if success else []
    logins.sort()
    (folder / "auth.log").write_text(
        "".join(
            f"{time:%FT%T}+00:00 gate sshd[812]: {'Accepted' if succeeded else 'Failed'} "
            f"password for root from {client} port 50122 ssh2\n"
            for time, client, succeeded in logins
        )
    )
    return logins


def write_pods(folder):
    """The errors of each namespace and pod."""
    errors = {
        ("shop", "cart-7d9f6c5b4-x2x8q"): 31,
        ("shop", "cart-7d9f6c5b4-m4kzt"): 2,
        ("billing", "ledger-0"): 7,
        ("shop", "web-0"): 0,
    }
    for number, ((namespace, pod), count) in enumerate(errors.items()):
        container = folder / "pods" / f"{namespace}_{pod}_0b1f6c52-7a1e-4c5d-9d55-00000000000{number}" / "app"
        container.mkdir(parents=True, exist_ok=True)
        events = [
            json.dumps({"level": level, "msg": "request"}) for level in ["info"] * 50 + ["error"] * count
        ]
        (container / "0.log").write_text(
            "".join(f"2026-12-07T02:00:00.000000000Z stdout F {event}\n" for event in events)
        )
    return errors


def write_trail(folder):
    """The number of CloudTrail's records for each caller, action and error."""
    calls = {
        ("user/ann", "GetObject", None): 40,
        ("user/ann", "DeleteBucket", "AccessDenied"): 2,
        ("user/ci", "GetObject", "NoSuchKey"): 5,
        ("user/ci", "AssumeRole", "AccessDenied"): 14,
        ("user/ci", "RunInstances", "Client.UnauthorizedOperation"): 3,
    }
    records = [
        {
            "eventVersion": "1.09",
            "userIdentity": {"arn": f"arn:aws:iam::111122223333:{caller}"},
            "eventTime": f"2026-12-07T02:00:{second:02}Z",
            "eventName": action,
            **({"errorCode": error} if error else {}),
        }
        for (caller, action, error), count in calls.items()
        for second in range(count)
    ]
    (folder / "trail").mkdir(exist_ok=True)
    for part in range(2):
        document = json.dumps({"Records": records[part::2]})
        (folder / "trail" / f"{part}.json.gz").write_bytes(gzip.compress(document.encode()))
    return calls


def write_all(folder):
    for write in (write_requests, write_suspects, write_logins, write_pods, write_trail):
        write(folder)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))

"""Asks for the page and the HTTP API with curl."""

import json
import re

from logs import QUERY
from machine import wait_until


class Page:
    """`run` runs curl where `url` can be reached, and `flags` are further options of curl."""

    def __init__(self, run, url, token=None, flags=()):
        self.run, self.url, self.token, self.flags = run, url, token, flags

    @classmethod
    def announced(cls, run, read_output):
        """The page of a `hayrake --web`, once that has printed its address."""
        found = wait_until(lambda: re.search(r"^(http://\S+/)#token=(\S+)\n", read_output(), re.M), "the URL")
        return cls(run, *found.groups())

    def get(self, path, *flags):
        """The status, the type and the body."""
        curl = ["curl", "--silent", "--show-error", "--noproxy", "*", *self.flags, *flags]
        output = self.run(*curl, "--write-out", "\n%{http_code} %{content_type}", self.url + path).stdout
        body, _, last = output.rpartition("\n")
        status, _, content_type = last.partition(" ")
        return int(status), content_type.partition(";")[0], body

    def status_under(self, name):
        return self.get("", "--header", f"Host: {name}")[0]

    def count(self, *words):
        token = ["--header", f"Authorization: Bearer {self.token}"] if self.token else []
        quoted = " ".join(json.dumps(word) for word in words)
        status, _, body = self.get("api/v1/count", *token, "--get", "--data-urlencode", f"q={quoted}")
        assert status == 200, body
        return body

    def check(self, data, path):
        """The page loads, and the API has the totals of `data`, for none but those who have the token."""
        assert self.get("")[:2] == (200, "text/html")
        data.check(self.count(*QUERY, path))
        if self.token:
            assert self.get(f"api/v1/count?q={path}")[0] == 401

"""Credentials, and the check of Signature Version 4 as AWS's documentation gives it."""

import calendar
import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass
from urllib.parse import quote, unquote_to_bytes

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key_id>\w+)/"
    r"(?P<scope>(?P<day>\d{8})/(?P<region>[\w-]+)/(?P<service>\w+)/aws4_request), ?"
    r"SignedHeaders=(?P<names>[a-z0-9;-]+), ?Signature=(?P<signature>[0-9a-f]{64})"
)
MOST_SKEW_SECONDS = 900


class Refusal(Exception):
    """An error that a correct client may meet. What only a faulty one would meet is an assertion."""

    def __init__(self, status, code):
        self.status, self.code = status, code


@dataclass
class Credentials:
    key_id: str
    secret: str
    token: str = None
    expires: float = None  # as the client is told
    is_revoked: bool = False  # the server says that they have expired, whatever the client was told

    @property
    def expiration(self):
        return self.expires and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.expires))

    @property
    def variables(self):
        return {
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": self.token,
        }

    @property
    def settings(self):
        """The lines of a profile."""
        return "".join(f"{name.lower()} = {value}\n" for name, value in self.variables.items() if value)


def encoded(text, safe=""):
    return quote(unquote_to_bytes(text), safe=safe)


def canonical_query(query):
    parameters = (part.partition("=") for part in query.split("&") if part)
    return "&".join(map("=".join, sorted((encoded(name), encoded(value)) for name, _, value in parameters)))


def digest(data):
    return hashlib.sha256(data).hexdigest()


def signature_of(request, names, scope, secret):
    canonical = [
        request.method,
        encoded(request.path, safe="/"),
        canonical_query(request.query),
        "".join(f"{name}:{' '.join(request.headers[name].split())}\n" for name in names),
        ";".join(names),
        request.headers.get("x-amz-content-sha256", digest(request.body)),
    ]
    text = ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, digest("\n".join(canonical).encode())]
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), "\n".join(text)]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def claim_of(request):
    """The parts of its Authorization header, or None."""
    return AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))


def check_form(request, claim, service):
    headers, names = request.headers, claim["names"].split(";")
    assert claim["service"] == service, claim["scope"]
    assert names == sorted(set(names)), f"the signed headers are out of order: {names}"
    assert {"host", *(name for name in headers if name.startswith("x-amz-"))} <= set(names), headers
    moment = calendar.timegm(time.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%SZ"))
    assert abs(moment - time.time()) < MOST_SKEW_SECONDS and headers["x-amz-date"][:8] == claim["day"]
    if service == "s3":
        assert headers["x-amz-content-sha256"] in (digest(request.body), "UNSIGNED-PAYLOAD")
    assert "+" not in request.target, f"AWS may take a plus for a space: {request.target}"


class Keyring:
    """The credentials that the mocks of one test give out and accept."""

    def __init__(self):
        self.issued = {}

    def issue(self, seconds=None):
        """With `seconds` they are temporary, and have a token that is as long as a real one."""
        keys = Credentials(f"AKIA{secrets.token_hex(8).upper()}", f"{secrets.token_hex(18)}/+Zz")
        if seconds:
            keys.token, keys.expires = f"{secrets.token_hex(600)}+/==", int(time.time() + seconds)
        self.issued[keys.key_id] = keys
        return keys

    def secrets(self):
        """What must appear nowhere, in pieces that survive escaping and shortening."""
        values = (value for keys in list(self.issued.values()) for value in keys.variables.values())
        return [value[:20] for value in values if value]

    def verify(self, request, service):
        """The credentials that signed the request."""
        claim = claim_of(request)
        assert claim, f"no signature in {request.headers}"
        check_form(request, claim, service)
        keys = self.issued.get(claim["key_id"])
        if not keys:
            raise Refusal(403, "InvalidAccessKeyId")
        if claim["signature"] != signature_of(
            request, claim["names"].split(";"), claim["scope"], keys.secret
        ):
            raise Refusal(403, "SignatureDoesNotMatch")
        assert request.headers.get("x-amz-security-token") == keys.token, "the token is wrong"
        if keys.is_revoked or (keys.expires and keys.expires <= time.time()):
            raise Refusal(400, "ExpiredToken")
        return keys

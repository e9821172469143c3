"""A strict S3, after AWS's documentation: HEAD, GET and ListObjectsV2.

    with Store() as store:
        store.put("day/a.log", b"1\\n")
        assert count("s3://logs/day/", env=store.environment())["total"] == {"lines": 1}
"""

import base64
import email.utils
import itertools
import os
import re
import time
from dataclasses import dataclass, field
from urllib.parse import quote_plus, unquote
from xml.sax.saxutils import escape

from mock_http import MockServer, Reply, Request
from mock_signatures import Keyring, Refusal, claim_of

BUCKET = "logs"
WRITTEN = 1772409600  # 2026-03-02T00:00:00Z
PAGE_KEYS = 1000
LIST_PARAMETERS = {"list-type", "prefix", "encoding-type", "continuation-token", "max-keys"}
XML_START = '<?xml version="1.0" encoding="UTF-8"?>\n'
VERSIONS = itertools.count()


@dataclass
class Object:
    content: bytes
    written: int = WRITTEN
    storage_class: str = "STANDARD"
    refusal: str = None  # the code of the 403 that reading it gives
    etag: str = field(default_factory=lambda: f'"{next(VERSIONS):032x}"')


@dataclass
class StoreRequest(Request):
    bucket: str = ""
    key: str = ""
    parameters: dict = None
    key_id: str = None
    region: str = None
    ignored_header: str = None  # it counts for the signature alone

    @property
    def is_listing(self):
        return not self.key

    @property
    def is_later_page(self):
        return "continuation-token" in self.parameters

    @property
    def is_read(self):
        return bool(self.key) and self.method == "GET"

    @property
    def start(self):
        """The first byte that it asks for."""
        return int(re.match(r"bytes=(\d*)", self.headers.get("range", "bytes=0"))[1] or 0)


def elements(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items() if value is not None)


def error(status, code, message="", headers=(), **details):
    body = XML_START + elements(Error=elements(Code=code, Message=escape(message), **details))
    return Reply(status, body.encode(), {"Content-Type": "application/xml", **dict(headers)}, is_chunked=True)


def page(objects, token=None, prefix="", encode=lambda key: quote_plus(key, safe="/")):
    """Of a listing, from pairs of a key and an object."""
    entries = [
        elements(
            Key=encode(key),
            LastModified=time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(one.written)),
            ETag=one.etag and one.etag.replace('"', "&quot;"),
            Size=len(one.content),
            StorageClass=one.storage_class,
        )
        for key, one in objects
    ]
    head = elements(
        Name=BUCKET,
        Prefix=encode(prefix),
        NextContinuationToken=token and escape(token),
        KeyCount=len(entries),
        MaxKeys=PAGE_KEYS,
        EncodingType=None if encode is escape else "url",
        IsTruncated="true" if token else "false",
    )
    body = head + "".join(elements(Contents=entry) for entry in entries)
    root = '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
    text = f"{XML_START}{root}{body}</ListBucketResult>"
    return Reply(200, text.encode(), {"Content-Type": "application/xml"}, is_chunked=True)


def changed(environment, changes):
    """A change to None removes the variable."""
    return {name: str(value) for name, value in {**environment, **changes}.items() if value is not None}


class Store(MockServer):
    """A test may set these.

    regions       the region of each bucket that is not in us-east-1
    page_sizes    the most keys in each page, in turn
    wrong_region  301 or 400, the two ways in which AWS turns away a request for another region
    is_public     whether it takes requests that are not signed
    """

    def __init__(self, **options):
        super().__init__(**options)
        self.buckets = {BUCKET: {}}
        self.regions = {}
        self.page_sizes = itertools.repeat(PAGE_KEYS)
        self.wrong_region = 301
        self.is_public = False
        self.tokens = {}
        self.keyring = Keyring()
        self.keys = self.keyring.issue(seconds=3600)

    @property
    def objects(self):
        return self.buckets[BUCKET]

    def put(self, key, content, bucket=BUCKET, **properties):
        self.buckets.setdefault(bucket, {})[key] = Object(content, **properties)

    def fill(self, contents, prefix=""):
        for name, content in contents.items():
            self.put(prefix + name, content)

    def environment(self, **changes):
        return changed({**os.environ, "AWS_ENDPOINT_URL": self.url, **self.keys.variables}, changes)

    def reads(self, key=None):
        return [request for request in self.requests if request.is_read and key in (None, request.key)]

    def listings(self):
        return [request for request in self.requests if request.is_listing]

    def interpret(self, request):
        path = unquote(request.path, errors="strict")[1:]
        hosted = [name for name in self.buckets if request.headers["host"].startswith(f"{name}.")]
        bucket, key = (hosted[0], path) if hosted else path.partition("/")[::2]
        pairs = (part.partition("=") for part in request.query.split("&") if part)
        parameters = {unquote(name): unquote(value) for name, _, value in pairs}
        claim = claim_of(request) or {"key_id": None, "region": None}
        known = {"key_id": claim["key_id"], "region": claim["region"]}
        return StoreRequest(**vars(request), bucket=bucket, key=key, parameters=parameters, **known)

    def answer(self, request):
        assert request.method in ("GET", "HEAD") and not request.body, request
        try:
            if "authorization" in request.headers:
                self.keyring.verify(request, "s3")
            elif not self.is_public:
                raise Refusal(403, "AccessDenied")
            if request.bucket not in self.buckets:
                raise Refusal(404, "NoSuchBucket")
            region = self.regions.get(request.bucket, "us-east-1")
            if request.region not in (None, region):
                return self.name_region(request, region)
            return self.list(request) if request.is_listing else self.read(request)
        except Refusal as refusal:
            return self.error(refusal.status, refusal.code)

    def error(self, status, code):
        """Its message gives every secret away, as a real one may quote the request."""
        return error(status, code, " ".join(self.keyring.secrets()))

    def name_region(self, request, region):
        header = {"x-amz-bucket-region": region}
        if self.wrong_region == 301:
            return error(301, "PermanentRedirect", headers=header, Endpoint="elsewhere.invalid")
        headers = header if request.method == "HEAD" else {}
        return error(400, "AuthorizationHeaderMalformed", headers=headers, Region=region)

    def token_after(self, key):
        token = f"1+/ &{base64.b64encode(os.urandom(10)).decode()}"
        self.tokens[token] = key
        return token

    def list(self, request):
        asked = request.parameters
        assert asked["list-type"] == "2" and asked.keys() <= LIST_PARAMETERS, asked
        assert asked["encoding-type"] == "url", "XML cannot hold every key"
        prefix = asked.get("prefix", "")
        after = self.tokens[asked["continuation-token"]] if request.is_later_page else ""
        objects = dict(self.buckets[request.bucket])
        keys = sorted(key for key in objects if key.startswith(prefix) and key > after)
        listed = keys[: min(next(self.page_sizes), int(asked.get("max-keys", PAGE_KEYS)))]
        token = self.token_after(listed[-1] if listed else after) if len(listed) < len(keys) else None
        return page([(key, objects[key]) for key in listed], token, prefix)

    def read(self, request):
        assert not request.parameters, request
        found = self.buckets[request.bucket].get(request.key)
        if not found:
            raise Refusal(404, "NoSuchKey")
        if found.refusal and (request.method, found.refusal) != ("HEAD", "InvalidObjectState"):
            raise Refusal(403, found.refusal)
        asked = {name: value for name, value in request.headers.items() if name != request.ignored_header}
        if asked.get("if-match", found.etag) != found.etag:
            raise Refusal(412, "PreconditionFailed")
        headers = {"ETag": found.etag, "Last-Modified": email.utils.formatdate(found.written, usegmt=True)}
        if "range" not in asked:
            return Reply(200, found.content, headers)
        size = len(found.content)
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", asked["range"]).groups()
        first, last = int(first), min(int(last or size), size - 1)
        if first > last:
            raise Refusal(416, "InvalidRange")
        headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        return Reply(206, found.content[first : last + 1], headers)

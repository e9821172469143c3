"""Mocks of the services that give out credentials: STS, a container's endpoint and instance metadata."""

import itertools
import json
import re
import secrets
from urllib.parse import parse_qsl

from mock_http import MockServer, Reply
from mock_s3 import elements
from mock_signatures import Refusal

ROLE = "arn:aws:iam::123456789012:role/reader"


class Issuer(MockServer):
    """`lifetimes` has the seconds for which each of its credentials holds, in turn."""

    def __init__(self, keyring):
        super().__init__()
        self.keyring = keyring
        self.lifetimes = itertools.repeat(3600)
        self.issued = []

    def issue(self):
        self.issued.append(keys := self.keyring.issue(next(self.lifetimes)))
        return keys

    def issue_as_json(self, **more):
        keys = self.issue()
        fields = {"AccessKeyId": keys.key_id, "SecretAccessKey": keys.secret, "Token": keys.token}
        text = json.dumps({**more, **fields, "Expiration": keys.expiration}, indent=2)
        return Reply(200, text.replace("/", "\\/").encode())


class Sts(Issuer):
    """`calls` has the form of each call, and the credentials that signed it."""

    def __init__(self, keyring):
        super().__init__(keyring)
        self.identity_token = f"{secrets.token_hex(400)}.a+b/c="
        self.calls = []

    def answer(self, request):
        assert (request.method, request.target) == ("POST", "/"), request
        assert request.headers["content-type"].startswith("application/x-www-form-urlencoded")
        form = dict(parse_qsl(request.body.decode(), strict_parsing=True))
        assert form["Version"] == "2011-06-15" and form["RoleArn"].startswith("arn:aws:iam::"), form
        assert re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"]), form
        try:
            self.calls.append((form, self.caller(request, form)))
        except Refusal as refusal:
            return self.error(refusal.status, refusal.code, request)
        keys, action = self.issue(), form["Action"]
        fields = elements(
            AccessKeyId=keys.key_id,
            SecretAccessKey=keys.secret,
            SessionToken=keys.token,
            Expiration=keys.expiration,
        )
        result = f"<{action}Result>\n    {elements(Credentials=fields)}\n  </{action}Result>"
        space = "https://sts.amazonaws.com/doc/2011-06-15/"
        return Reply(200, f'<{action}Response xmlns="{space}">\n  {result}\n</{action}Response>\n'.encode())

    def caller(self, request, form):
        if form["Action"] == "AssumeRole":
            return self.keyring.verify(request, "sts")
        assert form["Action"] == "AssumeRoleWithWebIdentity" and "authorization" not in request.headers
        if form["WebIdentityToken"] != self.identity_token:
            raise Refusal(400, "InvalidIdentityToken")
        return None

    def error(self, status, code, request):
        message = " ".join([request.body.decode().replace("&", " "), *self.keyring.secrets()])
        body = elements(ErrorResponse=elements(Error=elements(Type="Sender", Code=code, Message=message)))
        return Reply(status, body.encode())


class ContainerEndpoint(Issuer):
    def __init__(self, keyring):
        super().__init__(keyring)
        self.token = secrets.token_hex(20)

    @property
    def variables(self):
        return {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.url}/v1/credentials?id=7",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": self.token,
        }

    def answer(self, request):
        assert (request.method, request.target) == ("GET", "/v1/credentials?id=7"), request
        if request.headers.get("authorization") != self.token:
            return Reply(403, str(request.headers).encode())
        return self.issue_as_json(RoleArn=ROLE)


class InstanceMetadata(Issuer):
    """It demands the token of IMDSv2."""

    ROLES = "/latest/meta-data/iam/security-credentials/"

    def __init__(self, keyring):
        super().__init__(keyring)
        self.token = f"{secrets.token_urlsafe(40)}=="

    @property
    def variables(self):
        return {"AWS_EC2_METADATA_DISABLED": None, "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url}

    def answer(self, request):
        if (request.method, request.target) == ("PUT", "/latest/api/token"):
            assert 1 <= int(request.headers["x-aws-ec2-metadata-token-ttl-seconds"]) <= 21600
            return Reply(200, self.token.encode())
        assert request.method == "GET", request
        if request.headers.get("x-aws-ec2-metadata-token") != self.token:
            return Reply(401)
        if request.target == self.ROLES:
            return Reply(200, b"reader")
        if request.target == f"{self.ROLES}reader":
            return self.issue_as_json(Code="Success", Type="AWS-HMAC")
        return Reply(404)

"""The mock's own signing agrees with the examples in AWS's documentation of S3."""

import pytest

from mock_http import Request
from mock_signatures import digest, signature_of

SECRET = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
HEADERS = {
    "host": "examplebucket.s3.amazonaws.com",
    "x-amz-content-sha256": digest(b""),
    "x-amz-date": "20130524T000000Z",
}


@pytest.mark.parametrize(
    "target, more, signature",
    [
        (
            "/test.txt",
            {"range": "bytes=0-9"},
            "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",
        ),
        ("/?lifecycle", {}, "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"),
        ("/?prefix=J&max-keys=2", {}, "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"),
    ],
)
def test_a_documented_request_has_its_documented_signature(target, more, signature):
    request = Request("GET", target, HEADERS | more)
    assert (
        signature_of(request, sorted(request.headers), "20130524/us-east-1/s3/aws4_request", SECRET)
        == signature
    )

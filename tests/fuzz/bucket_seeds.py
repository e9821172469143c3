"""Writes the first inputs of the buckets' fuzzer into the directory that it is given."""

import sys
from pathlib import Path

SEEDS = {
    "page": "<ListBucketResult><IsTruncated>true</IsTruncated>"
    "<NextContinuationToken>a+/=</NextContinuationToken>"
    "<Contents><Key>logs/a+b%2B.gz</Key><Size>12</Size><ETag>&quot;ab-2&quot;</ETag>"
    "<LastModified>2026-03-01T12:00:00.000Z</LastModified></Contents>"
    "<EncodingType>url</EncodingType></ListBucketResult>",
    "error": "<Error><Code>AccessDenied</Code><Region>eu-west-1</Region></Error>",
    "role": "<R><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"
    "<SessionToken>c</SessionToken><Expiration>2026-03-01T12:00:00Z</Expiration></Credentials></R>",
    "process": '{"AccessKeyId": "a", "SecretAccessKey": "b\\u0041", "Token": null, "Expiration": "soon"}',
    "key": "a/./b//../..\\c/../d",
}

for name, text in SEEDS.items():
    (Path(sys.argv[1]) / name).write_text(text)

"""Objects in a real MinIO give the answers that the same files give on disk."""

import json
import math
import os

import pytest

import bucket_files
from bucket_files import ODD_NAMES, SMALL_FILES
from certificates import Authority
from daemon import Daemon
from http_api import HTTP, api_of
from machine import BUILD, run
from minio_server import Minio
from packing import flip

URL = "s3://logs/2026/"
BY_STATUS = ["--by=status", "--events", "--sum=bytes", "--distinct=client"]
WINDOW = ["--tz=UTC", "--since=2026-03-01T12:00:00Z", "--until=2026-03-01T12:10:00Z"]
QUERIES = {
    "measures": ["--lines", "--words", "--bytes"],
    "stored bytes": ["--raw", "--bytes", "--byte=0"],
    "patterns": ["-e", "POST", "-e", r'" 5\d\d '],
    "groups": BY_STATUS,
    "top": ["--where=status>=500", "--by=path", "--top=5", "--percentile=99:bytes"],
    "periods": ["--tz=UTC", "--every=1h", "--by=method"],
    "sorted window": ["--sorted", *WINDOW, "--events"],
    "examples": ["--where=bytes=77", "--show=5"],
    "latest": ["--tz=UTC", "--last=3", "--include=plain.log"],
    "facets": ["--facets", "--exclude-dir=large"],
    "filters": ["--include=*.gz", "--include=*.zip", "--exclude=part 1*", "--exclude-dir=3", "--member=1.*"],
    "listing": ["--list-files"],
}
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    directory = tmp_path_factory.mktemp("files")
    bucket_files.write(directory)
    return directory


@pytest.fixture(scope="module")
def store(minio, disk, tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("objects"), minio) as server:
        server.make_bucket("logs")
        server.upload("logs/2026", disk)
        for marker in ("no files/", "odd/order/"):
            server.put(f"logs/2026/{marker}", b"")
        for neighbour in ("2026.log", "2026-old/a.log", "20260"):
            server.put(f"logs/{neighbour}", b"outside the prefix\n")
        yield server


@pytest.fixture
def other_store(minio, disk, tmp_path):
    """Makes a server with other settings, which has the odd names and the large plain file."""

    def make(**settings):
        with Minio(tmp_path / "objects", minio) as server:
            server.make_bucket("logs")
            for name in ("odd", "large/plain.log"):
                server.upload(f"logs/2026/{name}", disk / name)
        return Minio(tmp_path / "objects", minio, **settings)

    return make


def count(store, *words, status=0, **variables):
    done = run(BUILD / "hayrake", "--format=json", *words, env=store.environment(**variables), status=status)
    assert store.secret not in done.stdout + done.stderr
    return json.loads(done.stdout)


def comparable(result, disk):
    """Without what may differ: the start of each path, the order of the files, and the cost."""
    result = json.loads(json.dumps(result).replace(f"{disk}/", URL))
    result["files"].sort(key=lambda row: row["path"])
    result.pop("fetched", None)
    return result


@pytest.fixture
def check(store, disk):
    """Checks that a result is that of these options over the same files on disk."""

    def compare(result, *options, under=("",)):
        expected = count(store, *options, *(f"{disk}/{name}" for name in under))
        assert comparable(result, disk) == comparable(expected, disk)
        assert result["complete"] and any(result["total"].values())

    return compare


def cause_of(result):
    """The detail of a result's only row, which must be unreadable."""
    [row] = result["files"]
    assert row["status"] == "unreadable" and not result["complete"]
    return row["detail"]


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_a_query_has_the_answer_that_it_has_on_disk(store, check, query):
    check(count(store, *query, URL), *query)


@pytest.mark.parametrize("limit", ["--threads=1", "--threads=8", "--max-memory=256M"])
def test_the_answer_does_not_depend_on_threads_or_memory(store, check, limit):
    check(count(store, limit, *BY_STATUS, URL), *BY_STATUS)


def test_each_object_has_a_row_in_the_order_of_the_keys(store, disk):
    keys = sorted(
        (str(path.relative_to(disk)) for path in disk.rglob("*") if path.is_file()), key=os.fsencode
    )
    rows = count(store, "--raw", "--bytes", URL.rstrip("/"))["files"]
    assert len(keys) > 1000
    assert [(row["path"], row["counts"]["bytes"]) for row in rows] == [
        (URL + key, (disk / key).stat().st_size) for key in keys
    ]


def test_an_object_or_a_prefix_can_be_named_whatever_its_key(store, check):
    objects = [f"odd/{name}" for name in ODD_NAMES] + ["empty/a.log", "large/members.zip"]
    prefixes = ["odd/day=01", "odd/köln/", "odd/%2e%2e/", "odd/..before", "odd/order"]
    # They are asked apart, since paths that overlap count a file once on disk, and twice in a bucket.
    for names in (objects, prefixes):
        check(count(store, "--lines", *(URL + name for name in names)), "--lines", under=names)


def test_damaged_objects_have_the_statuses_that_they_have_on_disk(store, disk, tmp_path):
    small, large, archive = (
        (disk / name).read_bytes() for name in ("packed/log.gzip", "large/one.gz", "packed/logs.zip")
    )
    damaged = {
        "empty.gz": b"",
        "short.gz": small[:-8],
        "long.gz": large[:-8],
        "flipped.gz": flip(small, len(small) - 6),
        "half.zip": archive[: len(archive) // 2],
    }
    for name, content in damaged.items():
        (tmp_path / name).write_bytes(content)
    store.upload("logs/damaged", tmp_path)
    in_bucket, on_disk = (count(store, path, status=1) for path in ("s3://logs/damaged/", tmp_path))
    assert [{**row, "path": None} for row in in_bucket["files"]] == [
        {**row, "path": None} for row in on_disk["files"]
    ]


def test_an_object_that_was_uploaded_in_parts_is_read_once_in_ranges(store, disk, check):
    name = "large/plain.log"
    headers, _ = store.request("HEAD", f"logs/2026/{name}")
    assert "-" in headers["etag"]
    result = count(store, "--lines", URL + name)
    check(result, "--lines", under=[name])
    assert result["fetched"]["requests"] > 3
    assert 1 <= result["fetched"]["bytes"] / (disk / name).stat().st_size < 1.1


def test_a_small_object_costs_one_request_and_an_empty_one_none(store):
    pages = math.ceil(SMALL_FILES / 1000)
    assert count(store, f"{URL}small/")["fetched"]["requests"] == pages + SMALL_FILES
    assert count(store, "--include=*.gz", f"{URL}small/")["fetched"]["requests"] == pages + SMALL_FILES // 2
    assert count(store, f"{URL}empty/")["fetched"]["requests"] == 1


@pytest.mark.parametrize(
    "path", [f"{URL}absent", f"{URL}absent/", f"{URL}smal", "s3://absent/", f"{URL}../2026.log"]
)
def test_a_path_that_matches_nothing_is_not_a_count_of_zero(store, path):
    assert cause_of(count(store, path, status=1))


@pytest.mark.parametrize("query", [QUERIES["measures"], BY_STATUS], ids=["measures", "groups"])
def test_merged_shards_have_the_answer_of_one_run(store, check, tmp_path, query):
    files = [tmp_path / f"{index}.json" for index in range(3)]
    shards = [count(store, f"--shard={index}/3", "--shard-size=5M", *query, URL) for index in range(3)]
    for file, shard in zip(files, shards):
        file.write_text(json.dumps(shard))
    merged = count(store, "--merge", *files)
    check(merged, *query)
    assert merged["fetched"]["requests"] == sum(shard["fetched"]["requests"] for shard in shards)


def test_with_a_state_unchanged_objects_cost_only_their_listing(store, check, tmp_path):
    listing = count(store, "--list-files", URL)["fetched"]
    first, again = (count(store, f"--state={tmp_path}", *BY_STATUS, URL) for _ in range(2))
    check(first, *BY_STATUS)
    check(again, *BY_STATUS)
    assert again["fetched"] == listing


def test_with_a_state_an_object_that_was_replaced_at_once_by_one_of_its_size_is_read_again(store, tmp_path):
    store.make_bucket("replaced")
    store.put("replaced/kept", b"1\n")
    for content in (b"1\n2\n", b"123\n", b"\n\n\n\n"):
        store.put("replaced/log", content)
        result = count(store, f"--state={tmp_path}", "--lines", "s3://replaced/")
        assert result["total"] == {"lines": 1 + content.count(b"\n")}


@pytest.fixture
def daemon(store):
    server = Daemon(URL, *HTTP)
    server.env = store.environment()
    with server:
        yield server
    assert store.secret not in server.log


def test_a_daemon_answers_over_resp_and_http(daemon, store, check):
    check(daemon.count("--lines", "--words", URL), "--lines", "--words")
    check(api_of(daemon).count(*BY_STATUS, URL), *BY_STATUS)
    check(count(store, f"--server={daemon.address}", *QUERIES["top"], URL, **NO_KEYS), *QUERIES["top"])
    assert daemon.count("odd")["total"] == daemon.count(f"{URL}odd/")["total"]


def test_a_daemon_fetches_no_object_twice_for_one_query(daemon, store, check):
    _, again = (api_of(daemon).count(*BY_STATUS, URL) for _ in range(2))
    check(again, *BY_STATUS)
    assert again["fetched"] == count(store, "--list-files", URL)["fetched"]


@pytest.mark.parametrize("path", ["s3://logs/", "s3://logs/2026.log", "s3://logs/2026-old/", "../20260"])
def test_a_daemon_serves_nothing_beside_its_prefix(daemon, path):
    result = api_of(daemon).count(path)
    assert cause_of(result) and not result.get("fetched", {}).get("requests")


def test_tls_needs_an_authority_that_is_trusted(other_store, check, tmp_path):
    names = ["odd", "large/plain.log"]
    with other_store(authority=Authority(tmp_path)) as server:
        check(count(server, *BY_STATUS, URL), *BY_STATUS, under=names)
        for bundle in (None, Authority(tmp_path, "stranger").certificate):
            assert "certificate" in cause_of(count(server, URL, status=1, AWS_CA_BUNDLE=bundle))


@pytest.mark.parametrize("name", ["odd/", "odd", "large/plain.log"])
def test_a_server_in_another_region_is_asked_again_there(other_store, check, name):
    with other_store(region="eu-west-3") as server:
        for region in ("eu-west-3", "ap-south-1", None):
            check(count(server, "--lines", URL + name, AWS_REGION=region), "--lines", under=[name])


@pytest.mark.parametrize("name", ["odd/", "large/plain.log"])
@pytest.mark.parametrize(
    "variable, code",
    [("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch")],
)
def test_a_wrong_key_is_reported_by_the_stores_code(store, name, variable, code):
    result = count(store, URL + name, status=1, **{variable: "a-mistaken-key"})
    assert code in cause_of(result) and "a-mistaken-key" not in json.dumps(result)


def test_only_a_public_bucket_is_read_without_credentials(other_store, check):
    with other_store() as server:
        assert "AccessDenied" in cause_of(count(server, "--s3-anonymous", URL, status=1, **NO_KEYS))
        server.make_public("logs")
        result = count(server, "--s3-anonymous", *BY_STATUS, URL, **NO_KEYS)
        check(result, *BY_STATUS, under=["odd", "large/plain.log"])
        assert "credentials" in cause_of(count(server, URL, status=1, **NO_KEYS))


def test_a_profiles_role_gets_temporary_credentials_from_the_store(store, check, tmp_path):
    (tmp_path / "config").write_text(
        "[profile reader]\nrole_arn = arn:aws:iam::123456789012:role/reader\nsource_profile = owner\n"
    )

    def as_reader(secret, status):
        (tmp_path / "keys").write_text(
            f"[owner]\naws_access_key_id = {store.key_id}\naws_secret_access_key = {secret}\n"
        )
        files = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "keys"}
        return count(store, "--lines", f"{URL}odd/", status=status, AWS_PROFILE="reader", **files, **NO_KEYS)

    check(as_reader(store.secret, 0), "--lines", under=["odd"])
    assert "STS gave no credentials" in cause_of(as_reader("a-mistaken-key", 1))

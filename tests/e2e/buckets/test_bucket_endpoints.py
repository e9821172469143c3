"""Regions, endpoints, TLS and proxies. Where a test names another host, a mock poses as it, as the proxy."""

import pytest

from bucket_counts import DAY, FIVE, FIVE_LINES, ONE_TRY, TWO_TRIES, ask, daemon_of, lines_of, only_problem
from certificates import LOOPBACK_NAMES, Authority
from isolation import defaults
from mock_faults import broken, reads_of
from mock_s3 import Store, error

HOSTS = [
    "logs.s3.amazonaws.com",
    "logs.s3.us-east-1.amazonaws.com",
    "logs.s3.eu-west-1.amazonaws.com",
    "logs.s3-fips.us-east-2.amazonaws.com",
    "logs.s3.dualstack.eu-west-1.amazonaws.com",
    "logs.s3.cn-north-1.amazonaws.com.cn",
    "s3.eu-west-1.amazonaws.com",
]


@pytest.fixture
def config(tmp_path):
    """Writes the default profile, and gives the variable that names its file."""

    def write(text):
        (tmp_path / "config").write_text(f"[default]\n{text}\n")
        return {"AWS_CONFIG_FILE": tmp_path / "config"}

    return write


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def identity(authority):
    return authority.issue("store", ",".join([LOOPBACK_NAMES, *(f"DNS:{host}" for host in HOSTS)]))


@pytest.fixture
def secure(identity):
    with Store(identity=identity) as store:
        store.fill(FIVE, "day/")
        yield store


def regions(store):
    return [request.region for request in store.requests]


def test_the_region_comes_from_the_first_place_that_names_one(five, config):
    places = [{"AWS_REGION": "eu-west-1"}, {"AWS_DEFAULT_REGION": "eu-west-2"}, config("region = eu-west-3")]
    for first, region in enumerate(["eu-west-1", "eu-west-2", "eu-west-3", "us-east-1"]):
        five.regions["logs"] = region
        five.requests.clear()
        changes = {name: value for place in places[first:] for name, value in place.items()}
        assert lines_of(ask(five, DAY, **changes)) == FIVE_LINES and set(regions(five)) == {region}


@pytest.mark.parametrize("status", [301, 400])
@pytest.mark.parametrize("path, lines", [(DAY, FIVE_LINES), (f"{DAY}1.log", 10)])
def test_a_bucket_is_asked_again_in_its_own_region(five, status, path, lines):
    five.regions["logs"], five.wrong_region = "eu-west-1", status
    result = ask(five, path)
    assert lines_of(result) == lines and result["fetched"] == five.cost()
    assert regions(five)[0] == "us-east-1" and set(regions(five)[1:]) == {"eu-west-1"}


def test_each_bucket_has_its_own_region(five):
    five.put("a", b"\n", bucket="second")
    five.regions["second"] = "ap-south-1"
    assert lines_of(ask(five, DAY, "s3://second/", DAY, "s3://second/a")) == 2 * FIVE_LINES + 2


def test_a_bucket_that_always_names_another_region_is_unreadable(five):
    def elsewhere(request, answer):
        region = "eu-west-1" if request.region == "us-east-1" else "us-east-1"
        return error(301, "PermanentRedirect", headers={"x-amz-bucket-region": region})

    five.inject(elsewhere)
    assert only_problem(ask(five, DAY, **TWO_TRIES), DAY, "unreadable") and len(five.requests) <= 10


def test_the_endpoint_of_the_service_goes_before_the_general_one_and_the_profile(five, config):
    nowhere = defaults()["AWS_ENDPOINT_URL"]
    profile = config(f"endpoint_url = {nowhere}")
    assert lines_of(ask(five, DAY, **profile, AWS_ENDPOINT_URL=f"{five.url}/")) == FIVE_LINES
    assert lines_of(ask(five, DAY, AWS_ENDPOINT_URL=nowhere, AWS_ENDPOINT_URL_S3=five.url)) == FIVE_LINES


def test_a_trusted_store_is_read_over_tls(secure, authority, config):
    secure.inject(broken(1001), reads_of("day/3.log"), times=1)
    for trust in ({"AWS_CA_BUNDLE": authority.certificate}, config(f"ca_bundle = {authority.certificate}")):
        assert lines_of(ask(secure, DAY, **trust)) == FIVE_LINES


def test_a_confined_daemon_reads_the_authorities(secure, authority):
    with daemon_of(secure, DAY, env={"AWS_CA_BUNDLE": authority.certificate}) as daemon:
        assert lines_of(daemon.count(DAY)) == FIVE_LINES


def test_a_store_that_is_not_trusted_gets_no_request(secure, tmp_path):
    for bundle in (None, Authority(tmp_path, "other").certificate, tmp_path / "absent"):
        assert only_problem(ask(secure, DAY, AWS_CA_BUNDLE=bundle), DAY, "unreadable")
    assert secure.requests == []


@pytest.mark.parametrize("flaw", [{"names": "DNS:other.invalid"}, {"days": -1}], ids=["name", "expired"])
def test_a_flawed_certificate_gets_no_request(authority, flaw):
    with Store(identity=authority.issue("flawed", **flaw)) as store:
        detail = only_problem(ask(store, DAY, AWS_CA_BUNDLE=authority.certificate), DAY, "unreadable")
    assert "certificate" in detail and store.requests == []


def through(proxy, authority, *args, **changes):
    settings = {"http_proxy": proxy.url, "https_proxy": proxy.url, "AWS_CA_BUNDLE": authority.certificate}
    return ask(proxy, *args, **{"AWS_ENDPOINT_URL": None} | settings | changes)


@pytest.fixture(scope="module")
def proxies_are_heeded(identity, authority):
    """Shown with a closed port on loopback, before any test relies on it to keep a request here."""
    closed = defaults()["AWS_ENDPOINT_URL"]
    with Store(identity=identity, is_proxy=True) as proxy:
        proxy.fill(FIVE, "day/")
        for endpoint in (closed, closed.replace("http", "https")):
            assert lines_of(through(proxy, authority, DAY, AWS_ENDPOINT_URL=endpoint)) == FIVE_LINES


@pytest.fixture
def proxy(identity, proxies_are_heeded):
    with Store(identity=identity, is_proxy=True) as proxy:
        proxy.fill(FIVE, "day/")
        yield proxy


def hosts(store):
    return list(dict.fromkeys(request.headers["host"] for request in store.requests))


def test_no_proxy_leaves_the_proxy_out(five, proxy):
    assert lines_of(ask(five, DAY, http_proxy=proxy.url, no_proxy="127.0.0.1")) == FIVE_LINES
    assert proxy.connections == 0


@pytest.mark.parametrize(
    "region, settings, host",
    [
        ("eu-west-1", "", "logs.s3.eu-west-1.amazonaws.com"),
        ("cn-north-1", "", "logs.s3.cn-north-1.amazonaws.com.cn"),
        ("us-east-2", "use_fips_endpoint = true", "logs.s3-fips.us-east-2.amazonaws.com"),
        ("eu-west-1", "use_dualstack_endpoint = true", "logs.s3.dualstack.eu-west-1.amazonaws.com"),
        ("eu-west-1", "s3 =\n  addressing_style = path", "s3.eu-west-1.amazonaws.com"),
    ],
)
def test_the_default_is_the_host_that_aws_documents(proxy, authority, config, region, settings, host):
    proxy.regions["logs"] = region
    assert lines_of(through(proxy, authority, DAY, **config(f"region = {region}\n{settings}"))) == FIVE_LINES
    assert hosts(proxy) == [host] and set(proxy.tunnels) == {f"{host}:443"}
    assert all(request.is_secure for request in proxy.requests)


def test_a_name_with_a_dot_goes_in_the_path_since_no_certificate_covers_it(proxy, authority):
    proxy.put("a", b"\n", bucket="my.logs")
    proxy.regions["my.logs"] = "eu-west-1"
    assert lines_of(through(proxy, authority, "s3://my.logs/", AWS_REGION="eu-west-1")) == 1
    assert hosts(proxy) == ["s3.eu-west-1.amazonaws.com"]


def test_another_region_of_aws_is_another_host(proxy, authority):
    proxy.regions["logs"] = "eu-west-1"
    assert lines_of(through(proxy, authority, DAY)) == FIVE_LINES
    assert hosts(proxy)[1:] == ["logs.s3.eu-west-1.amazonaws.com"]


def test_a_region_that_is_no_name_cannot_choose_the_host(proxy, authority):
    proxy.regions["logs"] = "elsewhere.invalid/"
    assert only_problem(through(proxy, authority, DAY, **ONE_TRY), DAY, "unreadable")
    assert {tunnel.removesuffix(":443") for tunnel in proxy.tunnels} <= set(HOSTS)


@pytest.mark.parametrize(
    "settings, host",
    [
        ("", "store.invalid:9000"),
        ("s3 =\n  addressing_style = virtual", "logs.store.invalid:9000"),
        ("services = own\n[services own]\ns3 =\n  endpoint_url = http://own.invalid", "own.invalid"),
        ("services = own\n[services own]\nsts =\n  endpoint_url = http://own.invalid", "store.invalid:9000"),
    ],
)
def test_a_profile_gives_the_endpoint(proxy, authority, config, settings, host):
    profile = config(f"endpoint_url = http://store.invalid:9000\n{settings}")
    assert lines_of(through(proxy, authority, DAY, **profile)) == FIVE_LINES and hosts(proxy) == [host]

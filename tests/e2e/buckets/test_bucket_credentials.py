"""Credentials come from where the AWS command line takes them, are renewed, and are never shown."""

import contextlib
import itertools
import json
import os
import time
from dataclasses import replace

import pytest

from bucket_counts import DAY, FIVE_LINES, TWO_TRIES, daemon_of, lines_of, only_problem
from mock_credentials import ROLE, ContainerEndpoint, InstanceMetadata, Sts
from mock_faults import after, failing, reads, reads_of, replying
from mock_http import Reply
from mock_s3 import error
from programs import count, run


class Account:
    """A store and every source of credentials, of which a test sets up those that it wants."""

    def __init__(self, store, folder, stack):
        self.store, self.folder, self.keyring = store, folder, store.keyring
        self.sts = stack.enter_context(Sts(self.keyring))
        self.container = stack.enter_context(ContainerEndpoint(self.keyring))
        self.metadata = stack.enter_context(InstanceMetadata(self.keyring))
        self.variables = dict.fromkeys(store.keys.variables) | {
            "AWS_ENDPOINT_URL_STS": self.sts.url,
            "AWS_CONFIG_FILE": folder / "config",
            "AWS_SHARED_CREDENTIALS_FILE": folder / "credentials",
        }

    def write(self, name, text):
        with open(self.folder / name, "a", newline="") as file:
            file.write(text)
        return self.folder / name

    def configure(self, text, section="default"):
        self.write("config", f"[{section}]\n{text}\n")

    def write_program(self, name, keys):
        """It prints the keys, and notes its arguments in the file `calls`."""
        fields = {"Version": 1, "AccessKeyId": keys.key_id, "SecretAccessKey": keys.secret}
        text = json.dumps(fields | {"SessionToken": keys.token, "Expiration": keys.expiration})
        path = self.write(name, f"#!/bin/sh\nprintf '%s|' \"$@\" >>{self.folder}/calls\necho '{text}'\n")
        path.chmod(0o755)
        return path

    def environment(self, **changes):
        return self.store.environment(**self.variables | changes)

    def ask(self, *args, **changes):
        return count(*args, DAY, env=self.environment(**changes))

    def signers(self, **changes):
        """Who signed the requests of a count, which must be right."""
        self.store.requests.clear()
        assert lines_of(self.ask(**changes)) == FIVE_LINES
        return [self.keyring.issued[key_id] for key_id in {request.key_id for request in self.store.requests}]

    def refusal(self, **changes):
        """The cause for which a count ends without a request to the store."""
        detail = only_problem(self.ask(**TWO_TRIES, **changes), DAY, "unreadable")
        assert self.store.requests == []
        self.assert_no_secret_in(detail)
        return detail

    def assert_no_secret_in(self, text):
        tokens = (self.sts.identity_token, self.container.token, self.metadata.token)
        secrets = self.keyring.secrets() + [token[:20] for token in tokens]
        assert [secret for secret in secrets if secret in text] == []


@pytest.fixture
def account(five, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Account(five, tmp_path, stack)


# Each sets up one source, and returns the list of the credentials that it gives.


def from_environment(account):
    keys = account.keyring.issue()
    account.variables |= keys.variables
    return [keys]


def from_role(account):
    account.configure(f"role_arn = {ROLE}\nsource_profile = base")
    account.configure(account.keyring.issue().settings, "profile base")
    return account.sts.issued


def from_web_identity(account):
    token = account.write("token", account.sts.identity_token)
    account.variables |= {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": f"{ROLE}-of-pod"}
    return account.sts.issued


def from_profile(account):
    keys = account.keyring.issue(3600)
    account.write("credentials", f"[default]\n{keys.settings}")
    return [keys]


def from_container(account):
    account.variables |= account.container.variables
    return account.container.issued


def from_metadata(account):
    account.variables |= account.metadata.variables
    return account.metadata.issued


SOURCES = [from_environment, from_role, from_web_identity, from_profile, from_container, from_metadata]
RENEWABLE = [from_role, from_web_identity, from_container, from_metadata]


@pytest.mark.parametrize("first", SOURCES)
def test_the_first_source_that_is_set_up_is_the_only_one_asked(account, first):
    given = [source(account) for source in SOURCES[SOURCES.index(first) :]]
    assert account.signers() == given[0]
    actions = {from_role: ["AssumeRole"], from_web_identity: ["AssumeRoleWithWebIdentity"]}
    assert [form["Action"] for form, _ in account.sts.calls] == actions.get(first, [])
    assert bool(account.container.requests) == (first is from_container)
    assert bool(account.metadata.requests) == (first is from_metadata)


def test_without_credentials_the_store_is_not_asked(account):
    assert "credentials" in account.refusal(AWS_EC2_METADATA_SERVICE_ENDPOINT=account.metadata.url)
    assert account.metadata.requests == []


FAILURES = {
    "half of a key": lambda account: account.variables.update(AWS_ACCESS_KEY_ID=account.store.keys.key_id),
    "no such profile": lambda account: account.variables.update(AWS_PROFILE="absent"),
    "no source profile": lambda account: account.configure(f"role_arn={ROLE}\nsource_profile=absent"),
    "a circle of roles": lambda account: (
        account.configure(f"role_arn={ROLE}\nsource_profile=other"),
        account.configure(f"role_arn={ROLE}\nsource_profile=default", "profile other"),
    ),
    "a denied role": lambda account: (
        from_role(account),
        account.sts.inject(lambda request, _: account.sts.error(403, "AccessDenied", request)),
    ),
    "a wrong identity": lambda account: (from_web_identity(account), account.write("token", "x")),
    "no identity": lambda account: (from_web_identity(account), (account.folder / "token").unlink()),
    "a process that fails": lambda account: account.configure("credential_process = false"),
    "a process that is missing": lambda account: account.configure("credential_process = /nonexistent/keys"),
    "a process with no JSON": lambda account: account.configure(
        f"credential_process = echo {account.store.keys.secret}"
    ),
    "a container that refuses": lambda account: (
        from_container(account),
        account.variables.update(AWS_CONTAINER_AUTHORIZATION_TOKEN=f"{account.container.token}x"),
    ),
    "a container with no keys": lambda account: (
        from_container(account),
        account.container.inject(replying(Reply(200, b"{}"))),
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_after_a_source_that_fails_the_next_is_not_tried(account, name):
    FAILURES[name](account)
    from_metadata(account)
    assert account.refusal() and account.metadata.requests == []


def test_anonymous_requests_are_not_signed_and_no_source_is_asked(account):
    from_container(account)
    assert "AccessDenied" in only_problem(account.ask("--s3-anonymous"), DAY, "unreadable")
    account.store.is_public = True
    from_environment(account)
    assert lines_of(account.ask("--s3-anonymous")) == FIVE_LINES and account.container.requests == []
    names = {name for request in account.store.requests for name in request.headers}
    assert not names & {"authorization", "x-amz-security-token"}


def test_profiles_are_found_in_the_home_directory(account):
    usual, named, overruled = (account.keyring.issue() for _ in range(3))
    (account.folder / ".aws").mkdir()
    account.write(".aws/config", f"[default]\n{usual.settings}[profile work]\n{overruled.settings}")
    account.write(".aws/credentials", f"[work]\n{named.settings}[worker]\n{overruled.settings}")
    home = {"HOME": account.folder, "AWS_CONFIG_FILE": None, "AWS_SHARED_CREDENTIALS_FILE": None}
    assert account.signers(**home) == [usual]
    assert account.signers(**home, AWS_PROFILE="work") == [named]


@pytest.mark.parametrize("name, section", [("config", "profile work"), ("credentials", "work")])
def test_a_file_from_another_editor_is_understood(account, name, section):
    keys = account.keyring.issue(3600)
    lines = [
        f"\ufeff[{section}]  ",
        "# aws_access_key_id = old",
        f"AWS_ACCESS_KEY_ID={keys.key_id}",
        "",
        "; aws_secret_access_key = old",
        f"aws_secret_access_key\t=  {keys.secret}  ",
        f"aws_session_token = {keys.token}",
    ]
    account.write(name, "\r\n".join(lines))
    assert account.signers(AWS_PROFILE="work") == [keys]


def test_roles_are_assumed_in_a_chain_with_their_settings(account):
    base = account.keyring.issue()
    account.configure(
        f"role_arn={ROLE}\nsource_profile=middle\nexternal_id=a+b=c/d\nrole_session_name=me@work"
    )
    account.configure(f"role_arn={ROLE}-middle\nsource_profile=base", "profile middle")
    account.configure(base.settings, "profile base")
    assert account.signers() == account.sts.issued[1:]
    (first, first_caller), (second, second_caller) = account.sts.calls
    assert (first["RoleArn"], first_caller) == (f"{ROLE}-middle", base)
    assert (second["RoleArn"], second_caller) == (ROLE, account.sts.issued[0])
    assert (second["ExternalId"], second["RoleSessionName"]) == ("a+b=c/d", "me@work")


@pytest.mark.parametrize(
    "name, source", [("EcsContainer", from_container), ("Ec2InstanceMetadata", from_metadata)]
)
def test_a_role_is_assumed_from_a_credential_source(account, name, source):
    given = source(account)
    account.configure(f"role_arn = {ROLE}\ncredential_source = {name}")
    assert account.signers() == account.sts.issued and [caller for _, caller in account.sts.calls] == given


def test_a_profile_may_be_its_own_source(account):
    base = account.keyring.issue()
    account.configure(f"role_arn = {ROLE}\nsource_profile = default\n{base.settings}")
    assert account.signers() == account.sts.issued and [caller for _, caller in account.sts.calls] == [base]


def test_a_profile_names_a_web_identity(account):
    token = account.write("token", account.sts.identity_token)
    account.configure(f"role_arn = {ROLE}\nweb_identity_token_file = {token}")
    assert account.signers() == account.sts.issued


def test_a_container_token_is_read_from_its_file(account):
    from_container(account)
    token = account.write("token", account.container.token)
    changes = {"AWS_CONTAINER_AUTHORIZATION_TOKEN": None, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token}
    assert account.signers(**changes) == account.container.issued


def test_a_credential_process_is_run_once_with_its_arguments(account):
    keys = account.keyring.issue(3600)
    account.configure(f'credential_process = "{account.write_program("my keys", keys)}" --for "a b"')
    assert account.signers() == [keys] and (account.folder / "calls").read_text() == "--for|a b|"


@pytest.mark.parametrize(
    "settings",
    ["sso_session = work", f"role_arn = {ROLE}\nsource_profile = base\nmfa_serial = 1"],
    ids=["sso", "mfa"],
)
def test_the_command_line_is_asked_for_what_needs_a_person(account, settings):
    keys = account.keyring.issue(3600)
    account.write_program("aws", keys)
    account.configure(settings, "profile work")
    account.configure(account.keyring.issue().settings, "profile base")
    assert account.signers(AWS_PROFILE="work", PATH=f"{account.folder}:{os.environ['PATH']}") == [keys]
    call = (account.folder / "calls").read_text()
    assert call.startswith("configure|export-credentials|") and "work|" in call


@pytest.mark.parametrize(
    "source, issuer, refusal",
    [(from_role, "sts", (400, "Throttling")), (from_container, "container", (503, "ServiceUnavailable"))],
)
def test_a_source_that_is_throttled_is_asked_again(account, source, issuer, refusal):
    given = source(account)
    getattr(account, issuer).inject(failing(*refusal), times=3)
    assert account.signers() == given


def test_a_denied_object_costs_no_new_credentials(account):
    given = from_role(account)
    account.store.objects["day/1.log"].refusal = "AccessDenied"
    assert not count(f"{DAY}1.log", env=account.environment())["complete"] and len(given) == 1


def revoking(given):
    return after(lambda: setattr(given[0], "is_revoked", True))


@pytest.mark.parametrize("source", RENEWABLE)
def test_credentials_are_renewed_once_when_the_store_says_that_they_have_expired(account, source):
    given = source(account)
    account.store.inject(revoking(given), reads)
    assert lines_of(account.ask()) == FIVE_LINES and len(given) == 2


def test_expiry_is_told_from_an_answer_without_a_body(account):
    given = from_container(account)
    account.store.inject(revoking(given))
    assert lines_of(count(f"{DAY}1.log", env=account.environment())) == 10


def test_credentials_that_cannot_be_renewed_leave_the_result_incomplete(account):
    account.store.inject(revoking(from_environment(account)), reads)
    rows = account.ask(**TWO_TRIES)["files"]
    assert len(rows) == 5 and all(
        row["status"] == "unreadable" and "Expired" in row["detail"] for row in rows
    )


def test_a_daemon_renews_its_credentials_without_being_told(account):
    given = from_web_identity(account)
    account.sts.lifetimes = itertools.chain([2], itertools.repeat(3600))
    with daemon_of(account.store, DAY, env=account.variables) as daemon:
        assert lines_of(daemon.count(DAY)) == FIVE_LINES
        time.sleep(2.1)  # Nothing but the clock shows that the first credentials have expired.
        account.store.requests.clear()
        assert lines_of(daemon.count("--no-cache", DAY)) == FIVE_LINES
    assert {request.key_id for request in account.store.requests} == {given[1].key_id}


@pytest.mark.parametrize(
    "change, code",
    [({"secret": "wrong"}, "SignatureDoesNotMatch"), ({"key_id": "AKIAX"}, "InvalidAccessKeyId")],
)
def test_wrong_keys_give_the_code_of_the_store(account, change, code):
    detail = only_problem(account.ask(**replace(account.store.keys, **change).variables), DAY, "unreadable")
    assert code in detail
    account.assert_no_secret_in(detail)


@pytest.fixture
def indiscreet(account):
    """Its store fails four objects, with the secrets in every part of an answer."""
    store, keys = account.store, account.store.keys
    account.variables |= keys.variables | TWO_TRIES
    store.objects["day/0.log"].refusal = "AccessDenied"
    store.inject(
        replying(Reply(500, keys.secret.encode(), {"x-amz-request-id": keys.token})), reads_of("day/1.log")
    )
    store.inject(replying(error(403, keys.secret)), reads_of("day/2.log"))
    store.inject(replying(error(400, keys.token, Region=keys.secret)), reads_of("day/3.log"))
    return account


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_no_secret_is_in_the_output_or_the_state(indiscreet, tmp_path, form):
    done = run("--format", form, "--state", tmp_path / "state", DAY, env=indiscreet.environment())
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())
    assert done.returncode == 1 and b"AccessDenied" in done.stderr and stored
    indiscreet.assert_no_secret_in((done.stdout + done.stderr + stored).decode("latin-1"))


def test_no_secret_is_in_what_a_daemon_says(indiscreet):
    with daemon_of(indiscreet.store, DAY, env=indiscreet.variables) as daemon:
        result, info = daemon.count(DAY), daemon.call("INFO")
    assert result["statuses"] == {"ok": 1, "unreadable": 4}
    indiscreet.assert_no_secret_in(f"{result}{info}{daemon.log}")

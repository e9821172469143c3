"""A clean Debian 12: the README's commands, make install, the package and its systemd unit."""

import re
from functools import partial

import pytest

import layouts
from logs import QUERY
from machine import BUILD_SECONDS, Container, from_manual, wait_until
from page import Page

# Counts through a daemon with the programs on the PATH, and checks that the daemon ends well.
MAIN_JOB = """
    hayraked --root /data --listen unix:/tmp/socket >&2 &
    until hayrake --server unix:/tmp/socket --ping >&2; do kill -0 $!; sleep 0.1; done
    hayrake --server unix:/tmp/socket --format json "$@" /data
    kill $!
    wait $!
"""
AS_MEMBER = ["setpriv", "--reuid=nobody", "--regid=hayrake", "--clear-groups"]


def test_make_run_needs_only_make_and_the_clone(built, data):
    assert "Installing the missing packages" in built.make_run.stdout
    assert re.search(rf"\b{data.totals['lines']}\b", built.make_run.stdout.replace(",", ""))
    assert built.make_run.stderr.endswith(" build/hayrake --web /data\n")
    built.container.shell("! command -v node && ! command -v nodejs")


def test_make_test_needs_only_make_and_the_clone(base, newcomer):
    with Container(None, "--init", base, "sleep", "infinity") as container:
        newcomer(container)
        output = container.run("make", "-C", "/clone", "test", timeout=BUILD_SECONDS).stdout
        print(output[-8000:])
        assert re.search(r"\b\d+ passed", output)


def test_make_install_works_with_the_clone_gone(built, data):
    built.container.run("test", "!", "-e", "/my clone")
    path = f"--env=PATH={built.prefix}/bin:/usr/bin:/bin"
    data.check(built.container.shell(MAIN_JOB, *QUERY, flags=[path]).stdout)
    # It has found hayraked, which is not on the PATH, if it serves until it is stopped.
    web = built.container.run("timeout", "5", f"{built.prefix}/bin/hayrake", "--web", "/data", status=124)
    assert web.stdout.startswith("http://127.0.0.1:")


def test_the_package_brings_its_libraries_and_leaves_nothing_behind(network, host_image, data):
    with Container(
        network, "--network=none", data.volume, host_image("package"), "sleep", "infinity"
    ) as host:
        data.check(host.run("hayrake", "--format=json", *QUERY, "/data").stdout)
        data.check(host.shell(MAIN_JOB, *QUERY).stdout)
        assert host.run("dpkg", "--verify", "hayrake").stdout == ""
        host.run("dpkg", "--purge", "hayrake")
        assert host.run("find", "/usr", "/etc", "-name", "*hayrake*").stdout == ""


@pytest.fixture
def systemd(request, network, host_image, data):
    """A booted container, which may make the unit's namespaces and leaves seccomp to the unit. It has a
    network only if the test has a bucket."""
    image = host_image("systemd", "systemd", "man-db", "zsh", "fish", "curl")
    flags = ["--systemd=always", "--cap-add=SYS_ADMIN", "--security-opt=seccomp=unconfined"]
    flags.append("--network=host" if "bucket" in request.fixturenames else "--network=none")
    with Container(
        network, *flags, data.volume, image, "/lib/systemd/systemd", "--unit=basic.target"
    ) as host:
        wait_until(
            lambda: host.run("systemctl", "is-active", "basic.target", status=None).returncode == 0, "boot"
        )
        # As systemd does on a machine, but not in a container; credentials need it.
        host.run("mount", "--make-rshared", "/")
        yield host


def test_the_unit_passes_systemd_analyze(systemd):
    verified = systemd.run("systemd-analyze", "verify", "hayraked.service")
    assert verified.stdout + verified.stderr == ""
    # Out of 100, where a unit with no hardening scores 96.
    systemd.run("systemd-analyze", "security", "--offline=true", "--threshold=20", "hayraked.service")


def test_the_unit_serves_its_group_as_soon_as_it_has_started(systemd, data):
    assert systemd.run("systemctl", "is-enabled", "hayraked", status=1).stdout == "disabled\n"
    systemd.shell("cp -r /data /var/log/app && chgrp -R adm /var/log/app && chmod -R o= /var/log/app")
    client = ["hayrake", "--server=unix:/run/hayrake/hayrake.sock"]
    count = [*AS_MEMBER, *client, "--format=json", *QUERY, "/var/log/app"]
    data.check(systemd.shell('systemctl start hayraked && exec "$@"', *count).stdout)
    systemd.run(*client, "--ping", flags=["--user=nobody"], status=2)
    assert (
        "io_uring"
        in systemd.shell(
            "ls -l /proc/$(systemctl show -P MainPID hayraked)/fd", flags=["--privileged"]
        ).stdout
    )

    systemd.run("systemctl", "stop", "hayraked")
    assert systemd.run("find", "/var/lib/hayrake", "-type", "f", "-user", "hayrake").stdout
    assert systemd.run("systemctl", "show", "-P", "ExecMainStatus", "hayraked").stdout == "0\n"


def start_with(systemd, override):
    systemd.shell(
        'mkdir "$1" && cat >"$1/override.conf"', "/etc/systemd/system/hayraked.service.d", input=override
    )
    systemd.shell("systemctl daemon-reload && systemctl start hayraked")


def tcp_sockets(systemd):
    return re.findall(r"^ *\d+: .*", systemd.run("cat", "/proc/net/tcp", "/proc/net/tcp6").stdout, re.M)


def test_the_unit_serves_the_page_to_its_group_alone(systemd, data):
    systemd.shell("cp -r /data /var/log/app && systemctl start hayraked")
    assert not tcp_sockets(systemd)
    as_member, socket = partial(systemd.run, *AS_MEMBER), ["--unix-socket", "/run/hayrake/http.sock"]
    Page(as_member, "http://localhost/", flags=socket).check(data, "/var/log/app")
    could_not_connect = 7
    systemd.run("curl", *socket, "http://localhost/", flags=["--user=nobody"], status=could_not_connect)

    web = from_manual("--web --server unix:").splitlines()[0]
    systemd.shell(f'"$@" {web} >/tmp/url 2>&1 &', *AS_MEMBER)
    page = Page.announced(systemd.run, lambda: systemd.run("cat", "/tmp/url", status=None).stdout)
    page.check(data, "/var/log/app")


def test_options_that_name_no_address_give_the_one_socket(systemd, data):
    start_with(systemd, '[Service]\nEnvironment="OPTIONS=--root /data"\n')
    client = ["hayrake", "--server=unix:/run/hayrake/hayrake.sock", "--format=json"]
    data.check(systemd.run(*AS_MEMBER, *client, *QUERY, "/data").stdout)
    assert systemd.run("ls", "/run/hayrake").stdout == "hayrake.sock\n" and not tcp_sockets(systemd)


def test_the_unit_takes_a_token_as_a_credential(systemd, data, token):
    systemd.shell("umask 077 && cat >/etc/hayrake-token", input=token.text)
    start_with(systemd, from_manual("LoadCredential=token"))
    Page(systemd.run, "http://127.0.0.1:7128/", token.text).check(data, "/data")
    client = ["hayrake", "--server=127.0.0.1:7127", "--token-file=/etc/hayrake-token"]
    data.check(systemd.run(*client, "--format=json", *QUERY, "/data").stdout)

    systemd.run("dpkg", "--remove", "hayrake")
    systemd.run("systemctl", "is-active", "hayraked", status=3)


def test_the_unit_serves_a_bucket(systemd, bucket, data):
    settings = "".join(f"{name}={value}\n" for name, value in bucket.variables.items())
    systemd.shell("umask 077 && cat >/etc/hayrake-s3", input=settings)
    trust = "cat >/usr/local/share/ca-certificates/store.crt && update-ca-certificates"
    systemd.shell(trust, input=bucket.certificate.read_text())
    start_with(systemd, from_manual("EnvironmentFile="))
    client = ["hayrake", "--server=unix:/run/hayrake/hayrake.sock", "--format=json"]
    data.check(systemd.run(*AS_MEMBER, *client, *QUERY, bucket.url, flags=bucket.flags).stdout)


def test_the_unit_knows_the_built_in_layouts_and_those_in_etc(systemd):
    systemd.shell("mkdir -p /etc/hayrake/layouts /var/log/app")
    systemd.shell("cat >/etc/hayrake/layouts/relay.layout", input=layouts.RELAY)
    for name, text in layouts.LOGS.items():
        systemd.shell('cat >"$1"', f"/var/log/app/{name}", input=text)
    systemd.run("systemctl", "start", "hayraked")
    client = ["hayrake", "--server=unix:/run/hayrake/hayrake.sock", "--format=json"]
    layouts.check(systemd.run(*client, *layouts.QUERY, "/var/log/app").stdout)


def test_the_package_completes_in_zsh_and_fish(systemd):
    offered = systemd.run("fish", "-c", "complete -C 'hayrake --io '").stdout
    assert re.findall(r"^\w+", offered, re.MULTILINE) == ["auto", "mmap", "pread", "uring"]
    # zsh completes only at a terminal.
    script = r"""
        zmodload zsh/zpty && zpty shell zsh -f -i
        zpty -w shell 'autoload compinit; compinit -D; hayrake() { print -r -- "<$*>" }'
        zpty -w shell $'hayrake --histo\t--io ur\t'
        zpty -r shell output '*<--*>' && print -r -- $output
    """
    assert "<--histogram --io uring>" in systemd.run("zsh", "-fc", script).stdout

"""Commands, a private network and containers, for the tests of the deployments."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

from isolation import INHERITED_PROXIES, isolate

isolate()

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
CACHE = Path(os.environ.get("HAYRAKE_DEPLOY_CACHE", ROOT / "build" / "deploy"))
BUILD = Path(os.environ.get("HAYRAKE_BUILD", ROOT / "build"))
WAIT_SECONDS = 120
BUILD_SECONDS = 3600
DOWNLOADERS = ("apt-get", "mmdebstrap", "micromamba")


def run(*words, status=0, timeout=WAIT_SECONDS, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    command = [str(word) for word in words]
    if command[0] in DOWNLOADERS:
        options.setdefault("env", os.environ | INHERITED_PROXIES)
    done = subprocess.run(command, capture_output=True, errors="replace", timeout=timeout, **options)
    said = f"{command}: exit {done.returncode}\n{done.stdout[-8000:]}\n{done.stderr[-8000:]}"
    assert status in (None, done.returncode), said
    return done


def from_manual(word):
    """The one block of code in docs/deploying.md that has this word."""
    blocks = re.findall(r"^```\w+\n(.*?)^```$", (ROOT / "docs/deploying.md").read_text(), re.M | re.S)
    [block] = (block for block in blocks if word in block)
    return block


def wait_until(condition, what):
    """The first true value of `condition`, for a change in another process that raises no event."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return value


def unpack(directory, *packages):
    """Puts the files of Debian's packages in a directory, since installing them would start services."""
    kept = CACHE / "packages"
    kept.mkdir(parents=True, exist_ok=True)
    if missing := [name for name in packages if not any(kept.glob(f"{name}_*.deb"))]:
        download = ["apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root"]
        run(*download, *missing, cwd=kept, timeout=BUILD_SECONDS)
    for name in packages:
        run("dpkg-deb", "--extract", max(kept.glob(f"{name}_*.deb")), directory)


class Network:
    """A network namespace with no way out. Its ports and firewall rules never meet the machine's own."""

    def __enter__(self):
        self.name = f"hayrake-test-{os.getpid()}"
        self.prefix = ["nsenter", f"--net=/run/netns/{self.name}"]
        run("ip", "netns", "add", self.name)
        self.run("ip", "link", "set", "lo", "up")
        # With only 127.0.0.1, getaddrinfo() finds no address family in use, and Slurm cannot look up a name.
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        return self

    def __exit__(self, *_):
        run("ip", "netns", "delete", self.name)

    def run(self, *words, **options):
        return run(*self.prefix, *words, **options)

    def get(self, url):
        return self.run("curl", "--silent", "--show-error", "--fail", "--noproxy", "*", url).stdout

    @contextlib.contextmanager
    def server(self, *words, log):
        with open(log, "wb") as output:
            process = subprocess.Popen([*self.prefix, *map(str, words)], stdout=output, stderr=output)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


class Container:
    """`podman run` with these words, for a `with` block. With None for `network` it can reach apt."""

    def __init__(self, network, *words):
        self.prefix = network.prefix if network else []
        self.words = words if network else ("--network=host", *words)

    def __enter__(self):
        self.id = run(*self.prefix, "podman", "create", "--pull=never", *self.words).stdout.strip()
        try:
            self.podman("start")
        except BaseException:
            self.podman("rm", "--force")
            raise
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(f"The end of the container's log:\n{self.log[-8000:]}")
        self.podman("rm", "--force", "--time=0")

    def podman(self, *words, **options):
        return run(*self.prefix, "podman", *words, self.id, **options)

    def run(self, *words, flags=(), **options):
        return run(*self.prefix, "podman", "exec", "--interactive", *flags, self.id, *words, **options)

    def shell(self, script, *words, **options):
        return self.run("sh", "-ec", script, "sh", *words, **options)

    def wait(self):
        return int(self.podman("wait").stdout)

    def wait_until_ready(self):
        def ready():
            running = self.state["Running"]
            found = any(line.endswith("ready") for line in self.log.splitlines())
            assert found or running, "hayraked ended before it was ready"
            return found

        wait_until(ready, "hayraked to be ready")

    @property
    def log(self):
        done = self.podman("logs")
        return done.stdout + done.stderr

    @property
    def state(self):
        return json.loads(self.podman("inspect").stdout)[0]["State"]


def build_image(name, dockerfile, context, **arguments):
    # The OCI format has no health check.
    command = [
        "buildah",
        "bud",
        "--format=docker",
        "--layers",
        "--pull-never",
        "--network=host",
        "--runtime=runc",
    ]
    command += [f"--build-arg={key}={value}" for key, value in arguments.items()]
    run(*command, "--file", dockerfile, "--tag", name, context, timeout=BUILD_SECONDS)
    return name

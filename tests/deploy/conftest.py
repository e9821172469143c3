"""What the tests share: one base image, one build of the image, and one build from a clone."""

import json
import os
import re
import secrets
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import logs
from certificates import Authority
from machine import BUILD_SECONDS, CACHE, ROOT, Container, Network, build_image, run
from minio_server import Minio


@pytest.fixture(scope="session", autouse=True)
def container_settings():
    """Keeps the tests' images apart from the machine's own."""
    os.umask(0o022)
    CACHE.mkdir(parents=True, exist_ok=True)
    (CACHE / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{CACHE}/images"\nrunroot = "/run/hayrake-test-deploy"\n'
        '[storage.options.overlay]\nskip_mount_home = "true"\n'
    )
    # crun does not run on hybrid cgroups, and Podman's own limits are above those of some machines.
    (CACHE / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\nlog_driver = "k8s-file"\n'
        '[engine]\nruntime = "runc"\n'
    )
    os.environ["CONTAINERS_STORAGE_CONF"] = str(CACHE / "storage.conf")
    os.environ["CONTAINERS_CONF"] = str(CACHE / "containers.conf")


@pytest.fixture(scope="session")
def network():
    with Network() as private:
        yield private


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A directory to count, and its totals."""
    path = tmp_path_factory.mktemp("data")
    path.chmod(0o755)
    totals = logs.write(path)

    def check(output):
        result = json.loads(output)
        assert result["statuses"] == {"ok": len(logs.FILES)}, result
        assert result["complete"] and result["total"] == totals

    return SimpleNamespace(path=path, totals=totals, check=check, volume=f"--volume={path}:/data:ro")


@pytest.fixture(scope="session")
def token(tmp_path_factory):
    path = tmp_path_factory.mktemp("secret") / "token"
    text = secrets.token_hex(32)
    path.write_text(text + "\n")
    return SimpleNamespace(path=path, text=text, volume=f"--volume={path}:/run/secrets/hayrake-token:ro")


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A minimal Debian 12, made from this machine's apt sources, so that no container registry is needed."""
    name = "localhost/hayrake-base"
    if run("podman", "image", "exists", name, status=None).returncode == 0:
        return name
    line = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"
    listed = run("apt-get", "indextargets", "--format", line, "Origin: Debian", "Component: main").stdout
    sources = sorted({source for source in listed.splitlines() if " bookworm" in source})
    settings = re.findall(
        r"^Acquire::(?:Check-|https?::Proxy ).*", run("apt-config", "dump").stdout, re.MULTILINE
    )
    options = [f"--aptopt={setting}" for setting in settings]
    tar = tmp_path_factory.mktemp("base") / "base.tar"
    run("mmdebstrap", "--variant=minbase", *options, "bookworm", tar, *sources, timeout=BUILD_SECONDS)
    path = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    run("podman", "import", "--change", path, tar, name)
    tar.unlink()
    return name


@pytest.fixture(scope="session")
def image(base):
    return build_image("localhost/hayrake", ROOT / "Dockerfile", ROOT, BASE=base)


@pytest.fixture(scope="session")
def newcomer(base, tmp_path_factory):
    """Gives a container of the base nothing but make and, in /clone, the files that git would commit now."""
    clone = tmp_path_factory.mktemp("clone")
    listed = run(
        "git", "-c", f"safe.directory={ROOT}", "ls-files", "-zco", "--exclude-standard", cwd=ROOT
    ).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)

    def set_up(container):
        container.shell("apt-get update && apt-get install -y --no-install-recommends make")
        container.shell("rm -r /var/lib/apt/lists/*")
        run("podman", "cp", f"{clone}/.", f"{container.id}:/clone")

    return set_up


@pytest.fixture(scope="session")
def built(base, newcomer, data, tmp_path_factory):
    """A newcomer's container after make run, make install and make deb, with the clone gone."""
    context = tmp_path_factory.mktemp("package")
    with Container(None, data.volume, f"--volume={context}:/out", base, "sleep", "infinity") as container:
        newcomer(container)
        container.shell("mv /clone '/my clone'")
        make = ["make", "-C", "/my clone"]
        make_run = container.run(*make, "run", "DIR=/data", timeout=BUILD_SECONDS)
        container.run(*make, "install", "PREFIX=/opt/hay rake")
        container.run(*make, "deb", timeout=BUILD_SECONDS)
        container.shell("cp '/my clone'/build/hayrake_*.deb /out/hayrake.deb && rm -r '/my clone'")
        yield SimpleNamespace(container=container, make_run=make_run, context=context, prefix="/opt/hay rake")


@pytest.fixture(scope="session")
def host_image(base, built):
    """Builds an image of the base with these Debian packages and ours."""

    def build(name, *packages):
        dockerfile = ROOT / "tests" / "deploy" / "host.Dockerfile"
        return build_image(
            f"localhost/hayrake-{name}", dockerfile, built.context, BASE=base, PACKAGES=" ".join(packages)
        )

    return build


def from_conda_forge(name, program, *packages):
    """The directory of these packages' programs, which Debian 12 lacks. `program` is one of them."""
    prefix = CACHE / name
    if not (prefix / "bin" / program).exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"micromamba is missing: it fetches {', '.join(packages)} from conda-forge")
        channel = ["--override-channels", "--channel=conda-forge"]
        run("micromamba", "create", "--yes", "--prefix", prefix, *channel, *packages, timeout=BUILD_SECONDS)
    return prefix / "bin"


@pytest.fixture(scope="session")
def tools():
    packages = ["kubernetes-server", "kubernetes-client", "etcd", "docker-compose"]
    return from_conda_forge("tools", "kube-apiserver", *packages)


@pytest.fixture(scope="session")
def minio():
    """The program."""
    return from_conda_forge("minio", "minio", "minio-server") / "minio"


@pytest.fixture(scope="session")
def bucket(minio, network, data, tmp_path_factory):
    """A MinIO with TLS in the containers' network, which has the files of `data` under `url`."""
    objects, authority = tmp_path_factory.mktemp("objects"), Authority(tmp_path_factory.mktemp("authority"))
    # This process cannot reach into that network, so a first server takes the files.
    with Minio(objects, minio) as store:
        store.make_bucket("logs")
        store.upload("logs/app", data.path)
    with Minio(objects, minio, authority=authority, wrapper=network.prefix) as store:
        # A name, so that the resolver is needed too. Each deployment has its own place for the certificate.
        variables = {**store.variables, "AWS_ENDPOINT_URL": f"https://localhost:{store.port}"}
        certificate = Path(variables.pop("AWS_CA_BUNDLE"))
        flags = [f"--env={name}={value}" for name, value in variables.items()]
        yield SimpleNamespace(url="s3://logs/app/", variables=variables, flags=flags, certificate=certificate)

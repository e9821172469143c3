"""The manifests, admitted by a real API server. Podman runs their containers in place of a kubelet."""

import gzip
import json
import os
import re
import secrets
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from certificates import Authority
from logs import GROUPED_QUERY, QUERY, check_groups
from machine import DEPLOY, ROOT, Container, from_manual, run, wait_until
from page import Page

MANIFESTS = DEPLOY / "kubernetes"


@pytest.fixture(scope="module")
def kubectl(network, tools, tmp_path_factory):
    state = tmp_path_factory.mktemp("kubernetes")
    password = secrets.token_hex(16)
    (state / "tokens").write_text(f"{password},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", state / "key", 2048)
    etcd = [tools / "etcd", f"--data-dir={state}/etcd"]
    api_server = [
        tools / "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--service-account-issuer=test",
        f"--service-account-key-file={state}/key",
        f"--service-account-signing-key-file={state}/key",
        f"--token-auth-file={state}/tokens",
        f"--cert-dir={state}",
    ]
    client = [
        tools / "kubectl",
        "--server=https://127.0.0.1:6443",
        f"--token={password}",
        "--kubeconfig=/dev/null",
    ]
    client += [f"--certificate-authority={state}/apiserver.crt", f"--cache-dir={state}/cache"]

    def call(*words, **options):
        return network.run(*client, *words, **options)

    call.words = client

    with network.server(*etcd, log=state / "etcd.log"), network.server(
        *api_server, log=state / "log"
    ) as server:

        def ready():
            assert server.poll() is None, (state / "log").read_text()[-4000:]
            return call("get", "--raw=/readyz", status=None).returncode == 0

        wait_until(ready, "the API server")
        call("create", "namespace", "restricted")
        call("label", "namespace", "restricted", "pod-security.kubernetes.io/warn=restricted")
        yield call


def test_the_api_server_admits_the_manifests(kubectl):
    kubectl("create", "namespace", "hayrake")
    kubectl("label", "namespace", "hayrake", "pod-security.kubernetes.io/enforce=privileged")
    created = kubectl(
        "--namespace=hayrake",
        "apply",
        "--validate=strict",
        "--warnings-as-errors",
        "--output=name",
        "-f",
        MANIFESTS,
    )
    names = {
        "daemonset.apps/hayrake",
        "service/hayrake",
        "job.batch/hayrake-shards",
        "job.batch/hayrake-merge",
    }
    assert set(created.stdout.split()) == names


def test_the_api_server_would_refuse_a_mistake(kubectl):
    wrong = (MANIFESTS / "daemonset.yaml").read_text().replace("readOnlyRootFilesystem", "readOnlyRoot")
    assert "readOnlyRoot" in kubectl("create", "--dry-run=server", "-f-", input=wrong, status=1).stderr


def test_only_the_nodes_logs_go_beyond_the_restricted_pod_security_level(kubectl):
    warnings = kubectl("create", "--namespace=restricted", "--dry-run=server", "-f", MANIFESTS).stderr
    assert re.fullmatch(r'Warning: [^\n]*"restricted:latest": restricted volume types \([^()]*\)\n', warnings)


def test_the_manuals_commands_merge_the_run_that_has_ended(kubectl, network):
    """No controller runs here, so the test ends each Job: as failed, which must leave no command waiting."""
    commands = from_manual("merge-job")
    client = shlex.join([*map(str, kubectl.words), "--namespace=manual"])
    script = f'kubectl() {{ {client} "$@"; }}\n{commands}'
    kubectl("create", "namespace", "manual")

    def get(*words):
        return json.loads(kubectl("--namespace=manual", "get", *words, "--output=json").stdout)

    def fail(name, jobs):
        wait_until(lambda: shell.done() or len(get("jobs")["items"]) == jobs, name)
        assert not shell.done(), shell.result()
        status = json.dumps({"status": {"conditions": [{"type": "FailureTarget", "status": "True"}]}})
        kubectl("--namespace=manual", "patch", "job", name, "--subresource=status", "--patch", status)
        return get("job", name)

    with ThreadPoolExecutor() as pool:
        # kubectl logs would wait for a pod.
        shell = pool.submit(network.run, "sh", "-ec", script.replace("kubectl logs", "echo"), cwd=ROOT)
        shards, merge = fail("hayrake-shards", 1), fail("hayrake-merge", 2)
        shell.result()

    def variable(job):
        (container,) = job["spec"]["template"]["spec"]["containers"]
        return next(entry for entry in container["env"] if entry["name"] == "RUN")

    label = re.fullmatch(r"metadata.labels\['(.*)'\]", variable(shards)["valueFrom"]["fieldRef"]["fieldPath"])
    assert shards["spec"]["template"]["metadata"]["labels"][label[1]] == variable(merge)["value"]


class Pod:
    """The one container of a manifest's pods."""

    def __init__(self, name, **variables):
        self.manifest = next(yaml.safe_load_all((MANIFESTS / name).read_text()))
        self.pod = self.manifest["spec"]["template"]["spec"]
        (self.container,) = self.pod["containers"]
        self.variables = {entry["name"]: self.value_of(entry) for entry in self.container.get("env", [])}
        self.variables.update(variables)

    @staticmethod
    def value_of(variable):
        field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
        return "logging" if field == "metadata.namespace" else variable.get("value")

    def expand(self, word):
        """As a kubelet does. Nothing else that it would change may be in the word."""
        word = re.sub(r"\$\(NAMESPACE\)", lambda _: self.variables["NAMESPACE"], word)
        assert not re.search(r"\$[$(]", word), "a kubelet would expand it"
        return word

    def words(self, image, volumes, *flags, network="host"):
        """For `podman run`; `volumes` gives the machine's directory for each volume's name."""
        user, container = self.pod["securityContext"], self.container
        limits = container["resources"]["limits"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        command = [self.expand(word) for word in container["command"]]
        return [
            *[
                f"--network={network}",
                "--read-only",
                "--read-only-tmpfs=false",
                "--cap-drop=ALL",
                "--no-healthcheck",
            ],
            f"--user={user['runAsUser']}:{user['runAsGroup']}",
            f"--cpus={min(int(limits['cpu']), os.cpu_count())}",
            f"--memory={limits['memory'].removesuffix('i')}",
            f"--entrypoint={json.dumps(command)}",
            *(f"--group-add={group}" for group in user.get("supplementalGroups", [])),
            *(f"--env={name}={value}" for name, value in self.variables.items()),
            *(
                f"--volume={volumes[m['name']]}:{m['mountPath']}:{'ro' if m.get('readOnly') else 'rw'}"
                for m in container["volumeMounts"]
            ),
            *flags,
            image,
            *container.get("args", []),
        ]


def make_empty_dir(path):
    """As a kubelet does."""
    path.mkdir()
    path.chmod(0o777)
    return path


def test_the_daemonset_reads_the_pods_logs_through_their_links(network, image, token, tmp_path):
    volumes = {name: tmp_path / name for name in ("pods", "containers", "token", "state")}
    make_empty_dir(volumes["state"])
    log = volumes["pods"] / "shop_web_1" / "nginx" / "0.log"
    log.parent.mkdir(parents=True)
    log.write_text("ERROR\nfine\n")
    log.with_suffix(".log.1.gz").write_bytes(gzip.compress(b"ERROR\n" * 3))
    for path in [volumes["pods"], *volumes["pods"].rglob("*")]:
        path.chmod(0o750 if path.is_dir() else 0o640)
    volumes["containers"].mkdir()
    (volumes["containers"] / "web_shop_nginx.log").symlink_to("/var/log" / log.relative_to(tmp_path))
    volumes["token"].mkdir()
    (volumes["token"] / "token").write_text(token.text)

    pod = Pod("daemonset.yaml")
    ports = {port["name"]: port["containerPort"] for port in pod.container["ports"]}
    with Container(network, *pod.words(image, volumes)) as container:
        container.wait_until_ready()
        client = ["hayrake", f"--server=127.0.0.1:{ports['resp']}", "--token-file=/run/secrets/hayrake/token"]
        assert (
            container.run(*client, "--total", "-e", "ERR.R", "--follow", "/var/log/containers").stdout
            == "1\n"
        )
        assert container.run(*client, "--total", "-e", "ERR.R", "/var/log/pods").stdout == "4\n"
        container.run(*pod.container["livenessProbe"]["exec"]["command"])
        probe = pod.container["readinessProbe"]["httpGet"]
        network.get(f"http://127.0.0.2:{ports[probe['port']]}{probe['path']}")
    assert list(volumes["state"].glob("user-65532/*")), "nothing was remembered"


@pytest.fixture
def node(data, token, tmp_path):
    """Makes the volumes of a DaemonSet's pod, whose logs are `data`."""

    def make(name):
        (tmp_path / name).mkdir()
        volumes = {
            volume: make_empty_dir(tmp_path / name / volume) for volume in ("containers", "token", "state")
        }
        (volumes["token"] / "token").write_text(token.text)
        return {**volumes, "pods": data.path, "tls": tmp_path / "tls"}

    return make


@pytest.fixture
def patched(kubectl, tmp_path):
    """The DaemonSet's pod after the TLS patch, with the files of its Secret in tmp_path/tls."""
    (tmp_path / "tls").mkdir()
    Authority(tmp_path / "tls").issue("tls", "DNS:hayrake.hayrake.svc")
    namespace = f"tls-{secrets.token_hex(4)}"
    kubectl("create", "namespace", namespace)
    kubectl("--namespace", namespace, "create", "-f", MANIFESTS / "daemonset.yaml")
    patch = ("patch", "daemonset", "hayrake", "--patch-file", MANIFESTS / "tls/daemonset-patch.yaml")
    (tmp_path / "patched.yaml").write_text(kubectl("--namespace", namespace, *patch, "--output=yaml").stdout)
    return Pod(tmp_path / "patched.yaml")


def test_the_daemonset_serves_the_page_under_the_services_names(network, image, node, data, token):
    pod = Pod("daemonset.yaml")
    _, service = yaml.safe_load_all((MANIFESTS / "daemonset.yaml").read_text())
    ports = {port["name"]: port["containerPort"] for port in pod.container["ports"]}
    assert {port["targetPort"]: port["port"] for port in service["spec"]["ports"]} == ports
    with Container(network, *pod.words(image, node("a"))) as container:
        container.wait_until_ready()
        page = Page(network.run, f"http://127.0.0.2:{ports['page']}/", token.text)
        page.check(data, "/var/log/pods")
        for domain in ("", ".logging", ".logging.svc", ".logging.svc.cluster.local"):
            assert page.status_under(f"{service['metadata']['name']}{domain}:{ports['page']}") == 200
        assert page.status_under("hayrake.example") == 403


def test_the_patched_daemonset_takes_the_token_only_with_tls(patched, network, image, node, data, token):
    volumes = node("a")
    with Container(network, *patched.words(image, volumes)) as container:
        container.wait_until_ready()
        client = ["hayrake", "--server=tls:127.0.0.1:7127", "--token-file=/run/secrets/hayrake/token"]
        trust = ["--tls-name=hayrake.hayrake.svc", "--tls-ca=/run/secrets/hayrake-tls/ca.crt"]
        data.check(container.run(*client, *trust, "--format=json", *QUERY, ".").stdout)
        container.run(*patched.container["livenessProbe"]["exec"]["command"])
        flags = ["--cacert", volumes["tls"] / "ca.crt", "--resolve", "hayrake.hayrake.svc:7128:127.0.0.2"]
        Page(network.run, "https://hayrake.hayrake.svc:7128/", token.text, flags).check(data, "/var/log/pods")
        addresses = set(re.findall(r"(?:listening|page) on (\S+)", container.log))
        assert addresses == {"tls:0.0.0.0:7127", "https://0.0.0.0:7128/", "127.0.0.1:7126"}


@pytest.mark.parametrize("with_tls", [False, True])
def test_the_manuals_command_shows_all_nodes_in_one_page(request, network, image, node, data, with_tls):
    """/etc/hosts stands in for the Service, and nsenter for kubectl port-forward."""
    pod = request.getfixturevalue("patched") if with_tls else Pod("daemonset.yaml")
    commands = from_manual("--web=").replace("\\\n", "")
    web, port = re.search(r" -- (hayrake --web=(\d+) .*)", commands).groups()
    assert re.search(rf"port-forward \S+ {port}\b", commands)
    if with_tls:
        web = web.replace("--server ", "--tls-ca /run/secrets/hayrake-tls/ca.crt --server tls:")
    addresses = ["10.88.200.1", "10.88.200.2"]
    service = [f"--add-host=hayrake.hayrake.svc:{address}" for address in addresses]
    with ExitStack() as stack:
        for address in addresses:
            words = pod.words(image, node(address), f"--ip={address}", *service, network="bridge")
            container = stack.enter_context(Container(network, *words))
            container.wait_until_ready()
        container.shell(f"{web} >/var/lib/hayrake/url 2>&1 &")
        page = Page.announced(
            partial(run, "nsenter", "--net", f"--target={container.state['Pid']}"),
            lambda: container.run("cat", "/var/lib/hayrake/url", status=None).stdout,
        )
        assert page.get("")[:2] == (200, "text/html")
        result = json.loads(page.count(*QUERY, "/var/log/pods"))
        assert result["complete"] and result["total"] == {key: 2 * n for key, n in data.totals.items()}


@pytest.fixture
def job(network, image, data, tmp_path):
    """Runs one pod of a Job over shared volumes, and gives its exit status and its log."""
    os.chown(tmp_path, 65532, 65532)

    def run_pod(pod, index=0, **more_volumes):
        volumes = {"data": data.path, "results": tmp_path, **more_volumes}
        words = pod.words(image, volumes, f"--env=JOB_COMPLETION_INDEX={index}")
        with Container(network, *words) as container:
            return container.wait(), container.log

    return run_pod


def test_the_indexed_job_and_its_merge_give_the_totals_of_a_single_run(job, data, tmp_path):
    shard, merge = Pod("shard-job.yaml", RUN="a"), Pod("merge-job.yaml", RUN="a")
    shard.container["args"] = ["--shard-size=1M", *QUERY, "/data"]
    *others, last = range(shard.manifest["spec"]["completions"])
    assert [job(shard, index)[0] for index in others] == [0] * len(others)
    assert job(merge)[0] == 2 and not (tmp_path / "a/result.json").exists()

    assert job(shard, last)[0] == 0
    status, log = job(merge)
    assert status == 0 and log == (tmp_path / "a/result.json").read_text()
    data.check(log)


def test_a_grouped_query_has_the_exact_top_and_distinct_counts(job):
    shard = Pod("shard-job.yaml", SHARDS=3, RUN="a")
    shard.container["args"] = ["--shard-size=1M", *GROUPED_QUERY, "/data"]
    assert [job(shard, index)[0] for index in range(3)] == [0] * 3
    status, log = job(Pod("merge-job.yaml", RUN="a"))
    assert status == 0
    check_groups(log)


@pytest.fixture
def bucket_job(kubectl, network, tmp_path):
    """The file of the Job that the manual's command creates."""
    namespace = f"s3-{secrets.token_hex(4)}"
    kubectl("create", "namespace", namespace)
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    client = shlex.join([*map(str, kubectl.words), f"--namespace={namespace}", "--warnings-as-errors"])
    script = f'kubectl() {{ {client} "$@"; }}\n{from_manual("shard-job-patch")}\necho "$run"'
    uid = network.run("sh", "-ec", script, cwd=ROOT).stdout.strip()
    created = kubectl("--namespace", namespace, "get", "job", "hayrake-shards", "--output=yaml").stdout
    assert yaml.safe_load(created)["metadata"]["uid"] == uid
    (tmp_path / "job.yaml").write_text(created)
    return tmp_path / "job.yaml"


def test_the_patched_job_counts_a_bucket_with_no_volume_for_its_input(
    bucket_job, bucket, job, data, tmp_path
):
    """As a kubelet would, the test gives the pod the Secret both as variables and as files."""
    secret = make_empty_dir(tmp_path / "secret")
    (secret / "ca.crt").write_bytes(bucket.certificate.read_bytes())
    trust = {"AWS_CA_BUNDLE": "/run/secrets/hayrake-s3/ca.crt"}
    shard = Pod(bucket_job, SHARDS=3, RUN="a", **bucket.variables, **trust)
    volumes = {volume["name"]: volume for volume in shard.pod["volumes"]}
    (source,) = shard.container["envFrom"]
    assert volumes.keys() == {"s3", "results"}
    assert source["secretRef"]["name"] == volumes["s3"]["secret"]["secretName"] == "hayrake-s3"
    assert shard.container["args"][-1] == bucket.url

    shard.container["args"] = ["--shard-size=1M", *QUERY, bucket.url]
    assert [job(shard, index, s3=secret)[0] for index in range(3)] == [0] * 3
    status, log = job(Pod("merge-job.yaml", RUN="a"))
    assert status == 0
    data.check(log)


def test_an_earlier_runs_shard_never_stands_in_for_a_lost_one(job):
    for name, index in (("old", 0), ("old", 1), ("new", 0)):
        assert job(Pod("shard-job.yaml", SHARDS=2, RUN=name), index)[0] == 0
    assert [job(Pod("merge-job.yaml", RUN=name))[0] for name in ("old", "new")] == [0, 2]
    status, log = job(Pod("merge-job.yaml"))
    assert status == 2 and "Set RUN" in log


def test_a_shard_fails_only_if_it_has_no_result(job, tmp_path):
    shard = Pod("shard-job.yaml", SHARDS=1, RUN="a")
    shard.container["args"].append("/missing")
    assert job(shard)[0] == 0
    assert job(Pod("merge-job.yaml", RUN="a"))[0] == 1
    assert json.loads((tmp_path / "a/result.json").read_text())["statuses"]["unreadable"] == 1
    shard.container["args"] += ["-e", "("]
    assert job(shard)[0] == 2


def test_an_evicted_shard_fails_and_leaves_no_result(network, image, tmp_path):
    os.chown(tmp_path, 65532, 65532)
    os.mkfifo(tmp_path / "patterns")
    shard = Pod("shard-job.yaml", RUN="a")
    shard.container["args"] += ["--file", "/results/patterns"]
    words = shard.words(image, {"data": tmp_path, "results": tmp_path}, "--env=JOB_COMPLETION_INDEX=0")
    with Container(network, *words) as container:
        wait_until(lambda: "hayrake" in container.shell("cat /proc/[0-9]*/comm").stdout, "hayrake to start")
        container.podman("kill", "--signal=TERM")
        assert container.wait() == 143 and not list(tmp_path.rglob("shard-*.json"))

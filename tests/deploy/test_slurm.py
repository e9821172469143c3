"""The job array on a real Slurm of two nodes, from the installed package."""

import json
import re

import pytest

from logs import GROUPED_QUERY, QUERY, check_groups
from machine import ROOT, Container, wait_until

SCRIPTS = "/usr/share/hayrake/slurm"
AS_USER = ["--user=nobody", "--workdir=/shared"]
RANGES = "--shard-size=1M"
START = """
    install -d -o munge /run/munge && setpriv --reuid=munge --regid=munge --clear-groups munged
    mkdir /tmp/state && slurmctld && slurmd -N node1 && slurmd -N node2
    install -d -o nobody /shared
"""
# A scan would end before the test could kill it, so at first shard 1 waits for patterns that never come.
HOLD = """#!/bin/sh
if [ "${SLURM_ARRAY_TASK_ID-}" = 1 ] && [ -z "${SLURM_RESTART_COUNT-}" ]; then
    mkfifo /shared/never && echo $$ >/shared/pid
    exec /usr/bin/hayrake "$@" --file /shared/never
fi
exec /usr/bin/hayrake "$@"
"""
# A shard that runs until SIGTERM, and then needs a while to save its result.
SLOW_TO_STOP = """#!/bin/sh
if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
    trap 'sleep 2' TERM
    sleep 100 &
    touch /shared/started
    wait
fi
exec /usr/bin/hayrake "$@"
"""


@pytest.fixture(scope="module")
def cluster(network, host_image, data):
    image = host_image("slurm", "slurmctld", "slurmd", "slurm-client", "munge")
    settings = f"--volume={ROOT}/tests/deploy/slurm.conf:/etc/slurm/slurm.conf:ro"
    flags = ["--network=host", "--hostname=localhost", "--init", settings, data.volume]
    with Container(network, *flags, image, "sleep", "infinity") as container:
        container.shell(START)
        wait_until(lambda: container.run("sinfo", "-hN", "-o%T").stdout == "idle\nidle\n", "two idle nodes")
        yield container


def submit(cluster, *words, path="/usr/bin:/bin", **options):
    return cluster.run(f"{SCRIPTS}/submit.sh", *words, flags=[*AS_USER, f"--env=PATH={path}"], **options)


def test_a_killed_shard_is_retried_and_the_merge_equals_a_single_run(cluster, data):
    cluster.shell("cat >/opt/hayrake && chmod 755 /opt/hayrake", input=HOLD)
    directory = "/shared/it's 100%a"
    merge = submit(
        cluster, "--time=5", 4, directory, RANGES, *QUERY, "/data", path="/opt:/usr/bin:/bin"
    ).stdout
    held = (
        'pid=$(cat /shared/pid) && [ "$(readlink /proc/$pid/exe)" = /usr/bin/hayrake ] && kill -KILL "$pid"'
    )
    wait_until(lambda: cluster.shell(held, flags=AS_USER, status=None).returncode == 0, "the shard")
    wait_until(lambda: cluster.run("squeue", "-h").stdout == "", "the jobs to end")

    assert "JobState=COMPLETED" in cluster.run("scontrol", "show", "job", merge.strip()).stdout
    merged = cluster.run("cat", f"{directory}/result.json").stdout
    data.check(merged)
    assert json.loads(merged) == json.loads(cluster.run("hayrake", "--format=json", *QUERY, "/data").stdout)
    runs = re.findall(
        r"Shard (\d) of 4 on (\w+), retry (\d)", cluster.shell('cat "$1"/*.log', directory).stdout
    )
    assert [index + retry for index, _, retry in runs] == ["00", "10", "11", "20", "30"]
    assert {node for _, node, _ in runs} == {"node1", "node2"}


def test_a_grouped_query_has_the_exact_top_and_distinct_counts(cluster):
    submit(cluster, "--wait", 3, "grouped", RANGES, *GROUPED_QUERY, "/data")
    check_groups(cluster.run("cat", "/shared/grouped/result.json").stdout)


def test_a_shard_that_slurm_stops_has_time_to_save_its_result(cluster, data):
    cluster.shell("cat >/opt/hayrake && chmod 755 /opt/hayrake", input=SLOW_TO_STOP)
    submit(cluster, 1, "stopped", *QUERY, "/data", path="/opt:/usr/bin:/bin")
    wait_until(lambda: "started" in cluster.run("ls", "/shared").stdout, "the shard")
    cluster.run("scancel", "--name=hayrake-shard")
    wait_until(lambda: cluster.run("squeue", "-h").stdout == "", "the jobs to end")
    data.check(cluster.run("cat", "/shared/stopped/result.json").stdout)


def test_a_result_that_is_not_complete_is_merged_without_a_retry(cluster, data):
    submit(cluster, "--wait", 2, "incomplete", *QUERY, "/data", "/missing", status=1)
    result = json.loads(cluster.run("cat", "/shared/incomplete/result.json").stdout)
    assert not result["complete"] and result["statuses"]["unreadable"] == 1 and result["total"] == data.totals
    assert "retry 1" not in cluster.shell("cat /shared/incomplete/*.log").stdout


def test_shards_that_cannot_run_give_no_result(cluster):
    submit(cluster, "--wait", 2, "bad", "-e", "(", "/data", status=2)
    assert cluster.run("ls", "/shared/bad").stdout.split() == ["merge.log", "shard-0.log", "shard-1.log"]


def test_a_lost_shard_is_refused_by_the_merge_until_it_is_done_by_hand(cluster, data):
    arguments = [2, "/shared/lost", RANGES, *QUERY, "/data"]
    submit(cluster, "--wait", *arguments)
    cluster.shell("rm /shared/lost/shard-1.json")
    merge = [f"{SCRIPTS}/merge.sbatch", "/shared/lost"]
    cluster.run("sbatch", "--wait", *merge, flags=AS_USER, status=2)
    cluster.run("test", "!", "-e", "/shared/lost/result.json")
    cluster.run("sbatch", "--wait", "--array=1", f"{SCRIPTS}/shard.sbatch", *arguments, flags=AS_USER)
    cluster.run("sbatch", "--wait", *merge, flags=AS_USER)
    data.check(cluster.run("cat", "/shared/lost/result.json").stdout)


def test_an_earlier_result_is_never_mixed_in(cluster):
    cluster.shell("install -d -o nobody /shared/used && touch /shared/used/shard-0.json")
    assert "not empty" in submit(cluster, 2, "used", "/data", status=2).stderr


def test_a_run_that_is_still_queued_keeps_its_directory(cluster):
    submit(cluster, "--hold", 2, "queued", "/data")
    second = submit(cluster, "--hold", 2, "queued", "/data", status=None)
    cluster.run("scancel", "--user=nobody")
    assert second.returncode == 2 and "not empty" in second.stderr


@pytest.mark.parametrize("option", [("-c", 1), ("--time", 60), ("--partition", "main")])
def test_an_option_in_two_words_is_named_as_the_mistake(cluster, option):
    assert "one word" in submit(cluster, *option, 2, "words", "/data", status=2).stderr

"""Runs a query as shards, for --merge."""

from programs import run


def write(name, content):
    with open(name, "wb") as file:
        file.write(content)


def run_shards(total, *args):
    names = [f"shard-{index}.json" for index in range(total)]
    for index, name in enumerate(names):
        write(name, run("--format", "json", "--shard", f"{index}/{total}", *args).stdout)
    return names


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, b"")
    assert cause in done.stderr.decode()

"""Where the benchmark runs: its options, its environment, and a description of the machine."""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
from pathlib import Path

from bench.peers import peer_versions
from isolation import isolate


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True, help="the build directory")
    parser.add_argument("--data", type=Path, required=True, help="where inputs and results are kept")
    parser.add_argument("--peers", type=Path, help="a directory searched for programs before PATH")
    return parser


def enter(options: argparse.Namespace) -> None:
    """Moves to the data directory with every program on PATH, so that commands are run as they are shown."""
    isolate()
    if options.peers and not options.peers.is_dir():
        raise SystemExit(f"{options.peers} is not a directory")
    folders = [options.build, options.build / "bench", *([options.peers] if options.peers else [])]
    os.environ["PATH"] = os.pathsep.join([*(str(folder.resolve()) for folder in folders), os.environ["PATH"]])
    if options.peers:
        os.environ["NODE_PATH"] = str(options.peers.resolve().parent / "lib" / "node_modules")
    os.environ["LC_ALL"] = "C"
    os.environ.pop("RIPGREP_CONFIG_PATH", None)
    options.data.mkdir(parents=True, exist_ok=True)
    os.chdir(options.data)


def output_of(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def describe_cpu() -> str:
    fields = dict(re.findall(r"^([^:\n]+): +(.*)$", output_of("lscpu"), re.MULTILINE))
    model = f"{fields.get('Model name')} (family {fields.get('CPU family')}, model {fields.get('Model')})"
    guest = f", under {fields['Hypervisor vendor']}" if "Hypervisor vendor" in fields else ""
    return f"{len(os.sched_getaffinity(0))} cores of {model}{guest}"


def describe() -> dict[str, str]:
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = ".".join(platform.release().split(".")[:2])
    filesystem = output_of("df", "--output=fstype", ".").split()[-1]
    return {
        "CPU": describe_cpu(),
        "System": f"Linux {kernel}, {memory_gib:.0f} GiB of memory, data on {filesystem}",
        "Hayrake": ", ".join(output_of("hayrake", "--version").splitlines()),
        "Peers": peer_versions(),
    }

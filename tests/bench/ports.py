"""What llvm-mca predicts for the hot loops as they were compiled, beside what this CPU does."""

from __future__ import annotations

import json
import platform
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from bench import inputs
from bench.peers import Missing, require
from bench.setting import output_of

MODELS = {"avx2": "znver3", "sse2": "ivybridge"}
FUNCTIONS = {"byte": "vector_count_byte", "words": "vector_count_words"}
ITERATION_BYTES = 256  # a cache line of each of the four streams in kernels/vector_loops.h
IN_CACHE_BYTES = 24 * 1024
BUSIEST_PORTS = 6


def hot_loop(object_file: Path, function: str) -> list[str]:
    """The longest run of instructions that ends in a jump back to its start and holds no other jump."""
    listing = output_of("objdump", "--no-show-raw-insn", f"--disassemble={function}", object_file)
    code = [
        (int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\t([^#<\n]*)", listing, re.MULTILINE)
    ]
    loops = []
    for end, instruction in code:
        if jump := re.match(r"(j\w+) +([0-9a-f]+)", instruction):
            body = [text for at, text in code if int(jump[2], 16) <= at < end]
            if body and not any(re.match("j|call|ret", text) for text in body):
                loops.append(["loop:", *body, f"{jump[1]} loop"])
    return max(loops, key=len)


def simulate(loop: list[str], model: str) -> tuple[float, dict[str, float]]:
    """The cycles of one iteration, and how many of them each port is busy."""
    command = ["llvm-mca", f"-mcpu={model}", "-iterations=1000", "--json"]
    done = subprocess.run(command, input="\n".join(loop), check=True, capture_output=True, text=True)
    report = json.loads(done.stdout)
    region = report["CodeRegions"][0]
    whole_loop = len(region["Instructions"])
    pressure: dict[str, float] = defaultdict(float)
    for entry in region["ResourcePressureView"]["ResourcePressureInfo"]:
        if entry["InstructionIndex"] == whole_loop:
            # The units of one resource differ in a suffix; the busiest stands for them all.
            port = report["TargetInfo"]["Resources"][entry["ResourceIndex"]].partition(".")[0]
            pressure[port] = max(pressure[port], entry["ResourceUsage"])
    return region["SummaryView"]["TotalCycles"] / region["SummaryView"]["Iterations"], pressure


def measure(tier: str, kernel: str) -> str:
    with open(inputs.log("64m"), "rb") as sample:
        command = ["kernel_rate", tier, kernel, str(IN_CACHE_BYTES)]
        done = subprocess.run(command, stdin=sample, capture_output=True, text=True)
    if done.returncode != 0:
        return done.stderr.strip()
    bytes_per_second, bytes_per_cycle = map(float, done.stdout.split())
    return f"{bytes_per_cycle:.1f} bytes a cycle, {bytes_per_second / 1e9:.1f} GB/s"


def report(objects: Path) -> None:
    require("llvm-mca", "objdump")
    if platform.machine() != "x86_64":
        raise Missing("an x86-64 build")
    for tier, model in MODELS.items():
        for kernel, function in FUNCTIONS.items():
            loop = hot_loop(objects / f"{tier}.o", function)
            cycles, pressure = simulate(loop, model)
            busiest = sorted(pressure.items(), key=lambda item: -item[1])[:BUSIEST_PORTS]
            print(f"\n{tier} {function}: {len(loop) - 1} instructions for {ITERATION_BYTES} bytes")
            print(
                f"  {model:<12}{ITERATION_BYTES / cycles:.1f} bytes a cycle, {cycles:.1f} cycles an iteration"
            )
            print(f"  {'busy cycles':<12}{', '.join(f'{port} {busy:.1f}' for port, busy in busiest)}")
            print(f"  {'this CPU':<12}{measure(tier, kernel)}")
    print(f"\nhistogram\n  {'this CPU':<12}{measure('sse2', 'histogram')}")

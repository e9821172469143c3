"""Every SIMD tier against the scalar one, on this CPU and on emulated ones."""

import platform
import random
import subprocess
from pathlib import Path

import pytest

from programs import BUILD, MIB, TIMEOUT_SECONDS, count, output_of, run, totals

CHECK = BUILD / "tests" / "check_kernels"
ARM_CHECK = ["qemu-aarch64", BUILD / "tests" / "check_kernels_arm"]
SYNTAX_CHECK = BUILD / "tests" / "check_syntax"
NO_SUCH_TIER = 3
# The features left out are ones that qemu would warn that it cannot emulate.
WITHOUT_AVX2 = ["qemu-x86_64", "-cpu", "IvyBridge,-x2apic,-tsc-deadline"]

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")


def check(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)


def assert_passes_as(tier, *command):
    assert output_of(*command).startswith(f"tier {tier},")


@x86_only
def test_sse2_equals_scalar():
    assert_passes_as("sse2", CHECK, "sse2")


@x86_only
@pytest.mark.parametrize("tier, flag", [("avx2", "avx2"), ("avx512", "avx512_vbmi2")])
def test_a_wide_tier_is_chosen_and_equals_scalar(tier, flag):
    flags = Path("/proc/cpuinfo").read_text().split()
    if flag not in flags:
        pytest.skip(f"this CPU has no {flag}")
    assert_passes_as(tier, CHECK, tier if "avx512_vbmi2" in flags and tier == "avx2" else "auto")


@pytest.mark.release_only
def test_neon_is_chosen_on_arm_and_equals_scalar():
    assert_passes_as("neon", *ARM_CHECK, "auto")


@x86_only
@pytest.mark.parametrize("tier, flag", [("sse2", "ssse3"), ("avx2", "avx2"), ("avx512", "avx512_vbmi2")])
def test_the_kernels_of_syntax_equal_their_models(tier, flag):
    if flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {flag}")
    assert_passes_as(tier, SYNTAX_CHECK, tier)


@pytest.mark.release_only
def test_the_kernels_of_syntax_equal_their_models_on_arm():
    assert_passes_as("neon", "qemu-aarch64", f"{SYNTAX_CHECK}_arm", "auto")


@x86_only
@pytest.mark.release_only
def test_a_tier_of_another_architecture_is_refused():
    for command in ([CHECK, "neon"], [*ARM_CHECK, "sse2"], [*ARM_CHECK, "avx2"]):
        assert check(*command).returncode == NO_SUCH_TIER


@x86_only
@pytest.mark.release_only
def test_hayrake_counts_on_a_cpu_without_avx2(tmp_path):
    data = bytes(random.Random(1).choices(b"ab \n\t\x7f", k=3 * MIB + 17))
    path = tmp_path / "data"
    path.write_bytes(data)
    lines = data.split(b"\n")

    assert b"sse2" in run("--kernel", "avx2", "--version", wrapper=WITHOUT_AVX2).stdout
    result = count("--lines", "--words", "--byte", 127, "-e", "abba", path, wrapper=WITHOUT_AVX2)
    assert totals(result) == [
        len(lines) - 1,
        len(data.split()),
        data.count(127),
        sum(b"abba" in line for line in lines),
    ]

"""What the kernel offers for confining a daemon, and a look at its system calls."""

import ctypes


def landlock_abi():
    create_ruleset, ask_version = 444, 1
    return max(0, ctypes.CDLL(None).syscall(create_ruleset, None, 0, ask_version))


def traced(tmp_path, *options):
    """strace leaves the daemon its process id with -D. LeakSanitizer cannot run under a tracer."""
    wrapper = ["strace", "-D", "-f", "-qq", "-o", tmp_path / "trace", *options]
    return {"wrapper": wrapper, "env": {"ASAN_OPTIONS": "detect_leaks=0"}}

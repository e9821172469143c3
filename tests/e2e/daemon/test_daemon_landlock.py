"""Roots that Landlock cannot grant."""

import pytest

from confinement import landlock_abi, traced
from daemon import Daemon

pytestmark = pytest.mark.skipif(not landlock_abi(), reason="this kernel has no Landlock")


def with_second_rule(tmp_path, fault):
    return traced(tmp_path, "-e", "trace=landlock_add_rule", "-e", f"inject=landlock_add_rule:{fault}:when=2")


def test_a_root_whose_rule_has_no_effect_is_named(root, tmp_path):
    (tmp_path / "second").mkdir()
    said = Daemon(root, "--root", tmp_path / "second", **with_second_rule(tmp_path, "retval=0")).refusal()
    assert f"cannot grant the root {tmp_path}/second" in said and "--no-landlock" in said


def test_a_rule_that_is_refused_names_the_way_out(root, tmp_path):
    said = Daemon(root, "--root", tmp_path, **with_second_rule(tmp_path, "error=EBADFD")).refusal()
    assert "--no-landlock" in said


def test_without_landlock_the_roots_still_hold(root, tmp_path):
    (tmp_path / "secret").write_text("1\n")
    with Daemon(root, "--no-landlock", **traced(tmp_path, "-e", "trace=landlock_restrict_self")) as daemon:
        assert (daemon.info()["landlock"], daemon.info()["landlock_abi"]) == ("off", 0)
        assert daemon.count("a.log")["total"] == {"lines": 2}
        assert daemon.count(tmp_path / "secret")["files"][0]["detail"] == "outside the daemon's roots"
    assert "landlock" not in (tmp_path / "trace").read_text()

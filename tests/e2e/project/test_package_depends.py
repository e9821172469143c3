"""What the Debian package and the image ask for."""

import re
import shutil
import subprocess

import pytest

from programs import BUILD, ROOT, output_of


@pytest.mark.release_only
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is missing; `make deb` installs it")
def test_libraries_that_are_loaded_later_are_asked_for_in_a_version_that_will_do():
    least = dict(re.findall(r"([^ ,]+) \(>= ([^)]+)\)", output_of(ROOT / "deploy/debian/depends.sh", BUILD)))
    # The first versions with lzma_lzip_decoder(), PCRE2_MATCH_INVALID_UTF and SSL_CTX_load_verify_file().
    firsts = [("liblzma5", "5.4"), ("libpcre2-8-0", "10.34"), ("libssl3", "3.0")]
    for name, needed in [*firsts, ("libcurl4", "7.88"), ("libexpat1", "2.5")]:
        [version] = (version for package, version in least.items() if package.startswith(name))
        assert subprocess.run(["dpkg", "--compare-versions", version, "ge", needed]).returncode == 0, least
    assert any(package.startswith("libmicrohttpd") for package in least), least

"""make install and uninstall, and that the man pages and the completion have every option."""

import os
import re

import pytest

from programs import BUILD, ROOT, output_of

pytestmark = pytest.mark.release_only

PAGES = {"hayrake": "man1/hayrake.1", "hayraked": "man8/hayraked.8"}
PREFIX = "/opt/hay & rake"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return tmp_path_factory.mktemp("build")


@pytest.fixture(scope="module")
def make(build):
    """Runs make with the programs under test, which it must not build again while other tests run them."""
    for name in PAGES:
        (build / name).symlink_to(BUILD / name)
    words = [
        "make",
        "-C",
        ROOT,
        f"BUILD={build}",
        f"PREFIX={PREFIX}",
        *(f"-o{build / name}" for name in PAGES),
    ]
    return lambda target, stage: output_of(
        *words, target, f"DESTDIR={stage}", env={**os.environ, "MAKEFLAGS": ""}
    )


@pytest.fixture(scope="module")
def installed(make, tmp_path_factory):
    stage = tmp_path_factory.mktemp("it's staged")
    make("install", stage)
    return stage / PREFIX[1:]


def complete_in_bash(installed, *words):
    script = 'source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))'
    script += '; "_$1" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    completion = installed / "share/bash-completion/completions" / words[0]
    return output_of("bash", "-c", script, "bash", completion, *words).split()


def test_both_programs_and_their_pages_have_the_version_of_the_package(installed):
    [version] = re.findall(r'HAYRAKE_VERSION "(.*)"', (ROOT / "proto/base/version.h").read_text())
    for name, page in PAGES.items():
        assert output_of(installed / "bin" / name, "--version").startswith(f"{name} {version}\n")
        assert f'"Hayrake {version}"' in (installed / "share/man" / page).read_text()


def test_the_installed_program_counts_and_the_unit_names_its_place(installed):
    assert output_of(installed / "bin/hayrake", input=b"a\nb\n") == "2\n"
    assert (
        f'ExecStart="{PREFIX}/bin/hayraked"'
        in (installed / "lib/systemd/system/hayraked.service").read_text()
    )


@pytest.mark.parametrize("name", PAGES)
def test_the_man_page_and_the_completions_have_every_option(installed, name):
    help_text = output_of(installed / "bin" / name, "--help")
    options = set(re.findall(r"^ {1,8}(?:-\w, )?--([\w-]+)", help_text, re.MULTILINE))
    assert {
        "threads",
        "help",
        "version",
        *(["web"] if name == "hayrake" else ["http", "http-host"]),
    } <= options

    share = installed / "share"
    page = (share / "man" / PAGES[name]).read_text().replace(r"\-", "-")
    assert set(re.findall(r"^\.TP\n(?:\\fB-\w\\fR, )?\\fB--([\w-]+)", page, re.MULTILINE)) == options
    assert {word[2:] for word in complete_in_bash(installed, name, "--")} == options
    assert set(re.findall(r"'\*--([\w-]+)", (share / f"zsh/site-functions/_{name}").read_text())) == options
    assert (
        set(
            re.findall(rf"-c {name} -l (\S+)", (share / f"fish/vendor_completions.d/{name}.fish").read_text())
        )
        == options
    )


def test_bash_completes_the_values_of_an_option(installed):
    assert complete_in_bash(installed, "hayrake", "--format", "") == [
        "text",
        "json",
        "csv",
        "prometheus",
        "html",
        "jsonl",
    ]
    assert complete_in_bash(installed, "hayrake", "--format", "=", "j") == ["json", "jsonl"]


def test_sudo_make_install_leaves_no_directory_that_only_root_could_clean(installed, build):
    assert not [path for path in build.iterdir() if path.is_dir()]


def test_uninstall_removes_what_was_installed_and_nothing_else(make, tmp_path):
    make("install", tmp_path)
    neighbour = tmp_path / PREFIX[1:] / "bin/other"
    neighbour.touch()
    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file() or "hayrake" in path.name] == [neighbour]

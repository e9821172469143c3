"""A word of the query that a file has in Latin-1 is a doubt, however late it comes."""

import gzip

import pytest

from programs import MIB, count, totals

ASCII = b"k=plain\n" * 300_000


@pytest.mark.parametrize("option", ["--regexp=café", "--where=k=café", '--filter=k = "café"'])
def test_a_late_word_in_latin_1_is_a_doubt(tmp_path, option):
    content = ASCII + b"k=caf\xe9\n" + ASCII
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "packed").write_bytes(gzip.compress(content, 1))
    (tmp_path / "sound").write_bytes(ASCII)
    assert count("-j2", option, tmp_path)["statuses"] == {"ok": 1, "unparsed": 2}
    assert "CP1252" in count(option, input=content)["files"][0]["detail"]
    assert totals(count("--encoding=CP1252", option, input=content)) == [1]


def test_stray_bytes_and_other_scripts_are_no_doubt():
    result = count("-e", "café", input=ASCII + b"x\xe9y\n" + "caf門 café\n".encode())
    assert result["complete"] and totals(result) == [1]


@pytest.mark.parametrize("option", ["--regexp=café", "--where=k=café"])
def test_a_word_is_found_across_the_end_of_a_buffer_and_at_the_end_of_the_file(tmp_path, option):
    first = ASCII[: MIB - 8]
    for cut in range(4):
        (tmp_path / str(cut)).write_bytes(first + b" " * (2 + cut) + b"k=caf\xe9\n" + ASCII)
    (tmp_path / "last").write_bytes(first + b"k=caf\xe9")
    for threads in ("-j1", "-j4"):
        assert count(threads, option, tmp_path)["statuses"] == {"unparsed": 5}

"""The page of --format html, as headless Chromium lays it out on a phone and on a wide screen."""

import itertools
import json
import os
import random
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from programs import BUILD, output_of, run

PICTURES = BUILD / "browser"
START = 1772323200
HOSTILE = [
    "<script>document.title='taken'</script>",
    "</title></svg></table></pre><img src=x onerror=alert(1)>",
    '" onmouseover="alert(1)',
    "<style>*{display:none}</style><!--",
    "&lt;b&gt; &amp;",
    "W" * 500,
    "日本語のキー 🙂",
]
ESCAPED = {"\u202egnp.exe": r"\xe2\x80\xaegnp.exe", "a\x1b[2J\nb": r"a\x1b[2J\nb"}
KEYS = {"one": ["a"], "twelve": [f"/api/v2/route-{i}" for i in range(12)], "hostile": HOSTILE + list(ESCAPED)}


def chromium(tmp_path, *words):
    """It can resolve no name, so that nothing leaves this machine."""
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]
    flags += [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        f"--user-data-dir={tmp_path}/profile",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    return output_of("chromium", *flags, "--allow-file-access-from-files", *words)


def write_log(path, keys):
    chance = random.Random(1)
    events = [{"ts": START, "k": key} for key in keys]
    for _ in range(5000):
        second = chance.gauss(50000, 2000) if chance.random() < 0.2 else chance.uniform(0, 86400)
        events.append({"ts": START + int(second), "k": keys[chance.randint(0, chance.randrange(len(keys)))]})
    for event in events:
        event["size_bytes"] = chance.randrange(1000000 if event["k"] == keys[-1] else 1000)
    path.write_text("".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events))
    return path


def lay_out(tmp_path, name, width, *words):
    (tmp_path / "page.html").write_bytes(run("--format", "html", *words).stdout)
    measure = shutil.copy(Path(__file__).with_name("measure.html"), tmp_path)
    PICTURES.mkdir(exist_ok=True)
    picture = [f"--screenshot={PICTURES}/{name}-{width}.png", f"--window-size={max(width, 500) + 20},960"]
    shown = chromium(tmp_path, "--dump-dom", *picture, f"file://{measure}#{width}")
    return json.loads(unquote(re.search(r'<pre id="facts">(.*?)</pre>', shown)[1]))


def overlap(a, b):
    return (
        a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    )


@pytest.mark.parametrize("width", [360, 1400])
@pytest.mark.parametrize("name", KEYS)
def test_the_page_is_legible_and_inert(name, width, tmp_path):
    keys = KEYS[name]
    log = write_log(tmp_path / "a.log", keys)
    query = (
        "--every 15m --by k --events --max size_bytes --facets --explain size_bytes>900000 --show 3".split()
    )
    page = lay_out(tmp_path, name, width, *query, "--title", HOSTILE[0], log)

    assert page["neededWidth"] <= page["width"] == width
    assert not {"script", "img", "link", "iframe", "a", "object"} & set(page["tags"])
    assert page["tags"].count("style") == 1
    assert not [name for name in page["attributes"] if name.startswith("on") or name in ("src", "href")]
    assert set(page["keys"]) == {ESCAPED.get(key, key) for key in keys}
    assert page["title"] == page["heading"] == HOSTILE[0]
    assert len(page["legend"]) == 2 * min(len(keys), 8) + (len(keys) > 1)
    assert all(key in page["keys"] or "..." in key or key in ("(other)", "(all)") for key in page["legend"])
    assert page["examples"] == log.read_text().split("\n")[:3]

    assert len(page["charts"]) == (3 if len(keys) > 1 else 2)
    for chart in page["charts"]:
        assert sum(":" in label["text"] for label in chart["labels"]) >= 3
        assert len(chart["columns"]) == 96
        assert all(column["right"] - column["left"] >= 1 for column in chart["columns"])
        assert all(
            0 <= part["left"] and part["right"] <= width for part in chart["labels"] + chart["columns"]
        )
        assert not [pair for pair in itertools.combinations(chart["labels"], 2) if overlap(*pair)]


def test_what_is_missing_comes_first(tmp_path):
    log = write_log(tmp_path / "a.log", ["a"])
    page = lay_out(tmp_path, "incomplete", 800, "--every", "1h", log, tmp_path / "<b>gone")
    assert "not complete" in page["first"] and "<b>gone: unreadable" in page["first"]

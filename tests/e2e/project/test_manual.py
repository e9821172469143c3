"""The manual's examples print what it shows, and its links lead somewhere."""

import re

import pytest

from manual import PAGES, RECIPES, RUNNABLE_PAGES, printed_by, with_true_output
from programs import BUILD, ROOT


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page):
    text = page.read_text()
    assert with_true_output(text, page == RECIPES) == text, "if the new output is right: make example-docs"


def test_the_readme_and_the_tutorial_have_examples_that_run():
    assert {"README.md", "tutorial.md"} <= {page.name for page in RUNNABLE_PAGES}
    assert (
        with_true_output("```console\n$ seq 3 | hayrake\n4\n```") == "```console\n$ seq 3 | hayrake\n3\n```"
    )


def counts_printed_by(command):
    """The first number that stands by itself in each line."""
    lines = printed_by(command, BUILD / "example").splitlines()
    return {re.search(r"(?<![\w./])\d+(?![\w.])", line)[0] for line in lines}


def test_a_habit_and_its_translation_give_the_same_counts():
    tables = RECIPES.read_text().partition("## From grep, wc and awk")[2]
    pairs = re.findall(r"^\| `(.*)` \| `(.*)` \|$", tables.replace("\\|", "|"), re.M)
    assert len(pairs) > 10
    for habit, translation in pairs:
        answer = printed_by(f"{translation} | cat", BUILD / "example")
        assert set() < counts_printed_by(habit) <= set(re.findall(r"\d+", answer)), (habit, answer)


def test_every_link_and_anchor_resolves():
    assert [(page.name, link) for page in PAGES for link in links_of(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert {str(page.relative_to(ROOT)) for page in others} - set(links_of(readme)) == set()

"""Checks that the manual's links, and the paths that it names, lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SOURCE_PATH = re.compile(
    r"`((?:\.ci|deploy|docs|fixtures|flagpanel|grading|scripts|static|templates|tests)/[\w./-]*)[` ]"
)

each_page = pytest.mark.parametrize("doc", PAGES, ids=lambda doc: doc.name)


def prose(doc):
    return re.sub(r"(?s)```.*?```", "", doc.read_text(encoding="utf-8"))


def links(doc):
    """Yields the file and the anchor, which may be empty, of each link within the project."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(doc)):
        yield (doc.parent / path).resolve() if path else doc, anchor


def anchors(doc):
    headings = re.findall(r"(?m)^#+ (.*)", prose(doc))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_its_heading(doc):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(doc)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@each_page
def test_every_path_that_is_named_exists(doc):
    named = [path for path in SOURCE_PATH.findall(prose(doc)) if "NAME" not in path]
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} <= {readme}

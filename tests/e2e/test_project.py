"""Checks of the links between the documentation pages."""

import re

from support import ROOT

MARKDOWN_PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def get_anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_documentation_links_resolve():
    for page in MARKDOWN_PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in get_anchors(target)), (page, name, anchor)


def test_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []

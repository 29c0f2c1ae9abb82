"""The generated pages are current, and the manual builds as a site that can be searched."""

import json
import re
import subprocess
import sys

from scripts import reference
from tests.manual.pages import PAGES, ROOT


def test_the_generated_pages_are_current():
    pages = reference.pages()
    assert pages.keys() == {page.path for page in PAGES.values() if page.is_generated}
    for path, text in pages.items():
        assert path.read_text("utf-8") == text, "run `python scripts/reference.py`"


def test_the_site_builds_with_search_and_loads_nothing_from_elsewhere(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    index = json.loads((tmp_path / "search/search_index.json").read_text("utf-8"))
    assert "reference/commands.html#audit-verify" in {each["location"] for each in index["docs"]}
    for page in tmp_path.rglob("*.html"):
        assert not re.findall(r'<(?:script|link|img)[^>]*="(?:https?:)?//', page.read_text("utf-8"))


def test_the_index_leads_to_every_page():
    linked = {f"docs/{link}" for link in PAGES["docs/index.md"].links} | {"docs/index.md"}
    assert linked == {name for name in PAGES if name.startswith("docs/")}

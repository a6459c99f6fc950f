import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_generated_pages_are_current():
    for file, write in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / file).read_text("utf-8") == write(), "run `nox -s docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = list((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"(docs/{page.name})" in (ROOT / "README.md").read_text("utf-8") for page in pages)

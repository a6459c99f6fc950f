import re
import runpy
from pathlib import Path

import pytest

from envbuild.codes import CODES
from envbuild.network.settings import load_network
from tests.support.manual import run_api_example

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def headings(page):
    return re.findall(r"(?m)^#+ (.+)", prose(page))


def anchor(heading):
    """Return the anchor that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_generated_pages_are_current():
    for file, write in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / file).read_text("utf-8") == write(), "run `nox -s docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_file_is_named_after_its_title_and_the_readme_lists_it_by_that(page):
    title = headings(page)[0]
    assert page.stem == anchor(title)
    assert f"[{title}]({page.relative_to(ROOT).as_posix()})" in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda page: page.name)
def test_links_and_anchors_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), f"{page.name} links to {file}"
        assert not section or section in map(anchor, headings(target)), f"{page.name} links to {file}#{section}"


def test_pages_that_the_code_and_the_matrices_name_exist():
    files = [
        file for pattern in ("envbuild/**/*.py", "benchmarks/*.py", "matrices/**/*.yaml") for file in ROOT.glob(pattern)
    ]
    named = {
        page for file in files for page in re.findall(r"docs/(?:how-to|reference)/[\w-]+\.md", file.read_text("utf-8"))
    }
    assert named
    assert named <= {page.relative_to(ROOT).as_posix() for page in PAGES}


def test_the_page_on_output_explains_every_finding_code():
    page = (ROOT / "docs/reference/output.md").read_text("utf-8")
    assert [code for code in CODES if f"`{code}`" not in page] == []


def test_the_architecture_page_has_the_packages_in_the_order_of_their_layers():
    rows = re.findall(r"(?m)^\| (`.+?`) \|", (ROOT / "docs/architecture.md").read_text("utf-8"))
    layers = re.findall(
        r'"(.+)"', (ROOT / "pyproject.toml").read_text("utf-8").partition("\nlayers = ")[2].partition("]")[0]
    )
    packages = [layer.split(" | ") for layer in layers if (ROOT / "envbuild" / layer.split()[0]).is_dir()]
    assert [re.findall(r"\w+", row) for row in rows] == packages


def test_the_apis_example_of_choosing_gives_what_it_shows(project, monkeypatch):
    run_api_example("choosing", project, monkeypatch)


def test_the_chinese_pages_mirror_settings_are_read(tmp_path, monkeypatch):
    (settings,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.zh-CN.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "config.yaml").write_text(re.sub(r"(?m)^# (\w+: )", r"\1", settings), "utf-8")
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path))
    network = load_network(environ={})
    assert (network.index[-7:], network.conda_channel[-12:]) == ("/simple", "/conda-forge")
    assert (network.docker_registry, network.apt_mirror) == ("mirror.example.org", "http://mirror.example.org")

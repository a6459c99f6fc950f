"""Runs the examples on the manual's page about the API."""

import doctest
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/reference/python-api.md"


def run_api_example(name, project, monkeypatch):
    """Run the example `choosing` or `building` in a workspace, and fail unless it gives what the page shows."""
    blocks = re.findall(r"```pycon\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    example = dict(zip(("choosing", "building"), blocks, strict=True))[name]
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("ENVBUILD_HOME", str(project.home))
    result = doctest.DocTestRunner(verbose=False).run(doctest.DocTestParser().get_doctest(example, {}, name, None, 0))
    assert result.attempted
    assert not result.failed

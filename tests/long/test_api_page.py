"""The manual's example of `api.Project` builds a real environment."""

from tests.support.manual import run_api_example


def test_the_apis_example_of_building_gives_what_it_shows(project, monkeypatch):
    run_api_example("building", project, monkeypatch)

"""Real source archives that today's build tools refuse are built with those of their time."""

import pytest

pytestmark = pytest.mark.usefixtures("no_real_gpu")


@pytest.mark.parametrize("dated", ["", "exclude_newer: 2022-06-01"], ids=["undated", "dated"])
def test_sources_with_2to3_and_lax_requirements_are_installed(project, dated):
    packages = "packages: [anyjson==0.3.3, gym==0.21.0]"
    project.write(f"frameworks: [onnxruntime]\nsources: [pypi]\npython: 3.9\n{packages}\n{dated}")
    assert project.json("up --cpu --backend conda")["status"] == "passed"
    assert project.python("import anyjson, gym; print(anyjson.dumps([gym.__version__]))") == '["0.21.0"]'

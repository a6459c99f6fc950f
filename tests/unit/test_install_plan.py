"""Everything that fills a prefix, or writes down how to, has the install plan's steps in its order."""

import re
from dataclasses import replace
from itertools import groupby

import pytest

from envbuild.backends.docker.assembly import layer_steps
from envbuild.network.settings import Network
from envbuild.plan.recipe import Recipe
from envbuild.plan.steps import install_plan, prefix_digest
from envbuild.project.lock import Wheel
from envbuild.render.conda import render_conda
from envbuild.render.containers import render_container
from tests.support.locks import ENVIRONMENT, LOCK

SIX, TORCH = ENVIRONMENT.wheels
SOURCE = Wheel("fast", "1.0", "fast-1.0.tar.gz", "e" * 64, "sources")
PLANS = {
    (SOURCE, SIX, TORCH): ["conda", "framework", "packages", "post-install", "sources"],
    (TORCH,): ["conda", "framework", "post-install"],
    (SIX,): ["conda", "packages", "post-install"],
    (SOURCE,): ["conda", "post-install", "sources"],
}
every_plan = pytest.mark.parametrize(("wheels", "names"), PLANS.items(), ids=map("+".join, PLANS.values()))


def recipe_with(wheels):
    return Recipe(LOCK, replace(ENVIRONMENT, wheels=wheels), {}, Network())


def steps_in(text, **patterns):
    """Return the steps whose patterns occur in the text, in the order in which they do."""
    found = [(match.start(), name) for name, pattern in patterns.items() for match in re.finditer(pattern, text)]
    return [name.replace("_", "-") for _, name in sorted(found)]


@every_plan
def test_the_plan_holds_every_wheel_once(wheels, names):
    plan = install_plan(recipe_with(wheels).environment)
    assert [step.name for step in plan] == names
    assert [wheel for step in plan for wheel in step.wheels] == list(reversed(wheels))


@every_plan
def test_the_layers_of_an_assembled_image(wheels, names):
    layers = layer_steps(recipe_with(wheels).environment).values()
    assert [step.name for steps in layers for step in steps] == names


@every_plan
def test_the_dockerfile(wheels, names):
    text = render_container("docker", recipe_with(wheels), "debian:12", "demo", "..")["Dockerfile"]
    stages = re.split(r"(?m)^(?=FROM )", text)
    patterns = {name: f"--from={name} " for name in ("framework", "packages")}
    patterns |= {"conda": "--from=native |FROM native ", "post_install": r"python .*post_install\.py"}
    assert [name for name, _ in groupby(steps_in(stages[-1], sources="--from=sources ", **patterns))] == names
    building = [steps_in(each, sources=r"python \S*source_packages", **patterns) for each in stages if "AS so" in each]
    assert building == [names] * ("sources" in names)


@every_plan
def test_the_apptainer_definition(wheels, names):
    text = render_container("apptainer", recipe_with(wheels), "debian:12", "demo", "..")["envbuild.def"]
    patterns = {name: rf"(-r|uv) {name}\.txt" for name in ("framework", "packages", "sources")}
    assert steps_in(text, conda="python3 conda_packages", post_install="-B post_install", **patterns) == names


@every_plan
def test_the_conda_files(wheels, names):
    files = render_conda("demo", recipe_with(wheels).environment, {}, Network())
    later = {"post_install": r"python post_install\.py", "sources": r"-r sources\.txt"}
    # pip takes the framework and the other packages as one list.
    expected = list(dict.fromkeys("wheels" if name in ("framework", "packages") else name for name in names))
    assert steps_in(files["explicit.txt"], conda="conda create", wheels=r"-r requirements\.txt", **later) == expected
    assert steps_in(files["environment.yml"], conda="env create", **later) == [n for n in expected if n != "wheels"]


def test_a_prefixs_name_follows_its_content_and_nothing_else(tmp_path):
    archive = tmp_path / SOURCE.file
    archive.write_text("one")
    recipe = replace(recipe_with((SOURCE, TORCH)), variables={"A": "1", "B": "2"}, archives={SOURCE.file: archive})
    name = prefix_digest(recipe)
    elsewhere = {
        "environment": replace(recipe.environment, name="lab", hosts={}),
        "network": Network(index="https://mirror.example.org"),
        "variables": {"B": "2", "A": "1"},
    }
    assert prefix_digest(replace(recipe, **elsewhere)) == name
    assert prefix_digest(replace(recipe, variables={"A": "1"})) != name
    assert prefix_digest(replace(recipe, environment=replace(recipe.environment, wheels=(SOURCE,)))) != name
    archive.write_text("two")
    assert prefix_digest(recipe) != name

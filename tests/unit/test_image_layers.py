"""How a prefix is split into layers, and what an image's name depends on."""

import json
from dataclasses import replace

import pytest

from envbuild.network.settings import Network
from envbuild.plan.layers import layer_counts
from envbuild.plan.recipe import Recipe
from envbuild.project.image import ImageSpec
from envbuild.project.labels import LAYERS, LAYERS_DIGEST, describes_layers, layers_digest
from envbuild.project.lock import Wheel, recorded
from envbuild.render.docker import render_context
from envbuild.render.tags import environment_digest
from envbuild.shipped.install.package_layers import LARGE, split
from tests.support.locks import ENVIRONMENT, LOCK
from tests.support.machines import host

SITE = "lib/python3.12/site-packages"


def put(root, name, size=0):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    with (root / name).open("wb") as file:
        file.truncate(size)


def install(root, package, files):
    record = f"{package}-1.0.dist-info/RECORD"
    for name, size in (files | {record: 0}).items():
        put(root / SITE, name, size)
    (root / SITE / record).write_text("".join(f'"{name}",,\n' for name in (*files, record)))


def parts_of(root, count, own=()):
    parts = split(root, [path.relative_to(root).as_posix() for path in root.rglob("*")], count, own)

    def short(names):
        return [name.removeprefix(f"{SITE}/") for name in names if "-info/" not in name]

    return {name: short(files) for name, files in parts.large.items()}, short(parts.small), short(parts.own)


@pytest.fixture
def prefix(tmp_path):
    install(tmp_path, "Big_One", {"big/a,b.so": LARGE, "../../../bin/big": 1})
    install(tmp_path, "nvidia_a", {"nvidia/__init__.py": 0, "nvidia/a.so": LARGE + 900})
    install(tmp_path, "nvidia_b", {"nvidia/__init__.py": 0, "nvidia/b.so": 1})
    install(tmp_path, "mine", {"mine.bin": LARGE + 500})
    put(tmp_path, "stray")
    (tmp_path / "empty").mkdir()
    return tmp_path


def test_a_large_package_has_all_its_files_in_its_layer_and_the_projects_come_apart(prefix):
    large, small, own = parts_of(prefix, 9, ["mine"])
    assert list(large.items()) == [
        ("nvidia-a", ["nvidia/__init__.py", "nvidia/a.so"]),
        ("big-one", ["bin/big", "big/a,b.so"]),
    ]
    assert (small, own) == (["nvidia/__init__.py", "nvidia/b.so"], ["empty", "mine.bin", "stray"])


def test_the_largest_get_the_layers_that_there_are_and_no_file_is_lost(prefix):
    large, small, own = parts_of(prefix, 2)
    assert (list(large), own) == (["nvidia-a", "mine"], [])
    assert small == ["bin/big", "empty", "big/a,b.so", "nvidia/__init__.py", "nvidia/b.so", "stray"]


def test_a_conda_package_is_not_also_taken_for_the_wheel_inside_it(tmp_path):
    install(tmp_path, "torch", {"torch.so": LARGE})
    put(tmp_path, "conda-meta/pytorch-1-0.json")
    files = [f"{SITE}/torch.so", f"{SITE}/torch-1.0.dist-info/RECORD"]
    (tmp_path / "conda-meta/pytorch-1-0.json").write_text(json.dumps({"name": "pytorch", "files": files}))
    assert parts_of(tmp_path, 5) == ({"pytorch": ["conda-meta/pytorch-1-0.json", "torch.so"]}, [], [])


@pytest.mark.parametrize("base_layers", [1, 40, 80])
def test_a_huge_project_leaves_room_for_images_built_on_its_own(base_layers):
    kinds = ("framework", "packages", "sources")
    wheels = tuple(Wheel(f"{kind}{n}", "1", "a.whl", "0" * 64, kind) for kind in kinds for n in range(200))
    conda = tuple(replace(ENVIRONMENT.conda[1], name=f"c{n}", size=1 << 30) for n in range(200))
    environment = replace(ENVIRONMENT, wheels=wheels, conda=conda)
    text = render_context(Recipe(LOCK, environment, {}, Network(), base_layers=base_layers), "debian")["Dockerfile"]
    last = text.rpartition("\nFROM ")[2]
    assert 85 <= base_layers + last.count("\nCOPY") + last.count("\nRUN") <= 100
    assert not any(layer_counts(environment, 110).values())


def test_a_tag_depends_on_its_own_environment_alone(tmp_path):
    def tag(environment=ENVIRONMENT, lock=LOCK, **more):
        return environment_digest(Recipe(lock, environment, {}, Network(), **more), "debian")

    other = replace(ENVIRONMENT, name="other", wheels=())
    joined = replace(ENVIRONMENT, name="a", hosts={"a": recorded(host("A100", driver="550.90"))})
    assert tag() == tag(joined, replace(LOCK, environments=(joined, other), base_images=("debian:11@sha256:0",)))

    file = tmp_path / "train.py"
    tags = [tag(), tag(other), tag(lock=replace(LOCK, request={}))]
    tags += [tag(image=ImageSpec(cmd=("true",))), tag(image=ImageSpec(labels={"a": "b"}))]
    for name, text in (("a.py", "1"), ("b.py", "1"), ("b.py", "2")):
        file.write_text(text)
        tags.append(tag(find_copies={name: file}.copy))
    assert len(set(tags)) == len(tags)


def test_labels_describe_only_the_layers_that_they_were_written_for():
    base, first, own, added = (f"sha256:{letter * 64}" for letter in "abcd")
    # The second is how images were labelled before they had the first.
    for labels in ({LAYERS_DIGEST: layers_digest([base, first, own])}, {LAYERS: json.dumps({"key": first})}):
        assert describes_layers(labels, [base, first, own])
        assert not describes_layers(labels, [base, first, own, added])
        assert not describes_layers(labels, [added])
    assert not describes_layers({}, [base])

"""Real environments with real packages: the sound ones get no error, and the others get the right one."""

import pytest

pytestmark = pytest.mark.usefixtures("no_real_gpu")

G3, G4, G5 = (
    f"--gpu {card} --driver {driver}" for card, driver in (("3090", "550.90"), ("4090", "550.90"), ("5090", "580.65"))
)
BUILD = "--source pypi --backend conda"


def errors(result):
    return {(each["code"], each["subject"]) for each in result["findings"] if each["severity"] == "error"}


@pytest.mark.parametrize(
    "wanted",
    [
        "torch==2.6.0 --with torchvision --with torchaudio==2.6.0 --with transformers --with bitsandbytes "
        "--with cupy-cuda12x --with xformers",
        "paddle --with paddleseg",
        "tensorflow",
        "jax",
    ],
    ids=lambda wanted: wanted.split()[0],
)
def test_a_sound_environment_gets_no_error_from_any_command(project, wanted):
    built = project.json(f"up {wanted} {G3} {BUILD}")
    assert (built["status"], built["verdict"]) == ("unproven", "ok")
    for line in ("check", f"doctor {G3}", f"inspect '{built['prefix']}' {G3}"):
        assert project.json(line)["verdict"] == "ok"


@pytest.mark.parametrize(
    ("wanted", "host", "package", "code"),
    [
        ("torch --with faiss-gpu-cu12", G5, "faiss-gpu-cu12", "no-kernel-image"),
        ("torch==2.6.0 --with ctranslate2==4.4.0", G3, "ctranslate2", "library-missing"),
    ],
    ids=["faiss", "ctranslate2"],
)
def test_a_package_that_does_not_fit_is_found_by_every_command(project, wanted, host, package, code):
    failed = project.json(f"up {wanted} {host} {BUILD} --no-smoke", code=1)
    assert (code, package) in errors(failed)
    assert errors(project.json("check", code=1)) == errors(failed)
    spec = project.read("envbuild.yaml")
    project.write(f"{spec}accept: [{package}]\n")
    prefix = project.json(f"up {host} --backend conda --no-smoke")["prefix"]
    project.write(spec)
    for line in (f"doctor {host}", f"inspect '{prefix}' {host}"):
        assert errors(project.json(line, code=1)) == errors(failed)


def test_a_package_for_another_cuda_is_refused_by_lock_and_found_once_it_is_installed(project):
    refused = project.error(f"up torch==2.4.1 --with cupy-cuda11x {G4} {BUILD}", code=1)
    assert "needs a torch for CUDA 11" in refused["message"]
    spec = "frameworks: [torch==2.4.1]\nsources: [pypi]\npackages: [cupy-cuda11x]\n"
    project.write(f"{spec}accept: [cupy-cuda11x]\n")
    prefix = project.json(f"up {G4} --backend conda --no-smoke")["prefix"]
    project.write(spec)
    for line in (f"doctor {G4}", f"inspect '{prefix}' {G4}"):
        assert ("library-missing", "cupy-cuda11x") in errors(project.json(line, code=1))

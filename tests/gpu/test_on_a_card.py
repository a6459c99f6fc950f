"""For a machine with an NVIDIA GPU. Without one, these fail."""

import pytest

from envbuild.matrix.load import load_matrix


@pytest.mark.parametrize("backend", ["conda", "docker"])
@pytest.mark.parametrize("framework", list(load_matrix().frameworks))
def test_up_passes_on_the_gpu(project, framework, backend):
    assert project.json("detect")["gpus"]
    result = project.json(f"up {framework} --backend {backend} --require-gpu")
    assert (result["status"], result["device"]) == ("passed", "gpu")

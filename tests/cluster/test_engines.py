"""A second Docker engine, with the containerd image store: as the engine, and as a remote BuildKit."""

import json

import pytest

from tests.support.tools import program, sh, wait_for

SOCKET = "/run/site/docker.sock"
MAGIC_NUMBERS = {"gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}


@pytest.fixture(scope="module")
def second_engine(machine):
    settings = {
        "hosts": [f"unix://{SOCKET}"],
        "data-root": "/var/lib/site/docker",
        "exec-root": "/run/site/docker",
        "pidfile": "/run/site/docker.pid",
        "features": {"containerd-snapshotter": True},
        "bridge": "none",
        **dict.fromkeys(("iptables", "ip6tables", "ip-forward", "ip-masq"), False),
    }
    machine.write("/run/site/docker.json", json.dumps(settings))
    machine.serve("docker", "dockerd", "--config-file=/run/site/docker.json")
    wait_for(lambda: machine.succeeds("docker", f"--host=unix://{SOCKET}", "info"), 120)
    assert "io.containerd.snapshotter" in machine.run("docker", f"--host=unix://{SOCKET}", "info")
    return {"DOCKER_HOST": f"unix://{machine.path(SOCKET)}"}


def layers_of(team, tag):
    manifest = team.registry(f"manifests/{tag}").json()
    if "manifests" in manifest:
        return layers_of(team, manifest["manifests"][0]["digest"])
    return manifest["layers"]


def test_layers_from_the_containerd_store_are_compressed_in_the_registry(new_team, second_engine):
    with new_team() as team:
        team.env |= second_engine
        (image,) = team.json("build --all --push --target cpu", team.base)["images"]
        assert (image["status"], image["pushed"], image["digest"]) == ("passed", True, team.digest(image["tag"]))
        layers = layers_of(team, image["tag"])
        assert len(layers) > 1
        for layer in layers:
            method = layer["mediaType"][-4:]
            assert method in MAGIC_NUMBERS, layer
            assert team.registry(f"blobs/{layer['digest']}").content.startswith(MAGIC_NUMBERS[method])


def test_build_all_on_a_remote_buildkit(machine, new_team, second_engine, buildkit):
    dial = f"env DOCKER_HOST=unix\\://{SOCKET} docker buildx dial-stdio --progress=quiet"
    machine.serve("buildkit", "socat", "UNIX-LISTEN:/run/site/buildkit.sock,fork", f"EXEC:{dial}")
    wait_for(machine.path("/run/site/buildkit.sock").exists)
    proxy = machine.start_proxy()
    with new_team() as team:
        team.env |= buildkit | {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        address = f"unix://{machine.path('/run/site/buildkit.sock')}"
        sh(program("docker"), "buildx", "create", "--name=far", "--driver=remote", address, env=team.env)
        (image,) = team.json("build --all --push --builder far --network host --target cpu", team.base)["images"]
        assert (image["action"], image["status"], image["pushed"]) == ("built", "passed", True)
        assert team.digest(image["tag"])
        # The steps have run over there.
        assert "uv pip install" in machine.run("docker", f"--host=unix://{SOCKET}", "buildx", "du", "--verbose")


def test_promotion_without_a_cluster(team, nvml):
    result = team.json("ci prove --cpu --promote", team.base)
    assert [(each["target"], each["digest"]) for each in result["promotions"]] == [("cpu", team.digests["cpu"])]
    # This engine has no toolkit, so the card is out of its reach.
    a100 = nvml("8 0 -1 NVIDIA A100-SXM4-80GB", driver="550.90.07", cuda=12040)
    result = team.json("ci prove --promote", team.base, code=3, env=a100)
    assert [(each["target"], each["promoted"]) for each in result["promotions"]] == [("a100", False)]
    assert "not like t4" in team.error("ci prove --promote --target t4", team.base, code=1, env=a100)["message"]
    assert team.deployed() == {"cpu": team.digests["cpu"], "t4": team.old, "a100": team.old}

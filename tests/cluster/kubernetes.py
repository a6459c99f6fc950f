"""Kubernetes with three nodes, each a kubelet and a containerd of its own. Their GPUs are labels and a number."""

import json
import secrets

from tests.cluster.machine import ADDRESS, DRIVER
from tests.support.tools import wait_for

NODES = ("cpu1", "gpu1", "gpu2")
_STATE = "/var/lib/site/kubernetes"
_CONFIG = "/root/.kube/config"
_CONTROLLERS = "job,garbagecollector,namespace,serviceaccount,resourcequota"
# A kubelet would set these for the whole machine, so it is shown files that have what it wants already.
_KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


class Kubernetes:
    """`sandbox` is an image whose command waits for ever, which holds a pod's namespaces."""

    def __init__(self, machine, sandbox):
        self.machine = machine
        self._start_control_plane()
        for index, name in enumerate(NODES):
            self._start_node(name, index, sandbox)
        for name in NODES:
            wait_for(
                lambda name=name: machine.succeeds("kubectl", "wait", "--for=condition=Ready", f"node/{name}"), 180
            )
        # The controller that would lift it also evicts pods from a node that is slow to report.
        self.kubectl("taint", "nodes", "--all", "node.kubernetes.io/not-ready-")
        wait_for(lambda: machine.succeeds("kubectl", "get", "serviceaccount", "default"))
        self.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
        machine.offer("kubectl")

    def kubectl(self, *words, **options):
        return self.machine.run("kubectl", *words, **options)

    def names(self, kinds):
        return self.kubectl("get", kinds, "--all-namespaces", "--output=name").split()

    def give(self, node, product, count=1):
        """Do for a node what NVIDIA's feature discovery and device plugin would."""
        labels = [f"nvidia.com/gpu.product={product}", "nvidia.com/cuda.driver-version.full=550.90.07"]
        self.kubectl("label", "--overwrite", "node", node, *labels)
        self.kubectl("taint", "--overwrite", "node", node, "nvidia.com/gpu=present:NoSchedule")
        counts = {"nvidia.com/gpu": str(count)}
        status = json.dumps({"status": {"capacity": counts, "allocatable": counts}})
        self.kubectl("patch", "node", node, "--subresource=status", "--type=merge", f"--patch={status}")

    def _start_control_plane(self):
        machine, token, key = self.machine, secrets.token_hex(), f"{_STATE}/accounts.key"
        machine.write(f"{_STATE}/tokens.csv", f"{token},tester,1,system:masters\n")
        machine.run("openssl", "genrsa", "-out", key, "2048")
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": f"{_STATE}/tls/apiserver.crt"}
        config = {
            "clusters": [{"name": "site", "cluster": server}],
            "users": [{"name": "tester", "user": {"token": token}}],
            "contexts": [{"name": "site", "context": {"cluster": "site", "user": "tester"}}],
        }
        machine.write(_CONFIG, json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "site", **config}))
        machine.serve("etcd", "etcd", f"--data-dir={_STATE}/etcd", "--unsafe-no-fsync")
        machine.serve(
            "apiserver",
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            f"--advertise-address={ADDRESS}",
            "--service-cluster-ip-range=10.78.0.0/24",
            f"--cert-dir={_STATE}/tls",
            f"--token-auth-file={_STATE}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--kubelet-preferred-address-types=InternalIP",
        )
        wait_for(lambda: machine.succeeds("kubectl", "get", "--raw=/readyz"), 180)
        alone = [f"--kubeconfig={_CONFIG}", "--leader-elect=false", "--secure-port=0"]
        machine.serve("controllers", "kube-controller-manager", *alone, f"--controllers={_CONTROLLERS}")
        machine.serve("scheduler", "kube-scheduler", *alone)

    def _start_node(self, name, index, sandbox):
        machine, own, socket = self.machine, f"{_STATE}/{name}", f"/run/site/{name}/containerd.sock"
        # Every container gets the node's driver, as from NVIDIA's container toolkit.
        spec = json.loads(machine.run("ctr", "oci", "spec"))
        mount = {"destination": DRIVER, "source": str(machine.driver_folder(name)), "options": ["rbind", "ro"]}
        spec["mounts"].append({"type": "bind", **mount})
        machine.write(f"{own}/spec.json", json.dumps(spec))
        addresses = {"type": "host-local", "subnet": f"10.79.{index}.0/24", "dataDir": f"{own}/addresses"}
        network = {"cniVersion": "0.4.0", "name": name, "plugins": [{"type": "ptp", "ipam": addresses}]}
        machine.write(f"{own}/cni/pods.conflist", json.dumps(network))
        machine.write(
            f"{own}/containerd.toml",
            f"""version = 2
            root = "{own}/containerd"
            state = "/run/site/{name}/state"
            grpc.address = "{socket}"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{sandbox}"
            restrict_oom_score_adj = true
            disable_apparmor = true
            cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{own}/cni"}}
            [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
            runtime_type = "io.containerd.runc.v2"
            base_runtime_spec = "{own}/spec.json"
            """,
        )
        machine.serve(f"containerd-{name}", "containerd", f"--config={own}/containerd.toml")
        wait_for(machine.path(socket).exists)
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "address": ADDRESS,
            "port": 10260 + index,
            "healthzPort": 0,
            "containerRuntimeEndpoint": f"unix://{socket}",
            "podLogsDir": f"{own}/logs",
            # Nothing but this system can reach it.
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            # It is to leave the machine's control groups, firewall, swap and disk as they are.
            "protectKernelDefaults": True,
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "makeIPTablesUtilChains": False,
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "evictionHard": {"nodefs.available": "200Mi"},
            "imageGCHighThresholdPercent": 100,
        }
        machine.write(f"{own}/kubelet.json", json.dumps(settings))
        # Each kubelet takes these folders for its own.
        mounts = {path: f"{own}/private{path}" for path in ("/var/lib/kubelet", "/var/log/containers")}
        for path in (*mounts, *mounts.values()):
            machine.path(path).mkdir(parents=True, exist_ok=True)
        for key, value in _KERNEL_SETTINGS.items():
            mounts[f"/proc/sys/{key}"] = f"{own}/kernel/{key}"
            machine.write(f"{own}/kernel/{key}", f"{value}\n")
        words = [f"--config={own}/kubelet.json", f"--kubeconfig={_CONFIG}", f"--root-dir={own}/kubelet"]
        words += [f"--hostname-override={name}", f"--node-ip={ADDRESS}"]
        machine.serve(f"kubelet-{name}", "kubelet", *words, mounts=mounts)

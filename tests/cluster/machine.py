"""A Debian of its own, in namespaces with no route out, on which the cluster's servers run. Making it needs root."""

import asyncio
import shlex
import shutil
import subprocess
from pathlib import Path

import rattler

from envbuild.network.settings import load_network
from envbuild.shipped.install.conda_packages import CHANNEL, client_for
from envbuild.shipped.process import tied_to_parent
from tests.support.tools import free_port, isolated, listening, program, sh, wait_for

# It has Slurm 24.11, containerd 1.7 and Docker 26.
SUITE = "trixie"
DEBIAN_PACKAGES = (
    *("slurmctld", "slurmd", "slurm-client", "munge", "containerd", "runc", "containernetworking-plugins"),
    *("docker.io", "docker-cli", "docker-buildx", "ca-certificates", "iproute2", "openssl", "socat", "tinyproxy-bin"),
    "catatonit",
)
CONDA_PACKAGES = (*(f"kubernetes-{part} 1.34.*" for part in ("server", "node", "client")), "etcd", "apptainer")
HOST_NAME = "head"
# An address besides loopback, which a kubelet insists on.
ADDRESS = "10.77.0.1"
# Where a node has its stand-in for NVIDIA's driver, as on GKE.
DRIVER = "/usr/local/nvidia/lib64"

# The arguments are the root and the folders that are to have the same paths inside.
_BOOT = f"""
root=$1; shift
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
for each in sys dev; do mount --rbind "/$each" "$root/$each"; done
for each; do mkdir -p "$root$each"; mount --bind "$each" "$root$each"; done
cd "$root"; mkdir -p mnt; pivot_root . mnt; cd /; umount --lazy /mnt; mount --make-rshared /
hostname {HOST_NAME}
ip link set lo up; ip link add site type bridge; ip address add {ADDRESS}/32 dev site; ip link set site up
touch /run/site/booted
# It reaps the orphans, and its end is the end of them all.
exec catatonit -P
"""


class Machine:
    """`shared` is a folder that it sees under the same path, as a cluster's nodes see a network file system."""

    def __init__(self, folder, shared):
        self.folder, self.shared = folder, shared
        self.root, self.tools = folder / "debian", folder / "tools"
        self.variables = {"PATH": f"/usr/sbin:/usr/bin:{self.tools}/bin", "HOME": "/root"}
        self.clients = shared / "cluster-clients"
        self._servers = []

    def install(self):
        """Make the system, unless an earlier run has left it in the folder."""
        if (self.folder / "complete").exists():
            return
        network = load_network()
        sh(*isolated("mount"), program("debootstrap"), "--variant=minbase", SUITE, self.root)
        shutil.copy("/etc/hosts", self.root / "etc/hosts")
        # No package is to start its server.
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)
        root = shlex.quote(str(self.root))
        mounted = isolated("mount", setup=f"mount -t proc proc {root}/proc && mount --rbind /dev {root}/dev")
        apt = ["apt-get", "install", "-y", "--no-install-recommends", "-o", "Dpkg::Options::=--force-unsafe-io"]
        variables = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive", **network.proxies}
        sh(*mounted, program("chroot"), self.root, *apt, *DEBIAN_PACKAGES, env=variables)

        async def install_tools():
            client, cache = client_for(network.conda_channel), self.folder / "cache"
            gateway, here = rattler.Gateway(cache / "repodata", client=client), rattler.VirtualPackage.detect()
            records = await rattler.solve([CHANNEL], CONDA_PACKAGES, gateway, virtual_packages=here)
            await rattler.install(records, self.tools, cache_dir=cache / "conda", client=client, show_progress=False)

        asyncio.run(install_tools())
        shutil.rmtree(self.folder / "cache")
        (self.folder / "complete").touch()

    def start(self):
        for state in ("/run/site", "/var/lib/site", "/var/log/site"):
            shutil.rmtree(self.path(state), ignore_errors=True)
            self.path(state).mkdir(parents=True)
        self.write("/etc/hosts", f"{Path('/etc/hosts').read_text()}\n127.0.0.1 {HOST_NAME}\n")
        kinds = ("--mount", "--net", "--pid", "--uts", "--ipc")
        boot = [program("unshare"), *kinds, "--fork", "--kill-child", "sh", "-ec", _BOOT, "-"]
        self._unshare = subprocess.Popen(
            [*boot, self.root, self.tools, self.shared], env=self.variables, preexec_fn=tied_to_parent()
        )
        wait_for(lambda: self.path("/run/site/booted").exists() or self._unshare.poll() is not None)
        assert self._unshare.poll() is None, "the namespaces could not be made"
        self._pid = Path(f"/proc/{self._unshare.pid}/task/{self._unshare.pid}/children").read_text().split()[0]
        self.clients.mkdir()

    def stop(self):
        """End every process of this system."""
        self._unshare.kill()
        for process in (self._unshare, *self._servers):
            process.wait()

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)
        return self.path(inside)

    def _entering(self, with_its_network=True):
        kinds = ["--mount", "--pid", "--uts", "--ipc", *["--net"] * with_its_network]
        return [program("nsenter"), f"--target={self._pid}", *kinds]

    def run(self, *command, **options):
        return sh(*self._entering(), *command, env=self.variables, **options)

    def succeeds(self, *command):
        return not subprocess.run([*self._entering(), *command], env=self.variables, capture_output=True).returncode

    def serve(self, name, *command, mounts=None, with_its_network=True):
        """Start a server, which logs to /var/log/site. `mounts` gives it its own folder or file for each path."""
        binds = [shlex.join(["mount", "--bind", str(own), path]) for path, own in (mounts or {}).items()]
        alone = ["unshare", "--mount", "sh", "-ec", "; ".join([*binds, 'exec "$@"']), "-"] if binds else []
        with self.path(f"/var/log/site/{name}.log").open("w") as log:
            words = [*self._entering(with_its_network), *alone, *map(str, command)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._servers.append(subprocess.Popen(words, env=self.variables, start_new_session=True, **streams))

    def bridge(self, port):
        """Make a port on the real loopback answer on this system's too."""
        socket = f"/run/site/{port}.sock"
        self.serve(
            f"{port}-out", "socat", f"UNIX-LISTEN:{socket},fork", f"TCP:127.0.0.1:{port}", with_its_network=False
        )
        self.serve(f"{port}-in", "socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr", f"UNIX:{socket}")
        wait_for(lambda: self.path(socket).exists() and self.run("ss", "-Hltn", f"sport = {port}"))

    def start_proxy(self):
        """Return the address of a web proxy on both loopbacks, through which a build here gets its packages."""
        port = free_port()
        self.write("/run/site/proxy.conf", f"Port {port}\nListen 127.0.0.1\nTimeout 600\nMaxClients 200\n")
        self.serve("proxy", "tinyproxy", "-d", "-c", "/run/site/proxy.conf", with_its_network=False)
        wait_for(lambda: listening(port))
        self.bridge(port)
        return f"http://127.0.0.1:{port}"

    def offer(self, *names):
        """Put programs of this system into `clients`, so that they run here with a caller's folder and variables."""
        settings = [f"{name}={value}" for name, value in self.variables.items()]
        for name in names:
            script = (
                f'#!/bin/sh\nexec {shlex.join(self._entering())} env -C "$PWD" {shlex.join(settings)} {name} "$@"\n'
            )
            (self.clients / name).write_text(script)
            (self.clients / name).chmod(0o755)

    def driver_folder(self, node):
        """The folder that a node has at DRIVER."""
        folder = self.shared / "cluster-drivers" / node
        folder.mkdir(parents=True, exist_ok=True)
        return folder

"""Slurm with four nodes, each a slurmd. Their GPUs are device files that lead nowhere."""

import shutil

from tests.cluster.machine import DRIVER, HOST_NAME
from tests.support.tools import wait_for

# The type of each node's GPU. Those that have one are not in the default partition.
NODES = {"cpu1": None, "gpu1": "a100", "gpu2": "tesla_t4", "gpu3": "a100"}
_STATE = "/var/lib/site/slurm"
_SETTINGS = f"""ClusterName=site
SlurmctldHost={HOST_NAME}(127.0.0.1)
SlurmUser=root
StateSaveLocation={_STATE}/controller
SlurmdSpoolDir={_STATE}/%n
SlurmdPidFile=/run/site/slurmd-%n.pid
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
SelectType=select/cons_tres
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
GresTypes=gpu
ReturnToService=2
NodeName=DEFAULT CPUs=2 RealMemory=4000
"""


class Slurm:
    """`driver` is a stand-in for libcuda.so.1, which the loader is to know wherever a node has it."""

    def __init__(self, machine, driver):
        self.machine = machine
        gpus = {name: kind for name, kind in NODES.items() if kind}
        lines = [
            f"NodeName={name} NodeHostname={HOST_NAME} NodeAddr=127.0.0.1 Port={17000 + index}"
            + (f" Gres=gpu:{kind}:1" if kind else "")
            for index, (name, kind) in enumerate(NODES.items())
        ]
        lines += ["PartitionName=plain Nodes=cpu1 Default=YES", f"PartitionName=gpu Nodes={','.join(gpus)}"]
        machine.write("/etc/slurm/slurm.conf", _SETTINGS + "\n".join(lines) + "\n")
        devices = (f"NodeName={name} Name=gpu Type={kind} File=/run/site/nvidia0\n" for name, kind in gpus.items())
        machine.write("/etc/slurm/gres.conf", "AutoDetect=off\n" + "".join(devices))
        machine.write("/etc/slurm/cgroup.conf", "CgroupPlugin=disabled\n")
        machine.run("mknod", "/run/site/nvidia0", "c", "1", "3")
        # `apptainer --nv` looks for the driver in the loader's cache.
        machine.write("/etc/ld.so.conf.d/nvidia.conf", f"{DRIVER}\n")
        machine.path(DRIVER).mkdir(parents=True, exist_ok=True)
        shutil.copy(driver, machine.path(DRIVER))
        machine.run("ldconfig")

        machine.run("install", "-d", "-o", "munge", "/run/munge")
        machine.serve("munge", "setpriv", "--reuid=munge", "--regid=munge", "--clear-groups", "munged", "-F", "-f")
        wait_for(lambda: machine.succeeds("munge", "--no-input"))
        for name in ("controller", *NODES):
            machine.path(f"{_STATE}/{name}").mkdir(parents=True)
        machine.serve("slurmctld", "slurmctld", "-D")
        for name in NODES:
            machine.serve(f"slurmd-{name}", "slurmd", "-D", "-N", name, mounts={DRIVER: machine.driver_folder(name)})
        wait_for(lambda: machine.run("sinfo", "--noheader", "--Node", "--format=%T").split() == ["idle"] * len(NODES))
        machine.offer("sbatch", "squeue", "scancel", "scontrol", "sinfo")

    def queue(self, *filters):
        return self.machine.run("squeue", "--noheader", "--format=%i", *filters).split()

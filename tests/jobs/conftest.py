import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from requirements import need


@pytest.fixture
def queue_script(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    return str(Path(__file__).with_name("queue_script.sh"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    """A real Slurm of one node on loopback, named by SLURM_CONF."""
    need(shutil.which("slurmctld") and shutil.which("slurmd") and os.geteuid() == 0, "Slurm's daemons, and root")
    folder, host, user = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0], getpass.getuser()
    settings = f"""
        ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmUser={user} SlurmdUser={user}
        SlurmctldPort={free_port()} SlurmdPort={free_port()} CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        AuthType=auth/none CredType=cred/none ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
        StateSaveLocation={folder} SlurmdSpoolDir={folder} SlurmctldPidFile={folder}/c.pid SlurmdPidFile={folder}/d.pid
        SlurmctldLogFile={folder}/c.log SlurmdLogFile={folder}/d.log SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0
    """.split()
    settings += [
        f"NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000",
        f"PartitionName=shared Nodes={host} Default=YES State=UP",
    ]
    (folder / "slurm.conf").write_text("\n".join(settings) + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        daemons = [subprocess.Popen([name, "-D"], stderr=subprocess.DEVNULL) for name in ("slurmctld", "slurmd")]
        try:
            for _ in range(60):
                time.sleep(0.5)
                if "idle" in subprocess.run(["sinfo", "-ho", "%t"], capture_output=True, text=True).stdout:
                    break
            else:
                pytest.fail(f"Slurm did not start: see {folder}")
            yield
        finally:
            for daemon in daemons:
                daemon.kill()
                daemon.wait()

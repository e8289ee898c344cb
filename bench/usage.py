"""The CPU time and memory that the daemons and commands use."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import SANDBOX, own_pods, run


def process_of(component: str) -> Path:
    container = own_pods(component)[0]["status"]["containerStatuses"][0]["containerID"].split("/")[-1]
    tasks = dict(line.split()[:2] for line in run("ctr", "--namespace=k8s.io", "task", "list").splitlines())
    return Path("/proc", tasks[container])


def peak_mib(component: str) -> float:
    return int((process_of(component) / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def cpu_ms(process: Path) -> float:
    user, system = (process / "stat").read_text().split()[13:15]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def forget_peak(component: str) -> None:
    (process_of(component) / "clear_refs").write_text("5")


@dataclass
class Usage:
    cpu_seconds: float
    peak_mib: float


def usage_of(*argv: object) -> Usage:
    """Status 1 is a verdict, and no error."""
    record = SANDBOX / "usage"
    timed = ["/usr/bin/time", "--quiet", f"--output={record}", "--format=%U %S %M", *map(str, argv)]
    if subprocess.run(timed, stdout=subprocess.DEVNULL, check=False).returncode not in (0, 1):
        raise RuntimeError(f"{argv} failed")
    user, system, peak = map(float, record.read_text().split())
    return Usage(user + system, peak / 1024)

"""Processes' CPU time and memory, and the table of results."""
import math
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Mapping, Optional, Sequence

Argv = Sequence[str]


def wait_for(holds: Callable[[], object], what: str, timeout: float = 180) -> None:
    deadline = time.monotonic() + timeout
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(share * len(ordered)) - 1]


def family(pid: int) -> list[int]:
    children = [int(child) for listing in Path(f"/proc/{pid}/task").glob("*/children")
                for child in listing.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(*pids: int) -> float:
    """Of these processes and all their descendants, those that have ended too."""
    total = 0.0
    for member in (member for pid in pids for member in family(pid)):
        ended = Path(f"/proc/{member}/stat").read_text().rpartition(") ")[2].split()[13:15]
        total += sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
        total += time.clock_gettime(~member << 3 | 2)  # What clock_getcpuclockid(3) gives.
    return total


def memory_mib(kind: str, *pids: int) -> float:
    """Pss or Rss, of these processes and their descendants."""
    return sum(int(line.split()[1]) for pid in pids for member in family(pid)
               for line in Path(f"/proc/{member}/smaps_rollup").read_text().splitlines()
               if line.startswith(f"{kind}:")) / 1024


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float
    output: str


def cost_of(argv: Argv, env: Mapping[str, str]) -> Cost:
    """Runs a command to its end. Under time(1), or its peak would be this process's."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as output:
        began = time.monotonic()
        child = subprocess.Popen(["time", "-f%M", "-o", peak.name, *argv], env=env,
                                 stdin=subprocess.DEVNULL, stdout=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - began
        if child.returncode:
            raise RuntimeError(f"{argv} failed")
        output.seek(0)
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, output.read())


def median_cost(argv: Argv, env: Mapping[str, str], runs: int = 3) -> Cost:
    costs = [cost_of(argv, env) for _ in range(runs)]
    return Cost(percentile((cost.wall_s for cost in costs), 0.5),
                percentile((cost.cpu_s for cost in costs), 0.5),
                max(cost.peak_mib for cost in costs), costs[0].output)


class Table:
    """Prints each figure as it comes, and remembers the targets that were missed."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def add(self, what: str, value: float, unit: str, at_most: Optional[float] = None) -> None:
        verdict = ""
        if at_most is not None:
            verdict = f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:.4g}"
            self.missed += [what] * (value > at_most)
        print(f"  {what:<58}{value:>9.{0 if value >= 1000 else 2}f} {unit:<10}{verdict}",
              flush=True)

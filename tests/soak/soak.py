"""Random faults on test hosts and clusters under a steady load. docs/faults.md has the method."""
import argparse
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Any

import faults  # type: ignore[import]
import kube  # type: ignore[import]
from clusters import Clusters
from gauge import Gauge
from host_faults import LoadedHosts
from pair import Pair  # type: ignore[import]
from restarts import Restarts
from rig import Coldwatch, Lab  # type: ignore[import]
from sglang_player import Player  # type: ignore[import]
from slurm import Slurm  # type: ignore[import]

UNKNOWN_WITHIN_S = 10
EVERY_KIND_MINUTES = 10  # A soak of this length or more goes on until it has played each kind.


class Experiments(threading.Thread):
    """Starts a server under a new name every few seconds, and stops the one before the last."""

    def __init__(self, host: Any) -> None:
        super().__init__(daemon=True)
        self.host, self.done, self.count = host, threading.Event(), 0
        Player(host)

    def run(self) -> None:
        while not self.done.wait(5):
            self.count += 1
            self.host.sh(f"systemd-run -q --collect -u try{self.count} play-sglang --port "
                         f"{31000 + self.count % 9} -m sglang.launch_server;"
                         f"systemctl stop try{self.count - 3}", check=False)


class Soak:
    def __init__(self, coldwatch: Any, pods: Any, jobs: Any, seed: int) -> None:
        self.random = Random(seed)
        pair = Pair(coldwatch, coldwatch.lab)
        self.clusters = Clusters(coldwatch, pods, jobs, [member.target for member in pair.members])
        self.restarts = Restarts(pair, self.clusters.status, self.random)
        self.loaded = LoadedHosts(coldwatch, self.random)
        self.parts: list[LoadedHosts | Clusters] = [self.loaded, self.clusters]
        self.experiments = Experiments(*coldwatch.lab.up("bench"))
        self.hosts = [*self.loaded.hosts, pair.a.host, pair.b.host, self.experiments.host]
        self.monitor = coldwatch.spawn("monitor", "--json", "--on-change", "true",
                                       *(host.name for host in self.hosts), *self.clusters.targets)
        self.monitor.until(lambda: all(
            any(change["host"] == host and change["state"] == "ready"
                for change in self.monitor.documents()) for host in ("a", "b", "node1", "gpu1")))
        self.until_recovered()
        pids = {name: pid for part in self.parts for name, pid in part.pids.items()}
        self.gauge = Gauge({**pids, "monitor": self.monitor.child.pid})
        self.counts: Counter[str] = Counter()
        self.recovered_after_s: list[float] = []
        self.problems: list[str] = []

    def menu(self, host: Any) -> dict[str, Callable[[], object]]:
        return {**self.loaded.menu(host, list(self.gauge.pids.values())),
                "interrupted restart": self.restarts.interrupt,
                "pods come and go": self.clusters.pods_come_and_go,
                "jobs come and go": self.clusters.jobs_come_and_go}

    def until_recovered(self) -> None:
        for part in self.parts:
            part.until_recovered()

    def deal(self, minutes: float, only: list[str]) -> None:
        """Deals the faults like cards, so that each comes once before any comes again."""
        began = time.monotonic()
        kinds = only or sorted(self.menu(None))
        assert set(kinds) <= set(self.menu(None)), f"the faults are {', '.join(self.menu(None))}"
        deck: list[str] = []
        least_kinds = len(kinds) if only or minutes >= EVERY_KIND_MINUTES else 0
        while time.monotonic() < began + 60 * minutes or len(self.counts) < least_kinds:
            host = self.random.choice(self.loaded.hosts)
            deck = deck or self.random.sample(kinds, len(kinds))
            name = deck.pop()
            where = f" on {host.name}" if name in self.loaded.menu(host, []) else ""
            print(f"{time.monotonic() - began:5.0f} s  {name}{where}", flush=True)
            self.menu(host)[name]()
            self.counts[name] += 1
            ended = time.monotonic()
            self.until_recovered()
            self.recovered_after_s.append(time.monotonic() - ended)
            for part in self.parts:
                for flaw in part.flaws():
                    self.fail(flaw)

    def run(self, minutes: float, only: list[str]) -> None:
        threads: list[Gauge | Experiments] = [self.gauge, self.experiments]
        for thread in threads:
            thread.start()
        try:
            self.deal(minutes, only)
        except AssertionError as error:  # The figures so far are still worth having.
            traceback.print_exc()
            self.fail(str(error).partition(":")[0])
        finally:
            for thread in threads:
                thread.done.set()
                thread.join()

    def fail(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            print(f"FAILED: {problem}", flush=True)

    def report(self) -> None:
        print(f"{self.counts.total()} faults of {len(self.counts)} kinds: {dict(self.counts)}")
        print(f"{self.experiments.count} services came and went")
        for what, streams in (("hosts", self.loaded.watchers.streams),
                              ("steady hosts", self.loaded.steady.streams),
                              ("clusters", self.clusters.streams)):
            print(f"{what}: {streams.lines} numbered lines, "
                  f"{sum(streams.marks.values())} marked gaps")
        print(f"steady hosts: {self.loaded.steady.steady_samples} of "
              f"{self.loaded.steady.samples} samples came at the steady pace")
        for what, spans in (("unknown", self.loaded.unknown_after_s),
                            ("recovered", self.recovered_after_s)):
            if spans:
                print(f"{what} after {statistics.median(spans):.1f} s, at most {max(spans):.1f} s "
                      f"({len(spans)} times)")
        if max(self.loaded.unknown_after_s, default=0) > UNKNOWN_WITHIN_S:
            self.fail(f"a silent host was not unknown within {UNKNOWN_WITHIN_S} s")
        for problem in self.gauge.report():
            self.fail(problem)
        self.gauge.until_descriptors_are_back()

    def quit(self) -> None:
        self.monitor.close()
        for part in self.parts:
            part.quit()
        for host in self.hosts:
            faults.until_nothing_is_left(host)
        self.clusters.until_nothing_is_left()
        print("nothing is left on any host or in a pod")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", default=[], metavar="FAULT",
                        help="play only this kind of fault; may be repeated")
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("test hosts need root: run `sudo ./dev soak`")
    if not kube.is_installed():
        parser.error("needs Kubernetes: put micromamba on the PATH")
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Under nohup, which children inherit.
        signal.signal(signal.SIGHUP, lambda *_: None)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cw-soak-")))
        # Each cluster has to be the first in its lab. All that ssh reaches is in Slurm's.
        lab, kube_lab = Lab(folder / "lab"), Lab(folder / "kube")
        stack.callback(lab.down)
        stack.callback(kube_lab.down)
        coldwatch = Coldwatch(folder, lab)
        stack.callback(coldwatch.close)
        soak = Soak(coldwatch, kube.Kube(kube_lab), Slurm(lab), options.seed)
        soak.run(options.minutes, options.only)
        soak.report()
        soak.quit()
    print(f"{'FAILED' if soak.problems else 'passed'}, with seed {options.seed}")
    return bool(soak.problems)


if __name__ == "__main__":
    sys.exit(main())

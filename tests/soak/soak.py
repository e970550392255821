"""Random faults on a few test hosts under a steady load. docs/faults.md has the method."""
import argparse
import os
import random
import statistics
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import faults  # type: ignore[import]
from rig import Coldwatch, Lab, eventually, services  # type: ignore[import]
from sglang_player import Player  # type: ignore[import]

UNKNOWN_WITHIN_S = 10
GROWTH_MAX_KIB = 2 << 10
FILLING_S = 150  # Until then, the logs' fixed budget may not be used up.


class Gauge(threading.Thread):
    """Samples the memory and the descriptors of processes, every second."""

    def __init__(self, pids: dict[str, int]) -> None:
        super().__init__(daemon=True)
        self.pids, self.done = pids, threading.Event()
        self.memory_kib: dict[str, list[int]] = {name: [] for name in pids}
        self.descriptors: dict[str, list[int]] = {name: [] for name in pids}

    def run(self) -> None:
        while not self.done.wait(1):
            for name, pid in self.pids.items():
                self.memory_kib[name].append(faults.resident_kib(pid))
                self.descriptors[name].append(len(os.listdir(f"/proc/{pid}/fd")))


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


def quarters(samples: list[int]) -> list[int]:
    size = len(samples) // 4
    return [statistics.median_high(samples[i * size:(i + 1) * size]) for i in range(4)]


class Soak:
    def __init__(self, coldwatch: Any, hosts: list[Any], bench: Any, seed: int) -> None:
        self.hosts, self.random = hosts, random.Random(seed)
        self.watchers = faults.Watchers(coldwatch, hosts, ways=list(faults.WAYS_IN))
        self.screen = coldwatch.terminal("-c", self.watchers.fleet, size=(160, 50))
        self.watchers.until_flowing(*hosts)
        self.monitor = coldwatch.spawn("monitor", "--json", "--on-change", "true",
                                       *(host.name for host in [*hosts, bench]))
        self.monitor.until(lambda: len(self.monitor.documents()) > 1)
        self.pids = {"dashboard": self.screen.pid, "status": self.watchers.status.child.pid,
                     "logs": self.watchers.logs.child.pid, "monitor": self.monitor.child.pid}
        self.at_first = self.count_descriptors()
        self.counts: Counter[str] = Counter()
        self.unknown_after_s: list[float] = []
        self.recovered_after_s: list[float] = []
        self.problems: list[str] = []

    def count_descriptors(self) -> dict[str, int]:
        return {name: len(os.listdir(f"/proc/{pid}/fd")) for name, pid in self.pids.items()}

    def silence(self, fault: AbstractContextManager[None], host: Any,
                meanwhile: Callable[[Any], None] = lambda host: None) -> None:
        with fault:
            began = time.monotonic()
            self.watchers.until_unknown(host)
            self.unknown_after_s.append(time.monotonic() - began)
            meanwhile(host)
            self.pause(0, 15)

    def pause(self, shortest_s: float, longest_s: float) -> None:
        time.sleep(self.random.uniform(shortest_s, longest_s))

    def hold(self, fault: AbstractContextManager[None], longest_s: float) -> None:
        with fault:
            self.pause(1, longest_s)

    def step_clock(self, host: Any) -> None:
        faults.step_clock(host, self.random.randint(-86400, 86400))
        self.pause(1, 6)

    def flood(self, host: Any) -> None:
        name = f"{host.name}/flood"
        before = services(self.watchers.status.documents()[-1])[name]["run"]
        faults.start_flood(host, 6)
        self.watchers.status.until_latest(
            lambda d: services(d)[name]["run"] != before and
            services(d)[name]["cause"] == "gpu_oom")
        eventually(lambda: "is over" in host.sh("tail -n1 /var/tmp/flood.log"), every=1)
        faults.end_flood(host)

    def menu(self, host: Any) -> dict[str, Callable[[], object]]:
        return {
            "partition": lambda: self.silence(faults.partition(host), host),
            "short partition": lambda: self.hold(faults.partition(host), 8),
            "vacuum in a partition": lambda: self.silence(faults.partition(host), host,
                                                          faults.vacuum),
            "frozen sshd": lambda: self.silence(faults.frozen_sshd(host), host),
            "killed sessions": lambda: faults.kill_sessions(host),
            "reboot": lambda: self.silence(faults.power_cut(host), host),
            "journald restart": lambda: faults.restart_journald(host),
            "vacuum": lambda: faults.vacuum(host),
            "clock step": lambda: self.step_clock(host),
            "service restart": lambda: host.sh("systemctl reset-failed; systemctl restart counter"),
            "suspended client": lambda: self.hold(faults.suspended(*self.pids.values()), 30),
            "stalled terminal": lambda: self.hold(faults.stalled(self.screen), 15),
            "no descriptors": lambda: self.without_descriptors(host),
            "flood": lambda: self.flood(host),
        }

    def without_descriptors(self, host: Any) -> None:
        with faults.few_descriptors(*self.pids.values()):
            faults.kill_sessions(host)
            self.pause(1, 8)

    def run(self, minutes: float) -> None:
        """Deals the faults like cards, so that each comes once before any comes again."""
        began = time.monotonic()
        deck: list[str] = []
        while time.monotonic() < began + 60 * minutes:
            host = self.random.choice(self.hosts)
            menu = self.menu(host)
            deck = deck or self.random.sample(sorted(menu), len(menu))
            name = deck.pop()
            print(f"{time.monotonic() - began:5.0f} s  {host.name}: {name}", flush=True)
            menu[name]()
            self.counts[name] += 1
            ended = time.monotonic()
            self.watchers.until_flowing(*self.hosts)
            self.screen.shows(f"{2 * len(self.hosts)} ready")
            self.recovered_after_s.append(time.monotonic() - ended)
            for flaw in map(str, self.watchers.flaws()):
                if flaw not in self.problems:
                    self.fail(flaw)

    def fail(self, problem: str) -> None:
        self.problems.append(problem)
        print(f"FAILED: {problem}", flush=True)

    def report(self, gauge: Gauge) -> None:
        streams = self.watchers.streams
        print(f"{self.counts.total()} faults: {dict(self.counts)}")
        print(f"{streams.lines} numbered lines, {sum(streams.marks.values())} marked gaps")
        for what, spans in ("unknown", self.unknown_after_s), ("recovered", self.recovered_after_s):
            if spans:
                print(f"{what} after {statistics.median(spans):.1f} s, at most {max(spans):.1f} s "
                      f"({len(spans)} times)")
        if max(self.unknown_after_s, default=0) > UNKNOWN_WITHIN_S:
            self.fail(f"a silent host was not unknown within {UNKNOWN_WITHIN_S} s")
        for name in self.pids:
            memory, descriptors = quarters(gauge.memory_kib[name]), quarters(
                gauge.descriptors[name])
            print(f"{name}: KiB resident by quarter {memory}, at most "
                  f"{max(gauge.memory_kib[name])}; "
                  f"descriptors {descriptors}, {self.at_first[name]} at first")
            is_filled = len(gauge.memory_kib[name]) > 4 * FILLING_S
            if is_filled and memory[3] > memory[1] + GROWTH_MAX_KIB:
                self.fail(f"the memory of {name} grows")
        eventually(lambda: all(count <= self.at_first[name] for name, count in
                               self.count_descriptors().items()), explain=self.count_descriptors)

    def quit(self) -> None:
        self.screen.press("q")
        self.watchers.status.close()
        self.monitor.close()
        self.watchers.logs.child.kill()
        for host in self.hosts:
            faults.until_nothing_is_left(host)
        print("nothing is left on any host")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("test hosts need root: run `sudo ./dev soak`")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cw-soak-")))
        lab = Lab(folder / "lab")
        stack.callback(lab.down)
        hosts = lab.up(*faults.WAYS_IN)
        for host in hosts:
            faults.load(host, fake_clock=True)
        coldwatch = Coldwatch(folder, lab)
        stack.callback(coldwatch.close)
        bench, = lab.up("bench")
        experiments = Experiments(bench)
        experiments.start()
        soak = Soak(coldwatch, hosts, bench, options.seed)
        gauge = Gauge(soak.pids)
        gauge.start()
        try:
            soak.run(options.minutes)
        except AssertionError as error:  # The figures so far are still worth having.
            traceback.print_exc()
            soak.fail(str(error).partition(":")[0])
        finally:
            gauge.done.set()
            experiments.done.set()
            gauge.join()
            experiments.join()
        print(f"{experiments.count} services came and went")
        soak.report(gauge)
        soak.quit()
    print(f"{'FAILED' if soak.problems else 'passed'}, with seed {options.seed}")
    return bool(soak.problems)


if __name__ == "__main__":
    sys.exit(main())

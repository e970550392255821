"""The faults of hosts under a steady load, of their network, and of the watching machine."""
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from random import Random
from typing import Any

import faults  # type: ignore[import]
from rig import PATIENCE, eventually, services  # type: ignore[import]
from steady_watch import SteadyWatch


class LoadedHosts:
    """One host for each way in, watched by `status`, `logs` and the dashboard."""

    def __init__(self, coldwatch: Any, random: Random) -> None:
        self.hosts, self.random = coldwatch.lab.up(*faults.WAYS_IN), random
        for host in self.hosts:
            faults.load(host, fake_clock=True)
        self.watchers = faults.Watchers(coldwatch, self.hosts, ways=list(faults.WAYS_IN))
        self.screen = coldwatch.terminal("-c", self.watchers.fleet, size=(160, 50))
        self.steady = SteadyWatch(coldwatch, self.hosts)
        self.pids = {"dashboard": self.screen.pid, "status": self.watchers.status.child.pid,
                     "logs": self.watchers.logs.child.pid,
                     "steady status": self.steady.status.child.pid}
        self.unknown_after_s: list[float] = []

    def menu(self, host: Any, pids: list[int]) -> dict[str, Callable[[], object]]:
        """The faults of the watching machine befall these processes."""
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
            "suspended client": lambda: self.hold(faults.suspended(*pids), 30),
            "stalled terminal": lambda: self.hold(faults.stalled(self.screen), 15),
            "no descriptors": lambda: self.without_descriptors(host, pids),
            "flood": lambda: self.flood(host, 6),
            "slow link": lambda: self.slow_link(host),
            "hung mount": lambda: self.hung_mount(host),
        }

    def pause(self, shortest_s: float, longest_s: float) -> None:
        time.sleep(self.random.uniform(shortest_s, longest_s))

    def hold(self, fault: AbstractContextManager[None], longest_s: float) -> None:
        with fault:
            self.pause(1, longest_s)

    def silence(self, fault: AbstractContextManager[None], host: Any,
                meanwhile: Callable[[Any], None] = lambda host: None) -> None:
        with fault:
            began = time.monotonic()
            self.watchers.until_unknown(host)
            self.steady.until_unknown(host)
            self.unknown_after_s.append(time.monotonic() - began)
            meanwhile(host)
            self.pause(0, 15)

    def step_clock(self, host: Any) -> None:
        faults.step_clock(host, self.random.randint(-86400, 86400))
        self.pause(1, 6)

    def without_descriptors(self, host: Any, pids: list[int]) -> None:
        with faults.few_descriptors(*pids):
            faults.kill_sessions(host)
            self.pause(1, 8)

    def flood(self, host: Any, seconds: int) -> None:
        name = f"{host.name}/flood"
        before = services(self.watchers.status.documents()[-1])[name]["run"]
        faults.start_flood(host, seconds)
        # The soak fills two cores, so the writing and each watcher's grep get a thirtieth of one.
        eventually(lambda: "is over" in host.sh("tail -n1 /var/tmp/flood.log", check=False),
                   5 * PATIENCE, lambda: "the flood was not written", every=1)
        self.watchers.status.until_latest(
            lambda d: services(d)[name]["run"] != before and
            services(d)[name]["cause"] == "gpu_oom", 3 * PATIENCE)
        faults.end_flood(host)

    def states_since(self, count: int, host: Any, name: str) -> set[str]:
        """Each state that a service has had since `status` had printed so many documents."""
        return {faults.states(document, host)[name]
                for document in self.watchers.status.documents()[count - 1:]}

    def slow_link(self, host: Any) -> None:
        """A flood fills it. Its cause still comes, and the host is not given up."""
        count = len(self.watchers.status.documents())
        with faults.slow_link(host):
            self.flood(host, 2)
            self.pause(0, 10)
            for name, state in faults.RIGHT_STATES.items():
                seen = self.states_since(count, host, name)
                assert seen == {state}, f"on a slow link {name} was {seen}"

    def hung_mount(self, host: Any) -> None:
        """It blinds the service whose log is on it, and no other."""
        count, name = len(self.watchers.status.documents()), f"{host.name}/file"
        with faults.hung_mount(host, "/srv/count.log"):
            self.watchers.status.until_latest(
                lambda d: "disk does not answer" in (services(d)[name]["reason"] or ""))
            self.pause(0, 15)
            for other in "counter", "toiler":
                seen = self.states_since(count, host, other)
                assert seen == {faults.RIGHT_STATES[other]}, f"by a hung mount {other} was {seen}"

    def until_recovered(self) -> None:
        self.watchers.until_flowing(*self.hosts)
        self.steady.until_recovered()
        self.screen.shows(f"{2 * len(self.hosts)} ready")

    def flaws(self) -> list[str]:
        return [str(flaw) for flaw in self.watchers.flaws()] + self.steady.flaws()

    def quit(self) -> None:
        self.screen.press("q")
        self.watchers.status.close()
        self.steady.status.close()
        self.watchers.logs.child.kill()

"""Pods and jobs that come and go on real clusters, beside one of each that stays."""
import itertools
import re
import shlex
from collections.abc import Callable
from typing import Any

import kube  # type: ignore[import]
import slurm  # type: ignore[import]
from faults import LOAD, Streams  # type: ignore[import]
from rig import eventually, services, verdicts  # type: ignore[import]

# The numbers wait for the end of the start, since they would tear its progress bars.
COUNT = f"(until [ -e /run/play/count ]; do sleep 0.2; done; exec {LOAD} count) &"
STAYING = ("steady-pod", "steady-job")


def last_number(log: str) -> tuple[str, int] | None:
    found = re.findall(r"count (\w{8}) (\d+) \.+$", log, re.MULTILINE)
    return (found[-1][0], int(found[-1][1])) if found else None


class Clusters:
    """One `status` and one `logs` watch both, and some other targets that must never fail."""

    def __init__(self, coldwatch: Any, pods: Any, jobs: Any, others: list[str]) -> None:
        self.coldwatch, self.slurm = coldwatch, jobs
        self.space = kube.Namespace(pods, "soak")
        self.hosts = [jobs.login, *jobs.nodes.values()]
        self.targets = [self.space.target, "ops@login/job:*"]
        self.numbers = itertools.count(1)
        self.doomed: set[str] = set()  # These are made to fail.
        self.streams = Streams(".*", from_first=True)
        pods.log_in(coldwatch)
        for node in *pods.nodes.values(), *jobs.nodes.values():
            node.install("steady-load")
        self.steer("true")
        self.space.apply(self.space.pod("steady-pod", self.counting(kube.PLAY), nodeName="node1"))
        self.submit("steady-job", f"{slurm.PLAY} --port 30001", "-w", "gpu1")
        self.space.until_logged("steady-pod", "ready to roll")
        jobs.until_logged("steady-job-gpu1.out", "ready to roll")
        self.status = coldwatch.spawn("status", "--follow", "--json", *self.targets, *others)
        self.logs = coldwatch.spawn("logs", "--follow", *self.targets, *others)
        self.pids = {"status of the clusters": self.status.child.pid,
                     "logs of the clusters": self.logs.child.pid}
        self.until_counting(["node1/steady-pod", "gpu1/steady-job"])
        self.settled = len(self.status.documents()) - 1

    @staticmethod
    def counting(server: str) -> str:
        return f"sh -c {shlex.quote(f'{COUNT} exec {server}')}"

    def steer(self, script: str) -> None:
        self.space.steer(script)
        self.slurm.steer(script)

    def submit(self, name: str, server: str, *options: str) -> None:
        self.slurm.submit(name, f"srun -o '%x-%N.out' {self.counting(server)}", *options)

    def until(self, holds: Callable[[dict[str, Any]], object]) -> Any:
        return self.status.until_latest(lambda document: holds(services(document)))

    def until_state(self, state: str, *names: str) -> None:
        self.until(lambda found: all(found.get(name, {}).get("state") == state for name in names))

    def log_end(self, service: str) -> str:
        node, name = service.split("/")
        return str(self.slurm.sh(f"tail -n3 {name}-{node}.out") if node in self.slurm.nodes else
                   self.space.kubectl("logs", "--tail=3", name))

    def until_flowing(self, *names: str) -> None:
        """They are ready, and all that they have logged by now has come."""
        newest = {name: eventually(lambda: last_number(self.log_end(name))) for name in names}
        self.until_state("ready", *names)
        eventually(lambda: self.streams.read(self.logs).have_reached(newest),
                   explain=lambda: f"{self.streams.last} is behind {newest}\n"
                   f"{self.logs.stderr[-2000:]}")

    def until_counting(self, names: list[str]) -> None:
        self.until_state("ready", *names)
        self.steer("touch count")
        self.until_flowing(*names)
        self.steer("rm count")

    def until_replicas_count(self, workload: str) -> list[str]:
        def ready(found: dict[str, Any]) -> list[str]:
            return [name for name, pod in found.items() if f"/{workload}-" in name
                    and pod["state"] == "ready" and name not in self.doomed]

        names = ready(services(self.until(lambda found: len(ready(found)) == 2)))
        self.until_counting(names)
        return names

    def pods_come_and_go(self) -> None:
        """A new workload starts, loses a pod to an eviction, and is deleted."""
        workload = f"chat{next(self.numbers)}"
        self.space.apply(self.space.workload("Deployment", workload, 2, self.counting(kube.PLAY)))
        evicted = self.until_replicas_count(workload)[0]
        self.doomed.add(evicted)
        count = len(self.status.documents())
        self.space.evict(evicted.split("/")[1])
        self.status.until(lambda: any(services(document).get(evicted, {}).get("cause") == "evicted"
                                      for document in self.status.documents()[count:]))
        self.until_replicas_count(workload)
        self.space.kubectl("delete", "deployment", workload)
        self.until(lambda found: not any(f"/{workload}-" in name for name in found))

    def jobs_come_and_go(self) -> None:
        """Two new jobs start. One is cancelled, and a task of the other is killed."""
        group, single = (f"job{next(self.numbers)}" for _ in range(2))
        self.submit(group, slurm.GROUP, "-N2")
        self.submit(single, f"{slurm.PLAY} --port 30002", "-w", "gpu2")
        self.until_counting([f"gpu1/{group}", f"gpu2/{group}", f"gpu2/{single}"])
        self.slurm.sh(f"scancel -n {single}")
        self.until_state("stopped", f"gpu2/{single}")
        self.doomed.add(f"gpu2/{group}")
        self.slurm.steer("kill -9 $(pgrep -f 'node-ran[k] 1')", ["gpu2"])
        self.until_state("failed", f"gpu2/{group}")
        self.status.until_latest(lambda d: any(
            group in text and culprits == ["gpu2"] for text, culprits in verdicts(d).items()))
        self.slurm.sh(f"scancel -n {group}")
        eventually(lambda: self.slurm.sh("squeue -ho %j") == "steady-job", every=0.5)
        self.until(lambda found: found[f"gpu1/{group}"]["state"] in ("stopped", "waiting"))

    def until_recovered(self) -> None:
        self.until_flowing("node1/steady-pod", "gpu1/steady-job")

    def is_false(self, name: str, state: str) -> bool:
        if name.endswith(STAYING):
            return state not in ("ready", "unknown")
        return state in ("stuck", "unhealthy") or (state == "failed" and name not in self.doomed)

    def flaws(self) -> list[str]:
        return [*self.streams.read(self.logs).flaws,
                *(f"{name} was {service['state']}: {service['reason']}"
                  for document in self.status.documents()[self.settled:]
                  for name, service in services(document).items()
                  if self.is_false(name, service["state"]))]

    def quit(self) -> None:
        self.status.close()
        self.logs.child.kill()

    def until_nothing_is_left(self) -> None:
        def left() -> list[str]:
            own = ("play-sglang", "steady-load", "ps")
            return [*(f"kubectl {pid}" for pid in kube.proxies(self.coldwatch)),
                    *(row for row in self.space.processes("steady-pod") if not row.endswith(own)),
                    *(step for step in self.slurm.sh("squeue -s -h -o %j").split()
                      if step == "coldwatch"),
                    *(process for host in self.hosts for process in host.login_processes())]

        eventually(lambda: not left(), explain=left, every=0.5)

"""What being watched costs a host."""
import time
from typing import Callable

from hosts import UNIT, UNIT_CGROUP, Bench, Server
from screen import Screen

CALM_S = 120  # After this long without a change, polls are at their rarest.
PROCESSES = 5000


def cpu_percent(servers: list[Server], wait: Callable[[float], None],
                seconds: float) -> list[float]:
    """Of everything on each host but the unit and nvidia-smi."""
    def used(server: Server) -> float:
        whole, *others = (int((server.cgroup / part / "cpu.stat").read_text().split()[1])
                          for part in (".", UNIT_CGROUP, "nvidia-smi"))
        return (whole - sum(others)) / 1e6

    before, began = [used(server) for server in servers], time.monotonic()
    wait(seconds)
    return [100 * (used(server) - first) / (time.monotonic() - began)
            for server, first in zip(servers, before)]


def measured_server(bench: Bench, name: str) -> Server:
    server = bench.server(name)
    server.add_gpus()
    server.sh("mkdir /sys/fs/cgroup/nvidia-smi; cd /usr/local/bin; mv nvidia-smi smi;"
              "printf '%s\\n' '#!/bin/sh' 'echo $$ >/sys/fs/cgroup/nvidia-smi/cgroup.procs'"
              " 'exec smi \"$@\"' >nvidia-smi; chmod 755 nvidia-smi")
    return server


def load(bench: Bench) -> None:
    """A watched host's CPU at 10 lines a second, less its CPU unwatched, nvidia-smi aside"""
    servers = shown, unshown, unwatched = [measured_server(bench, name)
                                           for name in ("shown", "unshown", "unwatched")]
    with (Screen(bench.watching([shown.name]), bench.env) as screen,
          Screen(bench.coldwatch("status", "--follow", f"{unshown.name}/{UNIT}"), bench.env),
          unwatched.logging(10)):
        with shown.logging(10), unshown.logging(10):
            screen.shows("READY")
            screen.watch(CALM_S)
            on_screen, off_screen, base = cpu_percent(servers, screen.watch, 120)
        shown.sh(f"touch /run/play/hold-weights; systemctl restart {UNIT}")
        screen.shows("STARTING")
        with shown.logging(10, "Loading a shard\n"):
            screen.watch(3)
            [starting] = cpu_percent([shown], screen.watch, 20)
    bench.table.add("unwatched", base, "% of core")
    bench.table.add("more while it serves", off_screen - base, "% of core", 0.3)
    bench.table.add("more while it serves, on screen", on_screen - base, "% of core", 0.3)
    bench.table.add("more while it starts", starting - base, "% of core", 3)


def crowded(bench: Bench) -> None:
    """The same for hosts with 5,000 processes, on screen, from the attach on for 4 minutes"""
    servers = [measured_server(bench, name) for name in ("logfile", "discovery")]
    for server in servers:
        server.sh("touch /srv/stopped.log")
        server.sh("systemd-run -q -p TasksMax=infinity -u crowd sh -c 'for n in $$(seq"
                  f" {PROCESSES}); do sleep 9999 >/dev/null & done; touch /run/crowded; wait';"
                  "until [ -e /run/crowded ]; do sleep 1; done")
    base = cpu_percent(servers, time.sleep, CALM_S)  # Meanwhile they stop being new.
    stopped = {"log": "/srv/stopped.log", "process": "vllm serve", "engine": "vllm"}
    argv = bench.watching_hosts({"name": "logfile", "services": [stopped]}, {"name": "discovery"})
    with Screen(argv, bench.env) as screen:
        watched = cpu_percent(servers, screen.watch, 240)
        screen.until(lambda text: "STOPPED" in text and "READY" in text, 1)
    for label, used, unwatched in zip(("a stopped log-file service", "discovery"), watched, base):
        bench.table.add(label, used - unwatched, "% of core", 3)

"""One host: how soon it is understood, and what being watched costs it."""
import json
import time

from hosts import UNIT, UNIT_CGROUP, Bench, Server
from measure import Cost, median_cost
from screen import Screen

WINDOW_S = 20


def ready_status(bench: Bench, server: Server, runs: int) -> Cost:
    cost = median_cost(bench.watching([server.name], "status", "--json"), bench.env, runs)
    service = json.loads(cost.output)["hosts"][0]["services"][0]
    if service["state"] != "ready" or service["facts"].get("kv_tokens") != 318554:
        raise RuntimeError(f"wrong state or facts: {service}")
    return cost


def status(bench: Bench) -> None:
    """A one-shot status --json of a ready host with 8 GPUs: the median of 7"""
    server = bench.server("gpu")
    server.add_gpus()
    ssh = ["ssh", "-F", str(bench.lab.ssh_config), "-oKexAlgorithms=curve25519-sha256", server.name,
           f"systemctl status {UNIT}; nvidia-smi -L"]
    bench.table.add("ssh with systemctl status and nvidia-smi",
                    median_cost(ssh, bench.env, 7).wall_s, "s")
    bench.table.add("coldwatch status", ready_status(bench, server, 7).wall_s, "s")


def attach(bench: Bench) -> None:
    """The state and start-up facts of a run that has logged a million lines"""
    server = bench.server("gpu")
    server.add_gpus()
    server.log_at_once(10**6)
    bench.table.add("coldwatch status, median of 3", ready_status(bench, server, 3).wall_s, "s", 2)
    whole = median_cost(server.argv("sh", "-c", f"journalctl -u {UNIT} -o cat | wc -l"), bench.env,
                        1)
    if int(whole.output) < 10**6:
        raise RuntimeError(f"the journal kept only {whole.output} lines")
    bench.table.add("one journalctl -o cat pass on the host", whole.wall_s, "s")


def host_cpu_percent(server: Server, wait: Screen | None, seconds: float) -> float:
    """Of everything on the host but the unit and nvidia-smi."""
    def used() -> tuple[float, float]:
        whole, *others = (int((server.cgroup / part / "cpu.stat").read_text().split()[1])
                          for part in (".", UNIT_CGROUP, "nvidia-smi"))
        return (whole - sum(others)) / 1e6, time.monotonic()

    before, began = used()
    (wait.watch if wait else time.sleep)(seconds)
    after, ended = used()
    return 100 * (after - before) / (ended - began)


def load(bench: Bench) -> None:
    """A watched host's CPU at 10 lines a second, less its CPU unwatched, nvidia-smi aside"""
    server = bench.server("gpu")
    server.add_gpus()
    server.sh("mkdir /sys/fs/cgroup/nvidia-smi; cd /usr/local/bin; mv nvidia-smi smi;"
              "printf '%s\\n' '#!/bin/sh' 'echo $$ >/sys/fs/cgroup/nvidia-smi/cgroup.procs'"
              " 'exec smi \"$@\"' >nvidia-smi; chmod 755 nvidia-smi")
    with Screen(bench.watching([server.name]), bench.env) as screen:
        with server.logging(10):
            screen.shows("READY")
            screen.watch(4)
            serving = host_cpu_percent(server, screen, WINDOW_S)
        server.sh(f"touch /run/play/hold-weights; systemctl restart {UNIT}")
        screen.shows("STARTING")
        with server.logging(10, "Loading a shard\n"):
            screen.watch(3)
            starting = host_cpu_percent(server, screen, WINDOW_S)
    with server.logging(10):
        time.sleep(2)
        unwatched = host_cpu_percent(server, None, 5)
    bench.table.add("unwatched", unwatched, "% of core")
    bench.table.add("more while it serves", serving - unwatched, "% of core", 1)
    bench.table.add("more while it starts", starting - unwatched, "% of core", 3)

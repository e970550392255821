"""Following a hundred logs, beside ssh and clush."""
import json
import os
import subprocess
import time
from dataclasses import dataclass

from hosts import UNIT, Bench
from measure import Argv, cpu_seconds, memory_mib, wait_for

HOSTS, RATE, SECONDS = 100, 10, 15


@dataclass
class Use:
    pss_mib: float
    cpu_s: float


def follow_with(bench: Bench, label: str, commands: list[Argv], names: list[str]) -> Use:
    """Runs the clients until every host has been heard, and for SECONDS more."""
    prints_lines = "status" not in commands[0]
    paths = [bench.folder / f"{label}.{number}" for number in range(len(commands))]
    clients = []

    def all_are_heard() -> bool:
        if len(paths) > 1:
            return all(path.stat().st_size for path in paths)
        text = paths[0].read_text()
        if not prints_lines:
            latest = text.splitlines()[-1] if text.endswith("\n") else '{"hosts": []}'
            states = [service["state"] for host in json.loads(latest)["hosts"]
                      for service in host["services"]]
            return states.count("ready") == HOSTS
        return all(name in text for name in names)

    def count_lines() -> int:
        return sum(path.read_bytes().count(b"\n") for path in paths)

    try:
        for argv, path in zip(commands, paths):
            with path.open("wb") as output:
                clients.append(subprocess.Popen(
                    argv, env={**bench.env, "PYTHONUNBUFFERED": "1"}, stdin=subprocess.DEVNULL,
                    stdout=output, start_new_session=True))
        wait_for(all_are_heard, f"{label} to hear every host")
        before = count_lines()
        time.sleep(SECONDS)
        pids = [client.pid for client in clients]
        use = Use(cpu_s=cpu_seconds(*pids), pss_mib=memory_mib("Pss", *pids))
        if prints_lines and count_lines() - before < 0.9 * HOSTS * RATE * SECONDS:
            raise RuntimeError(f"{label} printed only {count_lines() - before} lines")
        return use
    finally:
        for client in clients:
            os.killpg(client.pid, 15)
            client.wait()


def follow(bench: Bench) -> None:
    """100 hosts at 10 lines a second, connect and 15 s; real collectors, curve25519"""
    server = bench.server("gpu")
    names = server.fan(HOSTS)
    options = ["-F", str(bench.lab.ssh_config), "-oKexAlgorithms=curve25519-sha256"]
    journalctl = f"journalctl -q -f -u {UNIT}"
    coldwatch = bench.watching(names, "logs", "--follow", "--lines", "10")
    with server.logging(RATE):
        first = follow_with(bench, "first", [coldwatch], names)
        again = follow_with(bench, "again", [coldwatch], names)
        status = follow_with(bench, "status",
                             [bench.watching(names, "status", "--json", "--follow")], names)
        ssh = follow_with(bench, "ssh", [["ssh", "-n", *options, name, journalctl]
                                         for name in names], names)
        clush = follow_with(bench, "clush", [["clush", "-n", f"-f{HOSTS}", "-o", " ".join(options),
                                              "-w", ",".join(names), journalctl]], names)
    for label, use in ("100 ssh", ssh), ("clush", clush):
        bench.table.add(f"{label}: PSS", use.pss_mib, "MiB")
        bench.table.add(f"{label}: CPU", use.cpu_s, "s")
    bench.table.add("coldwatch logs: PSS", again.pss_mib, "MiB", ssh.pss_mib / 6)
    bench.table.add("coldwatch logs: CPU", again.cpu_s, "s", 0.4 * ssh.cpu_s)
    bench.table.add("coldwatch logs: CPU with nothing cached", first.cpu_s, "s", 0.8 * ssh.cpu_s)
    bench.table.add("coldwatch status --json --follow: CPU", status.cpu_s, "s", 0.5 * ssh.cpu_s)

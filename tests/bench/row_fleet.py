"""What a large fleet costs, with the dashboard open."""
import contextlib
import itertools
import os
import random
import re
import resource
import time
from dataclasses import dataclass
from typing import Iterator

from hosts import Bench, Server, compile_program
from measure import cost_of, cpu_seconds, memory_mib, percentile, wait_for
from row_load import CALM_S
from row_screen import add_line_delays, line_delays_ms
from screen import Screen

FLEET = int(os.environ.get("BENCH_HOSTS", 1000))
STEADY_S = 48


@dataclass
class Fleet:
    bench: Bench
    real: Server
    light: Server
    names: list[str]

    def wait_until_left(self) -> None:
        wait_for(lambda: int(self.light.sh("pgrep -c sshd")) < 5, "the sessions to end")


def make_fleet(bench: Bench, count: int) -> Fleet:
    real, light = bench.server("real"), bench.server("gpu")
    for server in real, light:
        server.add_gpus()
        server.log_at_once(1000)
    light.sh("systemctl set-property ssh TasksMax=infinity")
    names = [real.name, *light.fan(count - 1)]
    light.lighten(bench.folder)
    with Screen(bench.watching(names[1:2]), bench.env) as screen:  # Fills its store of answers.
        screen.shows("READY")
        screen.watch(3)
    return Fleet(bench, real, light, names)


def key_delays_ms(screen: Screen, count: int) -> list[float]:
    """From a key that moves the selection to the frame that names the newly selected host."""
    def selected(text: str) -> list[str]:
        return re.findall(r"[┏▶] (\S+)", text)

    dice, delays = random.Random(1), []
    for key in itertools.islice(itertools.cycle("lh"), count):
        before = selected(screen.text())
        pressed = screen.press(key)
        delays.append(1000 * (screen.until(lambda text: selected(text) != before, 10) - pressed))
        screen.watch(dice.uniform(0.01, 0.04))
    return delays


def seconds_until_ready(screen: Screen, count: int) -> float:
    return screen.until(lambda text: re.search(f" ({count}|{count:,}) ready", text),
                        60 + count / 2) - screen.began


@contextlib.contextmanager
def ahead_of_far_ends(*pids: int) -> Iterator[None]:
    """Thousands of far ends fill both cores in bursts, and real ones would use neither. `nice` is
    no help where the kernel shares the cores out by session."""
    for pid in pids:
        os.sched_setscheduler(pid, os.SCHED_RR | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    try:
        yield
    finally:
        for pid in pids:
            os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))


def add_key_delays(bench: Bench, label: str, screen: Screen, most_ms: float | None) -> None:
    keys = key_delays_ms(screen, 600)
    bench.table.add(f"{label}, median", percentile(keys, 0.5), "ms")
    bench.table.add(f"{label}, 99th percentile of 600", percentile(keys, 0.99), "ms", most_ms)


def measure(fleet: Fleet, count: int, most_mib: float | None, most_cpu: float | None) -> None:
    bench, label = fleet.bench, f"{count:,} hosts"
    add = bench.table.add
    with Screen(bench.watching(fleet.names[:count]), bench.env) as screen:
        add(f"{label}: all ready after", seconds_until_ready(screen, count), "s")
        screen.watch(CALM_S if most_cpu else 10)
        pid, bytes_before = screen.child.pid, screen.bytes_taken
        cpu_before = cpu_seconds(pid)
        screen.watch(STEADY_S)
        cpu = (cpu_seconds(pid) - cpu_before) / STEADY_S
        written = (screen.bytes_taken - bytes_before) / STEADY_S
        add_key_delays(bench, f"{label}: key to paint", screen, 16 if count <= FLEET else None)
        if count > FLEET:
            with ahead_of_far_ends(pid, os.getpid()):
                add_key_delays(bench, f"{label}: the same ahead of the far ends", screen, 16)
        add(f"{label}: resident memory", memory_mib("Rss", pid), "MiB", most_mib)
        add(f"{label}: CPU", 100 * cpu, "% of core", most_cpu)
        add(f"{label}: to the terminal", written / 1000, "KB/s")
        seconds_until_ready(screen, count)
        screen.press("\r")
        add_line_delays(bench, f"{label}: line to log view", line_delays_ms(fleet.real, screen, 15))
    fleet.wait_until_left()


def fleet(bench: Bench) -> None:
    """Hosts with 8 GPUs and a log line a second, dashboard open; light far ends but for one"""
    made = make_fleet(bench, FLEET)
    measure(made, FLEET // 10, None, None)
    measure(made, FLEET, 100, 6)


def large_fleet(bench: Bench) -> None:
    """The same with five times the hosts, under one Host pattern"""
    made = make_fleet(bench, 5 * FLEET)
    config, first = bench.lab.ssh_config, f"Host {made.names[1]}\n"
    before, _, stanzas = config.read_text().partition(first)
    config.write_text(f"{before}Host {made.light.name}-*\n{stanzas.partition('Host ')[0]}")
    measure(made, 5 * FLEET, 500, 30)


def connect(bench: Bench) -> None:
    """Until all of those hosts are judged, beside bare libssh logins to the same far ends"""
    made = make_fleet(bench, FLEET)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    program = compile_program("bare_logins", bench.folder, "-lssh", "-pthread")
    bare = cost_of([str(program), made.light.host.address, str(bench.lab.folder / "key"),
                    str(FLEET)], bench.env).wall_s
    bench.table.add(f"{FLEET:,} bare logins", bare, "s")
    for label in "with nothing cached", "again":
        made.wait_until_left()
        time.sleep(1)
        with Screen(bench.watching(made.names), bench.env) as screen:
            bench.table.add(f"all ready, {label}", seconds_until_ready(screen, FLEET), "s",
                            1.5 * bare)

"""The dashboard: how soon it paints, and what a large fleet costs."""
import itertools
import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from hosts import UNIT, Bench, Server
from measure import Argv, cpu_seconds, memory_mib, percentile
from screen import Screen

FOOTER = "q quit"  # The last thing that a frame paints.
LARGE_FLEET = int(os.environ.get("BENCH_HOSTS", 1000))
STEADY_S = 20


def first_frame(bench: Bench) -> None:
    """From exec to the whole first frame: the median of 11"""
    def add(what: str, argv: Argv) -> None:
        delays = []
        for _ in range(11):
            with Screen(argv, bench.env) as screen:
                delays.append(screen.shows(FOOTER) - screen.began)
            time.sleep(0.1)
        bench.table.add(what, 1000 * percentile(delays, 0.5), "ms", 50)

    names = bench.server("gpu").fan(1000)
    add("demo", bench.coldwatch("demo"))
    add("4 hosts", bench.watching(names[:4]))
    add("1,000 hosts", bench.watching(names))


def line_delays_ms(server: Server, screen: Screen, count: int) -> list[float]:
    """From when a second journalctl on the host prints a line to when the screen shows it."""
    def printed(output: IO[bytes], mark: str) -> float:
        next(line for line in output if mark.encode() in line)
        return time.monotonic()

    follow = server.argv("sh", "-c",
                         f"journalctl -f -u {UNIT} -n 9 -o cat & read -r _; kill $! 2>/dev/null")
    dice, delays = random.Random(), []
    with server.voice() as voice, ThreadPoolExecutor(1) as pool, subprocess.Popen(
            follow, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as journal:
        assert journal.stdin and journal.stdout
        screen.watch(1.5)
        for _ in range(count):
            mark = "".join(dice.choices("ghjkmnpqrstvwxyz", k=12))
            heard = pool.submit(printed, journal.stdout, mark)
            voice.write(f"Remark {mark}\n".encode())
            delays.append(1000 * (screen.shows(mark) - heard.result(30)))
            screen.watch(dice.uniform(0, 0.1))
        journal.stdin.close()
    return delays


def add_line_delays(bench: Bench, where: str, delays: list[float]) -> None:
    bench.table.add(f"{where}, median", percentile(delays, 0.5), "ms")
    bench.table.add(f"{where}, slowest of {len(delays)}", max(delays), "ms", 100)


def line(bench: Bench) -> None:
    """From journalctl printing a line to the screen showing it, on one host"""
    server = bench.server("gpu")
    server.add_gpus()
    with Screen(bench.watching([server.name]), bench.env) as screen:
        screen.shows("READY")
        add_line_delays(bench, "on the card", line_delays_ms(server, screen, 25))
        screen.press("\r")
        add_line_delays(bench, "in the log view", line_delays_ms(server, screen, 25))


def flood(bench: Bench) -> None:
    """A line of one host, while a log file of another grows by 50 MB/s for 20 s"""
    calm, loud = bench.server("calm"), bench.server("loud")
    loud.flood("/var/tmp/flood.log", 20)
    flooding = {"log": "/var/tmp/flood.log", "process": "steady-load flood", "engine": "sglang"}
    argv = bench.watching_hosts({"name": calm.name, "services": [UNIT]},
                                {"name": loud.name, "services": [flooding]})
    with Screen(argv, bench.env) as screen:
        screen.until(lambda text: "READY" in text and "STARTING" in text)
        before = memory_mib("Rss", screen.child.pid)
        screen.shows("was served")
        add_line_delays(bench, "on the other card", line_delays_ms(calm, screen, 25))
        screen.shows("CUDA out of memory")
        while "is over" not in loud.sh("tail -n 1 /var/tmp/flood.log"):
            screen.watch(1)
        bench.table.add("memory gained in the flood", memory_mib("Rss", screen.child.pid) - before,
                        "MiB")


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


def fleet(bench: Bench) -> None:
    """Hosts with 8 GPUs and a log line a second, dashboard open; light far ends but for one"""
    real, light = bench.server("real"), bench.server("gpu")
    for server in real, light:
        server.add_gpus()
        server.log_at_once(1000)
    names = [real.name, *light.fan(LARGE_FLEET - 1)]
    light.lighten(bench.folder)
    with Screen(bench.watching(names[1:2]), bench.env) as screen:  # Fills its store of answers.
        screen.shows("READY")
        screen.watch(3)

    add, per_host_cpu, per_host_kib = bench.table.add, None, None
    for count in LARGE_FLEET // 10, LARGE_FLEET:
        is_large, label = count == LARGE_FLEET, f"{count:,} hosts"
        with Screen(bench.watching(names[:count]), bench.env) as screen:
            ready = screen.until(lambda text: re.search(f" ({count}|{count:,}) ready", text), 400)
            add(f"{label}: all ready after", ready - screen.began, "s")
            screen.watch(5)
            pid, bytes_before = screen.child.pid, screen.bytes_taken
            cpu_before = cpu_seconds(pid)
            screen.watch(STEADY_S)
            cpu = (cpu_seconds(pid) - cpu_before) / STEADY_S
            written = (screen.bytes_taken - bytes_before) / STEADY_S
            keys = key_delays_ms(screen, 300)
            resident = memory_mib("Rss", pid)
            add(f"{label}: resident memory", resident, "MiB", 100 if is_large else None)
            add(f"{label}: CPU", 100 * cpu, "% of core", 15 if is_large else None)
            add(f"{label}: memory per host", 1024 * resident / count, "KiB", per_host_kib)
            add(f"{label}: CPU per host", 1e6 * cpu / count, "µs/s", per_host_cpu)
            per_host_kib, per_host_cpu = 1024 * resident / count, 1e6 * cpu / count
            add(f"{label}: to the terminal", written / 1000, "KB/s")
            add(f"{label}: key to paint, median", percentile(keys, 0.5), "ms")
            add(f"{label}: key to paint, 99th percentile of 300", percentile(keys, 0.99), "ms", 16)
            screen.press("\r")
            add_line_delays(bench, f"{label}: line to log view", line_delays_ms(real, screen, 15))


def idle(bench: Bench) -> None:
    """Bytes to the terminal while every host is ready and logs nothing"""
    server = bench.server("gpu")
    server.add_gpus()
    names = server.fan(12)
    with Screen(bench.watching(names), bench.env) as screen:
        screen.shows("12 ready")
        screen.watch(2)
        before = screen.bytes_taken
        screen.watch(10)
        bench.table.add("12 hosts as cards", (screen.bytes_taken - before) / 10 / 1000, "KB/s", 2)

"""The dashboard: how soon it paints, and what a large fleet costs."""
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from hosts import UNIT, Bench, Server
from measure import Argv, memory_mib, percentile
from screen import Screen

FOOTER = "q quit"  # The last thing that a frame paints.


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

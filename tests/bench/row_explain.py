"""Reading a long saved log, beside grep and lnav."""
import json
import time
from pathlib import Path

from hosts import Bench
from logs import JOURNALCTL_STAMP, STAMP, serving_blocks, stamped
from measure import cost_of, median_cost

MILLION = 10**6
PATTERNS = "out of memory|NCCL error|Traceback|ready to roll"
JOURNALCTL_PREFIX = f"{JOURNALCTL_STAMP} gpu01 python[41200]: "
START = ("server_args=ServerArgs(model_path='/srv/models/Qwen3-32B', tp_size=2)",
         "The server is fired up and ready to roll!")
ERROR = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
CRASH = ("Scheduler hit an exception: Traceback (most recent call last):", ERROR,
         "Received sigquit from a child process. It usually means the child failed.")


def write_log(path: Path, lines: int, prefix: str = "") -> str:
    """A start, that many lines with an error after every 10,000, and a crash."""
    def said(seconds: float, *texts: str) -> str:
        return stamped("".join(f"{prefix}[{STAMP}] {text}\n" for text in texts), seconds)

    begin = time.time() - lines / 100
    with path.open("w") as log:
        log.write(said(begin, *START))
        for number, block in enumerate(serving_blocks(lines, begin, 1, prefix)):
            log.write(block + (said(begin + number, ERROR) if number % 100 == 50 else ""))
        log.write(said(begin + lines / 100, *CRASH))
    return str(path)


def explain(bench: Bench) -> None:
    """A million lines in the page cache: the median of 3"""
    add, env, path = bench.table.add, bench.env, bench.folder / "big.log"
    for label, prefix in ("as journalctl prints it", JOURNALCTL_PREFIX), ("plain", ""):
        log = write_log(path, MILLION, prefix)
        grep = median_cost(["grep", "-E", PATTERNS, log], env)
        lnav = median_cost(["lnav", "-n", "-c", f":filter-in {PATTERNS}", log], env)
        ours = median_cost(bench.coldwatch("explain", "--json", log), env)
        if json.loads(ours.output)["cause"] != "gpu_oom":
            raise RuntimeError(f"explain did not find the error: {ours.output}")
        add(f"{label}: grep -E, CPU", grep.cpu_s, "s")
        add(f"{label}: lnav, wall", lnav.wall_s, "s")
        add(f"{label}: lnav, peak memory", lnav.peak_mib, "MiB")
        add(f"{label}: explain, wall", ours.wall_s, "s", lnav.wall_s / 2)
        add(f"{label}: explain, CPU", ours.cpu_s, "s", 3 * grep.cpu_s)
        add(f"{label}: explain, peak memory", ours.peak_mib, "MiB", 32)
    large = cost_of(bench.coldwatch("explain", "--json", write_log(path, 10 * MILLION)), env)
    add("ten million lines: CPU, against one million", large.cpu_s / ours.cpu_s, "times", 11)
    add("ten million lines: peak memory", large.peak_mib, "MiB", 32)

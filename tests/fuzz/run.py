"""Runs the fuzz targets one after another: run.py BUILD_FOLDER SECONDS [TARGET...]

With 0 seconds, each makes a fixed number of runs from a fixed seed and the tree's inputs alone.
Otherwise what a run has learnt is kept in BUILD_FOLDER/corpus for the next.
"""
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CASES = ROOT / "tests/cases"


def files(*globs: str) -> Callable[[], Iterator[bytes]]:
    return lambda: (path.read_bytes() for glob in globs for path in sorted(ROOT.glob(glob)))


def logs() -> Iterator[bytes]:
    """Each case in stretches, since short inputs run faster."""
    for log in files("tests/cases/logs/*.log")():
        rows = [row[:400] + b"\n" for row in log.split(b"\n")]
        yield b"".join(rows[:20])
        yield b"".join(rows[:3] + rows[-25:])


def journal_entry(message: bytes) -> bytes:
    text = message.decode(errors="replace")
    return json.dumps({"__CURSOR": "s=1;i=1f;b=2", "__REALTIME_TIMESTAMP": "1780000000000000",
                       "__MONOTONIC_TIMESTAMP": "5", "_BOOT_ID": "b1", "UNIT": ["a", None],
                       "SYSLOG_IDENTIFIER": "kernel",
                       "MESSAGE": text if text.isprintable() else list(message)}).encode()


def journal_entries() -> Iterator[bytes]:
    for row in (CASES / "kernel-lines.tsv").read_bytes().splitlines():
        yield journal_entry(row.split(b"\t")[-1])
    yield journal_entry(b"\x1b[1m 40%\r 50%\0")
    yield journal_entry(b"whole") + b'\ni=1f;m=2a;t=3b "short\\u001b"\ni=20;m=2b;t=3c [13,0]'


def saved_logs() -> Iterator[bytes]:
    yield from logs()
    log = (CASES / "logs/llamacpp-port-in-use.log").read_text()
    rows = log.encode().splitlines()
    yield log.encode("utf-16")
    yield b"\n".join(map(journal_entry, rows))
    yield b"".join(b"__CURSOR=s=1\n__REALTIME_TIMESTAMP=1780000000000000\nMESSAGE\n" +
                   struct.pack("<Q", len(row)) + row + b"\n_PID=1\n\n" for row in rows)
    yield json.dumps({"log": log, "time": "2026-03-06T14:02:11.1Z"}).encode()
    for prefix in (b"Mar 06 14:02:11 gpu01 python[42]: ", b"[  812.123456] gpu01 systemd[1]: ",
                   b"llm-1  | 2026-03-06T14:02:11.123456789+01:00 ", b"[pod/llm-0/server] "):
        yield b"".join(prefix + row + b"\n" for row in rows)
    for prefixes in (b"0: ", b"1: "), (b"[pod/llm-0/server] ", b"[pod/llm-1/server] "):
        yield b"".join(prefix + row + b"\n" for row in rows for prefix in prefixes)
    yield b" 0: " + b"x" * 1024 + b"\n10: other\n 0: the rest of a line that srun cut\n" * 3


def argument_dumps() -> Iterator[bytes]:
    for log in files("tests/cases/logs/*.log")():
        rows = log.split(b"\n")
        for at, row in enumerate(rows):
            if re.search(rb"server_args=|args: |with config|server config|Args \{|LLM Args", row):
                engine = (b"python -m sglang.launch_server" if b"server_args" in row
                          else b"vllm serve m")
                yield b"\n".join([engine + b" --tp 2 --x='{\"a\": 1}'", b"tp_size>=2",
                                  *(row[:1500] for row in rows[at:at + 8])])


def nvidia_smi_answers() -> Iterator[bytes]:
    gpus = ("--query-gpu=index,count,uuid,pci.bus_id,memory.used,memory.total,utilization.gpu,"
            "power.draw,power.limit,temperature.gpu,fan.speed,pstate,"
            "clocks_throttle_reasons.active,"
            "ecc.errors.uncorrected.volatile.total,mig.mode.current,pstate,driver_version,name")
    processes = "--query-compute-apps=gpu_uuid,pid,used_memory,process_name"
    for case in sorted(CASES.glob("gpu/*.json")):
        if not json.loads(case.read_text()).get("hang"):
            yield b"".join(subprocess.run(
                [sys.executable, ROOT / "tests/e2e/bin/nvidia-smi", "--format=csv,noheader,nounits",
                 query],
                env={"NVIDIA_SMI_STATE": case}, stdout=subprocess.PIPE).stdout
                for query in (gpus, processes))


def profiles() -> Iterator[bytes]:
    for name, case in (("llamacpp", "llamacpp-port-in-use"), ("tgi", "tgi-shard-behind")):
        yield ((ROOT / f"core/engines/profiles/{name}.json").read_bytes() + b"\f" +
               (CASES / f"logs/{case}.log").read_bytes()[-1500:])


def recordings() -> Iterator[bytes]:
    """The sample, thinned to the first few and the last event of each kind."""
    rows = (ROOT / "tests/samples/recording-v1.jsonl").read_bytes().splitlines(keepends=True)
    kinds = [json.loads(row).get("e") for row in rows]
    for first in (1, 3):
        yield b"".join(row for at, (row, kind) in enumerate(zip(rows, kinds))
                       if kinds[:at].count(kind) < first or kind not in kinds[at + 1:])
    yield from files("tests/fuzz/seeds/recording/*")()


def exec_answers() -> Iterator[bytes]:
    def frame(first: int, payload: bytes) -> bytes:
        size = len(payload)
        return (bytes([first, size]) if size < 126 else
                struct.pack(">BBH", first, 126, size)) + payload

    upgraded = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
    talk = (frame(0x82, b"\x010 hello\n" * 20) + frame(0x89, b"ping") + frame(0x02, b"\x02sh: ") +
            frame(0x80, b"not found\n"))
    for status in ({"status": "Success"}, {"status": "Failure", "message": "no such container"},
                   {"details": {"causes": [{"reason": "ExitCode", "message": "3"}]}}):
        yield (upgraded + talk + frame(0x82, b"\x03" + json.dumps(status).encode()) +
               frame(0x88, struct.pack(">H", 1000)))
    for code in 403, 500:
        yield b'HTTP/1.1 %d No\r\n\r\n20\r\n{"message": "it is not running"}' % code


class Target(NamedTuple):
    brief_runs: int
    derived_seeds: Callable[[], Iterable[bytes]] = list  # Beside those in seeds/NAME.


TARGETS = {
    "framing": Target(5000),
    "journal": Target(10000, journal_entries),
    "nvidia_smi": Target(5000, nvidia_smi_answers),
    "replies": Target(5000),
    "lines": Target(2000, logs),
    "stacks": Target(5000),
    "collector": Target(500),
    "saved_log": Target(2000, saved_logs),
    "arguments": Target(2000, argument_dumps),
    "profile": Target(200, profiles),
    "fleet_file": Target(5000, files("hosts.example.json")),
    "targets": Target(300),
    "pod": Target(3000),
    "pod_log": Target(3000),
    "pod_page": Target(1000, files("tests/fuzz/seeds/pod_log/*")),
    "pod_exec": Target(1000, exec_answers),
    "cluster": Target(300),
    "slurm": Target(1000),
    "jobs": Target(300),
    "theme": Target(1000, files("themes/*.json")),
    "known_hosts": Target(2000),
    "ssh_settings": Target(5000),
    "history": Target(2000, files("tests/samples/history-*.json")),
    "unfinished": Target(200),
    "recording": Target(1000, recordings),
    "replay": Target(100, recordings),
    "input": Target(5000),
}


def fuzz(build: Path, name: str, seconds: int, scratch: Path) -> bool:
    target = TARGETS[name]
    seeds = scratch / "seeds"
    corpus = build / "corpus" / name if seconds else scratch / "corpus"
    findings = build / "findings" / name
    for folder in (seeds, corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate([*files(f"tests/fuzz/seeds/{name}/*")(), *target.derived_seeds()]):
        (seeds / str(index)).write_bytes(seed)
    length = ([f"-max_total_time={seconds}"] if seconds else
              [f"-runs={target.brief_runs}", "-seed=1", "-reload=0", "-use_cmp=0"])
    began = time.monotonic()
    done = subprocess.run(
        [str(build / "tests/fuzzer"), f"--target={name}", *length, f"-dict={HERE}/words.dict",
         "-max_len=16384", "-timeout=60", "-rss_limit_mb=1024", "-malloc_limit_mb=256",
         f"-artifact_prefix={findings}/", str(corpus), str(seeds)],
        env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=32",
             "UBSAN_OPTIONS": "print_stacktrace=1"},
        stderr=subprocess.PIPE, text=True, errors="replace")
    progress = list(re.finditer(r"^#(\d+)\t.* cov: (\d+) .*\n", done.stderr, re.MULTILINE))
    runs, edges = progress[-1].groups() if progress else (0, 0)
    print(f"fuzz {name}: {'FAILED' if done.returncode else 'passed'}, {runs} runs, {edges} edges, "
          f"{time.monotonic() - began:.0f} s", flush=True)
    if done.returncode:
        report = done.stderr[progress[-1].end() if progress else 0:].splitlines()
        print(*[line for line in report if "fuzzer::" not in line][:60], sep="\n")
        print(f"The input is in {findings}. Mend the fault, and copy it to "
              f"tests/fuzz/seeds/{name}/.",
              flush=True)
    return done.returncode == 0


def main(build: str, seconds: str, *names: str) -> int:
    if unknown := set(names) - set(TARGETS):
        sys.exit(f"no such target: {', '.join(sorted(unknown))}; there are {', '.join(TARGETS)}")
    failures = 0
    for name in names or TARGETS:
        with tempfile.TemporaryDirectory(prefix="coldwatch-fuzz-") as scratch:
            failures += not fuzz(Path(build).resolve(), name, int(seconds), Path(scratch))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

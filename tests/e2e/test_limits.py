"""Past each limit of docs/limits.md comes a refusal or a marked cut, in little time and memory."""
import json
import re
import resource
import subprocess

import pytest

from rig import CASES, ROOT, services

CAP_MIB = 512
MIB = 1 << 20


@pytest.fixture
def capped(coldwatch):
    """Runs a command with bounded memory and CPU time, and gives its exit status and output."""
    coldwatch.env["ASAN_OPTIONS"] += f":hard_rss_limit_mb={CAP_MIB}:quarantine_size_mb=16"
    is_sanitized = b"__asan_init" in coldwatch.binary.read_bytes()

    def bound():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        if not is_sanitized:  # ASan reserves terabytes of addresses.
            resource.setrlimit(resource.RLIMIT_AS, (CAP_MIB * MIB,) * 2)

    def run(*args):
        done = subprocess.run(coldwatch.argv(args), env=coldwatch.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              preexec_fn=bound, start_new_session=True, timeout=600)
        return done.returncode, done.stdout

    return run


def fleet(**keys):
    return json.dumps({"hosts": [{"name": "a", **keys}]})


def many(count, pattern="n{}"):
    return [pattern.format(index) for index in range(count)]


FLEET_FILES = {
    "size": (lambda: " " * (8 * MIB + 1), "limit of 8,388,608 bytes"),
    "nesting": (lambda: "[" * MIB, "limit of 64 levels"),
    "values": (lambda: "[" + "0," * (4 * MIB - 2) + "0]", "limit of 500,000 values"),
    "one range": (lambda: fleet(name="g[1-999999999]"), "limit of 10,000"),
    "ranges multiplied": (lambda: fleet(name="[1-99]" * 8), "limit of 10,000"),
    "ranges added": (lambda: json.dumps({"hosts": many(999, "g{}-[1-9999]")}), "limit of 10,000"),
    "hosts": (lambda: json.dumps({"hosts": many(10001)}), "limit of 10,000"),
    "ranges in a name": (lambda: fleet(name="[1]" * 9), "limit of 8 ranges"),
    "name": (lambda: fleet(name="n" * 256), "limit of 255 bytes"),
    "services": (lambda: fleet(services=many(257)), "256"),
    "expectations": (lambda: fleet(services=[{"unit": "u", "expect": dict.fromkeys(many(257), 1)}]),
                     "256"),
    "command": (lambda: fleet(services=[{"log": "/l", "start": "x" * 16385}]),
                "limit of 16384 bytes"),
    "via": (lambda: fleet(via=many(65)), "64"),
    "tags": (lambda: fleet(tags=many(65)), "64"),
    "all services": (lambda: fleet(name="g[1-9999]", services=many(6)), "limit of 50,000"),
    "expanded": (lambda: fleet(name="g[1-9999]", via=["env", *["w" * 4000] * 2]),
                 "limit of 64 MiB"),
    "keys": (lambda: fleet(**dict.fromkeys(many(100000), 1)), "unknown key"),
}


@pytest.mark.parametrize("case", FLEET_FILES)
def test_a_fleet_file_past_a_limit_is_refused(coldwatch, capped, case):
    text, reason = FLEET_FILES[case]
    path = coldwatch.home / "hosts.json"
    path.write_text(text())
    status, said = capped("status", "-c", path)
    assert status == 2 and reason in said and str(path) in said, said


@pytest.mark.parametrize("args, reason", [
    (["status", "g[1-999999999]"], "limit of 10,000"),
    (["status", "g[1-6000]", "h[1-6000]"], "limit of 10,000"),
    (["status", "g/u[1-257]"], "256"),
    (["status", "g[1-9999]/u[1-256]"], "limit of 50,000"),
    (["demo", "--hosts", "10001"], "10,?000"),
    (["status", "-c", "/dev/zero"], "limit of 8,388,608 bytes"),
    (["report", "/dev/zero"], "recording"),
], ids=str)
def test_a_command_line_past_a_limit_is_refused(capped, args, reason):
    status, said = capped(*args)
    assert status == 2 and re.search(reason, said), said


@pytest.mark.parametrize("text, reason", [
    (lambda: " " * (8 * MIB + 1), "limit of 8,388,608 bytes"),
    (lambda: "[" * MIB, "limit of 64 levels"),
    (lambda: json.dumps({"version": 1, "name": "mine", "rules": [{"text": t} for t in many(1025)]}),
     "1024"),
], ids=["size", "nesting", "rules"])
def test_a_profile_past_a_limit_is_refused(coldwatch, capped, text, reason):
    path = coldwatch.home / "config/coldwatch/engines/mine.json"
    path.parent.mkdir(parents=True)
    path.write_text(text())
    status, said = capped("explain", CASES / "logs/llamacpp-ready.log")
    assert status == 2 and reason in said and str(path) in said, said


RECORDINGS = {
    "line": (lambda: '{"t":0,"e":"log","text":"' + "x" * 5 * MIB + '"}', "4 MiB"),
    "nesting": (lambda: '{"t":0,"e":"log","x":' + "[" * MIB, "not an event"),
    "values": (lambda: '{"t":0,"e":"gpus","items":[' + "0," * (2 * MIB - 99) + "0]}", "at most 64"),
    "hosts": (lambda: '{"t":0,"e":"host","h":20000}', "0 to 19999"),
    "services": (lambda: '{"t":0,"e":"service","s":1000}', "0 to 999"),
    "gpus": (lambda: json.dumps({"t": 0, "e": "gpus", "items": [{}] * 65}), "at most 64"),
    "fleet": (lambda: "\n".join(json.dumps({"t": 0, "e": "unit", "h": host, "s": service})
                                for host in range(100) for service in range(400)), "128 MiB"),
}


@pytest.mark.parametrize("case", RECORDINGS)
def test_a_recording_plays_up_to_what_is_past_a_limit(coldwatch, capped, case):
    text, reason = RECORDINGS[case]
    path = coldwatch.home / "recording"
    head = (ROOT / "tests/samples/recording-v1.jsonl").read_text().splitlines(keepends=True)[:4]
    path.write_text("".join(head) + text() + "\n")
    status, said = capped("report", path)
    assert status == 0 and reason in said, said


def long_lines():
    """Each is what some pattern or parser looks for, over and over."""
    parts = ["api_key=", "api_key=[", "--api-key ", "://a:", "Bearer ", "\x1b]", "\x1b[", "Error: ",
             " ",
             "CUDA out of memory ", "1%|", "server_args=ServerArgs(a=(", "a", "1", "[", "\"token\"",
             "\xff"]
    return b"".join((part * (300000 // len(part))).encode("latin-1") + b" @\n" for part in parts)


@pytest.mark.parametrize("name",
                         ["sglang-graph-capture-oom", "vllm-oom-weights", "llamacpp-cut-model"])
def test_a_saved_log_is_read_past_its_endless_lines(coldwatch, capped, name):
    rows = (CASES / f"logs/{name}.log").read_bytes().splitlines(keepends=True)
    path = coldwatch.home / "saved.log"
    with path.open("wb") as log:
        log.writelines([*rows[:8], long_lines(), *[b"x" * MIB] * 100, b"\n", *rows[8:]])
    status, said = capped("explain", "--json", path)
    assert status == 0 and json.loads(said)["state"] == "failed", said


def test_a_run_keeps_only_so_many_arguments_phases_and_ranks(coldwatch, capped):
    def line(text, rank=0):
        return f"[2026-03-06 14:02:11 TP{rank}] {text}\n"

    path = coldwatch.home / "saved.log"
    path.write_text(line(f"server_args=ServerArgs(long='{'x' * 5000}', "
                         f"{', '.join(many(3000, 'a{}=1'))})") +
                    (line("Load weight begin.") + line("Capture cuda graph begin.")) * 100 +
                    "".join(line("Init torch distributed begin.", rank) for rank in range(1000)) +
                    line("The server is fired up and ready to roll!"))
    status, said = capped("explain", "--json", path)
    found = json.loads(said)
    assert status == 0 and found["state"] == "ready" and len(found["phases"]) <= 64
    assert len(found["args"]) == 2000
    assert found["args"]["long"].endswith("x...") and len(found["args"]["long"]) < 4096


def local_log(coldwatch, text, **keys):
    log = coldwatch.home / "server.log"
    log.write_text(text)
    service = {"name": "s", "log": str(log), **keys}
    return log, coldwatch.fleet_file({"name": "here", "address": "local", "services": [service]})


def test_a_long_log_line_is_cut_with_a_mark_and_still_masked(coldwatch):
    log, path = local_log(coldwatch, "first\n")
    logs = coldwatch.spawn("logs", "--follow", "-c", path)
    logs.until(lambda: "first" in logs.stdout)
    with log.open("a") as file:
        file.write("api_key='" + "k\\'" * 100000 + "\n" + "x" * 300000 + "\nlast\n")
    logs.until(lambda: "last" in logs.stdout)
    _, secret, long, _ = logs.stdout.splitlines()
    assert "kk" not in secret and "k\\" not in secret
    kept, lost = re.search(r"(x+) \[line cut: (\d+) more bytes\]$", long).groups()
    assert len(kept) + int(lost) == 300000 and len(kept) <= 256 << 10


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"(\w{1,300}){2}\d", r"\w*\w{3}\d"])
def test_a_runaway_pattern_counts_as_no_match(coldwatch, capped, pattern):
    _, path = local_log(coldwatch, ("a" * 200000 + "!\n") * 2 + "last\n", ready=pattern)
    status, said = capped("status", "--json", "-c", path)
    assert status == 0 and services(json.loads(said))["here/s"]["state"] != "ready"
    assert capped("logs", "--grep", f"{pattern}|^last", "-c", path) == (0, "last\n")


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", " \t\n").rstrip().encode(),
    lambda text: text.replace("\n ", "\n\u00a0").encode(),
], ids=["bom-crlf", "utf-16", "utf-16-be", "cr", "trailing-blanks", "no-break-spaces"])
def test_a_fleet_file_reads_the_same_however_it_was_saved(coldwatch, save):
    text = ('// Ours\n{"hosts": [\n {"name": "zürich[1-2]", # both\n'
            ' "address": "local", "services": [],},\n]}\n')
    path = coldwatch.home / "hosts.json"
    path.write_bytes(save(text))
    assert [host["name"] for host in coldwatch.json("status", "-c", path)["hosts"]] == ["zürich1",
                                                                                        "zürich2"]

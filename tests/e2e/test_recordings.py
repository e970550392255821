"""Record, replay and report, through the real binary."""
import json
import signal
import subprocess

import pytest

from rig import ROOT, eventually

SAMPLE = ROOT / "tests/samples/recording-v1.jsonl"
SECRET = "made-up-key-7731"
CRASH = f"""\
[2026-03-06 14:02:12] server_args=ServerArgs(model_path='/m/tiny', api_key='{SECRET}', tp_size=1)
[2026-03-06 14:02:22] Load weight begin. avail mem=77.90 GB
[2026-03-06 14:02:25] Scheduler hit an exception: Traceback (most recent call last):
  File "loader.py", line 7, in load
    ``` <img src=x> \x1b]0;owned\x07
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 448.00 MiB. <b>@all</b>
"""


def holds(path, text):
    return path.exists() and text in path.read_text()


def test_a_demo_that_is_killed_replays_to_the_same_verdict(coldwatch):
    path = coldwatch.home / "demo.rec"
    demo = coldwatch.terminal("demo", "--scenario", "stuck-node", "--record", path)
    demo.shows("gpu03 is stuck in weights")
    eventually(lambda: holds(path, '{"t":1000,'))
    subprocess.run(["kill", f"-{signal.SIGKILL.value}", str(demo.pid)], check=True)
    demo.wait()
    path.write_bytes(path.read_bytes()[:-9])

    replay = coldwatch.terminal("replay", "--speed", "200", path)
    replay.shows("gpu03 is stuck in weights", "cut short")
    replay.press("q")
    assert replay.wait() == 0
    report = coldwatch.run("report", path)
    assert report.returncode == 0 and "gpu03 is stuck in weights" in report.stdout
    assert "cut short" in report.stdout
    assert not (coldwatch.home / "state/coldwatch/history").exists()


def test_a_live_crash_is_recorded_and_reported(coldwatch):
    log, path = coldwatch.home / "llm.log", coldwatch.home / "live.rec"
    log.write_text(CRASH)
    fleet = coldwatch.fleet_file({"name": "here", "address": "local", "services": [
        {"log": str(log), "name": "llm", "start": f"serve --api-key {SECRET}"}]})
    live = coldwatch.json("status", "-c", fleet, "--record", path)
    recorded = path.read_text()
    assert SECRET not in recorded and "\\u001b" not in recorded
    assert [json.loads(line) for line in recorded.splitlines()][0]["version"] == 1
    assert path.stat().st_mode & 0o077 == 0

    log.unlink()
    report = coldwatch.run("report", path)
    assert report.returncode == 0, report.stderr
    assert live["verdicts"][0]["text"] in report.stdout
    assert "````text\n[2026-03-06 14:02:25] Scheduler hit an exception" in report.stdout
    assert "448.00 MiB. `<b>@all</b>`" in report.stdout

    again = coldwatch.run("status", "-c", fleet, "--record", path)
    assert again.returncode == 2 and "exists" in again.stderr
    assert path.read_text() == recorded


def test_watching_goes_on_when_the_recording_cannot_grow(coldwatch):
    log, path = coldwatch.home / "llm.log", coldwatch.home / "live.rec"
    first, *rest = CRASH.splitlines(keepends=True)
    log.write_text(first + "a line that fills the disk\n" * 100)
    fleet = coldwatch.fleet_file({"name": "here", "address": "local",
                                  "services": [{"log": str(log)}]})
    status = coldwatch.spawn("status", "--follow", "--json", "-c", fleet, "--record", path)
    status.until(lambda: holds(path, "fills the disk"))
    limit = path.stat().st_size + 100_000
    subprocess.run(["prlimit", f"--pid={status.child.pid}", f"--fsize={limit}"], check=True)
    with log.open("a") as file:
        file.writelines(f"line {number} {'x' * 200}\n" for number in range(1000))
        file.flush()
        status.until(lambda: "has stopped" in status.stderr)
        file.writelines(rest)
    status.until_latest(lambda document: document["hosts"][0]["services"][0]["state"] == "failed")
    assert status.stderr.count("has stopped") == 1
    assert coldwatch.run("report", path).returncode == 0


def test_the_first_version_is_still_reported(coldwatch):
    report = coldwatch.run("report", SAMPLE)
    assert report.returncode == 0 and "edge/vllm failed in graph_capture" in report.stdout


@pytest.mark.parametrize("command", ["report", "replay"])
def test_a_log_is_no_recording(coldwatch, command):
    log = coldwatch.home / "llm.log"
    log.write_text(CRASH)
    terminal = coldwatch.terminal(command, log, size=(200, 30))
    assert terminal.wait() == 2
    terminal.shows("not a coldwatch recording", "coldwatch explain")

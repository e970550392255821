"""A group's restart that is interrupted, and the commands stop and start."""
import json
import shutil
import signal
import time

import pytest

from pair import FINISHING, Pair
from rig import ROOT, eventually
from sglang_player import Player


@pytest.fixture
def pair(coldwatch, lab):
    return Pair(coldwatch, lab)


def test_a_first_signal_or_a_timeout_finishes_the_starts(pair):
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        restart = pair.restart("--wait")
        restart.child.send_signal(number)
        restart.until(lambda: FINISHING in restart.stderr)
        if number != signal.SIGINT:
            restart.child.send_signal(number)
        pair.let_b_stop()
        assert restart.wait() == -number and pair.runs
        assert "b/sglang restarted" in restart.stdout
    restart = pair.restart("--timeout", "15")
    restart.until(lambda: f"timed out; {FINISHING}" in restart.stderr)
    pair.let_b_stop()
    assert restart.wait() == 124 and pair.runs
    assert "unfinished" not in pair.status().stderr


def test_a_second_interrupt_or_a_kill_leaves_the_command_that_starts_them(pair):
    restart = pair.restart()
    assert "unfinished" not in pair.status().stderr
    restart.child.send_signal(signal.SIGINT)
    restart.until(lambda: FINISHING in restart.stderr)
    restart.child.send_signal(signal.SIGINT)
    assert restart.wait() == -signal.SIGINT
    pair.let_b_stop()
    pair.run_suggested(restart.stderr)

    restart = pair.restart()
    restart.child.kill()
    restart.wait()
    pair.let_b_stop()
    said = pair.status().stderr
    assert all(f"{name}/sglang: a restart was left unfinished" in said for name in "ab")
    pair.run_suggested(said)
    assert "unfinished" not in pair.status().stderr


def test_it_waits_for_a_link_that_stalls(pair):
    restart = pair.restart()
    follow = pair.coldwatch.spawn("status", "--follow", "-c", pair.fleet, "b")
    follow.until(lambda: "stopping" in follow.stdout)
    pair.b.host.cut()
    pair.let_b_stop()
    follow.until(lambda: "stopped answering" in follow.stdout)
    assert restart.child.poll() is None and not pair.a.is_active
    pair.b.host.heal()
    assert restart.wait() == 0 and pair.runs, restart.stderr


def test_quitting_the_dashboard_finishes_the_starts(coldwatch, pair):
    screen = coldwatch.terminal("-c", pair.fleet)
    screen.until(lambda text: text.count("READY") == 2)
    screen.press("R")
    screen.shows("Restart 2 services of k2?")
    time.sleep(1)  # A question takes no answer in the moment that it appears.
    screen.press("y")
    pair.await_midway()
    screen.press("C-c")
    screen.shows(FINISHING)
    pair.let_b_stop()
    assert screen.wait() == 0 and pair.runs
    screen.shows("b/sglang restarted")


def test_stop_and_start_add_to_an_audit_file_of_version_1(coldwatch, lab):
    player = Player(lab.up("gpu01")[0])
    player.start()
    sample = ROOT / "tests/samples/audit-v1.log"
    audit = coldwatch.home / "state/coldwatch/audit.log"
    audit.parent.mkdir(parents=True)
    shutil.copy(sample, audit)
    assert coldwatch.run("stop", player.target).returncode == 2 and player.is_active
    assert coldwatch.run("stop", "--yes", player.target).returncode == 0 and not player.is_active
    assert coldwatch.run("start", "--yes", "--wait", player.target).returncode == 0
    run_id = player.run_id
    assert coldwatch.run("start", "--yes", player.target).returncode == 0
    assert player.run_id == run_id

    assert audit.read_text().startswith(sample.read_text())
    entries = [json.loads(line) for line in audit.read_text().splitlines()]
    old, new = entries[:-4], entries[-4:]
    assert [(entry["action"], entry["result"]) for entry in new] == [
        ("stop", "sent"), ("stop", "accepted"), ("start", "sent"), ("start", "accepted")]
    for entry in new:
        model = next(other for other in old if other["result"] == entry["result"])
        assert entry["version"] == 1 and set(entry) | {"user"} == set(model)


def test_a_listed_host_keeps_the_name_of_a_newer_command(coldwatch):
    assert "stop needs TARGET" in coldwatch.run("stop").stderr
    fleet = coldwatch.fleet_file({"name": "stop"}, {"name": "status"})
    for words in ["stop"], ["--", "status"]:
        coldwatch.terminal("-c", fleet, *words).shows("1 host", words[-1])
    done = coldwatch.run("stop", "--yes", "-c", fleet, "stop")
    assert done.returncode == 5 and "stop is unreachable" in done.stderr
    assert coldwatch.run("status", "-c", fleet).returncode == 0


def test_wait_outlasts_a_systemd_that_does_not_answer_at_first(coldwatch, lab):
    player = Player(lab.up("gpu01")[0])
    player.start()
    player.host.write("/usr/local/bin/systemctl", '#!/bin/sh\n'
                      'until [ -e /run/go ]; do sleep .2; done\nexec /bin/systemctl "$@"\n', "755")
    wait = coldwatch.spawn("wait", player.target)
    wait.until(lambda: "does not answer" in wait.stdout)
    player.host.sh("touch /run/go")
    assert wait.wait() == 0, wait.stdout


def test_on_change_runs_once_in_a_crash_loop(coldwatch, lab):
    host = lab.up("gpu01")[0]
    host.add_unit("loop", "/bin/sh -c 'sleep .4; exit 1'",
                  "Restart=always\nRestartSec=.4\n[Unit]\nStartLimitIntervalSec=0")
    told = coldwatch.home / "told"
    follow = coldwatch.spawn("status", "--follow", "gpu01/loop",
                             "--on-change", f"echo $COLDWATCH_STATE >>{told}")
    follow.until(lambda: "stopped" in follow.stdout)
    host.sh("systemctl start loop")
    eventually(lambda: int(host.sh("systemctl show -p NRestarts --value loop")) >= 7)
    follow.until(lambda: told.exists() and told.read_text())
    follow.close()
    assert told.read_text() == "failed\n"

"""Faults of the machine that coldwatch runs on."""
import fcntl
import os
import subprocess
import time

import pytest

import faults
from faults import watch
from rig import eventually, services
from sglang_player import Player


@pytest.fixture
def host(lab):
    [host] = lab.up("a")
    faults.load(host)
    return host


@pytest.fixture
def small_disk(lab, folder):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_suspended_client_catches_up_and_blames_nobody(host, coldwatch):
    """The host's shell outwaits its lease and leaves; that outlasts the allowed silence."""
    watchers = watch(coldwatch, [host])
    with faults.suspended(*watchers.pids):
        faults.until_nothing_is_left(host, still_connected=True)
    watchers.assert_recovered()
    with faults.suspended(*watchers.pids):
        faults.until_nothing_is_left(host, still_connected=True)
        time.sleep(1)  # For lines that nobody follows.
        faults.vacuum(host)
    watchers.assert_recovered(marked=["a/counter"])


def test_after_a_laptops_sleep_old_links_are_given_up_at_once(host, coldwatch, folder):
    """In sleep Linux holds the monotonic clock still, so a preloaded library sets it back by the
    time stopped. The network is gone on waking, and only coldwatch's own clocks can
    tell it of the sleep."""
    shift = folder / "shift"
    coldwatch.env.update(LD_PRELOAD=str(faults.clock_shifter(folder)), MONOTONIC_SHIFT=str(shift))
    coldwatch.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    watchers = watch(coldwatch, [host])
    with faults.partition(host):
        with faults.suspended(*watchers.pids):
            began = time.monotonic()
            host.sh("systemctl restart counter")
            faults.until_nothing_is_left(host, still_connected=True)
            host.sh("systemctl restart counter")
            time.sleep(max(0, began + 22 - time.monotonic()))
            shift.symlink_to(str(-int(time.monotonic() - began - 0.1)))
            since = len(watchers.status.documents())
        watchers.until_unknown(host)
        errors = [document["hosts"][0]["error"] for document in watchers.status.documents()[since:]]
        assert "asleep" in next(filter(None, errors))  # And not a silence of 8 s more.
    watchers.assert_recovered()
    watchers.logs.until(lambda: watchers.logs.stdout.count("Started counter") == 3)


def test_a_stalled_terminal_drops_no_link_and_a_stalled_pipe_no_line(host, coldwatch, folder):
    fleet = coldwatch.fleet_file({"name": "a", "services": faults.SERVICES})
    screen = coldwatch.terminal("-c", fleet, "--record", folder / "rec")
    logs = subprocess.Popen(coldwatch.argv(["logs", "--follow", "-c", fleet]), env=coldwatch.env,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    try:
        fcntl.fcntl(logs.stdout, fcntl.F_SETPIPE_SZ, 4096)
        screen.shows("2 ready", "1 starting")
        with faults.stalled(screen):
            for followers in "2", "1":  # The blocked `logs` renews no lease.
                eventually(
                    lambda: host.sh("pgrep -cf 'journalctl.*--follo[w]'").strip() == followers)
            host.sh("systemctl stop file")
        screen.shows("1 ready", "1 starting")
        recording = (folder / "rec").read_text()
        assert '"state":"down"' not in recording and recording.count('"state":"up"') == 1

        host.sh("systemctl start file")
        streams, newest = faults.Streams(), faults.newest_numbers(host)
        os.set_blocking(logs.stdout.fileno(), False)
        eventually(lambda: streams.feed((logs.stdout.read() or b"").decode()) or
                   streams.have_reached(newest), explain=lambda: streams.last, every=0.01)
        assert not streams.flaws and "a/counter" not in streams.marks
    finally:
        logs.kill()
        logs.communicate()


def test_a_lack_of_descriptors_is_said_and_passes(host, coldwatch):
    watchers = watch(coldwatch, [host])
    with faults.few_descriptors(*watchers.pids):
        watchers.assert_recovered()
        faults.kill_sessions(host)
        watchers.status.until_latest(lambda d: "ulimit -n" in (d["hosts"][0]["error"] or ""))
    watchers.assert_recovered()


@pytest.mark.parametrize("transport", ["libssh", "ssh"])
def test_under_any_limit_of_descriptors_it_works_or_says_why_not(host, coldwatch, transport):
    fleet = coldwatch.fleet_file({"name": "a", "services": faults.SERVICES[:1],
                                  "transport": transport})
    for limit in 6, 9, 12, 16, *range(22, 48, 3), 64:
        done = subprocess.run(["prlimit", f"--nofile={limit}",
                               *coldwatch.argv(["status", "-c", fleet])],
                              env=coldwatch.env, capture_output=True, text=True, timeout=60)
        said = done.stdout + done.stderr
        assert done.returncode in (0, 2) and ("ulimit -n" in said or
                                              "READY" in said.upper()), (limit, said)
    assert "ulimit -n" not in said


def test_a_full_disk_is_said_and_the_history_goes_on_after_it(lab, coldwatch, small_disk):
    player = Player(lab.up("a")[0])
    coldwatch.env["XDG_STATE_HOME"] = str(small_disk)
    history, recording = small_disk / "coldwatch/history/a+sglang.json", small_disk / "rec"
    screen = coldwatch.terminal("a/sglang", "--record", recording, size=(160, 30))

    def start():
        player.hold("weights")
        player.start("4/8")
        screen.shows("STARTING")
        player.hold()
        screen.shows("READY")
        return player.run_id

    first = start()
    eventually(lambda: history.exists() and first in history.read_text())
    with pytest.raises(OSError), (small_disk / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))
    player.say("a line that does not fit\n" * 400)
    screen.shows("has stopped", "No space left")
    start()
    screen.shows("not kept in the history")
    assert first in history.read_text()

    (small_disk / "ballast").unlink()
    last = start()
    eventually(lambda: last in history.read_text())
    assert first in history.read_text()
    report = coldwatch.run("report", recording)
    assert report.returncode == 0 and "phase weights" in report.stdout
    assert services(coldwatch.json("status", "a/sglang"))["a/sglang"]["state"] == "ready"

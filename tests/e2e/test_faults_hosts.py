"""Faults of a host or the network. Host a has the fault, and b must not notice."""
import os
import signal

import pytest

import faults
from faults import silence_before_down_ms, watch
from rig import eventually, services


@pytest.fixture
def hosts(lab):
    hosts = lab.up("a", "b")
    for host in hosts:
        faults.load(host)
    return hosts


def assert_undisturbed(watchers, host):
    seen = [faults.states(document, host) for document in watchers.status.documents()]
    assert all(states == faults.RIGHT_STATES for states in seen[seen.index(faults.RIGHT_STATES):])


@pytest.mark.parametrize("fault", [faults.partition, faults.frozen_sshd, faults.power_cut])
def test_a_silent_host_is_unknown_within_ten_seconds_and_comes_back(hosts, coldwatch, folder,
                                                                    fault):
    a, b = hosts
    watchers = watch(coldwatch, hosts, "--record", folder / "rec")
    screen = coldwatch.terminal("-c", watchers.fleet, size=(160, 50))
    screen.shows("4 ready", "2 starting")
    before = services(watchers.status.documents()[-1])["a/counter"]["run"]
    with fault(a):
        document = watchers.until_unknown(a)
        assert document["hosts"][0]["error"] and not document["hosts"][0]["gpus"]
        screen.shows("UNKNOWN", "2 ready", "1 starting")
        assert eventually(lambda: silence_before_down_ms(folder / "rec")) <= 10000
        watchers.until_flowing(b)
    # The file has no opening line, so where its next run begins may be a guess.
    watchers.assert_recovered(may_mark=["a/file"] if fault is faults.power_cut else [])
    screen.shows("4 ready", "2 starting")
    assert_undisturbed(watchers, b)
    after = services(watchers.status.documents()[-1])["a/counter"]["run"]
    assert (after != before) == (fault is faults.power_cut)


def test_what_served_before_a_reboot_is_not_ready_after_it(lab, coldwatch):
    [a] = lab.up("a")
    faults.load(a)
    watchers = watch(coldwatch, [a])
    a.sh("systemctl -q disable counter file")
    with faults.power_cut(a):
        watchers.until_unknown(a)
        since = len(watchers.status.documents())
    wanted = {"counter": "stopped", "file": "failed", "toiler": "starting"}
    watchers.status.until_latest(lambda document: faults.states(document, a) == wanted)
    assert not [d for d in watchers.status.documents()[since:]
                if "ready" in faults.states(d, a).values()]
    assert "ready" not in faults.states(coldwatch.json("status", "-c", watchers.fleet), a).values()
    a.sh("systemctl start counter file")
    watchers.until_flowing(a)
    assert not watchers.streams.flaws and "a/counter" not in watchers.streams.marks


@pytest.mark.parametrize("redirection", [">>", ">"])
def test_the_end_of_a_run_that_was_missed_is_read_or_marked(lab, coldwatch, redirection):
    [a] = lab.up("a")
    a.install("play-sglang")
    a.write("/srv/run.sh", f"exec play-sglang {redirection}/srv/llm.log 2>&1")
    a.add_unit("llm", "/bin/sh /srv/run.sh")
    a.sh("mkdir /run/play; systemctl start llm")
    fleet = coldwatch.fleet_file({"name": "a",
                                  "services": [{"log": "/srv/llm.log", "process": "play-sglang"}]})
    logs = coldwatch.spawn("logs", "--follow", "-c", fleet)
    logs.until(lambda: "ready to roll" in logs.stdout)
    with faults.suspended(logs.child.pid):
        faults.kill_sessions(a)
        faults.until_nothing_is_left(a)
        a.sh("touch /run/play/crash-serving; while systemctl -q is-active llm; do sleep 0.1; done;"
             "rm /run/play/crash-serving; systemctl start llm; sleep 1")
    logs.until(lambda: logs.stdout.count("ready to roll") == 2)
    between = logs.stdout.split("ready to roll")[1].split("server_args")[0]
    assert ("out of memory" in between, "may be lost" in between) == (redirection == ">>",
                                                                      redirection == ">")


def test_journald_is_restarted_and_vacuumed(lab, coldwatch):
    [a] = lab.up("a")
    faults.load(a)
    watchers = watch(coldwatch, [a])
    for fault in faults.restart_journald, faults.vacuum, faults.restart_journald:
        fault(a)
        watchers.assert_recovered()
    assert_undisturbed(watchers, a)
    with faults.absence(a):
        watchers.until_unknown(a)
        faults.vacuum(a)
    watchers.assert_recovered(marked=["a/counter"])


def test_a_vacuum_behind_which_journalctl_dies_is_marked(lab, coldwatch):
    [a] = lab.up("a")
    faults.load(a)
    watchers = watch(coldwatch, [a])
    a.sh("followers=$(pgrep -f 'journalctl.*--follo[w]'); kill -STOP $followers; sleep 1;"
         "journalctl -q --rotate --vacuum-size=1; sleep 3; kill -KILL $followers")
    watchers.assert_recovered(marked=["a/counter"])


def test_more_than_can_be_resumed_is_marked_also_in_a_run_that_has_ended(lab, coldwatch):
    [a] = lab.up("a")
    # It waits on a FIFO, since absence() would take a polling sleep for a leftover.
    a.add_unit("llm", "/bin/sh -c 'echo hello; read go </run/go;"
               "for n in $$(seq 41000); do echo $$n; done; exec sleep 600'",
               "LogRateLimitBurst=1000000")
    a.sh("mkfifo /run/go")
    a.start("llm")
    logs = coldwatch.spawn("logs", "--follow", "a/llm")
    logs.until(lambda: "hello" in logs.stdout)
    with faults.absence(a):
        a.sh("echo >/run/go")
        a.until_logged("llm", "41000")
        a.start("llm")
    logs.until(lambda: logs.stdout.count("hello\n") == logs.stdout.count("Started") == 2)
    lines = logs.stdout.splitlines()
    *numbers, mark = lines[2:-2]
    for opening in lines[:2], lines[-2:]:  # journald files these two in either order.
        assert sorted(line.split()[0] for line in opening) == ["Started", "hello"]
    assert numbers == [str(n + 1) for n in range(len(numbers))] and len(numbers) > 30000
    assert "not fetched" in mark


def test_a_stepped_clock_moves_no_duration_and_hides_no_loss(lab, coldwatch):
    [a] = lab.up("a")
    faults.load(a, fake_clock=True)
    watchers = watch(coldwatch, [a])
    for offset_s in 86400, -86400:
        faults.step_clock(a, offset_s)
        watchers.assert_recovered()
        assert "clock" in coldwatch.run("doctor", "a").stdout.partition("note")[2]
        toiler = services(coldwatch.json("status", "-c", watchers.fleet))["a/toiler"]
        assert toiler["state"] == "starting" and 0 < toiler["elapsed_s"] < 600 > toiler["silent_s"]
    assert_undisturbed(watchers, a)
    for offset_s, also, marked in (0, lambda a: None, []), (-3600, faults.vacuum, ["a/counter"]):
        with faults.absence(a):
            faults.step_clock(a, offset_s)
            watchers.until_unknown(a)
            also(a)
        watchers.assert_recovered(marked)
    assert all((services(d)["a/toiler"]["elapsed_s"] or 0) < 600
               for d in watchers.status.documents())


def test_a_flood_grows_no_memory_and_its_fatal_line_is_caught(hosts, coldwatch):
    a, b = hosts
    coldwatch.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"  # Else freed memory counts as growth.
    watchers = watch(coldwatch, hosts)
    before = faults.resident_kib(watchers.status.child.pid)
    faults.start_flood(a, 8)
    document = watchers.status.until_latest(lambda d: services(d)["a/flood"]["state"] == "failed")
    assert services(document)["a/flood"]["cause"] == "gpu_oom"
    watchers.logs.until(lambda: "the flood is over" in watchers.logs.stdout)
    assert "not fetched from the host" in watchers.logs.stdout
    assert faults.resident_kib(watchers.status.child.pid) - before < 32 << 10  # Of 400 MB written.
    watchers.assert_recovered()
    for host in hosts:
        assert_undisturbed(watchers, host)


@pytest.mark.parametrize("ending", ["quit", "kill", "partition"])
def test_nothing_is_left_on_a_host(lab, coldwatch, ending):
    [a] = lab.up("a")
    faults.load(a)

    def files():
        return a.sh("find /root /home /tmp /var/tmp /dev/shm -type f")

    before = files()
    fleet = coldwatch.fleet_file(*({"name": way, "address": "a", "services": faults.SERVICES,
                                    **keys}
                                   for way, keys in faults.WAYS_IN.items()))
    screen = coldwatch.terminal("-c", fleet, size=(160, 50))
    screen.shows("8 ready", "4 starting")
    assert sum("COLDWATCH" in command for command in a.login_processes()) >= len(faults.WAYS_IN)
    if ending == "quit":
        screen.press("q")
        assert screen.wait() == 0
    elif ending == "kill":
        os.kill(screen.pid, signal.SIGKILL)
    else:
        a.cut()
    faults.until_nothing_is_left(a)
    assert files() == before

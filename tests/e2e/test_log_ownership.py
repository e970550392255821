"""Which processes are a log-file service's own, and that no other is ever touched."""
import shlex

import pytest

from faults import hung_mount
from rig import eventually, services

SERVER = """#!/usr/bin/python3 -u
import socket, sys, time
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(time.strftime("[%F %T] server_args=ServerArgs(tp_size=1, port=" + sys.argv[1] + ")"))
print(time.strftime("[%F %T] The server is fired up and ready to roll!"))
time.sleep(600)
"""
LAUNCH = "/srv/sglang.launch_server"


@pytest.fixture
def host(lab):
    host = lab.up("a")[0]
    host.write(LAUNCH, SERVER, "755")
    return host


def pid_at(host, port):
    return host.sh(f"pgrep -f '^/usr/bin/python3 -u {LAUNCH} {port}'", check=False).strip()


def start(host, port, output):
    host.sh(f"setsid sh -c {shlex.quote(f'{LAUNCH} {port} {output}')} >/dev/null 2>&1 "
            f"</dev/null &\n"
            f"until ss -ltn | grep -q :{port}; do sleep 0.1; done")
    return pid_at(host, port)


def fleet_of(coldwatch, user="root", **keys):
    return coldwatch.fleet_file({"name": "a", "user": user, "services": [
        {"name": "exp", "log": "/srv/exp.log", "process": "sglang.launch_server", "probe": "none",
         "start": f"{LAUNCH} 30001", **keys}]})


def state_of(coldwatch, *args):
    [service] = services(coldwatch.json("status", *args)).values()
    return service["state"]


def test_a_dead_experiment_is_started_beside_other_servers(host, coldwatch):
    host.add_unit("prod", f"{LAUNCH} 30002")
    host.sh("systemctl start prod")
    others = [start(host, 30003, ">/srv/nohup.out"), eventually(lambda: pid_at(host, 30002))]
    host.sh(f"kill -9 {start(host, 30001, '>/srv/exp.log')}")
    fleet = fleet_of(coldwatch)
    assert state_of(coldwatch, "-c", fleet) == "failed"
    pids = set()
    for _ in range(2):
        done = coldwatch.run("restart", "--yes", "--wait", "-c", fleet, "a/exp")
        assert done.returncode == 0, done.stdout + done.stderr
        pids.add(pid_at(host, 30001))
        assert [pid_at(host, 30003), pid_at(host, 30002)] == others
    assert len(pids) == 2


def test_stop_runs_though_no_process_is_seen(host, coldwatch):
    host.write("/srv/exp.log", "")
    pid = start(host, 30002, ">/dev/null")
    fleet = fleet_of(coldwatch, stop=f"kill {pid}")
    done = coldwatch.run("restart", "--yes", "--wait", "-c", fleet, "a/exp")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not pid_at(host, 30002)


def test_what_we_started_is_its_own_without_holding_the_log(host, coldwatch):
    other = start(host, 30003, ">/dev/null")
    fleet = fleet_of(coldwatch, start=f"echo starting; exec {LAUNCH} 30001 >/dev/null 2>&1")
    pids = set()
    for _ in range(2):
        done = coldwatch.run("restart", "--yes", "-c", fleet, "a/exp")
        assert done.returncode == 0, done.stdout + done.stderr
        pids.add(int(pid_at(host, 30001)))
    assert len(pids) == 2 and pid_at(host, 30003) == other


def test_the_question_names_the_pids_and_ports_that_will_go(host, coldwatch):
    start(host, 30003, ">/srv/nohup.out")
    pid = start(host, 30001, ">/srv/exp.log")
    fleet = coldwatch.fleet_file({"name": "a", "services": [{"log": "/srv/exp.log",
                                 "start": "true"}]})
    terminal = coldwatch.terminal("restart", "-c", fleet, "a/exp.log", size=(160, 40))
    assert "30003" not in terminal.shows(f"(pid {pid}", "port 30001)")

    def question_with_port():  # The sockets may be sampled only after the log has been read.
        dashboard.press("r")
        question = dashboard.shows("y yes")
        dashboard.press("n")
        dashboard.until(lambda text: "y yes" not in text)
        return "port 30001)" in question and question

    dashboard = coldwatch.terminal("-c", fleet, size=(160, 40))
    dashboard.shows("ready")
    question = eventually(question_with_port, every=1)
    assert f"(pid {pid}" in question and "30003" not in question


def test_a_process_in_doubt_is_never_signalled(host, coldwatch):
    host.write("/srv/exp.log", "", "666")
    pid = start(host, 30001, ">>/srv/exp.log")
    done = coldwatch.run("restart", "--yes", "-c", fleet_of(coldwatch, user="ops"), "a/exp")
    assert done.returncode != 0 and "cannot be seen to write its log" in done.stderr
    assert pid_at(host, 30001) == pid


def test_a_log_alone_finds_its_writer(host, coldwatch):
    host.sh("nohup /srv/missing >/srv/typo.log 2>&1 || true")
    assert state_of(coldwatch, "a/log:/srv/typo.log") in ("stopped", "failed")
    start(host, 30003, ">/srv/nohup.out")
    pid = start(host, 30001, "2>&1 | cat | tee /srv/copy.log /srv/exp.log")
    assert state_of(coldwatch, "--process", "launch_server 30003", "a/log:/srv/exp.log") == "failed"
    status = coldwatch.spawn("status", "--json", "--follow", "a/log:/srv/exp.log")
    status.until_latest(lambda d: services(d).get("a/exp.log", {}).get("state") == "ready")
    host.sh(f"kill -9 {pid}")
    status.until_latest(lambda d: services(d)["a/exp.log"]["state"] == "failed")


def test_a_hung_mount_blinds_only_its_own_log(host, coldwatch):
    host.sh("mkdir /srv/hung")
    start(host, 30002, ">/srv/hung/x.log")
    pid = start(host, 30001, ">/srv/exp.log")
    with hung_mount(host, "/srv/hung/"):
        status = coldwatch.spawn("status", "--json", "--follow", "a/log:/srv/hung/x.log",
                                 "a/log:/srv/exp.log")
        status.until_latest(lambda d: services(d).get("a/exp.log", {}).get("state") == "ready")
        host.sh(f"kill -9 {pid}")
        status.until_latest(lambda d: services(d)["a/exp.log"]["state"] == "failed" and
                            "disk does not answer" in (services(d)["a/x.log"]["reason"] or ""))
        assert {services(d).get("a/x.log", {}).get("state", "unknown")
                for d in status.documents()} == {"unknown"}
        status.close()
        eventually(lambda: not host.login_processes(), explain=host.login_processes)

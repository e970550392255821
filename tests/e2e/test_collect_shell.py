"""The shell that runs on a host: odd awks and wrappers, and what it must cut."""
import pytest

from events import Events
from rig import eventually, services

# As mawk 20230808 to 20241213 does, it stalls in interactive mode at a NUL or a line of 4 KiB.
STALLING_MAWK = r"""#!/bin/sh
case "$1 $2" in
"-W version") echo "mawk 1.3.4 20240123" ;;
"-W interactive") python3 -uISc '
import sys, time
for line in sys.stdin.buffer:
    if len(line) > 4096 or 0 in line:
        time.sleep(600)
    sys.stdout.buffer.write(line)' | mawk "$@" ;;
*) exec mawk "$@" ;;
esac
"""

# As `kubectl exec`: the command leads a session, its input ends once it has closed its stderr, and
# the orphans go to a process that reaps none. Those are counted when the command has ended.
POD_EXEC = r"""#!/usr/bin/python3 -IS
import ctypes, os, signal, subprocess, sys, threading
signal.signal(signal.SIGHUP, signal.SIG_IGN)
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
pipe = subprocess.PIPE
child = subprocess.Popen(sys.argv[1:], stdin=pipe, stderr=pipe, bufsize=0, start_new_session=True)
def relay():
    while data := os.read(0, 65536):
        child.stdin.write(data)
    child.stdin.close()
threading.Thread(target=relay, daemon=True).start()
threading.Thread(target=lambda: (child.stderr.read(), child.stdin.close()), daemon=True).start()
child.wait()
with open("/run/orphans", "a") as report:
    orphans = open(f"/proc/self/task/{os.getpid()}/children").read().split()
    print([open(f"/proc/{pid}/comm").read().strip() for pid in orphans], file=report)
os._exit(0)
"""
ATTACHES = 8
BUSY_STAT = """#!/bin/sh
echo $POD >>/run/busy
for step in $(seq 12); do sleep 60; done 2>/dev/null
"""


@pytest.fixture
def host(lab):
    return lab.up("a")[0]


def follows_long_lines(host, coldwatch, **keys):
    host.sh("mkfifo /run/say; echo hello >/srv/llm.log")
    host.add_unit("llm", "/bin/sh -c 'echo hello; while :; do cat /run/say; done'")
    host.sh("systemctl start llm")
    events = Events(coldwatch, host, "llm", {"log": "/srv/llm.log"}, **keys)
    events.saw("access", "access 0 -")
    events.saw("access", "access 1 -")
    lines = ["x" * size for size in (3999, 4000, 4001, 4096, 8000, 30000)] + ["end"]
    host.sh("tee -a /srv/llm.log >/run/say", "".join(line + "\n" for line in lines).encode())
    events.has_runs(["hello", *lines])
    events.has_runs(["hello", *lines], service=1)
    return events


def test_an_awk_that_stalls_on_long_lines_is_given_none(host, coldwatch):
    host.write("/usr/local/bin/awk", STALLING_MAWK, "755")
    follows_long_lines(host, coldwatch)


def test_a_pod_is_watched_and_left_without_zombies(host, coldwatch):
    host.write("/usr/local/bin/pod-exec", POD_EXEC, "755")
    host.set_gpus("h100-busy")
    follows_long_lines(host, coldwatch, via=["pod-exec"]).close()
    assert eventually(lambda: host.sh("cat /run/orphans", check=False).split()) == ["[]"]


def test_leaving_in_the_middle_of_a_job_orphans_nothing(host, coldwatch):
    """This `stat` starts a new child whenever one ends, as a script of many steps does."""
    host.write("/usr/local/bin/pod-exec", POD_EXEC, "755")
    host.write("/usr/local/bin/stat", BUSY_STAT, "755")
    host.write("/srv/llm.log", "hello\n")
    pods = [{"name": f"pod{n}", "address": "a", "via": ["pod-exec", "env", f"POD={n}"],
             "services": [{"log": "/srv/llm.log"}]} for n in range(ATTACHES)]
    status = coldwatch.spawn("status", "--follow", "-c", coldwatch.fleet_file(*pods))
    eventually(lambda: len(set(host.sh("cat /run/busy", check=False).split())) == ATTACHES)
    status.close()
    eventually(lambda: host.sh("cat /run/orphans", check=False).count("\n") == ATTACHES)
    assert host.sh("cat /run/orphans").split() == ["[]"] * ATTACHES


def test_the_sudo_user_of_another_host_is_not_taken_for_the_login(host, coldwatch):
    host.sh("loginctl enable-linger root; systemctl start user@0;"
            "XDG_RUNTIME_DIR=/run/user/0 systemd-run -q --user -u llm sleep 600")
    via = ["env", "SUDO_UID=4321", "SUDO_GID=4321", "SUDO_USER=ops"]
    Events(coldwatch, host, {"user_unit": "llm"}, via=via).becomes("active")


def test_discovery_says_where_it_stops(host, coldwatch):
    host.sh("for n in $(seq 201); do printf '[Service]\\nExecStart=/opt/vllm serve m\\n'"
            " >/etc/systemd/system/llm$n.service; done; systemctl daemon-reload")
    done = coldwatch.run("init", "a")
    assert done.stdout.count('"unit"') == 200
    assert "discovery stopped at 200 services" in done.stderr


def test_a_first_look_by_root_does_not_say_that_processes_are_hidden(host, coldwatch):
    host.add_unit("llm", "/bin/sh -c 'echo Load weight begin. avail mem=93.80 GB; exec sleep 600'")
    host.sh("systemctl start llm")
    fleet = coldwatch.fleet_file(
        {"name": "a", "services": [{"unit": "llm", "engine": "sglang", "stall_after": 1}]})
    for _ in range(2):
        service = services(coldwatch.json("status", "-c", fleet))["a/llm"]
        assert service["state"] in ("starting", "stuck")
        assert "be seen" not in (service["reason"] or "")

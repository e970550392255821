"""A crash that comes at the end of a burst of log."""
import pytest

from events import Events
from faults import slow_link
from rig import services
from test_collect_containers import RUN as PODMAN_RUN, set_up_podman

SERVER = r"""#!/usr/bin/python3 -IS
import os, random, sys
def say(*lines):
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()
def stamped(text):
    return f"[2026-01-01 00:00:00 TP0] {text}"
start = [stamped("server_args=ServerArgs(model_path='org/model', tp_size=2)"),
         stamped("Load weight begin. avail mem=93.80 GB")]
random.seed(1)
noise = [stamped("".join(random.choices("ghijklmnopqrstuvwxyz ", k=120)))
         for _ in range(int(sys.argv[1]))]
crash = ["Traceback (most recent call last):", '  File "scheduler.py", line 1, in run',
         "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."]
if sys.argv[2] == "ready":
    say(*start, stamped("The server is fired up and ready to roll!"))
    start = []
open("/run/go").read()
say(*start, *noise, *crash)
os._exit(1)
"""
RUN = "/usr/local/bin/server"


@pytest.fixture
def host(lab):
    host = lab.up("a")[0]
    host.write(RUN, SERVER, "755")
    host.sh("mkfifo /run/go")
    return host


def follow(coldwatch, service):
    fleet = coldwatch.fleet_file(
        {"name": "a", "services": [{"name": "llm", "engine": "sglang", **service}]})
    return fleet, coldwatch.spawn("status", "--follow", "--json", "-c", fleet)


def start_container(host, flags=""):
    """The image has no Python, so the container only repeats what the server says."""
    set_up_podman(host)
    host.add_unit("llm", f"/bin/sh -c 'exec {RUN} 10000 ready >/tmp/say'")
    host.sh(f"mkfifo /tmp/say; {PODMAN_RUN} -d --name llm {flags} -v /tmp:/tmp tiny "
            "sh -c 'cat /tmp/say; exit 1'")


def llm(document):
    return services(document).get("a/llm", {})


def test_an_exit_that_is_filed_before_the_traceback_splits_no_run(host, coldwatch):
    host.add_unit("llm", f"{RUN} 300 starting")
    host.sh("systemctl start llm")
    fleet, status = follow(coldwatch, {"unit": "llm"})
    status.until_latest(lambda d: llm(d).get("state") == "starting")
    host.sh("pid=$(systemctl show -p MainPID --value systemd-journald); kill -STOP $pid; "
            ": >/run/go;"
            "until systemctl -q is-failed llm; do sleep 0.02; done; kill -CONT $pid")
    live = status.until_latest(lambda d: llm(d)["cause"] == "gpu_oom")
    journal = host.sh("journalctl -u llm -o cat")
    assert journal.index("Failed with result") < journal.index("Traceback")
    for seen in llm(live), llm(coldwatch.json("status", "-c", fleet)):
        assert (seen["state"], seen["phase"], seen["cause"]) == ("failed", "weights", "gpu_oom")
        assert seen["facts"]["tp_size"] == 2


@pytest.mark.parametrize("kind", ["unit", "log", "container"])
def test_on_a_slow_link_the_cause_overtakes_the_log(host, coldwatch, kind):
    if kind == "unit":
        host.add_unit("llm", f"{RUN} 10000 ready", "LogRateLimitIntervalSec=0")
        service = {"unit": "llm"}
    elif kind == "container":
        start_container(host)
        service = {"container": "llm"}
    else:
        host.add_unit("llm", f"{RUN} 10000 ready", "StandardOutput=file:/srv/llm.log")
        service = {"log": "/srv/llm.log", "process": "server 10000"}
    host.sh("systemctl start llm")
    _, status = follow(coldwatch, service)
    status.until_latest(lambda d: llm(d).get("state") == "ready")
    with slow_link(host):
        host.sh(": >/run/go")
        status.until_latest(lambda d: llm(d)["cause"] == "gpu_oom")
        sent = int(host.sh("tc -s qdisc show dev eth0").split("Sent ")[1].split()[0])
    assert sent < 1_200_000, "the link carried the whole burst"
    said = " ".join(llm(document).get("reason") or "" for document in status.documents())
    assert "log is behind" in said
    assert "no error in its log" not in said and "hung" not in said


def test_on_a_slow_link_a_restarted_container_keeps_its_cause(host, coldwatch):
    start_container(host, "--restart on-failure")
    host.sh("systemctl start llm")
    events = Events(coldwatch, host, {"container": "llm", "engine": "sglang"})
    events.saw("line", "ready to roll")
    events.saw("access", "access 0 -")
    with slow_link(host):
        host.sh(": >/run/go")
        events.until(lambda: len(events.runs()) == 2)
    assert any("OutOfMemoryError" in line for line in events.runs()[0])

"""Hosts under a steady load, the faults that befall them, and the checks that hold throughout.
The fault tests and the soak share them."""
import json
import os
import re
import resource
import signal
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

from rig import HERE, eventually, services

LOAD = "/usr/local/bin/steady-load"
SERVICES = [
    {"unit": "counter", "ready": "count "},
    {"name": "file", "log": "/srv/count.log", "process": "steady-load count file",
     "ready": "count "},
    {"unit": "toiler", "engine": "sglang", "stall_after": 12},
    {"name": "flood", "log": "/var/tmp/flood.log", "process": "steady-load flood",
     "engine": "sglang"},
]
RIGHT_STATES = {"counter": "ready", "file": "ready", "toiler": "starting"}
WAYS_IN = {"plain": {}, "sudo": {"user": "ops", "sudo": True},
           "via": {"via": ["unshare", "--fork", "--uts"]}, "ssh": {"transport": "ssh"}}
# Test hosts cannot mount FUSE or NFS, so this `stat` waits where such a mount would.
HANGING_STAT = """#!/bin/sh
if [ -p /run/hung ]; then
    case $* in *-L*) case $(realpath -q -- "$@") in *{path}*) read -r _ </run/hung ;; esac ;; esac
fi
exec /usr/bin/stat "$@"
"""


def load(host, fake_clock=False):
    """Start the services of SERVICES but the flood, now and at each boot."""
    host.install("steady-load")
    host.set_gpus("h100-busy")
    host.write("/etc/sudoers.d/ops", "ops ALL=(ALL) NOPASSWD: ALL\n", "440")
    host.write("/srv/count.sh", f"exec {LOAD} count file >>/srv/count.log")
    host.sh("cp /run/gpu.json /srv/")
    at_boot = "DefaultDependencies=no\nAfter=systemd-journal-flush.service"
    units = {"counter": f"{LOAD} count", "file": "/bin/sh /srv/count.sh", "toiler": f"{LOAD} toil",
             "gpus": "/bin/cp /srv/gpu.json /run/"}
    for name, command in units.items():
        host.write(f"/etc/systemd/system/{name}.service", f"[Unit]\n{at_boot}\n[Service]\n"
                   f"ExecStart={command}\n[Install]\nWantedBy=multi-user.target\n")
    if fake_clock:
        use_fake_clock(host)
    host.sh("systemctl -q enable --now " + " ".join(units))


def clock_shifter(folder):
    library = folder / "shifted-clocks.so"
    if not library.exists():
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "bin/shifted-clocks.c"],
                       check=True)
    return library


def use_fake_clock(host):
    """Hosts share this machine's kernel, whose clock must stay as it is. So the wall clock is
    shifted for this host's journald and its ssh logins alone, by a preloaded library."""
    host.write("/srv/clocks.so", clock_shifter(host.lab.folder).read_bytes())
    variables = "LD_PRELOAD=/srv/clocks.so WALL_SHIFT=/srv/clock"
    host.write("/etc/systemd/system/systemd-journald.service.d/clock.conf",
               f"[Service]\nEnvironment={variables}\n")
    host.write("/etc/systemd/system/ssh.service.d/clock.conf",
               f"[Service]\nExecStart=\nExecStart=/usr/sbin/sshd -D -o 'SetEnv={variables}'\n")
    host.sh("systemctl daemon-reload; systemctl restart systemd-journald ssh")


def step_clock(host, offset_s):
    host.sh(f"ln -sfn -- {offset_s} /srv/clock")


def restart_journald(host):
    host.sh("systemctl reset-failed systemd-journald; systemctl restart systemd-journald")


def vacuum(host):
    host.sh("journalctl -q --rotate --vacuum-size=1")


def kill_sessions(host):
    host.sh("kill -KILL $(pgrep -P $(cat /run/sshd.pid))", check=False)


def start_flood(host, seconds):
    host.sh(f"systemd-run -q --collect -u flood sh -c 'exec {LOAD} flood {seconds} "
            f">/var/tmp/flood.log'")


def end_flood(host):
    host.sh("systemctl stop flood; : >/var/tmp/flood.log")


@contextmanager
def partition(host):
    host.cut()
    yield
    host.heal()


@contextmanager
def frozen_sshd(host):
    """The host's kernel still accepts connections and acknowledges what it is sent."""
    pids = " ".join(host.sh("pgrep ^sshd").split())
    host.sh(f"kill -STOP {pids}", check=False)
    yield
    host.sh(f"kill -CONT {pids}", check=False)


@contextmanager
def slow_link(host):
    host.sh("tc qdisc add dev eth0 root tbf rate 1mbit burst 16k latency 400ms")
    yield
    host.sh("tc qdisc del dev eth0 root")


@contextmanager
def hung_mount(host, path):
    """Whoever looks at a file whose path begins so waits until the end of this."""
    host.write("/usr/local/bin/stat", HANGING_STAT.format(path=path), "755")
    host.sh("mkfifo -m666 /run/hung")
    yield
    host.sh("exec 3<>/run/hung; rm /run/hung")


@contextmanager
def power_cut(host):
    host.lab.testhost("off", host.name)
    yield
    host.lab.testhost("on", host.name)


@contextmanager
def suspended(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def stalled(screen):
    """As by Ctrl-S."""
    terminal = os.open(screen.tmux("display", "-p", "#{pane_tty}").strip(), os.O_RDWR | os.O_NOCTTY)
    termios.tcflow(terminal, termios.TCOOFF)
    try:
        yield
    finally:
        termios.tcflow(terminal, termios.TCOON)
        os.close(terminal)


@contextmanager
def few_descriptors(*pids):
    """Those that are open stay open, and no other can be had."""
    limits = {pid: resource.prlimit(pid, resource.RLIMIT_NOFILE) for pid in pids}
    for pid, (_, hard) in limits.items():
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (8, hard))
    yield
    for pid, limit in limits.items():
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limit)


def left_behind(host):
    """What logins have left on a host. The second list finds what left its login's cgroup."""
    strays = host.sh("pgrep -af 'COLDWATC[H]|journalct[l]|nvidia-sm[i]|^tail|^awk|^sleep'",
                     check=False)
    return host.login_processes() + strays.splitlines()


def until_nothing_is_left(host, still_connected=False):
    """A shell whose script was about to be sent waits for it for as long as sshd's session does."""
    def left():
        return [args for args in left_behind(host)
                if not (still_connected and args == "/bin/sh -s")]

    eventually(lambda: not left(), explain=left, every=0.5)


@contextmanager
def absence(host):
    """A partition in which nobody follows the host's logs, and no line waits in a socket."""
    with partition(host):
        kill_sessions(host)
        until_nothing_is_left(host, still_connected=True)
        yield


def states(document, host):
    return {name: services(document)[f"{host.name}/{name}"]["state"] for name in RIGHT_STATES}


def false_states(documents):
    """A service may be unknown, or in a restart; it is never stuck, failed or the like."""
    allowed = {"unknown", "starting", "running", "stopping", "stopped"}
    return [(name, service["state"], service["reason"])
            for document in documents for name, service in services(document).items()
            if service["name"] in RIGHT_STATES
            and service["state"] not in allowed | {RIGHT_STATES[service["name"]]}]


class Streams:
    """Reads `coldwatch logs --follow`, and notes each number doubled or missing unmarked."""

    def __init__(self, names="counter|file", from_first=False):
        """With from_first, a service's first number has to be 1."""
        self._names, self._from_first, self._read = names, from_first, 0
        self.flaws, self.marks, self.lines = [], {}, 0
        self.last = {}  # By service: its run and its number.
        self._marked, self._runs, self._rest = set(), set(), ""

    def read(self, logs):
        """Take what that process has printed since the last call."""
        with logs._out.open("rb") as file:
            file.seek(self._read)
            data = file.read()
        self._read += len(data)
        self.feed(data.decode(errors="replace"))
        return self

    def feed(self, text):
        *rows, self._rest = (self._rest + text).split("\n")
        for row in rows:
            service, _, line = row.partition(" | ")
            self._take(service.strip(), line)

    def _take(self, service, line):
        if not re.fullmatch(self._names, service.split("/")[-1]):
            return
        if re.fullmatch(r"\[.*lines? .*\]", line):
            self.marks[service] = self.marks.get(service, 0) + 1
            self._marked.add(service)
        elif found := re.fullmatch(r"count (\w{8}) (\d+) \.{400}", line):
            self._take_number(service, found[1], int(found[2]))
        elif "count " in line:
            self.flaws.append(f"{service}: torn: {line}")

    def _take_number(self, service, run, number):
        last_run, last = self.last.get(service, (run, 0 if self._from_first else number - 1))
        if run != last_run:
            last = number if run in self._runs else 0
        if number <= last or (number > last + 1 and service not in self._marked):
            self.flaws.append(f"{service}: {run} {number} after {self.last.get(service)}")
        self.last[service] = run, number
        self._runs.add(run)
        self._marked.discard(service)
        self.lines += 1

    def have_reached(self, newest):
        return all(self.last.get(service, ("", 0))[0] == run and self.last[service][1] >= number
                   for service, (run, number) in newest.items())


def newest_numbers(host):
    """What each counter has logged last, by the host's own account."""
    found = eventually(lambda: re.fullmatch(2 * r"count (\w+) (\d+) \.+\n", host.sh(
        "journalctl -qn1 -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value "
        "counter);"
        "pgrep -f 'count fil[e]' >/dev/null; sleep 0.2; tail -n1 /srv/count.log", check=False)))
    return {f"{host.name}/counter": (found[1], int(found[2])),
            f"{host.name}/file": (found[3], int(found[4]))}


def resident_kib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Watchers:
    """`status --follow` and `logs --follow` on the same hosts."""

    def __init__(self, coldwatch, hosts, *status_args, ways=None):
        self.hosts, self.streams = hosts, Streams()
        self.fleet = coldwatch.fleet_file(*(
            {"name": host.name, "services": SERVICES, **WAYS_IN[way]}
            for host, way in zip(hosts, ways or ["plain"] * len(hosts))))
        self.status = coldwatch.spawn("status", "--follow", "--json", "-c", self.fleet,
                                      *status_args)
        self.logs = coldwatch.spawn("logs", "--follow", "-c", self.fleet)
        self.pids = self.status.child.pid, self.logs.child.pid

    def until_unknown(self, host):
        return self.status.until_latest(lambda d: set(states(d, host).values()) == {"unknown"})

    def until_flowing(self, *hosts):
        """Wait until these hosts' states are right, and all they have logged by now has come."""
        newest = {name: last for host in hosts for name, last in newest_numbers(host).items()}
        self.status.until_latest(lambda d: all(states(d, host) == RIGHT_STATES for host in hosts))
        eventually(lambda: self.streams.read(self.logs).have_reached(newest),
                   explain=lambda: f"{self.streams.last} is behind {newest}\n"
                   f"{self.logs.stderr[-2000:]}")

    def flaws(self):
        return self.streams.read(self.logs).flaws + false_states(self.status.documents())

    def assert_recovered(self, marked=(), may_mark=()):
        """All is right again, and was never wrong. The logs in marked have a gap."""
        self.until_flowing(*self.hosts)
        assert not self.flaws(), self.flaws()
        assert set(self.streams.marks) - set(may_mark) == set(marked), (self.streams.marks, marked)


def watch(coldwatch, hosts, *args):
    watchers = Watchers(coldwatch, hosts, *args)
    watchers.until_flowing(*hosts)
    return watchers


def recorded(recording):
    """The events that a recording holds so far."""
    return [json.loads(row) for row in recording.read_text().split("\n")[1:-1]]


def silence_before_down_ms(recording):
    """From the first host's last sample until its link was given up, by coldwatch's own clock."""
    heard = None
    for event in recorded(recording):
        if event["e"] == "sample" and not event.get("h"):
            heard = event["t"]
        elif event["e"] == "clock" and heard:
            heard += event.get("blind_ms", 0)
        elif event["e"] == "link" and not event.get("h") and event.get("state") == "down":
            return event["t"] - heard
    return None

"""Test hosts, the binary and a terminal: what end-to-end tests are made of."""
import json
import os
import shlex
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("COLDWATCH_BUILD", ROOT / "build/check"))
CASES = ROOT / "tests/cases"
# Tests wait for conditions; this only bounds a failure on a busy machine.
PATIENCE = int(os.environ.get("COLDWATCH_PATIENCE", 60))


def eventually(probe, timeout=PATIENCE, explain=lambda: "", every=0.1):
    """Call probe until it gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up after {timeout} s: {explain()}"
        time.sleep(every)
    return result


class Host:
    def __init__(self, lab, name):
        self.lab, self.name = lab, name
        self.address = (lab.folder / "hosts" / name / "addr").read_text().strip()

    def sh(self, script, stdin=b"", check=True):
        """Run a shell script as root, without ssh, and return its output."""
        return self.lab.testhost("exec", self.name, "sh", "-ec", script, stdin=stdin, check=check)

    def write(self, path, content, mode="644"):
        """Create or replace a file in one step."""
        target, draft = shlex.quote(path), shlex.quote(path + ".draft")
        self.sh(f'mkdir -p "$(dirname {target})"; cat >{draft}; chmod {mode} {draft};'
                f"mv {draft} {target}", content.encode() if isinstance(content, str) else content)

    def install(self, program):
        """Put one of bin/'s programs on the host's PATH."""
        self.write(f"/usr/local/bin/{program}", (HERE / "bin" / program).read_bytes(), "755")

    def copy_in(self, folder, path):
        """Copy a folder of this machine to path."""
        pack = subprocess.Popen(["tar", "-C", folder, "-c", "."], stdout=subprocess.PIPE)
        subprocess.run([HERE / "bin/testhost", "exec", self.lab.folder, self.name, "sh", "-ec",
                        'mkdir -p "$0"; tar -C "$0" -x', path], stdin=pack.stdout, check=True)
        assert pack.wait() == 0

    def set_gpus(self, state):
        """Install the nvidia-smi stand-in with a state: a dict, or the name of a case."""
        if isinstance(state, str):
            state = json.loads((CASES / "gpu" / f"{state}.json").read_text())
        self.write("/run/gpu.json", json.dumps(state))
        self.install("nvidia-smi")

    def add_unit(self, name, command, extra=""):
        self.write(f"/etc/systemd/system/{name}.service",
                   f"[Service]\nExecStart={command}\n{extra}\n")
        self.sh("systemctl daemon-reload")

    def start(self, unit):
        """Start it anew, and wait until systemd's lines about that are in the journal. They may
        lie before, between or after what the unit has written by then."""
        self.sh(f"systemctl restart {unit}; journalctl --sync")

    def until_logged(self, unit, text):
        """Wait for a line of the unit's own, in any of its runs."""
        eventually(lambda: self.sh(f"journalctl -ao cat _SYSTEMD_UNIT={unit}.service | "
                                   f"grep -Fm1 -e {shlex.quote(text)}", check=False), every=0.3)

    def run_id(self, unit):
        return self.sh(f"systemctl show -p InvocationID --value {unit}").strip()

    def login_processes(self):
        """The command lines of all that ssh logins left running, sshd's own aside."""
        rows = self.sh("ps -eww -o cgroup:200=,stat=,args=").splitlines()
        rows = [row.split(None, 2) for row in rows]
        return [args for cgroup, stat, args in rows
                if ("/session-" in cgroup or "/ssh.service" in cgroup)
                and not stat.startswith("Z") and not args.startswith("sshd")]

    def cut(self):
        self.lab.testhost("cut", self.name)

    def heal(self):
        self.lab.testhost("heal", self.name)


class Lab:
    """Hosts with real systemd and sshd on a loopback network of their own."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.ssh_config = self.folder / "ssh_config"

    def testhost(self, verb, *args, stdin=b"", check=True):
        done = subprocess.run([HERE / "bin/testhost", verb, self.folder, *args], input=stdin,
                              capture_output=True, timeout=300)
        assert not check or done.returncode == 0, (args, done.stdout, done.stderr)
        return done.stdout.decode(errors="replace")

    def up(self, *names):
        self.testhost("up", *names)
        return [Host(self, name) for name in names]

    def cluster(self, program, verb, *args, stdin=""):
        """Run bin/testkube or bin/testslurm on this lab."""
        done = subprocess.run([HERE / "bin" / program, verb, self.folder, *map(str, args)],
                              input=stdin, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, (args, done.stdout, done.stderr)
        return done.stdout

    def down(self):
        if (self.folder / "kube").exists():
            self.cluster("testkube", "down")
        elif (self.folder / "cgroups").exists():
            self.cluster("testslurm", "down")
        if (self.folder / ".id").exists():
            self.testhost("down")


class Process:
    """A command that runs in the background, with its output in files."""

    def __init__(self, argv, env, stem):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        self._documents, self._parsed_bytes = [], 0
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.child = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=out,
                                          stderr=err, start_new_session=True)

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def documents(self):
        """Each whole line so far, as JSON."""
        with self._out.open("rb") as out:
            out.seek(self._parsed_bytes)
            for line in out.read().split(b"\n")[:-1]:
                self._documents.append(json.loads(line.decode()))
                self._parsed_bytes += len(line) + 1
        return list(self._documents)

    def until(self, probe, timeout=PATIENCE):
        return eventually(probe, timeout, lambda: f"{self._last_output()}\n{self.stderr[-3000:]}")

    def _last_output(self):
        if not self.stdout.startswith('{"version":1,"verdicts"'):
            return self.stdout[-3000:]
        last = self.documents()[-1]
        return (verdicts(last), {name: (service["state"], service["cause"], service["reason"])
                                 for name, service in services(last).items()})

    def until_latest(self, holds, timeout=PATIENCE):
        """Wait until the newest JSON document satisfies holds, and return it."""
        return self.until(lambda: [d for d in self.documents()[-1:] if holds(d)], timeout)[0]

    def wait(self, timeout=PATIENCE):
        return self.child.wait(timeout)

    def close(self):
        self.child.terminate()
        try:
            self.child.wait(10)
        finally:
            self.child.kill()


class Terminal:
    """A command in a real terminal: a tmux server of its own, with a shell that outlives it."""

    def __init__(self, argv, env, stem, size):
        self._socket, self._env = stem.with_suffix(".tmux"), env
        self._status, self._pid = stem.with_suffix(".status"), stem.with_suffix(".pid")
        inner = shlex.join(["sh", "-c", f'echo $$ >{self._pid}; exec "$@"', "sh", *map(str, argv)])
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", str(size[0]), "-y", str(size[1]),
                  "sh", "-c", f"trap : INT; {inner}; echo $? >{self._status}; exec sleep 3600")

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *args], env=self._env, check=True,
                              capture_output=True, text=True).stdout

    @property
    def pid(self):
        return int(eventually(lambda: self._pid.exists() and self._pid.read_text()))

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def until(self, holds, timeout=PATIENCE):
        """Wait until the screen's text satisfies holds, and return it."""
        return eventually(lambda: holds(text := self.screen()) and text, timeout, self.screen)

    def shows(self, *texts, timeout=PATIENCE):
        return self.until(lambda screen: all(text in screen for text in texts), timeout)

    def wait(self):
        """The command's exit status."""
        return int(eventually(lambda: self._status.exists() and self._status.read_text(),
                              explain=self.screen))

    def close(self):
        self.tmux("kill-server")


class Coldwatch:
    """The binary, with a home of its own and no way to any host but the lab's."""

    def __init__(self, home, lab):
        self.home, self.lab, self._opened = Path(home), lab, []
        self.binary = BUILD / "coldwatch"
        reports = f"log_path={self.home}/sanitizer"
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8",
                    "TERM": "xterm-256color", "XDG_CONFIG_HOME": f"{home}/config",
                    "XDG_STATE_HOME": f"{home}/state", "XDG_CACHE_HOME": f"{home}/cache",
                    "ASAN_OPTIONS": reports, "UBSAN_OPTIONS": f"{reports}:print_stacktrace=1"}
        self._nowhere = self.home / "no_hosts_ssh_config"
        self._nowhere.write_text("ProxyCommand false\n")

    def argv(self, args):
        config = self.lab.ssh_config if self.lab.ssh_config.exists() else self._nowhere
        return [str(word)
                for word in (self.binary, *(() if "-F" in args else ("-F", config)), *args)]

    def fleet_file(self, *hosts, file_name="fleet.json", **keys):
        path = self.home / file_name
        path.write_text(json.dumps({**keys, "hosts": hosts}, indent=1))
        return path

    def run(self, *args, stdin="", timeout=2 * PATIENCE):
        return subprocess.run(self.argv(args), env=self.env, input=stdin, capture_output=True,
                              text=True, timeout=timeout, start_new_session=True)

    def json(self, *args):
        done = self.run(*args, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def spawn(self, *args):
        return self._keep(Process(self.argv(args), self.env, self._stem()))

    def terminal(self, *args, size=(100, 30)):
        return self.shell(*self.argv(args), size=size)

    def shell(self, *argv, size=(100, 30)):
        """Any other program, in a terminal and with the same home."""
        return self._keep(Terminal(argv, self.env, self._stem(), size))

    def _stem(self):
        return self.home / f"p{len(self._opened)}"

    def _keep(self, opened):
        self._opened.append(opened)
        return opened

    def close(self):
        for opened in self._opened:
            opened.close()
        reports = [path.read_text() for path in self.home.glob("sanitizer.*")]
        assert not reports, reports[0]


def services(document):
    """The services of a status document, by "HOST/SERVICE"."""
    return {f"{host['name']}/{service['name']}": service
            for host in document["hosts"] for service in host["services"]}


def states(document):
    return {name: service["state"] for name, service in services(document).items()}


def verdicts(document):
    """Each verdict's text, with its culprits."""
    return {verdict["text"]: verdict["culprits"] for verdict in document["verdicts"]}

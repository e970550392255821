"""Reaching hosts: ssh config, trust, logins, bastions and shells, on both transports."""
import ctypes
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import faults
from rig import BUILD, PATIENCE, Coldwatch, Terminal, eventually

both = pytest.mark.parametrize("transport", ["libssh", "ssh"])

# What sshd does beyond its MaxStartups, but to a set number of connections and not by chance.
BUSY_SSHD = r"""#!/bin/sh
read -r drops </run/drops
[ "$drops" -gt 0 ] || exec /usr/sbin/sshd -i
echo $((drops - 1)) >/run/drops
printf 'Exceeded MaxStartups\r\n'
"""


def keygen(*args):
    return subprocess.run(["ssh-keygen", "-q", *map(str, args)], check=True, capture_output=True,
                          text=True).stdout


@pytest.fixture(scope="module")
def hosts(module_lab):
    return module_lab.up("gpu", "outer", "inner")


class Site:
    """An ssh config of the test's own, before that of the hosts, and scripts run through it."""

    def __init__(self, folder, hosts):
        self.folder, self.lab = folder, hosts[0].lab
        self.gpu, self.outer, self.inner = hosts
        self.coldwatch = Coldwatch(folder, self.lab)
        self.config, self.known = folder / "config", folder / "known hosts"
        self.known.write_text((self.lab.folder / "known_hosts").read_text())
        self.configure("")
        self._began = time.time()

    def configure(self, text, key=None):
        self.config.write_text(
            f'{text}\nHost *\nUserKnownHostsFile "{self.known}"\nGlobalKnownHostsFile /dev/null\n'
            f"IdentityFile {key or self.lab.folder / 'key'}\nUser root\n" +
            "".join(f"Host {host.name} {host.name}-*\nHostName {host.address}\n"
                    for host in (self.gpu, self.outer, self.inner)))

    def configure_sshd(self, text):
        self.gpu.write("/etc/ssh/sshd_config.d/test.conf", text)
        self.gpu.sh("systemctl reset-failed ssh; systemctl restart ssh")

    def new_key(self, name, passphrase="", kind="ed25519", authorized=True):
        path = self.folder / name
        keygen("-t", kind, "-N", passphrase, "-f", path)
        if authorized:
            self.gpu.write("/root/.ssh/authorized_keys", Path(f"{path}.pub").read_text())
        return path

    def host_key(self):
        return " ".join((self.lab.folder / "hosts/gpu/host_key.pub").read_text().split()[:2])

    def _argv(self, entries, script, more):
        return [str(word) for word in (BUILD / "tests/run_script", self.config,
                                       self.coldwatch.fleet_file(*entries), script, *more)]

    def run(self, *entries, script="echo at $(hostname)", stdin=(), wrapper=()):
        done = subprocess.run([*wrapper, *self._argv(entries, script, stdin)], text=True,
                              env=self.coldwatch.env, capture_output=True, timeout=90,
                              stdin=subprocess.DEVNULL)
        assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
        return done.stdout

    def terminal(self, *entries):
        return self.coldwatch._keep(Terminal(self._argv(entries, "echo at $(hostname)", ()),
                                             self.coldwatch.env, self.coldwatch._stem(), (250, 50)))

    def sshd_log(self, host):
        """What sshd has logged there during this test."""
        return host.sh(f"journalctl --sync; journalctl -t sshd --since @{self._began:.6f}")


@pytest.fixture
def site(folder, hosts):
    made = Site(folder, hosts)
    yield made
    made.gpu.sh("rm -f /root/.ssh/authorized_keys /run/nologin; cd /etc/ssh/sshd_config.d;"
                "[ ! -e test.conf ] || { rm test.conf; systemctl reset-failed ssh;"
                "systemctl restart ssh; }")
    made.coldwatch.close()


@pytest.fixture
def agent(site):
    path = site.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as process:
        eventually(path.exists)
        site.coldwatch.env["SSH_AUTH_SOCK"] = str(path)
        process.add = lambda *keys: subprocess.run(["ssh-add", "-q", *keys], check=True,
                                                   env=site.coldwatch.env)
        yield process
        process.kill()


def gpus(transport, count=1, **keys):
    return {"name": f"gpu-[1-{count}]", "transport": transport, **keys}


@both
def test_a_script_gets_its_input_and_gives_its_output_whole(site, transport):
    site.configure_sshd("RekeyLimit 64K")
    padding = "# " + "x" * 100_000 + "\n"
    script = f'read -r line; echo "$line"\n{padding}seq 300000; echo oops >&2; exit 3'
    lines = site.run(gpus(transport), script=script, stdin=["it's $(literal)\n"]).splitlines()
    assert lines[:-1] == ["it's $(literal)", *map(str, range(1, 300001))]
    assert lines[-1].startswith("[exited 3] oops")
    assert site.run(gpus(transport), script="cat\necho after").startswith("after\n[exited 0]")
    assert site.run(gpus(transport), script="echo early\nif").startswith("[not started")
    eventually(lambda: not site.gpu.login_processes())


def test_a_large_fleet_loses_nothing(site):
    said = site.run(gpus("libssh", 64), script="yes '~' | head -n 40000")
    assert said.count("~") == 64 * 40000, set(said.splitlines())


@both
@pytest.mark.parametrize("way", ["", "ProxyJump outer", "ProxyCommand ssh -F {} -W %h:%p outer"])
def test_a_connection_that_a_busy_sshd_drops_is_dialled_again(site, transport, way):
    def after_drops(count):
        site.gpu.sh(f"echo {count} >/run/drops")
        return site.run(gpus(transport, port=2222))

    site.configure(f"Host gpu-*\nHostKeyAlias {site.gpu.address}\n{way.format(site.config)}")
    site.gpu.write("/usr/local/bin/busy-sshd", BUSY_SSHD, "755")
    site.gpu.sh("systemctl -q is-active busy || systemd-run -q -u busy "
                "systemd-socket-activate -l 2222 -a --inetd /usr/local/bin/busy-sshd")
    eventually(lambda: ":2222" in site.gpu.sh("ss -ltn"))
    assert "at gpu" in after_drops(4)
    assert after_drops(5).startswith("[down]")


@both
def test_hosts_behind_two_hops_share_one_connection_to_each(site, transport):
    site.configure("Host gpu-*\nProxyJump outer,root@inner:22")
    assert site.run(gpus(transport, 12)).count("at gpu") == 12
    assert site.sshd_log(site.outer).count("Accepted") == 1
    assert site.sshd_log(site.inner).count("Accepted") == 1
    assert f"from {site.outer.address} " in site.sshd_log(site.inner)
    assert site.sshd_log(site.gpu).count(f"Accepted publickey for root from "
                                         f"{site.inner.address} ") == 12


@both
def test_a_bastion_says_which_side_failed(site, transport):
    assert "Connection refused" in site.run(gpus("libssh", jump="outer", port=9))
    said = site.run(gpus(transport, 3, jump="ghost@outer"))
    assert said.count("at the jump host outer") == 3 and "refused" in said
    site.configure("Host outer\nProxyJump inner\nHost inner\nProxyJump outer")
    assert "circle" in site.run(gpus(transport, jump="outer"))


@both
def test_proxy_command(site, transport):
    site.configure(f"Host gpu-1\nProxyCommand ssh -F {site.config} -W %h:%p outer\n"
                   "Host gpu-2\nProxyCommand sh -c 'echo no tunnel to %n >&2'")
    said = site.run(gpus(transport, 2))
    assert "at gpu" in said and "no tunnel to gpu-2" in said


def test_cached_settings_follow_includes_and_match_exec(site):
    (site.folder / "more").mkdir()
    site.configure(f"Include {site.folder}/more/*")

    def who():
        return site.run("gpu", script="id -un").split()[0]

    assert who() == "root"
    [entry] = (site.folder / "cache/coldwatch/ssh").iterdir()
    entry.write_text(entry.read_text().replace("\nuser root\n", "\nuser ops\n"))
    assert who() == "ops", "the cache was not used"
    (site.folder / "more/new").write_text("Host other\nPort 9\n")
    assert who() == "root"
    (site.folder / "more/new").write_text(f'Match exec "test -e {site.folder}/flag"\nUser ops\n')
    assert who() == "root"
    (site.folder / "flag").touch()
    assert who() == "ops"
    site.configure("Prot 22")
    assert "Bad configuration option: prot" in site.run("gpu")


def test_lookups_keep_apart_and_spare_what_a_match_exec_started(site):
    pid_file = site.folder / "tunnel"
    site.configure(f'Match originalhost gpu-3 exec "sleep 600 & echo $! >{pid_file}"\nUser ops\n'
                   "Host gpu-5\nHostName %z")
    said = site.run(*(f"gpu-{number}" for number in range(12)), script="echo as $(id -un)")
    assert (said.count("as root"), said.count("as ops"), said.count("unknown key %z")) == (10, 1, 1)
    pid = int(pid_file.read_text())
    assert Path(f"/proc/{pid}/stat").read_text().split()[2] == "S"
    os.kill(pid, signal.SIGKILL)
    assert "there is no `ssh` on PATH" in site.run("gpu", wrapper=["env", "PATH=/none"])


def test_leaving_during_a_lookup_spares_what_earlier_ones_started(site):
    def states(name):
        return [subprocess.run(["ps", "-ostat=", pid], capture_output=True, text=True).stdout[:1]
                for pid in (site.folder / name).read_text().split()]

    (site.folder / "hung").touch()
    site.configure(
        f'Match originalhost gpu-? exec "sleep 600 & echo $! >>{site.folder}/tunnels"\n'
        f'Match originalhost gpu-last exec "echo $$ >{site.folder}/hung; exec sleep 600"')
    status = site.coldwatch.spawn("status", "-F", site.config, "gpu-[1-8]", "gpu-last")
    eventually(lambda: states("hung") == ["S"] and site.sshd_log(site.gpu).count("Accepted") == 8)
    status.close()
    eventually(lambda: states("hung") != ["S"])
    tunnels = states("tunnels")
    subprocess.run(["kill", *(site.folder / "tunnels").read_text().split()])
    assert tunnels == ["S"] * 8


@both
@pytest.mark.parametrize("strict", ["yes", "no"])
def test_changed_and_revoked_keys_are_refused(site, transport, strict):
    site.configure(f"StrictHostKeyChecking {strict}")
    other = Path(f"{site.new_key('other', authorized=False)}.pub").read_text()
    site.known.write_text(f"{site.gpu.address} {other}")
    keygen("-H", "-f", site.known)
    assert "has changed" in site.run(gpus(transport))
    site.known.write_text(f"{site.gpu.address} {site.host_key()}\n@revoked * {site.host_key()}\n")
    assert "is revoked" in site.run(gpus(transport))
    assert "Accepted" not in site.sshd_log(site.gpu)


@both
def test_an_unknown_key_is_accepted_only_as_allowed(site, transport):
    site.known.write_text(f"127.*,!{site.gpu.address} {site.host_key()}\n")
    assert "unknown host key" in site.run(gpus(transport))
    site.configure("StrictHostKeyChecking accept-new\nHashKnownHosts yes")
    assert "at gpu" in site.run(gpus(transport))
    assert site.host_key() in keygen("-F", site.gpu.address, "-f", site.known).split("|1|")[1]
    site.configure("StrictHostKeyChecking yes")
    assert "at gpu" in site.run(gpus("libssh"))


@both
def test_an_unknown_key_is_shown_and_asked_about_once(site, transport):
    site.known.write_text("")
    fingerprint = keygen("-lf", site.lab.folder / "hosts/gpu/host_key.pub").split()[1]
    for answer, outcome in ("n", "[down]"), ("y", "at gpu"):
        terminal = site.terminal(gpus(transport, 3))
        terminal.shows(fingerprint, "[y/N]")
        assert site.known.read_text() == ""
        terminal.press(answer, "Enter")
        assert terminal.wait() == 0
        assert terminal.screen().count(outcome) == 3 and terminal.screen().count("[y/N]") == 1
    assert site.host_key() in site.known.read_text()


def test_a_host_known_by_a_hashed_key_of_another_type(site):
    key = site.new_key("ecdsa", kind="ecdsa", authorized=False)
    site.gpu.write("/etc/ssh/ecdsa_key", key.read_text(), "600")
    site.configure_sshd("HostKey /etc/ssh/ecdsa_key")
    site.configure("HostKeyAlias Pet")
    site.known.write_text(f"pet {Path(f'{key}.pub').read_text()}")
    keygen("-H", "-f", site.known)
    assert "at gpu" in site.run(gpus("libssh"))


def test_a_host_ca_brings_in_the_system_ssh_for_that_host_alone(site):
    authority = site.new_key("ca", authorized=False)
    (site.folder / "host.pub").write_text(site.host_key())
    keygen("-s", authority, "-h", "-I", "gpu", "-n", site.gpu.address, site.folder / "host.pub")
    site.gpu.write("/etc/ssh/host-cert.pub", (site.folder / "host-cert.pub").read_text())
    site.configure_sshd("HostCertificate /etc/ssh/host-cert.pub")
    site.known.write_text(site.known.read_text().replace(site.gpu.address + " ", "elsewhere ") +
                          f"@cert-authority {site.gpu.address} "
                          f"{Path(f'{authority}.pub').read_text()}")
    said = site.run("gpu", "outer")
    assert "at gpu" in said and "by the system ssh for a host certificate" in said
    assert "at outer" in said and "by libssh" in said


def test_a_running_control_master_is_used_also_for_a_bastion(site):
    site.configure(f"ControlPath {site.folder}/%n.socket")
    with subprocess.Popen(["ssh", "-F", site.config, "-MN", "outer"]) as master:
        try:
            eventually((site.folder / "outer.socket").exists)
            said = site.run("outer", gpus("auto", jump="outer"))
            assert "at outer" in said and "at gpu" in said and "by libssh" in said
            assert site.sshd_log(site.outer).count("Accepted") == 1 and master.poll() is None
        finally:
            master.kill()


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_a_user_certificate(site, kind):
    authority, key = site.new_key("ca", authorized=False), site.new_key("id", "", kind, False)
    keygen("-s", authority, "-I", "me", "-n", "root", f"{key}.pub")
    site.gpu.write("/etc/ssh/user_ca", Path(f"{authority}.pub").read_text())
    site.configure_sshd("TrustedUserCAKeys /etc/ssh/user_ca")
    site.configure("", key)
    assert "at gpu" in site.run(gpus("auto"))
    libssh = ctypes.CDLL("libssh.so.4")
    libssh.ssh_version.restype = ctypes.c_char_p
    if kind != "ed25519" or not libssh.ssh_version(0).startswith(b"0.11."):  # See docs/ssh.md.
        assert "at gpu" in site.run(gpus("libssh"))


def test_an_agent_with_many_keys(site, agent):
    wrong = [site.new_key(f"wrong{i}", authorized=False) for i in range(7)]
    right = site.new_key("right", kind="rsa")
    agent.add(*wrong, right)
    right.unlink()
    site.configure("", right)
    assert site.run(gpus("libssh", 10)).count("at gpu") == 10
    site.configure("", site.folder / "missing")
    assert "refused after too many tries" in site.run(gpus("libssh"))
    site.configure("IdentitiesOnly yes", wrong[0])
    assert "(tried 1 of ssh-agent's keys)" in site.run(gpus("libssh"))


def test_an_agent_that_hangs_is_passed_over(site, agent):
    agent.send_signal(signal.SIGSTOP)
    said = site.run(gpus("libssh"), {"name": "here", "address": "local"})
    assert said.index("without ssh") < said.index("at gpu")


def test_one_passphrase_serves_all_hosts_and_both_transports(site):
    site.configure("", site.new_key("locked", "open sesame"))
    assert "needs its passphrase" in site.run(gpus("libssh"))
    terminal = site.terminal(gpus("libssh", 3), {"name": "gpu", "transport": "ssh"})
    terminal.shows("Enter passphrase")
    terminal.press("wrong", "Enter")
    terminal.shows("not accepted")
    terminal.press("open sesame", "Enter")
    assert terminal.wait() == 0
    screen = terminal.screen()
    assert screen.count("at gpu") == 4 and screen.count("Enter passphrase") == 2
    assert "sesame" not in screen


@both
@pytest.mark.parametrize("method", ["Password", "KbdInteractive"])
def test_a_password_is_asked_for_once_and_stored_nowhere(site, transport, method):
    site.gpu.sh("echo ops:hunter2 | chpasswd")
    site.configure_sshd(f"{method}Authentication yes\nPubkeyAuthentication no")
    assert "refused" in site.run(gpus(transport, user="ops"))
    terminal = site.terminal(gpus(transport, 2, user="ops"))
    terminal.shows("assword")
    terminal.press("wrong", "Enter")
    terminal.shows("not accepted")
    terminal.press("hunter2", "Enter")
    assert terminal.wait() == 0
    assert terminal.screen().count("at gpu") == 2 and terminal.screen().count("assword") == 2
    assert not [path for path in site.folder.rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]


@both
def test_a_booting_host_is_not_taken_for_a_refusal(site, transport):
    site.gpu.write("/run/nologin", "System is booting up. Unprivileged users are not permitted.\n")
    assert "is booting" in site.run(gpus(transport, user="ops"))


@pytest.mark.parametrize("shell, rc", [("bash", ".bashrc"), ("zsh", ".zshenv"), ("tcsh", ".tcshrc"),
                                       ("fish", ".config/fish/config.fish")])
def test_any_login_shell_with_a_banner_and_a_bare_path(site, shell, rc):
    bare = {"tcsh": "setenv PATH /none", "fish": "set -x PATH /none"}.get(shell, "PATH=/none")
    site.gpu.sh(f"useradd -m -k /dev/null -p '*' -s /usr/bin/{shell} {shell}-user")
    site.gpu.write(f"/home/{shell}-user/{rc}", f"sh -c 'printf hello; echo noise >&2'\n{bare}\n")
    word = "it's \"a\" $(word) \\ !x"
    for via in [], ["env", f"WORD={word}"]:
        said = site.run(gpus("auto", user=f"{shell}-user", via=via),
                        script='hostname; printenv WORD')
        assert said.startswith(f"gpu\n{word}\n[exited 0]  (" if via else "gpu\n[exited 1]  (")


def test_sudo_and_via_run_the_script_or_say_why_not(site):
    def ops(**keys):
        return site.run(gpus("auto", user="ops", **keys), script="id -un")

    assert "ops ALL=(root) NOPASSWD: /bin/sh" in site.run({"name": "ops@gpu", "sudo": True})
    site.gpu.write("/etc/sudoers.d/ops", "ops ALL=(root) NOPASSWD: ALL\n", "440")
    assert ops(sudo=True).startswith("root\n")
    assert ops(sudo=True, via="runuser -u nobody --").startswith("nobody\n")
    assert "not found; check the `via` words" in ops(via="pct exec 129 --")
    assert "must pass stdin on" in ops(via=["sh", "-c", '"$@" </dev/null', "sh"])


def test_dead_and_frozen_hosts_delay_nobody(site):
    site.configure("Host frozen-* closed\nHostName localhost\nConnectTimeout 15")
    with socket.create_server(("127.0.0.1", 0)) as frozen, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = site.run({"name": "frozen-[1-8]", "port": frozen.getsockname()[1]},
                        {"name": "closed", "port": closed.getsockname()[1]}, "gpu",
                        "no..name")  # Malformed, so no name server is asked.
    assert said.count("no answer to the SSH handshake within 15s") == 8
    assert "cannot resolve no..name" in said
    assert "Connection refused" in said and said.index("at gpu") < said.index("no answer")


def test_the_descriptor_limit_is_raised_or_its_lack_is_said(site):
    def limit(limits):
        return site.run(gpus("auto", 16), script="sleep 2; echo done",
                        wrapper=["prlimit", f"--nofile={limits}"])

    assert limit("40:4096").count("done") == 16
    said = limit("48:48")
    assert "done" in said and "too few file descriptors" in said and "ulimit -n" in said


def test_doctor_passes_a_sound_host(site):
    site.outer.set_gpus("healthy-8x-rtx-pro-6000")
    site.outer.write("/srv/it's a $(log)", "")
    services = ["ssh", {"log": "/srv/it's a $(l*"}]
    fleet = site.coldwatch.fleet_file({"name": "outer", "services": services})
    done = site.coldwatch.run("doctor", "-c", fleet)
    rows = [row.split(None, 2)[:2] for row in done.stdout.splitlines() if row.startswith("  ")]
    steps = "config name connection host login shell journal service restart service gpus clock"
    assert rows == [["ok", step] for step in steps.split()], done.stdout
    assert "8 x NVIDIA" in done.stdout and done.returncode == 0


def test_doctor_gives_the_fix_for_each_fault(site):
    site.inner.set_gpus("mismatch")
    site.inner.write("/usr/local/bin/date", '#!/bin/sh\nexec /bin/date -d "-1 hour" "$@"\n', "755")
    done = site.coldwatch.run("doctor", "ops@inner/sglang", "ghost@gpu")
    for part in ("usermod -aG systemd-journal ops", "sglang.service is not-found", "mismatch",
                 "ops ALL=(root) NOPASSWD", "behind this machine's", "FAIL  login"):
        assert part in done.stdout
    assert done.returncode == 4
    assert site.coldwatch.run("doctor", "ghost@gpu").returncode == 5
    assert site.coldwatch.run("doctor").returncode == 2


@pytest.mark.parametrize("jump", ["none", "outer"])
def test_a_flooding_host_does_not_starve_another(site, jump):
    """The flood lasts until the other host has got all its output through."""
    script = ('if [ "$(id -un)" = root ]; then yes "$(seq -s "" 400)" >&2 &\n'
              "until [ -e /tmp/said ]; do sleep 0.1; done; kill $!; rm /tmp/said\n"
              "else sleep 1; seq 200000 | cat; touch /tmp/said; fi")
    said = site.run({"name": "gpu-1", "jump": jump}, {"name": "gpu-2", "jump": jump, "user": "ops"},
                    script=script)
    assert "\n200000\n" in said and said.count("[exited 0]") == 2


@both
def test_quitting_does_not_wait_for_a_frozen_host_or_agent(site, agent, transport):
    agent.send_signal(signal.SIGSTOP)
    site.configure("Host frozen\nHostName 127.0.0.1\nConnectTimeout 600")
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        fleet = site.coldwatch.fleet_file(
            gpus(transport),
            {"name": "frozen", "port": frozen.getsockname()[1], "transport": transport})
        doctor = site.coldwatch.spawn("doctor", "-F", site.config, "-c", fleet)
        frozen.settimeout(PATIENCE)
        with frozen.accept()[0] as peer:
            doctor.child.terminate()
            assert doctor.wait() == -signal.SIGTERM
            peer.settimeout(PATIENCE)
            while peer.recv(4096):  # Until whatever connected has gone too.
                pass


def follow(site, *entries):
    return site.coldwatch.spawn("status", "--json", "--follow", "-F", site.config, "-c",
                                site.coldwatch.fleet_file(*entries))


def links(document):
    return [host["link"] for host in document["hosts"]]


@both
def test_a_bastion_that_comes_back_is_retried_but_a_refused_login_is_not(site, transport):
    watcher = follow(site, gpus(transport, 2, jump="outer", services=[]),
                     {"name": "inner", "user": "ghost", "transport": transport})
    watcher.until_latest(lambda document: links(document) == ["up", "up", "down"])
    site.outer.cut()
    try:
        watcher.until_latest(lambda document: links(document) == ["down"] * 3)
    finally:
        site.outer.heal()
    document = watcher.until_latest(lambda document: links(document) == ["up", "up", "down"])
    assert "refused" in document["hosts"][2]["error"]
    assert site.sshd_log(site.inner).count("Invalid user ghost") == 1


def test_a_kill_leaves_no_ssh_and_no_socket_behind(site):
    sockets = site.folder / "tmp"
    sockets.mkdir()
    site.coldwatch.env["TMPDIR"] = str(sockets)
    watcher = follow(site, gpus("ssh", jump="outer", services=[]))
    watcher.until_latest(lambda document: links(document) == ["up"])

    def running():
        return subprocess.run(["pgrep", "-f", str(sockets)], capture_output=True).stdout

    assert running() and list(sockets.iterdir())
    watcher.child.kill()
    eventually(lambda: not running() and not list(sockets.iterdir()))
    eventually(lambda: not site.gpu.login_processes())


@both
def test_questions_come_up_in_the_dashboard(site, transport):
    fleet = site.coldwatch.fleet_file(gpus(transport, services=["ssh"]))
    site.known.write_text("")
    terminal = site.coldwatch.terminal("-F", site.config, "-c", fleet)
    terminal.shows("SHA256:", "y yes")
    terminal.press("y")
    terminal.shows("RUNNING")

    site.configure("", site.new_key("locked", "open sesame"))
    terminal = site.coldwatch.terminal("-F", site.config, "-c", fleet)
    terminal.shows("Enter passphrase")
    terminal.press("open sesame")
    assert "sesame" not in terminal.shows("*" * len("open sesame"))
    terminal.press("Enter")
    terminal.shows("RUNNING")


def test_reconnects_leave_no_descriptor_open(site, agent):
    agent.add(site.lab.folder / "key")
    watcher = follow(site, gpus("libssh", 2, jump="outer", services=[]),
                     {"name": "gpu", "transport": "ssh", "services": []})

    def count():
        return len(os.listdir(f"/proc/{watcher.child.pid}/fd"))

    def all_up(document):
        return links(document) == ["up"] * 3

    watcher.until_latest(all_up)
    at_first = count()
    for logins in 6, 9:
        faults.kill_sessions(site.gpu)
        eventually(lambda: site.sshd_log(site.gpu).count("Accepted") >= logins)
        watcher.until_latest(all_up)
    eventually(lambda: count() <= at_first, explain=count)


def test_an_empty_default_fleet_file_counts_as_none(coldwatch):
    path = coldwatch.home / "config/coldwatch/hosts.json"
    path.parent.mkdir(parents=True)
    path.touch()
    assert "no hosts to examine" in coldwatch.run("doctor").stderr
    assert "the file is empty" in coldwatch.run("doctor", "-c", path).stderr

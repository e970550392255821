"""A real vLLM on two test hosts, which coldwatch finds by itself. bin/install-vllm installs it.

A scenario speaks of the nodes "head" and "worker". How they are run is a launcher's business, so
another way to run them is one more class like Units.
"""
import gzip
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from rig import eventually, services

PREFIX = Path("/opt/vllm")
NODES = ("head", "worker")
START_TIMEOUT = 600  # A start takes a minute on two idle cores.
VERDICT_TIMEOUT = 90  # From when a fault is in place.
SERVE = ("vllm serve /opt/models/tiny --max-model-len 512 --dtype bfloat16 "
         "--no-enable-prefix-caching --enforce-eager")
ENVIRONMENT = {
    "HOME": "/root", "PATH": f"{PREFIX}/bin:/usr/bin:/bin", "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "RAY_USAGE_STATS_ENABLED": "0",
    "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "eth0", "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "all|all", "VLLM_CPU_CI_ENV": "1",
    "VLLM_USE_RAY_COMPILED_DAG_CHANNEL_TYPE": "shm",
    "RAY_worker_niceness": "0"}  # At its usual 15, the other tests would starve the ranks.
RANK_TITLE = "^(VLLM::EngineCor|ray::RayWorkerW)"


def is_installed():
    """The mark is made last, after the edits that keep Ray from asking for cloud metadata."""
    return (PREFIX / ".adapted").exists()


def data_parallel(addresses, dials=None, start_rank=1):
    """Each node's command."""
    def command(address):
        return (f"{SERVE} --data-parallel-size 2 --data-parallel-size-local 1 "
                f"--data-parallel-address {address} --data-parallel-rpc-port 13345")
    return {"head": command(addresses["head"]),
            "worker": f"{command(dials or addresses['head'])} --headless "
                      f"--data-parallel-start-rank {start_rank}"}


def over_ray(addresses):
    """Each node's command."""
    def ray(node):
        return ("ray start --num-gpus 1 --num-cpus 1 --object-store-memory 200000000 "
                f"--disable-usage-stats --node-ip-address {addresses[node]}")
    cluster = f"{addresses['head']}:6379"
    return {"head": f"{ray('head')} --head --port 6379 --include-dashboard false && "
                    f"RAY_ADDRESS={cluster} {SERVE} --tensor-parallel-size 2 "
                    "--distributed-executor-backend ray",
            "worker": f"{ray('worker')} --address {cluster} --block"}


class Units:
    """Runs each node as the systemd unit `llm` of a test host with the node's name."""

    name = "units"
    targets = NODES

    def __init__(self, lab):
        self.hosts = dict(zip(NODES, lab.up(*NODES)))
        self.runs = {}
        self.addresses = {node: host.address for node, host in self.hosts.items()}
        names = "".join(f"{address} {node}\n" for node, address in self.addresses.items())
        for host in self.hosts.values():
            host.write("/etc/hosts", f"127.0.0.1 localhost\n{names}")

    def start(self, node, command):
        variables = {**ENVIRONMENT, "VLLM_HOST_IP": self.addresses[node]}
        is_script = "&&" in command
        start = f"/bin/sh -c {shlex.quote(command)}" if is_script else f"{PREFIX}/bin/{command}"
        self.hosts[node].add_unit("llm", start, "TimeoutStopSec=15\n" + "".join(
            f'Environment="{name}={value}"\n' for name, value in variables.items()))
        self.hosts[node].sh("systemctl restart llm")

    def sh(self, node, script):
        """Run a script where the node's processes and ports are in sight."""
        return self.hosts[node].sh(script, check=False)

    def signal_all(self, node, signal):
        self.hosts[node].sh(f"systemctl kill -s {signal} llm")

    def log(self, node):
        """The log of the node's newest run."""
        # systemd forgets the id of a run that ended well.
        self.runs[node] = self.hosts[node].run_id("llm") or self.runs.get(node)
        return self.sh(node, f"journalctl -a -o cat _SYSTEMD_INVOCATION_ID={self.runs[node]}")


class Cluster:
    """The two nodes, and a coldwatch that follows and records them with no fleet file."""

    def __init__(self, launcher, coldwatch):
        self.launcher, self.coldwatch = launcher, coldwatch
        self.addresses = launcher.addresses
        self.mistakes = []
        self.recording = coldwatch.home / "scenario.rec"
        self.follower = coldwatch.spawn("--record", self.recording, "status", "--json", "--follow",
                                        *launcher.targets)

    def start(self, commands, nodes=NODES):
        for node in nodes:
            self.launcher.start(node, commands[node])

    def until_logged(self, node, text):
        eventually(lambda: text in self.launcher.log(node), START_TIMEOUT,
                   lambda: self.launcher.log(node)[-3000:], every=1)

    def signal_rank(self, node, signal):
        """Signal the process that holds the node's share of the model, once there is one."""
        pids = eventually(lambda: self.launcher.sh(node, f"pgrep '{RANK_TITLE}'").split(),
                          START_TIMEOUT, every=1)
        self.launcher.sh(node, f"kill -{signal} {' '.join(pids)}")

    def complete(self):
        """Ask for a completion, and return the HTTP status."""
        body = json.dumps({"model": "/opt/models/tiny", "prompt": "Hi", "max_tokens": 4})
        return self.launcher.sh("head", "curl -s -m 90 -o /dev/null -w '%{http_code}' -H "
                                        f"'Content-Type: application/json' -d '{body}' "
                                        "http://127.0.0.1:8000/v1/completions")

    def until_serving(self):
        self.until_logged("head", "Application startup complete")
        self.expect("ready", "ready", saying="both members are ready")

    def check(self, holds, mistake):
        """Note a mistake and play on, since a start is dear and its recording is wanted whole."""
        if not holds:
            self.mistakes.append(mistake)

    def expect(self, *states, saying="", culprits=()):
        """Wait for the nodes' states, each a pattern, and one verdict's words and culprits."""
        def holds(document):
            seen = [service["state"] for service in services(document).values()]
            return (len(seen) == len(states) and all(map(re.fullmatch, states, seen))
                    and any(saying in verdict["text"] and verdict["culprits"] == list(culprits)
                            for verdict in document["verdicts"]))
        try:
            self.follower.until_latest(holds, VERDICT_TIMEOUT)
        except AssertionError:
            last = self.follower.documents()[-1]
            seen = {name: (one["state"], one["reason"]) for name, one in services(last).items()}
            told = [(verdict["text"], verdict["culprits"]) for verdict in last["verdicts"]]
            self.mistakes.append(f"expected {states}, {saying!r} and {culprits}: {seen}, {told}")

    def expect_wait(self, code, culprits=()):
        """Check the exit code and the culprits of a `wait` that has seen nothing before."""
        done = self.coldwatch.run("wait", "--json", "--timeout", 60, *self.launcher.targets)
        verdicts = json.loads(done.stdout)["verdicts"]
        blamed = [name for verdict in verdicts for name in verdict["culprits"]]
        self.check((done.returncode, blamed) == (code, list(culprits)),
                   f"wait exited with {done.returncode}: {verdicts}")

    def expect_only_blamed(self, *nodes):
        """Check that nobody else has been a culprit at any moment."""
        wrong = {verdict["text"] for document in self.follower.documents()
                 for verdict in document["verdicts"] if set(verdict["culprits"]) - set(nodes)}
        self.check(not wrong, f"wrongly blamed: {sorted(wrong)[:3]}")

    def restart(self):
        """Restart the group through coldwatch, and wait with it."""
        done = self.coldwatch.run("restart", "--yes", "--wait", *self.launcher.targets,
                                  timeout=START_TIMEOUT)
        self.check(done.returncode == 0, f"restart: {done.stdout}{done.stderr}")

    def keep_recording(self, scenario):
        """Save the recording in the folder that COLDWATCH_RECORDINGS names, if it is set."""
        self.follower.close()
        if folder := os.environ.get("COLDWATCH_RECORDINGS"):
            name = f"{self.launcher.name}-{scenario.replace('_', '-')}.rec.gz"
            Path(folder, name).write_bytes(gzip.compress(self.recording.read_bytes(), mtime=0))


LAUNCHERS = [Units]


def scenario(play):
    """Make a test, for each launcher, of a function that takes a Cluster."""
    @pytest.mark.xdist_group("real_vllm")  # Two pairs of nodes would starve each other.
    @pytest.mark.parametrize("launcher", LAUNCHERS, ids=lambda launcher: launcher.name)
    def test(launcher, lab, coldwatch):
        if not is_installed():
            pytest.skip("needs vLLM: put micromamba on the PATH, and run ./dev test as root")
        cluster = Cluster(launcher(lab), coldwatch)
        try:
            play(cluster)
        finally:
            cluster.keep_recording(play.__name__.removeprefix("test_"))
        assert not cluster.mistakes, "\n".join(cluster.mistakes)
    return test

"""Real torch.distributed ranks on three hosts: the verdict names the right one."""
import importlib.util
import json

import pytest

from rig import services

NAMES = ["n1", "n2", "n3"]
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs python3-torch")


class Deployment:
    def __init__(self, lab, coldwatch):
        self.coldwatch = coldwatch
        self.hosts = lab.up(*NAMES)
        for rank, host in enumerate(self.hosts):
            host.install("gloo-rank")
            host.add_unit("llm", f"/usr/local/bin/gloo-rank --nnodes 3 --node-rank {rank} "
                                 f"--dist-init-addr {self.hosts[0].address}:5000")
        self.fleet = coldwatch.fleet_file(
            {"name": "n[1-3]", "services": [{"unit": "llm", "group": "k2", "stall_after": 6}]})
        self.follower = coldwatch.spawn("-c", self.fleet, "status", "--json", "--follow")
        self.reaches("stopped", "stopped", "stopped")

    def start(self, *hosts):
        for host in hosts:
            host.sh("systemctl start llm")

    def start_with_slow(self, slow):
        slow.write("/run/play/hold-weights", "")
        self.start(*self.hosts)
        expected = ["starting" if host is slow else "waiting" for host in self.hosts]
        verdict = self.reaches(*expected, saying=f"{slow.name} is slow but working, in weights")
        assert verdict["culprits"] == []

    def reaches(self, *states, saying=""):
        """Wait for these states, and return the verdict."""
        def holds(document):
            return (tuple(service["state"] for service in services(document).values()) == states
                    and saying in document["verdicts"][0]["text"])
        return self.follower.until_latest(holds, timeout=120)["verdicts"][0]

    def wait(self, timeout=100):
        done = self.coldwatch.run("-c", self.fleet, "wait", "--json", "--timeout", timeout)
        return done.returncode, json.loads(done.stdout)["verdicts"][0]["culprits"]

    def ever_stuck(self):
        return {name for document in self.follower.documents()
                for name, service in services(document).items() if service["state"] == "stuck"}


@pytest.fixture
def deployment(lab, coldwatch):
    return Deployment(lab, coldwatch)


def test_a_frozen_rank_is_the_culprit_until_it_thaws(deployment):
    frozen = deployment.hosts[1]
    deployment.start_with_slow(frozen)
    frozen.sh("systemctl kill -s STOP llm")
    assert deployment.reaches("waiting", "stuck", "waiting")["culprits"] == ["n2"]
    assert deployment.wait() == (3, ["n2"])

    frozen.sh("rm /run/play/hold-weights; systemctl kill -s CONT llm")
    assert deployment.wait() == (0, [])
    assert deployment.ever_stuck() == {"n2/llm"}


def test_a_killed_rank_is_blamed_and_not_its_loud_peers(deployment):
    killed = deployment.hosts[2]
    deployment.start_with_slow(killed)
    killed.sh("systemctl kill -s KILL llm")
    verdict = deployment.reaches("failed", "failed", "failed", saying="SIGKILL")
    assert verdict["culprits"] == ["n3"]
    assert deployment.wait() == (1, ["n3"])
    blamed = {name for document in deployment.follower.documents()
              for verdict in document["verdicts"] for name in verdict["culprits"]}
    assert blamed == {"n3"}


def test_a_rank_that_never_started_is_waited_for(deployment):
    first, absent, last = deployment.hosts
    deployment.start(first, last)
    assert deployment.reaches("waiting", "stopped", "waiting")["culprits"] == ["n2"]
    assert deployment.wait(timeout=12) == (124, ["n2"])

    deployment.start(absent)
    assert deployment.wait() == (0, [])
    assert deployment.ever_stuck() == set()

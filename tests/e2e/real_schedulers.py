"""A real vLLM across two nodes under each scheduler, to ready and through a killed rank."""
import shlex

import pytest

from kube import Kube, Namespace
from real_vllm import ENVIRONMENT, RANK_TITLE, START_TIMEOUT, data_parallel
from rig import services, verdicts
from slurm import Slurm


def node_script(head, index):
    """Runs the head or the worker, by the variable `index`."""
    commands = data_parallel({"head": head})
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in
                         {**ENVIRONMENT, "HOME": "/tmp", "USER": "llm"}.items())
    address = "ip -4 -o addr show eth0 | awk -F'[ /]+' '{ print $4; exit }'"
    return (f"export {variables} VLLM_HOST_IP=$({address}); if [ ${index} = 0 ]; "
            f"then exec {commands['head']}; else exec {commands['worker']}; fi")


def serve_and_lose_a_rank(coldwatch, target, worker):
    watcher = coldwatch.spawn("status", "--json", "--follow", target)

    def seen(document):
        return [service["state"] for service in services(document).values()]
    watcher.until_latest(lambda d: seen(d) == ["ready", "ready"] or "failed" in seen(d),
                         START_TIMEOUT)
    assert not any(any(verdicts(document).values()) for document in watcher.documents()), \
        coldwatch.run("logs", target).stdout[-4000:]
    assert coldwatch.run("wait", target).returncode == 0
    worker.sh(f"pkill -KILL '{RANK_TITLE}'")
    watcher.until(lambda: [d for d in watcher.documents() if [worker.name] in verdicts(d).values()])
    assert {name for document in watcher.documents() for names in verdicts(document).values()
            for name in names} == {worker.name}


@pytest.mark.xdist_group("real_vllm")
def test_kubernetes_killed_rank(lab, coldwatch):
    kube = Kube(lab)
    kube.log_in(coldwatch)
    space = Namespace(kube, "llm")
    space.steer("true")
    script = node_script(kube.nodes["node1"].address, "INDEX")
    prefix = "leaderworkerset.sigs.k8s.io"
    for index, node in enumerate(kube.nodes):
        labels = {f"{prefix}/name": "llm", f"{prefix}/group-index": "0", f"{prefix}/size": "2",
                  f"{prefix}/worker-index": str(index), "apps.kubernetes.io/pod-index": str(index)}
        space.apply(space.pod(
            f"llm-{index}", labels=labels, nodeName=node, hostNetwork=True,
            volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}],
            container={"command": ["/bin/sh", "-c", script],
                       "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}]}))
    serve_and_lose_a_rank(coldwatch, space.target, kube.nodes["node2"])


@pytest.mark.xdist_group("real_vllm")
def test_slurm_killed_rank(lab, coldwatch):
    slurm = Slurm(lab)
    script = node_script(slurm.nodes["gpu1"].address, "SLURM_NODEID")
    slurm.submit("llm", f"srun -l sh -c {shlex.quote(script)}", "-N2", "--mem=3900")
    serve_and_lose_a_rank(coldwatch, "ops@login/job:llm", slurm.nodes["gpu2"])

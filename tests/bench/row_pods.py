# mypy: allow-untyped-calls
"""Following a hundred pods' logs, beside one kubectl for each."""
import os
import subprocess
import time

from hosts import Bench
from measure import Argv, cpu_seconds, memory_mib, wait_for
from tests.e2e import kube

PODS, SECONDS = 100, 15


def follow_pods(bench: Bench, label: str, commands: list[Argv], names: list[str]) -> float:
    """The clients' memory in MiB, SECONDS after every pod has been heard."""
    path = bench.folder / label
    with path.open("ab") as output:
        clients = [subprocess.Popen(argv, env=bench.env, stdin=subprocess.DEVNULL, stdout=output,
                                    start_new_session=True) for argv in commands]
    try:
        wait_for(lambda: set(names) <= set(path.read_text().split()), f"{label} to hear every pod")
        time.sleep(SECONDS)
        pids = [client.pid for client in clients]
        bench.table.add(f"{label}: CPU", cpu_seconds(*pids), "s")
        return memory_mib("Pss", *pids)
    finally:
        for client in clients:
            os.killpg(client.pid, 15)
            client.wait()


def pods(bench: Bench) -> None:
    """100 pods at a line a second, for 15 s; coldwatch's figures include its kubectl proxy"""
    cluster = kube.Kube(bench.lab)
    cluster.log_in(bench)
    space = kube.Namespace(cluster, "llm")
    space.steer("true")
    script = "sh -c 'while echo $HOSTNAME; do sleep 1; done'"
    space.apply(space.workload("Deployment", "chat", PODS, script))
    space.kubectl("rollout", "status", "deployment/chat")
    names = list(space.uids())
    theirs = follow_pods(bench, "kubectl",
                         [["kubectl", "-n", "llm", "logs", "-f", name] for name in names], names)
    ours = follow_pods(bench, "coldwatch",
                       [bench.coldwatch("logs", "--follow", "k8s:llm/chat")], names)
    bench.table.add("kubectl: memory", theirs, "MiB")
    bench.table.add("coldwatch: memory", ours, "MiB", theirs / 10)

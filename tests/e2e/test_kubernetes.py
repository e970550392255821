"""Pods on a real cluster. Each test has a namespace of its own."""
import itertools
import json
import math
import os
import re
import signal

import pytest

import faults
from kube import PLAY, Kube, Namespace, is_installed, pod_states, pods, proxies
from rig import PATIENCE, Coldwatch, eventually, verdicts

pytestmark = pytest.mark.xdist_group("kubernetes")
NUMBERS = itertools.count()
BOTH_READY = {"llm-0": "ready", "llm-1": "ready"}


@pytest.fixture(scope="module")
def kube(module_lab):
    if not is_installed():
        pytest.skip("needs Kubernetes: put micromamba on the PATH, and run ./dev test as root")
    return Kube(module_lab)


@pytest.fixture
def space(kube):
    namespace = Namespace(kube, f"n{next(NUMBERS)}")
    namespace.steer("true")
    yield namespace
    namespace.kubectl("delete", "statefulsets,deployments,pods", "--all", "--wait=false")


@pytest.fixture
def coldwatch(folder, kube):
    program = Coldwatch(folder, kube.lab)
    kube.log_in(program)
    yield program
    program.close()


def follow(coldwatch, *targets):
    return coldwatch.spawn("status", "--json", "--follow", *targets)


def until_states(watcher, wanted):
    return watcher.until_latest(lambda document: pod_states(document) == wanted)


def until_pod(watcher, name, saying="", **wanted):
    """Wait until the pod has looked so at some moment, and return it as it was then."""
    def find():
        seen = (pods(document).get(name) for document in watcher.documents())
        return [pod for pod in seen if pod and wanted.items() <= pod.items()
                and saying in (pod["reason"] or "")]
    return watcher.until(find)[0]


def test_a_group_is_watched_to_ready_with_read_rights_alone(kube, space, coldwatch):
    kube.log_in(coldwatch, "viewer")
    space.steer("touch hold-weights")
    space.apply(space.group(), space.pod("web", "sleep 1000"))
    watcher = follow(coldwatch, "--record", coldwatch.home / "r", space.target)
    head = until_pod(watcher, "llm-0", phase="weights", progress=0.5)
    assert (head["group"], head["engine"], head["state"]) == ("llm", "sglang", "starting")
    eventually(lambda: "silence is weak evidence" in coldwatch.run("status", space.target).stdout,
               every=2)
    space.steer("rm hold-weights")
    document = until_states(watcher, BOTH_READY)
    assert sorted(host["name"] for host in document["hosts"]) == ["node1", "node2"]

    assert coldwatch.run("check", space.target, "--expect", "tp_size=4").returncode == 0
    assert coldwatch.run("wait", "-l", "app=llm", space.target).returncode == 0
    logs = coldwatch.run("logs", f"{space.target}/llm-0").stdout
    assert logs.count("server_args=") == logs.count("ready to roll") == 1
    starts = coldwatch.json("history", f"{space.target}/llm")["starts"]
    assert {(start["service"], start["state"]) for start in starts} >= {("llm", "ready")}
    refused = coldwatch.run("restart", "--yes", space.target)
    assert refused.returncode == 1 and "`delete` pods" in refused.stdout + refused.stderr
    doctor = coldwatch.run("doctor", space.target)
    assert doctor.returncode == 0 and re.search(r"note +exec +not allowed", doctor.stdout)

    fleet = coldwatch.home / "fleet.json"
    fleet.write_text(coldwatch.run("init", f"{space.target}/llm").stdout)
    assert json.loads(fleet.read_text())["clusters"] == [
        {"namespace": space.name, "workload": "llm"}]
    assert pod_states(coldwatch.json("status", "-c", fleet)) == BOTH_READY

    assert len(proxies(coldwatch)) == 1
    watcher.child.send_signal(signal.SIGKILL)
    eventually(lambda: not proxies(coldwatch))
    assert "llm-1" in coldwatch.run("report", coldwatch.home / "r").stdout


def test_exec_adds_gpus_and_signs_of_life_and_leaves_nothing(kube, space, coldwatch):
    space.steer("touch hold-weights")
    space.apply(space.pod("llm", nodeName="node1"))
    fleet = coldwatch.fleet_file(clusters=[{"namespace": space.name, "stall_after": 3}])
    watcher = follow(coldwatch, "-c", fleet)
    document = until_states(watcher, {"llm": "stuck"})
    assert [gpu["name"] for gpu in document["hosts"][0]["gpus"]] == ["H100"]
    assert "cannot be seen" not in pods(document)["llm"]["reason"]
    watcher.close()
    eventually(lambda: len(space.processes("llm")) == 2, explain=lambda: space.processes("llm"))
    refused = coldwatch.run("restart", "--yes", space.target)
    assert refused.returncode != 0 and "nothing would recreate it" in refused.stderr
    assert list(space.uids()) == ["llm"]


def test_a_node_is_sampled_as_often_as_its_busiest_pod_needs(space, coldwatch):
    def last_gaps_ms(kind, count):
        events = faults.recorded(coldwatch.home / "r")
        [node] = [event.get("h") for event in events
                  if event["e"] == "host" and event["name"] == "node1"] or [-1]
        times = [event["t"] for event in events if (event["e"], event.get("h")) == (kind, node)]
        gaps = [later - earlier for earlier, later in zip(times, times[1:])]
        return gaps[-count:] if len(gaps) >= count else [math.nan]

    no_gpus = {"volumeMounts": [{"name": "null", "mountPath": "/usr/local/bin/nvidia-smi"}]}
    space.apply(space.pod("calm", PLAY, no_gpus, nodeName="node1",
                          volumes=[{"name": "null", "hostPath": {"path": "/dev/null"}}]))
    watcher = follow(coldwatch, "--record", coldwatch.home / "r", space.target)
    assert not until_states(watcher, {"calm": "ready"})["hosts"][0]["gpus"]
    eventually(lambda: all(gap > 2200 for gap in last_gaps_ms("sample", 3)),
               explain=lambda: last_gaps_ms("sample", 3))
    space.steer("touch hold-weights")
    space.apply(space.pod("busy", nodeName="node1"))
    for kind in "sample", "gpus":
        eventually(lambda: all(gap < 2200 for gap in last_gaps_ms(kind, 10)),
                   explain=lambda: (kind, last_gaps_ms(kind, 10)))


def test_it_says_why_a_pod_waits_and_why_it_died(space, coldwatch):
    space.steer("touch hold-weights")
    watcher = follow(coldwatch, space.target)
    probe = {"exec": {"command": ["false"]}, "periodSeconds": 2, "failureThreshold": 1,
             "initialDelaySeconds": 2}
    init = {"name": "fetch", "image": "localhost/busybox:1"}
    clean_exit = f"sh -c 'trap \"exit 0\" TERM; {PLAY} & wait'"
    space.apply(
        space.pod("big", container={"resources": {"limits": {"nvidia.com/gpu": 9}}}),
        space.pod("image", container={"image": "localhost/missing:1"}),
        space.pod("mount", volumes=[{"name": "key", "secret": {"secretName": "hf"}}],
                  container={"volumeMounts": [{"name": "key", "mountPath": "/key"}]}),
        space.pod("init", initContainers=[{**init, "command": ["sleep", "1000"]}]),
        space.pod("bad-init", initContainers=[
            {**init, "command": ["sh", "-c", "echo no such bucket; exit 3"]}]),
        space.pod("oom", "python3 -c 'b\"x\" * 2**28' -m sglang.launch_server",
                  container={"resources": {"limits": {"memory": "32Mi"}}}, restartPolicy="Never"),
        space.pod("probed", clean_exit, container={"startupProbe": probe}),
        space.pod("evicted"))

    big = until_pod(watcher, "big", "Insufficient nvidia.com/gpu", state="queued")
    assert big["host"] == space.target
    until_pod(watcher, "image", "localhost/missing:1", state="failed", cause="image_pull")
    until_pod(watcher, "mount", 'secret "hf" not found', state="starting", phase="init")
    until_pod(watcher, "init", "init container fetch runs", state="starting", phase="init")
    until_pod(watcher, "bad-init", "status 3: no such bucket", state="failed")
    until_pod(watcher, "oom", "32Mi", state="failed", cause="host_oom")
    until_pod(watcher, "probed", "startup probe", state="failed", cause="probe_killed")
    watcher.until_latest(lambda document: "probe_too_short" in pods(document)["probed"]["findings"])
    until_pod(watcher, "evicted", phase="weights")
    space.evict("evicted")
    until_pod(watcher, "evicted", state="failed", cause="evicted")
    assert not any("stuck" in pod_states(document).values() for document in watcher.documents())
    eventually(lambda: "Load weight begin" in
               coldwatch.run("logs", "--previous", f"{space.target}/probed").stdout, every=1)


def test_the_first_death_outlasts_the_pods_and_a_restart_takes_the_group(space, coldwatch):
    space.apply(space.group())
    watcher = follow(coldwatch, space.target)
    screen = coldwatch.terminal(space.target, size=(140, 40))
    node = pods(until_states(watcher, BOTH_READY))["llm-1"]["host"]
    screen.shows("both members are ready")
    screen.press("/", "llm-1", "Enter", "Enter")
    screen.shows("Dummy health")
    alerts = coldwatch.home / "alerts"
    alerts.touch()
    monitor = coldwatch.spawn("monitor", space.target, "--on-change",
                              f"echo $COLDWATCH_SERVICE $COLDWATCH_STATE >>{alerts}")
    monitor.until(lambda: monitor.stdout.count("ready") == 2)
    space.steer("touch crash-serving", [node])
    watcher.until(lambda: [d for d in watcher.documents() if [node] in verdicts(d).values()
                           and pods(d)["llm-1"]["cause"] == "gpu_oom"])
    space.steer("rm crash-serving", [node])
    space.kubectl("delete", "pods", "--all")
    document = watcher.until_latest(lambda d: pod_states(d) == BOTH_READY and all(
        pod["run"].startswith(space.uids()[name]) for name, pod in pods(d).items()))
    assert any(f"{node}/llm-1 died first" in text and "GPU memory" in text
               for text in verdicts(document)), verdicts(document)
    screen.press("p")
    screen.shows("CUDA out of memory")
    screen.press("Escape")
    screen.shows(f"{node}/llm-1 died first")
    eventually(lambda: "llm-1 ready" in alerts.read_text())
    assert alerts.read_text().startswith("llm-1 failed") and alerts.read_text().count("fail") == 1

    before = space.uids()
    asked = coldwatch.run("restart", space.target)
    assert asked.returncode != 0 and space.uids() == before
    done = coldwatch.run("restart", "--yes", "--wait", f"{space.target}/llm")
    assert done.returncode == 0, done.stdout + done.stderr
    assert not set(space.uids().values()) & set(before.values())

    text = coldwatch.spawn("status", "--follow", space.target)
    text.until(lambda: "llm-1" in text.stdout)
    space.kubectl("delete", "statefulset", "llm")
    text.until(lambda: re.search(r"llm-1 +removed", text.stdout))


def test_each_turn_of_a_crash_loop_has_its_cause_and_an_eviction_shows(space, coldwatch):
    space.steer("touch crash-weights")
    space.apply(space.workload("Deployment", "loop", 1))
    watcher = follow(coldwatch, space.target)
    watcher.until_latest(lambda d: [pod["restarts"] for pod in pods(d).values()] == [1]
                         and list(pod_states(d).values()) == ["failed"])
    assert {pod["cause"] for d in watcher.documents() for pod in pods(d).values()} == {
        None, "gpu_oom"}
    eventually(lambda: "out of memory" in coldwatch.run("logs", "--previous", space.target).stdout)

    [name] = space.uids()
    space.steer("rm crash-weights")
    space.evict(name)
    watcher.until_latest(lambda d: list(pod_states(d).values()) == ["ready"])
    [name] = pods(watcher.documents()[-1])
    space.evict(name)
    until_pod(watcher, name, state="failed", cause="evicted")
    watcher.until_latest(lambda d: list(pod_states(d).values()) == ["ready"])


def test_a_run_that_ended_unseen_is_not_taken_for_the_one_before(space, coldwatch):
    """While a container waits for its restart, `previous` gives the run that has just ended."""
    def waits_after_third_run():
        status = json.loads(space.kubectl("get", "pod", "loop", "-o",
                                          "jsonpath={.status.containerStatuses[0]}"))
        return status["restartCount"] >= 2 and "waiting" in status["state"]

    space.apply(space.pod("loop", "sh -c 'cd /run/play; echo >>runs; n=$(wc -l <runs);"
                                  "echo run $n.;"
                                  "until [ -e go -o $n = 1 ]; do sleep 0.2; done; exit 1'"))
    space.until_logged("loop", "run 2.")
    logs = coldwatch.spawn("logs", "--follow", f"{space.target}/loop")
    logs.until(lambda: "run 2." in logs.stdout)
    with faults.suspended(logs.child.pid):
        for proxy in proxies(coldwatch):
            os.kill(proxy, signal.SIGKILL)
        space.steer("touch go")
        eventually(waits_after_third_run, 2 * PATIENCE)
    logs.until(lambda: re.search(r"run [4-9]", logs.stdout), 2 * PATIENCE)
    assert logs.stdout.count("run 2.") == 1 and logs.stdout.count("run 3.") <= 1


def test_replicas_roll_and_history_follows_the_workload(space, coldwatch):
    space.apply(space.workload("Deployment", "chat", 2))
    watcher = follow(coldwatch, space.target)
    watcher.until_latest(lambda d: list(pod_states(d).values()) == ["ready", "ready"])
    before, seen = space.uids(), len(watcher.documents())
    done = coldwatch.run("restart", "--rolling", "--yes", f"{space.target}/chat")
    assert done.returncode == 0, done.stdout + done.stderr
    document = watcher.until_latest(lambda d: list(pod_states(d).values()) == ["ready", "ready"]
                                    and not set(pods(d)) & set(before))
    assert all("ready" in pod_states(d).values() for d in watcher.documents()[seen:])
    assert {pod["restarts"] for pod in pods(document).values()} == {0}
    eventually(lambda: len(coldwatch.json("history", f"{space.target}/chat")["starts"]) == 4)


def test_labels_give_groups_and_roles_and_a_wrapper_is_known_by_its_log(space, coldwatch):
    def leader_worker(index):
        prefix = "leaderworkerset.sigs.k8s.io"
        return {f"{prefix}/name": "pd", f"{prefix}/group-index": "0", f"{prefix}/size": "2",
                f"{prefix}/worker-index": str(index), "llm-d.ai/role": "prefill",
                "llm-d.ai/model": "qwen"}
    gpu = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    space.apply(space.pod("pd-0", labels=leader_worker(0)),
                space.pod("pd-0-1", "sleep 1000", labels=leader_worker(1)),
                space.pod("ray", labels={"ray.io/cluster": "rc"}),
                space.pod("wrapped", "/usr/local/bin/play-sglang", container=gpu),
                space.pod("training", "sleep 1000", container=gpu))
    found = pods(until_states(follow(coldwatch, space.target),
                              dict.fromkeys(["pd-0", "pd-0-1", "ray", "wrapped"], "ready")))
    assert [found["pd-0-1"][key] for key in ("group", "role", "deployment")] == [
        "pd-0", "prefill", "qwen"]
    unsure = coldwatch.run("restart", "--yes", space.target)
    assert unsure.returncode == 2 and f"{space.target}/pd\n" in unsure.stderr
    refused = coldwatch.run("restart", "--yes", f"{space.target}/rc")
    assert refused.returncode != 0 and "only watched" in refused.stderr


def test_each_way_of_not_reaching_a_cluster_has_its_sentence(kube, space, coldwatch):
    def complaint(*args):
        done = coldwatch.run("wait", "--timeout", 20, *args)
        assert done.returncode == 5, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert "there is no namespace nowhere" in complaint("k8s:nowhere")
    assert "check --kubeconfig and --context" in complaint("--context", "other", space.target)
    assert "as for `kubectl get pods -l`" in complaint("-l", "a==(", space.target)
    waiting = coldwatch.run("wait", "--timeout", 2, f"{space.target}/typo")
    assert "no pod of a workload named typo" in waiting.stderr
    viewer = kube.lab.folder / "viewer.conf"
    assert "get, list and watch" in complaint("--kubeconfig", viewer, "k8s:kube-system")
    expired = coldwatch.home / "expired.conf"
    expired.write_text(viewer.read_text().split("    client-certificate")[0] + "    token: old\n")
    assert "log in again" in complaint("--kubeconfig", expired, space.target)
    coldwatch.env["PATH"] = "/nowhere"
    assert "kubectl was not found" in complaint(space.target)
    hosts = coldwatch.json("status", space.target, "control/etcd")["hosts"]
    assert [len(host["services"]) for host in hosts] == [1, 0]


def test_a_cut_loses_no_line_and_what_rotation_took_is_marked(kube, space, coldwatch):
    count = "i=0; while :; do echo line $((i+=1)); sleep 0.05; done"
    flood = ("echo first; until [ -e /run/play/go ]; do sleep 0.1; done;"
             "yes $(printf %01000d 0) | head -n 11000; while :; do echo last; sleep 1; done")
    space.apply(space.pod("count", f"sh -c '{count}'"), space.pod("flood", f"sh -c '{flood}'"))
    space.until_logged("count", "line 1")
    space.until_logged("flood", "first")
    counted = coldwatch.spawn("logs", "--follow", f"{space.target}/count")
    flooded = coldwatch.spawn("logs", "--follow", f"{space.target}/flood")
    watcher = follow(coldwatch, f"{space.target}/count")
    flooded.until(lambda: "first" in flooded.stdout and "line" in counted.stdout)
    until_states(watcher, {"count": "running"})

    kube.control.cut()
    try:
        until_pod(watcher, "count", "the API server does not answer", state="unknown")
        flooded.until(lambda: "does not answer" in flooded.stderr)
        space.steer("touch go")
        eventually(lambda: any(node.sh("find /var/log/pods -name '0.log.*'")
                               for node in kube.nodes.values()))
    finally:
        kube.control.heal()
    until_states(watcher, {"count": "running"})
    flooded.until(lambda: "last" in flooded.stdout)
    assert "lost" in flooded.stdout.splitlines()[1]
    lines = len(counted.stdout.splitlines())
    counted.until(lambda: len(counted.stdout.splitlines()) > lines + 40)
    numbers = [int(line.split()[1]) for line in counted.stdout.split("\n")[:-1]]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_lost_node_is_the_culprit(kube, space, coldwatch):
    space.apply(space.group())
    watcher = follow(coldwatch, space.target)
    node = pods(until_states(watcher, BOTH_READY))["llm-1"]["host"]
    kube.nodes[node].cut()
    try:
        document = watcher.until_latest(lambda d: pods(d)["llm-1"]["cause"] == "node_lost", 120)
        assert list(verdicts(document).values()) == [[node]]
        assert pods(coldwatch.json("status", space.target))["llm-1"]["cause"] == "node_lost"
    finally:
        kube.nodes[node].heal()
    kube.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=180s")


def test_a_shell_opens_in_the_selected_pod_of_a_node(space, coldwatch):
    space.apply(*(space.pod(name, nodeName="node1") for name in ("first", "second")))
    screen = coldwatch.terminal(space.target, size=(120, 40))
    screen.shows("2 ready")
    screen.press("/", "second", "Enter")
    screen.shows("1 of 2")
    screen.press("!")
    screen.until(lambda text: "2 ready" not in text and "#" in text)
    screen.press('echo "in $HOSTNAME"', "Enter")
    screen.shows("in second")

"""Jobs on a real Slurm cluster, watched from its login host."""
import json
import re

import pytest

from rig import CASES, PATIENCE, Coldwatch, eventually, services, states, verdicts
from slurm import GROUP, PLAY, Slurm

pytestmark = pytest.mark.xdist_group("slurm")
LOGIN = "ops@login"


@pytest.fixture(scope="module")
def cluster(module_lab):
    return Slurm(module_lab)


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.clear()


@pytest.fixture
def coldwatch(folder, cluster):
    program = Coldwatch(folder, cluster.lab)
    yield program
    program.close()


def follow(coldwatch, job):
    return coldwatch.spawn("status", "--json", "--follow", f"{LOGIN}/job:{job}")


def both(name, state):
    return {f"gpu1/{name}": state, f"gpu2/{name}": state}


def until_states(watcher, wanted, timeout=PATIENCE):
    return watcher.until_latest(lambda document: states(document) == wanted, timeout)


def causes(document):
    return [service["cause"] for service in services(document).values()]


def has_gpus(document):
    return [len(host["gpus"]) for host in document["hosts"]] == [0, 1, 1]


def test_a_labelled_job_from_the_queue_to_a_dead_task(slurm, coldwatch):
    slurm.steer("touch hold-weights")
    job = slurm.submit("k2", f"srun -l {GROUP}", "-N2", "-o", "/shared/%x-%j.out",
                       "--begin=now+3600")
    watcher = follow(coldwatch, "k2")
    queued = services(until_states(watcher, {f"{LOGIN}/k2": "queued"}))[f"{LOGIN}/k2"]
    assert re.fullmatch(f"job {job} is pending.*; estimated start .*", queued["reason"])
    slurm.sh(f"scontrol update job {job} StartTime=now")
    watcher.until_latest(lambda d: states(d) == both("k2", "starting") and has_gpus(d) and all(
        service["phase"] == "weights" for service in services(d).values()))
    assert "coldwatch" not in slurm.sh("squeue -s"), "ssh reaches the nodes, so no step is needed"
    slurm.steer("rm hold-weights")
    until_states(watcher, both("k2", "ready"))
    target = f"{LOGIN}/job:{job}"
    # The model's path is longer than the pieces into which srun cuts a line.
    assert coldwatch.run("check", target, "--expect", "model=~^/srv/0{1499}7/").returncode == 0
    logs = coldwatch.run("logs", target).stdout
    assert re.search(r"gpu2.*Dummy health", logs) and not re.search(r"gpu1.*Dummy health", logs)
    assert "srun -o" not in coldwatch.run("doctor", target).stdout

    slurm.steer("touch crash-serving", ["gpu2"])
    document = until_states(watcher, {"gpu1/k2": "waiting", "gpu2/k2": "failed"})
    assert causes(document) == [None, "gpu_oom"] and list(verdicts(document).values()) == [["gpu2"]]
    assert slurm.sh("squeue -ho %T") == "RUNNING"
    assert coldwatch.run("wait", target).returncode == 1
    assert len(coldwatch.json("history", f"{LOGIN}/job:k2")["starts"]) == 2

    slurm.clear()
    slurm.submit("k2", f"srun -l {GROUP}", "-N2", "-o", "/shared/%x-%j.out")
    until_states(watcher, both("k2", "ready"))
    watcher.close()
    for node in slurm.nodes.values():
        eventually(lambda: not node.login_processes(), explain=node.login_processes)


def test_discovery_lists_serving_jobs_and_is_gentle(slurm, coldwatch):
    slurm.login.write("/usr/local/bin/squeue", '#!/bin/sh\n[ "$1" = --version ] || '
                      'echo >>/tmp/calls-$USER\nexec /usr/bin/squeue "$@"\n', "755")
    slurm.submit("pair", f"srun -o '%x-%j-%N.out' {GROUP}", "-N2")
    wrapped = slurm.submit("wrapped", "play-sglang --port 30001", "-w", "gpu1")
    slurm.submit("train", "sleep 1000")
    slurm.until_logged("pair-*-gpu1.out", "ready to roll")
    slurm.until_logged("pair-*-gpu2.out", "Dummy health")
    slurm.until_logged(f"slurm-{wrapped}.out", "ready to roll")
    wanted = {**both("pair", "ready"), "gpu1/wrapped": "ready"}
    assert states(coldwatch.json("status", LOGIN)) == wanted
    starts = coldwatch.json("history", LOGIN)["starts"]
    assert len(starts) == 3 and all(0 <= start["duration_s"] < 600 for start in starts)
    [login] = json.loads(coldwatch.run("init", LOGIN).stdout)["hosts"]
    assert sorted(service["job"] for service in login["services"]) == ["pair", "wrapped"]

    unsure = coldwatch.run("restart", "--yes", LOGIN)
    assert unsure.returncode == 2 and unsure.stderr.count(f"{LOGIN}/job:") == 2

    slurm.login.sh("rm -f /tmp/calls-ops")
    watcher = coldwatch.spawn("status", "--json", "--follow", LOGIN)
    watcher.until_latest(lambda d: states(d) == wanted and has_gpus(d))
    slurm.steer("kill -9 $(pgrep -f 'node-ran[k] 1')", ["gpu2"])
    watcher.until_latest(lambda d: ["gpu2"] in verdicts(d).values())
    assert len(slurm.login.sh("cat /tmp/calls-ops; rm /usr/local/bin/squeue")) <= 3


def test_unlabelled_lines_go_by_rank_and_steps_reach_nodes_that_ssh_does_not(slurm, coldwatch):
    slurm.login.sh("mv /home/ops/.ssh/id_ed25519 /home/ops/key")
    try:
        job = slurm.submit("plain", f"srun {GROUP}", "-N2")
        for last_line in "ready to roll", "Dummy health":
            slurm.until_logged(f"slurm-{job}.out", last_line)
        watcher = follow(coldwatch, job)
        watcher.until_latest(lambda d: has_gpus(d) and states(d) == both("plain", "ready"))
        assert slurm.sh("squeue -s -h -o %j").split().count("coldwatch") == 2
        assert slurm.sh(f"timeout 20 srun --overlap --jobid {job} -N1 hostname") == "gpu1"
        assert "srun -o" in coldwatch.run("doctor", f"{LOGIN}/job:plain").stdout
        watcher.close()
        eventually(lambda: "coldwatch" not in slurm.sh("squeue -s"))

        # There, a step of ours would block the job's next one.
        slurm.login.write("/usr/local/bin/squeue", '#!/bin/sh\n[ "$1" != --version ] || '
                          'exec echo slurm 20.11.4\nexec /usr/bin/squeue "$@"\n', "755")
        document = coldwatch.json("status", f"{LOGIN}/job:plain")
        assert states(document) == both("plain", "ready") and not has_gpus(document)
        assert slurm.sh(f"sacct -nPj {job} -o JobName").split().count("coldwatch") <= 2
    finally:
        slurm.login.sh("mv /home/ops/key /home/ops/.ssh/id_ed25519; rm -f /usr/local/bin/squeue")


def test_a_headless_node_that_exits_with_0_has_failed(slurm, coldwatch):
    head = (CASES / "logs/vllm-real-dp-peer-lost.log").read_text().partition("startup complete.\n")
    worker = (CASES / "logs/vllm-real-headless-shutdown.log").read_text().splitlines(True)
    slurm.login.write("/shared/node0.log", "".join(head[:2]))
    slurm.login.write("/shared/node1.log", "".join(worker[:-3]))
    slurm.login.write("/shared/last.log", "".join(worker[-3:]))
    slurm.submit("dp", "srun -l sh -c 'cat node$SLURM_NODEID.log;"
                 "until [ -e /run/play/die ]; do sleep 0.1; done; cat last.log'", "-N2")
    watcher = follow(coldwatch, "dp")
    until_states(watcher, both("dp", "ready"))
    slurm.steer("touch die", ["gpu2"])
    document = until_states(watcher, {"gpu1/dp": "waiting", "gpu2/dp": "failed"})
    assert list(verdicts(document).values()) == [["gpu2"]]


def test_a_restart_is_a_requeue_and_a_preemption_is_named(slurm, coldwatch):
    job = slurm.submit("again", f"srun -l {GROUP}", "-N2", "--exclusive", "--open-mode=append")
    target = f"{LOGIN}/job:again"
    watcher = follow(coldwatch, "again")
    until_states(watcher, both("again", "ready"))
    asked = coldwatch.run("restart", target)
    assert asked.returncode != 0 and slurm.sh("squeue -ho %T") == "RUNNING"
    done = coldwatch.run("restart", "--yes", "--wait", target)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"scontrol requeue {job}" in done.stdout and "gives up its nodes" in done.stdout
    document = until_states(watcher, both("again", "ready"))
    assert [service["restarts"] for service in services(document).values()] == [1, 1]
    assert not any("failed" in states(d).values() for d in watcher.documents())
    assert coldwatch.run("logs", target).stdout.count("ready to roll") == 1

    slurm.submit("boss", "sleep 1000", "-N2", "--exclusive", "-p", "urgent")
    watcher.until(lambda: [d for d in watcher.documents() if causes(d) == ["preempted"] * 2])
    document = until_states(watcher, {f"{LOGIN}/again": "queued"})
    assert "preempted" in services(document)[f"{LOGIN}/again"]["reason"]


def test_a_task_of_an_array_restarts_alone_and_its_crash_stays_in_view(slurm, coldwatch):
    def restart_counts():
        return sorted(slurm.sh("squeue -hr -O RestartCnt").split())

    job = slurm.submit("many", f"{PLAY} --port 3000$SLURM_ARRAY_TASK_ID",
                       "--array=0-1", "-w", "gpu1")
    watcher = follow(coldwatch, "many")
    watcher.until_latest(lambda d: list(states(d).values()) == ["ready"] * 2)
    done = coldwatch.run("restart", "--yes", "--wait", f"{LOGIN}/job:{job}")
    assert done.returncode == 0 and f"scontrol requeue {job}_1" in done.stdout, done.stderr
    assert restart_counts() == ["0", "1"]

    slurm.steer("kill -9 $(pgrep -f 'launch_serve[r] --port 30001')", ["gpu1"])
    eventually(lambda: restart_counts() == ["0"])
    document = coldwatch.json("status", f"{LOGIN}/job:many")
    assert sorted(states(document).values()) == ["failed", "ready"]


def test_a_rolling_restart_follows_a_job_of_two_nodes_through_the_queue(slurm, coldwatch):
    job = slurm.submit("k2", f"srun -l {GROUP}", "-N2")
    until_states(follow(coldwatch, job), both("k2", "ready"))
    done = coldwatch.run("restart", "--rolling", "--yes", "--drain", 1, f"{LOGIN}/job:{job}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert slurm.sh("squeue -h -O RestartCnt") == "1"
    assert states(coldwatch.json("status", f"{LOGIN}/job:{job}")) == both("k2", "ready")


def test_a_job_of_two_replicas_does_not_roll_nor_inherit_an_earlier_end(slurm, coldwatch):
    def submit():
        return slurm.submit("twins", f"srun -l {PLAY} --tp-size 1", "-N2",
                            "-o", "/shared/all.log", "--open-mode=append")

    first = submit()
    until_states(follow(coldwatch, first), both("twins", "ready"))
    refused = coldwatch.run("restart", "--rolling", "--yes", f"{LOGIN}/job:{first}")
    assert refused.returncode != 0 and "several replicas" in refused.stderr, refused.stdout
    assert slurm.sh("squeue -h -O RestartCnt") == "0"

    slurm.clear()
    slurm.until_logged("all.log", "CANCELLED AT")
    until_states(follow(coldwatch, submit()), both("twins", "ready"))


def test_time_limit_memory_cancel_and_an_unknown_job(slurm, coldwatch):
    slurm.steer("touch hold-weights")
    job = slurm.submit("short", f"srun {PLAY}", "-w", "gpu1", "-t", "1")
    hog = slurm.submit("hog", "srun python3 -c 'b\"x\" * 2**29'", "-w", "gpu2", "--mem=64")
    watcher = follow(coldwatch, "short")
    until_states(watcher, {"gpu1/short": "starting"})
    slurm.sh(f"scontrol update job {job} EndTime=now+1")
    until_states(follow(coldwatch, hog), {"gpu2/hog": "failed"})
    assert causes(coldwatch.json("status", f"{LOGIN}/job:hog")) == ["host_oom"]
    unknown = coldwatch.run("wait", f"{LOGIN}/job:nothing", f"{LOGIN}/job:999999")
    assert unknown.returncode == 1 and "no job of yours named nothing" in unknown.stdout
    assert "there is no job 999999" in unknown.stdout
    assert causes(until_states(watcher, {"gpu1/short": "failed"})) == ["time_limit"]

    slurm.submit("short", f"srun {PLAY}", "-w", "gpu1", "-t", "1")
    document = until_states(watcher, {"gpu1/short": "starting"})
    assert services(document)["gpu1/short"]["findings"] == ["time_limit_too_short"]
    slurm.sh("scancel -n short")
    until_states(watcher, {"gpu1/short": "stopped"})


def test_a_lost_node_is_the_culprit(slurm, coldwatch):
    slurm.submit("lost", f"srun -l {GROUP}", "-N2", "--no-requeue")
    watcher = follow(coldwatch, "lost")
    until_states(watcher, both("lost", "ready"))
    slurm.nodes["gpu2"].cut()
    try:
        document = until_states(watcher, both("lost", "failed"), 120)
        assert causes(document) == ["peer_lost", "node_lost"]
        assert list(verdicts(document).values()) == [["gpu2"]]
        assert not any("unknown" in states(d).values() for d in watcher.documents()[-5:])
    finally:
        slurm.nodes["gpu2"].heal()

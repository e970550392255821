"""Containers, on real Podman; and discovery, of every kind of service."""
import json

import pytest

from events import Events
from rig import eventually, services

# A test host may not make device nodes, so its containers share its own.
RUN = "/usr/bin/podman run -v /dev:/dev"


def set_up_podman(host):
    host.write("/etc/containers/storage.conf", '[storage]\ndriver="vfs"\n'
               'runroot="/run/containers/storage"\ngraphroot="/var/tmp/storage"\n')
    host.write("/etc/containers/containers.conf",
               '[containers]\ndefault_ulimits=[]\ndefault_sysctls=[]\n'
               'log_driver="k8s-file"\nnetns="host"\ncgroups="disabled"\n[engine]\n'
               'events_logger="file"\n')
    host.sh("rm -f /usr/local/bin/docker /usr/bin/docker; mkdir -p /tmp/r/bin; cd /tmp/r; "
            "cp /bin/busybox bin;"
            "for tool in sh sleep cat wc nc; do ln -s busybox bin/$tool; done;"
            "for library in $(ldd /bin/busybox | grep -o '/[^ ]*'); do cp -L --parents $library .; "
            "done;"
            "tar -c . | podman import - tiny; podman tag tiny vllm/vllm-openai")


@pytest.fixture
def host(lab):
    [host] = lab.up("a")
    set_up_podman(host)
    return host


def test_a_group_restart_does_not_remove_containers_that_were_run_with_rm(host, coldwatch):
    def started():
        return host.sh("podman inspect -f '{{.State.StartedAt}}' one two").splitlines()

    for name in "one", "two":
        host.sh(f"{RUN} -d --rm --name {name} tiny "
                "sh -c 'trap exit TERM; while :; do sleep 0.1; done'")
    before = started()
    fleet = coldwatch.fleet_file(
        {"name": "a", "services": [{"container": name, "group": "g"} for name in ("one", "two")]})
    done = coldwatch.run("restart", "--yes", "-c", fleet, "@g")
    assert done.returncode == 1 and "run with --rm" in done.stderr, done.stdout + done.stderr
    assert started() == before


def test_a_container_across_its_restarts(host, coldwatch):
    events = Events(coldwatch, host, {"container": "llm"})
    events.saw("unit", "unreadable", "not found")
    host.sh(f"{RUN} -d --name llm -e NCCL_DEBUG=WARN tiny sh -c 'echo >>/n; wc -l </n;"
            "trap \"echo bye; exit 3\" TERM; nc -l -p 8000 & while :; do sleep 0.1; done'")
    events.has_runs(["1"])
    events.saw("variable", "NCCL_DEBUG=WARN")
    events.saw("socket", "socket 8000 0")
    host.sh("podman restart llm")
    events.has_runs(["1", "bye"], ["2"])
    host.sh("podman kill -s TERM llm")
    events.saw("unit", "failed exit=3")
    events.has_runs(["1", "bye"], ["2", "bye"])
    late = Events(coldwatch, host, {"container": "llm"}, page="older - 1")
    late.saw("page", "bye")
    assert late.runs() == [["2", "bye"]] and late.activity() == ["failed"]
    for watcher in events, late:
        watcher.close()
    eventually(lambda: not host.login_processes(), explain=host.login_processes)


def test_each_line_stays_with_its_run_through_quick_restarts_and_a_lost_link(host, coldwatch):
    host.sh(f"{RUN} -d --name llm tiny sh -c 'trap \"echo bye; exit 3\" TERM; echo >>/n; wc -l </n;"
            "while :; do sleep 0.1; done'")
    events = Events(coldwatch, host, {"container": "llm"})
    lose_link = "kill -9 $(pgrep -f '^sshd(-session)?: root');"
    for run, before in enumerate(["", "", "", lose_link, None], 1):
        events.has_runs(*([str(n), "bye"] for n in range(1, run)), [str(run)])
        if before is not None:
            host.sh(f"until pgrep -f '^podman logs .*--follow'; do sleep 0.1; done; "
                    f"{before} podman restart llm")


@pytest.mark.parametrize("flags, extra", [
    ("--rm", ""), ("-d --name llm", "Type=oneshot\nRemainAfterExit=yes\nKillMode=none")])
def test_a_unit_that_only_wraps_a_container(host, coldwatch, flags, extra):
    host.add_unit("llm", f"{RUN} {flags} tiny sh -c 'echo inside; nc -l -p 8000; exit 4'", extra)
    host.sh("systemctl start llm; until ss -ltn | grep -q :8000; do sleep 0.1; done")
    events = Events(coldwatch, host, "llm")
    events.saw("line", "inside")
    events.saw("socket", "socket 8000 0")
    assert events.runs()[0].count("inside") == 1
    host.sh("busybox nc 127.0.0.1 8000 </dev/null")
    events.saw("unit", "failed exit=4")


def test_discovery_and_init(host, coldwatch):
    serve = "/usr/local/bin/play-sglang"
    host.install("play-sglang")
    host.write("/srv/run.sh", "#!/bin/sh\nexec python3 -m vllm.entrypoints.openai.api_server \\\n"
               " --model m\n", "755")
    host.write("/srv/sglang/launch_server.py", f"exec(open('{serve}').read())\n")
    launch = "/usr/bin/python3 -m sglang.launch_server"
    host.add_unit("serving", launch, "WorkingDirectory=/srv")
    host.add_unit("stopped", "/opt/venv/bin/vllm serve m")
    host.add_unit("scripted", "/srv/run.sh")
    host.add_unit("pool@", "/opt/llama-server -m %i")
    host.add_unit("wrapper", "/usr/bin/podman run --name wrapped vllm/vllm-openai")
    host.add_unit("vllm-logs", "/usr/bin/tail -F /var/log/sglang.launch_server")
    host.sh("systemctl start serving vllm-logs pool@7; for name in boxed wrapped; do "
            "podman create --name $name vllm/vllm-openai sleep 600; done; "
            "podman create --name web tiny sleep 600;"
            f"cd /srv; setsid {launch} --port 8001 --api-key sk-abcdef123456 >'/srv/by hand.log' "
            f"2>&1 </dev/null &"
            "until grep -q 'ready to roll' '/srv/by hand.log'; do sleep 0.1; done")
    host.until_logged("serving", "ready to roll")
    done = coldwatch.run("init", "a")
    assert done.returncode == 0 and "sk-abcdef" not in done.stdout
    [listed] = json.loads(done.stdout)["hosts"]
    wanted = {"serving": "ready", "stopped": "stopped", "scripted": "stopped", "pool@7": "failed",
              "wrapper": "stopped", "boxed": "stopped", "by hand.log": "ready"}
    assert sorted(service["name"] for service in listed["services"]) == sorted(wanted)
    for args in ["a"], ["-c", coldwatch.fleet_file(listed)]:
        found = services(coldwatch.json("status", *args))
        assert {name[2:]: service["state"] for name, service in found.items()} == wanted

    status = coldwatch.spawn("status", "--json", "--follow", "--expect", "tp_size=2", "a/s*")
    status.until_latest(lambda d: set(services(d)) == {"a/serving", "a/stopped", "a/scripted"})
    host.sh(f"systemd-run -u second -p WorkingDirectory=/srv {launch} --port 8002")
    status.until_latest(lambda d: [c["status"]
                                   for c in services(d).get("a/second", {}).get("checks",
                                                                                [])] == ["pass"])


def test_init_keeps_a_host_that_cannot_be_reached(coldwatch):
    done = coldwatch.run("init", "--sudo", "nowhere")
    assert done.returncode == 5 and "nowhere" in done.stderr
    assert json.loads(done.stdout) == {"hosts": [{"name": "nowhere", "sudo": True}]}


def test_a_restart_policy_and_a_flood_under_the_name_docker(host, coldwatch):
    host.sh("ln -s podman /usr/bin/docker")
    host.sh(f"{RUN} -d --name llm --restart on-failure -v /tmp:/tmp tiny sh -c 'echo >>/n; "
            f"wc -l </n;"
            "[ $(wc -l </n) = 2 ] || { sleep 0.5; exit 1; }; busybox touch /tmp/second;"
            "until [ -e /tmp/go ]; do sleep 0.1; done; "
            "busybox yes $(busybox seq 300) | busybox head -n 14000;"
            "echo torch.OutOfMemoryError: CUDA out of memory.; sleep 600' 2>&1;"
            "until [ -e /tmp/second ]; do sleep 0.1; done")
    events = Events(coldwatch, host, {"container": "llm"})
    events.has_runs(["GAP not_fetched", "1"], ["2"])
    host.sh("touch /tmp/go")
    events.saw("line", "OutOfMemoryError")
    lines = events.runs()[1]
    assert len(lines) == 14002 or "GAP not_fetched" in lines


def test_restart_gives_a_container_a_new_run(host, coldwatch):
    host.sh(f"{RUN} -d --name llm tiny sh -c 'echo >>/n; echo start $(wc -l </n);"
            "trap exit TERM; while :; do sleep 0.1; done'")
    fleet = coldwatch.fleet_file({"name": "a",
                                  "services": [{"container": "llm", "ready": "start 2"}]})
    done = coldwatch.run("restart", "--yes", "--wait", "-c", fleet, "a/llm")
    assert done.returncode == 0, done.stdout + done.stderr
    assert coldwatch.run("logs", "-c", fleet).stdout == "start 2\n"

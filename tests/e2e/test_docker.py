"""Where Docker differs from Podman, on Docker's own daemon inside a test host."""
import json
import time
from pathlib import Path

import pytest

from events import Events
from rig import services

PREFIX = Path("/var/cache/coldwatch-dev/docker")
RUN = "docker run -d --name llm --network none --cap-drop ALL -v /dev:/dev"
COUNT_RUNS = "echo >>/n; echo start $(wc -l </n);"


@pytest.fixture
def host(lab):
    if not PREFIX.exists():
        pytest.skip("needs Docker's daemon, which ./dev test unpacks")
    [host] = lab.up("a")
    host.sh(f"ln -sf $(find {PREFIX}/usr/*bin {PREFIX}/*bin ! -type d 2>&-) /usr/local/bin;"
            "groupadd -f docker; usermod -aG docker ops")
    host.add_unit("dockerd", "/usr/local/bin/dockerd --iptables=false --bridge=none "
                  "--ip-forward=false --ip-masq=false --userland-proxy=false --storage-driver=vfs "
                  "--data-root=/var/tmp/docker --exec-opt native.cgroupdriver=cgroupfs",
                  "Type=notify\nDelegate=yes\nKillMode=process")
    host.sh("systemctl start dockerd || { journalctl -u dockerd | tail; exit 1; };"
            "mkdir -p /tmp/r/bin; cd /tmp/r; cp /bin/busybox bin; echo ok >health;"
            "for tool in sh sleep wc seq httpd; do ln -s busybox bin/$tool; done;"
            "for file in $(ldd /bin/busybox | grep -o '/[^ ]*'); do cp -L --parents $file .; done;"
            "tar -c . | docker import - tiny")
    return host


def fleet(coldwatch, user="root", **keys):
    service = {"container": "llm", "ready": "start", **keys}
    return coldwatch.fleet_file({"name": "a", "user": user, "services": [service]})


def follow(coldwatch, **keys):
    return coldwatch.spawn("status", "--json", "--follow", "-c", fleet(coldwatch, **keys))


def becomes(watcher, state):
    return watcher.until_latest(lambda d: services(d).get("a/llm", {}).get("state") == state)


def test_a_stop_that_has_to_kill_is_no_failure_but_a_kill_from_outside_is(host, coldwatch):
    host.sh(f"{RUN} tiny sh -c '{COUNT_RUNS} exec sleep 600'")
    watcher = follow(coldwatch)
    becomes(watcher, "ready")
    host.sh("docker stop -t 1 llm")
    becomes(watcher, "stopped")
    assert '"failed"' not in watcher.stdout
    assert services(coldwatch.json("status", "-c", fleet(coldwatch)))["a/llm"]["state"] == "stopped"
    host.sh("docker start llm")
    becomes(watcher, "ready")
    host.sh("kill -9 $(docker inspect -f '{{.State.Pid}}' llm)")
    becomes(watcher, "failed")


def test_the_crash_before_a_long_run_is_fetched(host, coldwatch):
    host.sh(f"{RUN} --restart on-failure tiny sh -c '{COUNT_RUNS}"
            "[ $(wc -l </n) = 2 ] || { echo crash; exit 1; }; seq 4000; exec sleep 600';"
            "until docker logs --tail 1 llm | grep -qx 4000; do sleep 0.1; done")
    events = Events(coldwatch, host, {"container": "llm"})
    events.saw("line", "4000")
    assert events.runs()[0][-2:] == ["start 1", "crash"]


def test_earlier_runs_are_not_read(host, coldwatch):
    """The daemon gives up at a damaged line, so a read from the log's start never gets past one."""
    host.sh(f"{RUN} tiny sh -c '{COUNT_RUNS} exec sleep 600'; docker kill llm")
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
    line = json.dumps({"log": "old\n", "stream": "stdout", "time": stamp}) + "\n"
    host.sh("cat >$(docker inspect -f '{{.LogPath}}' llm); docker start llm",
            (line * 60000 + "damaged\n" + line * 60000).encode())
    events = Events(coldwatch, host, {"container": "llm"}, page="older - 1")
    events.saw("page", "start")
    host.sh("docker exec llm sh -c 'echo live >/proc/1/fd/1'")
    events.saw("line", "live")
    assert [line.split()[0] for line in events.runs()[-1]] == ["start", "live"]


def test_a_port_that_is_not_published(host, coldwatch):
    host.sh(f"{RUN} tiny sh -c 'echo start; exec httpd -f -vv -p 8000'")
    for user, words in ("ops", "does not publish"), ("root", ""):
        watcher = follow(coldwatch, user=user, engine="vllm", probe="health", port=8000)
        if words:
            watcher.until(lambda: words in watcher.stdout)
        else:
            watcher.until(lambda: "/health" in host.sh("docker logs llm 2>&1"))
            becomes(watcher, "ready")
        assert '"unhealthy"' not in watcher.stdout

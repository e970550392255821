"""The whole path: a unit on a real host, the real binary, a real terminal."""
import os
import signal

import pytest

from rig import eventually, services
from sglang_player import Player


@pytest.fixture
def player(lab):
    host, = lab.up("gpu01")
    host.set_gpus("h100-busy")
    return Player(host)


def test_from_stopped_to_ready_through_a_crash_and_a_restart_by_key(coldwatch, player):
    screen = coldwatch.terminal(player.target)
    screen.shows("gpu01", "STOPPED")
    player.hold("weights")
    player.crash("graph_capture")
    player.systemctl("start")
    screen.shows("STARTING", "weights", "4/8")
    player.hold()
    screen.shows("FAILED", "CUDA out of memory")

    screen.press("Enter")
    screen.shows("Scheduler hit an exception", "Tried to allocate 1.50 GiB")
    screen.press("Escape")
    screen.until(lambda text: "Scheduler hit an exception" not in text)
    crashed = player.run_id
    player.hold("warmup")
    player.crash()
    screen.press("r")
    assert "READY" not in screen.shows("STARTING", "warmup")  # "Application startup complete"
    assert player.run_id != crashed
    player.hold()
    screen.shows("READY", "bf16")

    screen.press("q")
    assert screen.wait() == 0
    eventually(lambda: not player.host.login_processes(), explain=player.host.login_processes)


def test_a_serving_service_is_restarted_only_with_consent(coldwatch, player):
    player.start()
    serving = player.run_id
    screen = coldwatch.terminal(player.target)
    screen.shows("READY")
    screen.press("r")
    screen.shows("Restart gpu01/sglang?", "systemctl restart", "would be lost")
    screen.press("n")
    screen.until(lambda text: "Restart gpu01/sglang?" not in text)
    assert player.run_id == serving
    assert not (coldwatch.home / "state/coldwatch/audit.log").exists()

    screen.press("r")
    screen.shows("Restart gpu01/sglang?", "y yes")
    screen.press("y")
    screen.shows("restarted")
    assert player.run_id != serving


def test_a_refused_restart_is_shown(coldwatch, player):
    player.host.sh("usermod -aG systemd-journal ops")
    screen = coldwatch.terminal("ops@gpu01/sglang")
    screen.shows("STOPPED")
    screen.press("r")
    screen.shows("not restarted", "polkit")
    assert not player.is_active


def test_an_earlier_ready_line_does_not_count(coldwatch, player):
    player.start()
    player.hold("weights")
    player.start(until="4/8")
    service = services(coldwatch.json("status", player.target))[player.target]
    assert (service["state"], service["phase"], service["progress"]) == ("starting", "weights", 0.5)
    assert "kv_tokens" not in service["facts"]


def test_status_gives_the_contract(coldwatch, player):
    player.start()
    document = coldwatch.json("status", player.target, "nowhere/sglang", "gpu01/missing")
    up, down = document["hosts"]
    assert (document["version"], up["link"], up["error"], up["gpu_error"]) == (1, "up", None, None)
    assert up["gpus"][0]["memory_used_mib"] > 0 and up["gpus"][0]["fault"] is None
    assert down["link"] == "down" and down["error"] and down["gpus"] == []
    found = services(document)
    ready = found[player.target]
    assert (ready["state"], ready["phase"], ready["engine"]) == ("ready", "serving", "sglang")
    assert ready["facts"]["kv_tokens"] == 318554 and "args" not in ready
    assert found["nowhere/sglang"]["state"] == found["gpu01/missing"]["state"] == "unknown"
    assert found["nowhere/sglang"]["elapsed_s"] is None and found["gpu01/missing"]["reason"]
    assert "ready" in coldwatch.run("status", player.target).stdout


def test_follow_prints_each_change(coldwatch, player):
    follower = coldwatch.spawn("status", "--json", "--follow", player.target)

    def reaches(state, phase):
        follower.until_latest(lambda document: [
            s for s in services(document).values() if (s["state"], s["phase"]) == (state, phase)])

    reaches("stopped", None)
    player.hold("dist_init", "graph_capture")
    player.systemctl("start")
    reaches("starting", "dist_init")
    player.hold("graph_capture")
    reaches("starting", "graph_capture")
    player.hold()
    reaches("ready", "serving")
    os.kill(follower.child.pid, signal.SIGINT)
    assert follower.wait() == -signal.SIGINT


def test_the_journal_and_then_history_give_the_time_left(coldwatch, player):
    def knows_time_left():  # `status` does not wait long for the study of earlier runs.
        return services(coldwatch.json("status", player.target))[player.target]["eta_s"] is not None

    player.host.write("/run/play/pace", "0.2")
    player.start()
    player.hold("weights")
    player.start(until="4/8")
    eventually(knows_time_left)
    player.host.sh("journalctl --rotate; journalctl --vacuum-time=1us")
    player.hold("dist_init")
    player.start(until="distributed begin")
    eventually(knows_time_left)


def test_a_unit_with_a_launcher_of_its_own_is_discovered_by_its_log(coldwatch, player):
    player.start()
    player.host.sh("seq -f 'a line of the launcher, %g' 100 >/run/say; mv /run/say /run/play/say;"
                   "until journalctl -u sglang | grep -q 'launcher, 100'; do sleep 0.1; done")
    player.host.add_unit("sglang-exporter", "/bin/sh -c 'echo scraping; exec sleep 999'")
    player.host.sh("systemctl start sglang-exporter")
    found = services(coldwatch.json("status", "gpu01"))
    assert {name: service["state"] for name, service in found.items()} == {"gpu01/sglang": "ready"}

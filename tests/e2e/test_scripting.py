"""wait, check, logs and probes, as a script uses them."""
import json

import pytest

from rig import eventually, services
from sglang_player import Player, group, start_group


@pytest.fixture
def host(lab):
    return lab.up("gpu01")[0]


def test_wait_outlasts_a_stopped_service_and_a_dropped_link(coldwatch, host):
    player = Player(host)
    waiting = coldwatch.spawn("wait", player.target)
    waiting.until(lambda: "stopped" in waiting.stdout)
    player.hold("weights")
    player.systemctl("start")
    waiting.until(lambda: "weights" in waiting.stdout)
    host.sh("pkill -f '^sshd(-session)?: root'")
    waiting.until(lambda: "unknown" in waiting.stdout)
    player.hold()
    assert waiting.wait() == 0
    assert waiting.stdout.endswith("1 service is ready.\n") and "\x1b" not in waiting.stdout


def test_wait_says_a_finding_once(coldwatch, host):
    player = Player(host, "--context-length 400000")
    player.hold("warmup")
    player.systemctl("start")
    waiting = coldwatch.spawn("wait", player.target)
    waiting.until(lambda: "kv_below_context" in waiting.stdout)
    player.hold()
    assert waiting.wait() == 0
    assert waiting.stdout.count("kv_below_context") == 1


def test_wait_shows_progress_on_a_terminal(coldwatch, host):
    player = Player(host)
    player.hold("weights")
    player.systemctl("start")
    terminal = coldwatch.terminal("wait", player.target)
    assert terminal.shows("[##", "weights 50%").count("gpu01/sglang") == 1
    player.hold()
    assert terminal.wait() == 0
    assert "[#" not in terminal.screen()


def test_wait_ends_at_a_failure_that_systemd_retries(coldwatch, host):
    player = Player(host, extra="Restart=always\nRestartSec=0")
    player.hold("dist_init", "weights")
    player.start(until="distributed begin")
    waiting = coldwatch.spawn("wait", player.target)
    waiting.until(lambda: "dist_init" in waiting.stdout)
    host.sh("systemctl kill -s KILL sglang")
    assert waiting.wait() == 1
    assert "fail" in waiting.stdout


def test_wait_exit_codes(coldwatch, host):
    player = Player(host)
    assert coldwatch.run("wait", "--timeout", "1", player.target).returncode == 124
    assert coldwatch.run("wait", player.target, "nowhere/sglang").returncode == 5
    assert coldwatch.run("wait", "gpu01/missing").returncode == 1

    player.hold("weights")
    player.start(until="4/8")
    fleet = coldwatch.fleet_file({"name": "gpu01",
                                  "services": [{"unit": "sglang", "stall_after": 3}]})
    stuck = coldwatch.run("wait", "--json", "-c", fleet)
    assert stuck.returncode == 3
    assert json.loads(stuck.stdout)["verdicts"][0]["state"] == "stuck"

    player.crash("weights")
    player.hold()
    player.logs("out of memory")
    failed = coldwatch.run("wait", player.target, "nowhere/sglang")
    assert failed.returncode == 1 and "CUDA out of memory" in failed.stdout


def test_check_never_passes_for_want_of_evidence(coldwatch, host):
    player = Player(host, "--kv-cache-dtype fp8_e4m3")

    def check(*expectations):
        done = coldwatch.run("check", "--json", player.target,
                             *(f"--expect={text}" for text in expectations))
        return done.returncode, services(json.loads(done.stdout))[player.target]["checks"]

    player.hold("weights")
    player.start(until="4/8")
    code, (tokens,) = check("kv_tokens=>=1000")
    assert (code, tokens["status"], tokens["evidence"]) == (4, "pending", None)

    player.hold()
    player.logs("ready to roll")
    code, (tokens, size) = check("kv_tokens=>=1000", "tp-size=2")
    assert (code, tokens["status"], tokens["actual"], size["status"]) == (0, "pass", 318554, "pass")
    assert "max_total_num_tokens=318554" in tokens["evidence"]
    code, (dtype, typo) = check("kv_cache_dtype=bf16", "mem_fraction_statik=0.85")
    assert (code, dtype["status"], dtype["actual"], typo["status"]) == (4, "fail", "fp8_e4m3",
                                                                        "unknown")
    assert "mem_fraction_static" in typo["note"]

    text = coldwatch.run("check", player.target, "--expect", "kv_cache_dtype=bf16").stdout
    assert "kv_cache_dtype is fp8_e4m3, expected bf16" in text
    assert coldwatch.run("wait", player.target, "--expect", "kv_cache_dtype=bf16").returncode == 4
    assert coldwatch.run("check", "nowhere/sglang", "--expect", "tp_size=2").returncode == 5


def test_logs_prints_the_current_run_masked_and_follows(coldwatch, host):
    player = Player(host, "--api-key hunter2-hunter2")
    player.start()
    player.say("from the first run\n")
    player.logs("from the first run")
    player.start()
    player.say("".join(f"line {n}\n" for n in range(50)))
    player.logs("line 49")
    whole = coldwatch.run("logs", player.target).stdout
    assert whole.count("server_args=") == 1 and "hunter2" not in whole and "first run" not in whole
    assert coldwatch.run("logs", "-n", "2", player.target).stdout == "line 48\nline 49\n"
    found = coldwatch.run("logs", "--lines=2", "--grep", r"^line \d$", player.target).stdout
    assert found == "line 8\nline 9\n"

    follower = coldwatch.spawn("logs", "--follow", "--lines", "1", player.target)
    follower.until(lambda: follower.stdout == "line 49\n")
    player.say(b"\x1b]0;title\x07caf\xe9 \x1b[31mred\n")
    follower.until(lambda: follower.stdout == "line 49\ncaf\ufffd red\n")
    assert coldwatch.run("logs", "nowhere/sglang").returncode == 5


def test_logs_leaves_the_gpus_alone_unless_it_records(coldwatch, host, folder):
    player = Player(host)
    player.start()
    host.write("/usr/local/sbin/nvidia-smi", "#!/bin/sh\ntouch /run/asked\n", "755")
    for flags, asked in ([], ""), (["--record", str(folder / "r.cwr")], "/run/asked\n"):
        follower = coldwatch.spawn("logs", "--follow", *flags, player.target)
        follower.until(lambda: "ready to roll" in follower.stdout)
        player.say(f"with {len(flags)} flags\n")
        follower.until(lambda: f"with {len(flags)} flags" in follower.stdout)
        eventually(lambda: host.sh("ls /run/asked", check=False) == asked)


def test_logs_merges_a_group_in_time_order(coldwatch, lab):
    players = group(lab.up("a", "b"))
    start_group(players)
    for turn in range(4):
        players[turn % 2].say(f"turn {turn}\n")
        players[turn % 2].logs(f"turn {turn}")
    assert coldwatch.run("logs", "--grep", "turn", "a/sglang", "b/sglang").stdout.splitlines() == [
        "a/sglang | turn 0", "b/sglang | turn 1", "a/sglang | turn 2", "b/sglang | turn 3"]


def requests(host):
    return [line for line in host.sh("journalctl --sync; journalctl -u sglang -o cat").splitlines()
            if "HTTP/1" in line]


def test_no_request_is_made_when_the_log_can_tell(coldwatch, host):
    player = Player(host)
    player.start()
    assert coldwatch.run("wait", player.target).returncode == 0
    assert requests(host) == []


@pytest.mark.parametrize("hidden", ["", "curl"])
def test_a_completion_probe_is_made_once_with_the_key(coldwatch, host, hidden):
    if hidden:
        host.sh(f"rm $(command -v {hidden})")
    Player(host, "--api-key 's3\"cret'").start()
    coldwatch.env["MY_KEY"] = 's3"cret'
    fleet = coldwatch.fleet_file({"name": "gpu01", "services": [
        {"unit": "sglang", "probe": "completion", "api_key_env": "MY_KEY"}]})
    assert coldwatch.run("wait", "-c", fleet).returncode == 0
    request, = eventually(lambda: requests(host))
    assert '"POST ' in request and " 200 " in request


def test_a_failing_health_probe_makes_it_unhealthy_and_clears(coldwatch, host):
    Player(host).start()
    fleet = coldwatch.fleet_file({"name": "gpu01",
                                  "services": [{"unit": "sglang", "probe": "health"}]})
    follower = coldwatch.spawn("status", "--json", "--follow", "-c", fleet)
    for command, state in [("true", "ready"), ("touch /run/play/unhealthy", "unhealthy"),
                           ("rm /run/play/unhealthy", "ready")]:
        host.sh(command)
        follower.until_latest(lambda d: services(d)["gpu01/sglang"]["state"] == state)

"""coldwatch restart: what it changes, what it refuses, and what it says."""
import json
import re

import pytest

from rig import eventually
from sglang_player import Player, group, start_group


@pytest.fixture
def player(lab):
    return Player(lab.up("gpu01")[0])


def audit(coldwatch):
    path = coldwatch.home / "state/coldwatch/audit.log"
    entries = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [(entry["host"], entry["action"], entry["result"]) for entry in entries]


def test_it_reloads_an_edited_unit_and_wait_judges_the_new_run(coldwatch, player):
    player.start()
    old = player.run_id
    player.host.sh("sed -i '/ExecStart/s/$/ --context-length 8192/' "
                   "/etc/systemd/system/sglang.service")
    player.crash("warmup")
    done = coldwatch.run("restart", "--yes", "--wait", player.target)
    assert done.returncode == 1, done.stdout
    assert "systemctl daemon-reload" in done.stdout and "CUDA out of memory" in done.stdout
    assert player.run_id != old
    player.logs("context_length=8192")
    assert audit(coldwatch) == [("gpu01", "restart", "sent"), ("gpu01", "restart", "accepted")]


def test_it_clears_a_start_limit(coldwatch, player):
    player.host.write("/etc/systemd/system/sglang.service.d/limit.conf",
                      "[Unit]\nStartLimitBurst=1\nStartLimitIntervalSec=1h\n")
    player.host.sh("systemctl daemon-reload; systemctl start sglang; ! systemctl restart sglang")
    assert coldwatch.run("restart", "--yes", "--wait", player.target).returncode == 0
    assert player.is_active


def test_on_a_terminal_it_asks_and_says_what_would_be_lost(coldwatch, player):
    player.start()
    player.say("[2026-03-06 14:02:11 TP0] Decode batch, #running-req: 12, #token: 900, token "
               "usage: "
               "0.10, cuda graph: True, gen throughput (token/s): 512.00, #queue-req: 3\n")
    player.logs("Decode batch")
    old = player.run_id
    declined = coldwatch.terminal("restart", player.target)
    declined.shows("12 running and 3 queued requests would be lost", "[y/N]")
    declined.press("Enter")
    assert (declined.wait(), player.run_id, audit(coldwatch)) == (1, old, [])
    accepted = coldwatch.terminal("restart", player.target)
    accepted.shows("[y/N]")
    accepted.press("y", "Enter")
    assert accepted.wait() == 0 and player.run_id != old


def test_a_host_with_several_candidates_lists_them(coldwatch, player):
    other = Player(player.host, "--port 30001", unit="other")
    fleet = coldwatch.fleet_file({"name": "gpu01", "services": ["sglang", "other"]})
    done = coldwatch.run("restart", "--yes", "-c", fleet, "gpu01")
    assert done.returncode == 2 and "gpu01/sglang" in done.stderr and "gpu01/other" in done.stderr
    assert not player.is_active and not other.is_active


def test_the_polkit_rule_that_a_refusal_shows_does_allow_it(coldwatch, player):
    player.host.sh("usermod -aG systemd-journal ops")
    refused = coldwatch.run("restart", "--yes", "ops@gpu01/sglang")
    assert refused.returncode == 1 and not player.is_active
    assert audit(coldwatch)[-1][2] == "failed"
    player.host.write(re.search(r"/etc/\S+\.rules", refused.stderr)[0],
                      re.search(r"polkit\.addRule.*", refused.stderr)[0])
    player.host.sh("systemctl restart polkit")
    assert coldwatch.run("restart", "--yes", "ops@gpu01/sglang").returncode == 0
    assert player.is_active


def test_the_sudoers_rule_that_a_refusal_shows_does_allow_it(coldwatch, player):
    refused = coldwatch.run("restart", "--yes", "ops@gpu01/sglang")
    assert coldwatch.run("restart", "--yes", "--sudo", "ops@gpu01/sglang").returncode == 5
    player.host.write("/etc/sudoers.d/ops", re.search(r"ops ALL=.*\n", refused.stderr)[0], "440")
    assert coldwatch.run("restart", "--yes", "--wait", "--sudo", "ops@gpu01/sglang").returncode == 0


def test_a_user_unit_is_restarted_through_a_wrapper(coldwatch, player):
    host = player.host
    host.sh("mv /etc/systemd/system/sglang.service /etc/systemd/user/; loginctl enable-linger ops;"
            "systemctl start user@$(id -u ops)")
    fleet = coldwatch.fleet_file({"name": "gpu01",
                                  "via": ["runuser", "-u", "ops", "--", "env", "-i"],
                                  "services": [{"user_unit": "sglang"}]})
    for _ in range(2):
        done = coldwatch.run("restart", "--yes", "--wait", "-c", fleet, "gpu01")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "systemctl --user restart" in done.stdout and "under runuser" in done.stdout
    assert host.sh("journalctl -o cat _UID=$(id -u ops) | grep -c 'ready to roll'") == "2\n"


def test_a_command_whose_link_broke_is_not_sent_again(coldwatch, player):
    host = player.host
    host.write("/usr/local/bin/systemctl", """#!/bin/sh
case $* in *" restart "*)
    echo sent >>/run/sent; /bin/systemctl "$@"; pkill -f '^sshd(-session)?: root'; exec sleep 1 ;;
esac
exec /bin/systemctl "$@"
""", "755")
    done = coldwatch.run("restart", "--yes", "--wait", player.target)
    assert done.returncode == 0, done.stdout + done.stderr
    assert host.sh("cat /run/sent") == "sent\n"
    assert [result for _, _, result in audit(coldwatch)] == ["sent", "uncertain"]


LOG = "/srv/it's a \"log\" $(touch pwned).txt"


def log_fleet(coldwatch, start, log=LOG):
    return coldwatch.fleet_file({"name": "gpu01", "services": [
        {"name": "glm", "log": log, "process": "play-sglang", "start": start}]})


@pytest.mark.parametrize("log", [LOG, "/srv/run-*.log"])
def test_a_log_file_service_is_started_detached_and_restarted(coldwatch, player, log):
    fleet = log_fleet(coldwatch, "play-sglang --port 30001", log)
    pids = []
    for _ in range(2):
        done = coldwatch.run("restart", "--yes", "--wait", "-c", fleet, "gpu01/glm")
        assert done.returncode == 0, done.stdout + done.stderr
        pids += player.host.sh("pgrep -f '^/usr/bin/python3 .*play-sglang'").split()
    assert len(pids) == len(set(pids)) == 2
    assert player.host.sh("cat /srv/*.txt /srv/*.log 2>&1 | grep -c 'ready to roll'") == "2\n"
    assert player.host.sh("find /root /srv -name pwned") == ""


@pytest.mark.parametrize("start, said", [("/srv/missing.sh", "not found"),
                                         ("echo no such model; exit 3", "no such model"),
                                         ("echo nothing to do", "nothing to do")])
def test_a_start_command_that_exits_at_once_is_reported(coldwatch, player, start, said):
    done = coldwatch.run("restart", "--yes", "-c", log_fleet(coldwatch, start), "gpu01/glm")
    assert done.returncode == 1 and "exited at once" in done.stderr and said in done.stderr


@pytest.fixture
def members(lab):
    players = group(lab.up("a", "b"))
    start_group(players)
    return players


def group_fleet(coldwatch, *hosts):
    return coldwatch.fleet_file(*({"services": [{"unit": "sglang", "group": "k2"}], **host}
                                  for host in hosts or ({"name": "a"}, {"name": "b"})))


def test_a_group_is_stopped_whole_before_any_member_starts(coldwatch, members):
    members[1].host.write("/etc/systemd/system/sglang.service.d/slow.conf",
                          "[Service]\nExecStop=/bin/sleep 2\n")
    members[1].host.sh("systemctl daemon-reload")
    done = coldwatch.run("restart", "--yes", "--wait", "-c", group_fleet(coldwatch), "@k2")
    assert done.returncode == 0, done.stdout + done.stderr

    def last_said(member, word):
        """When systemd said it, which may be well before journald filed it."""
        rows = member.host.sh("journalctl --sync; journalctl -o json UNIT=sglang.service")
        return max(int(entry["_SOURCE_REALTIME_TIMESTAMP"])
                   for entry in map(json.loads, rows.splitlines())
                   if entry["MESSAGE"].startswith(word))

    assert (max(last_said(member, "Stopped") for member in members) <
            min(last_said(member, "Started") for member in members))


def test_transient_units_outlast_a_restart_as_a_group_and_after_a_failure(coldwatch, members):
    hosts = [member.host for member in members]
    for host in hosts:
        host.sh("systemd-run -q -u brief sleep 600")
    before = [host.run_id("brief") for host in hosts]
    fleet = coldwatch.fleet_file(
        *({"name": host.name, "services": [{"unit": "brief", "group": "g"}]} for host in hosts))
    done = coldwatch.run("restart", "--yes", "-c", fleet, "@g")
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(host.run_id("brief") not in ("", old) for host, old in zip(hosts, before))

    hosts[0].sh("systemctl kill -s KILL brief")
    eventually(lambda: "failed" in hosts[0].sh("systemctl is-active brief", check=False))
    assert coldwatch.run("restart", "--yes", "a/brief").returncode == 0
    assert "a stop removes it" in coldwatch.run("stop", "--yes", "a/brief").stdout


def test_a_command_that_is_not_awaited_is_uncertain_in_the_audit_file(coldwatch, player):
    def results():
        audit = coldwatch.home / "state/coldwatch/audit.log"
        return [json.loads(row)["result"] for row in audit.read_text().splitlines()]

    player.start()
    player.host.write("/usr/local/bin/systemctl",
                      '#!/bin/sh\ncase " $* " in *" stop "*) touch /run/asked; '
                      'exec sleep 60 ;; esac\nexec /bin/systemctl "$@"\n', "755")
    stop = coldwatch.spawn("stop", "--yes", player.target)
    eventually(lambda: player.host.sh("ls /run/asked", check=False))
    stop.close()
    assert results() == ["sent", "uncertain"]


def test_an_unreachable_member_changes_nothing(coldwatch, members):
    before = [member.run_id for member in members]
    members[1].host.sh("systemctl stop ssh")
    done = coldwatch.run("restart", "--yes", "-c", group_fleet(coldwatch), "@k2")
    assert done.returncode == 5 and "b is unreachable" in done.stderr
    assert [member.run_id for member in members] == before and audit(coldwatch) == []


def test_a_member_that_refuses_its_stop_leaves_none_of_the_others_down(coldwatch, members):
    fleet = group_fleet(coldwatch, {"name": "a"}, {"name": "b", "user": "ops"})
    done = coldwatch.run("restart", "--yes", "-c", fleet, "@k2")
    assert done.returncode == 1
    assert "a/sglang restarted" in done.stderr and "stays down" not in done.stderr
    assert "b/sglang left as it was" in done.stderr
    assert [member.is_active for member in members] == [True, True]


def test_leftovers_are_named_and_never_killed(coldwatch, members):
    host = members[1].host
    members[1].systemctl("stop")
    host.sh("systemd-run --unit squatter sleep 999")
    pid = host.sh("systemctl show -p MainPID --value squatter").strip()
    host.set_gpus({"gpus": [{"uuid": "GPU-0", "name": "H100", "memory.used": "70000",
                             "memory.total": "81559"}],
                   "apps": [{"gpu_uuid": "GPU-0", "pid": pid, "process_name": "old_scheduler",
                             "used_gpu_memory": "69000"}]})
    terminal = coldwatch.terminal("restart", "-c", group_fleet(coldwatch), "@k2")
    terminal.shows("Restart 2 services of k2?")
    terminal.press("y", "Enter")
    terminal.shows(f"b: pid {pid} (old_scheduler) holds 67.4G on GPU 0", "Start anyway?")
    assert not any(member.is_active for member in members)
    terminal.press("y", "Enter")
    assert terminal.wait() == 0
    assert all(member.is_active for member in members)
    assert host.sh("systemctl is-active squatter") == "active\n"


def test_stop_start_and_group_restart_by_key(coldwatch, members):
    screen = coldwatch.terminal("-c", group_fleet(coldwatch))

    def confirm(key, question):
        screen.press(key)
        screen.shows(question, "y yes")
        screen.press("y")

    screen.until(lambda text: text.count("READY") == 2)
    before = [member.run_id for member in members]
    confirm("R", "Restart 2 services of k2?")
    screen.shows("restarted")
    assert not set(before) & {member.run_id for member in members}
    screen.until(lambda text: text.count("READY") == 2)

    screen.press("*")
    confirm("x", "Stop 2 services?")
    screen.until(lambda text: text.count("STOPPED") == 2)
    assert not any(member.is_active for member in members)
    confirm("s", "Start ")
    eventually(lambda: members[0].is_active)

"""systemd units and their journal, as events."""
import signal

import pytest

import faults
from events import Events
from rig import eventually, services

SAY = "/bin/sh -c 'echo hello; while :; do cat /run/say; done'"


@pytest.fixture
def host(lab):
    return lab.up("a")[0]


def talker(host, extra=""):
    """A unit that logs whatever is written to the pipe /run/say."""
    host.sh("mkfifo -m666 /run/say")
    host.add_unit("llm", SAY, extra)
    host.start("llm")


def test_odd_lines_arrive_whole_clean_and_masked(host, coldwatch):
    talker(host)
    events = Events(coldwatch, host, "llm", "nope", "t@.service")
    events.saw("access", "access 0 -")
    host.sh("cat >/run/say", b"x" * 120000 + b"\n\rbar 1\rbar 2\n\x1b[31mred\x1b[0m \xff \"q\" \\\n"
            b"run --api-key sk-abcdef123456\n")
    events.until(lambda: len(events.runs()[0]) == 6)
    assert events.runs()[0][:5] == ["hello", "x" * 120000, "bar 1", "bar 2", 'red \ufffd "q" \\']
    assert "sk-abcdef" not in events.stdout
    events.saw("manager", "Started")
    events.saw("unit", "unit 1", "unreadable", "not found")
    events.saw("unit", "unit 2", "unreadable", "template")
    events.saw("gpus", "not installed")
    events.saw("info", "info a root 1500 " + host.address)


def test_each_short_run_comes_before_its_lines_with_its_exit(host, coldwatch):
    host.add_unit("llm", "/bin/sh -c 'echo x >>/run/n; wc -l </run/n; sleep 0.05; exit 7'",
                  "Restart=always\nRestartSec=20ms")
    events = Events(coldwatch, host, "llm")
    events.saw("access")
    host.sh("systemctl start llm")
    events.has_runs(["1"], ["2"], ["3"], ["4"], ["5"])
    events.becomes("failed")
    events.until(lambda: len({r.split()[2] for r in events.rows("unit") if "exit=7" in r}) == 5)


def test_attaching_to_a_crash_loop_gives_the_failed_run_first(host, coldwatch):
    host.add_unit("llm",
                  "/bin/sh -c 'echo x >>/run/n; n=$$(wc -l </run/n); echo run $$n; sleep 0.1;"
                  "[ $$n = 3 ] && exec sleep 600; exit 1'", "Restart=always")
    host.sh("systemctl start llm; until journalctl -u llm | grep -q 'run 3'; do sleep 0.1; done")
    events = Events(coldwatch, host, "llm", page="runs")
    events.saw("paged")
    assert events.runs() == [["run 2"], ["run 3"]]
    events.saw("unit", "failed exit=1")
    assert [row[-5:] for row in events.rows("page") if " run " in row] == ["run 1", "run 2"]


def test_a_long_run_gives_head_landmarks_and_tail_and_pages(host, coldwatch):
    host.write("/run/long.sh", "read go </run/go; seq -f 'NCCL INFO channel %g' 4000; "
               "echo it is ready; seq -f 'batch %g' 26000; echo a late error; "
               "seq -f 'batch %g' 26001 27000; exec sleep 600")
    host.add_unit("llm", "/bin/sh /run/long.sh", "LogRateLimitIntervalSec=0")
    host.sh("mkfifo /run/go")
    host.start("llm")
    host.sh("echo >/run/go")
    host.until_logged("llm", "batch 27000")
    events = Events(coldwatch, host, "llm", page="older - 3 BATCH 1234")
    events.saw("paged", "paged 0 -")
    [lines] = events.runs()
    assert lines[0] == "NCCL INFO channel 1" and len(lines) < 2000
    assert lines[-500:] == [f"batch {n}" for n in range(26501, 27001)]
    assert lines[-501] == lines[lines.index("it is ready") - 1] == "GAP not_fetched"
    assert "a late error" in lines
    page = [row.split(" ", 2) for row in events.rows("page")]
    assert [text for _, _, text in page] == ["batch 12347", "batch 12348", "batch 12349"]
    for direction, wanted in ("older", "batch 12140"), ("newer", "batch 12556"):
        events = Events(coldwatch, host, "llm", page=f"{direction} {page[1][1]} 400")
        events.saw("paged")
        assert {wanted, "batch 12348"} <= {row.split(" ", 2)[2] for row in events.rows("page")}


def test_a_partition_leaves_nothing_and_loses_nothing(host, coldwatch):
    talker(host)
    events = Events(coldwatch, host, "llm")
    events.saw("access")
    host.cut()
    host.sh("seq 3000 >/run/say")
    events.saw("link", "down")
    eventually(lambda: not host.login_processes(), explain=host.login_processes)
    host.heal()
    events.until(lambda: len(events.rows("access")) == 2)
    host.sh("systemctl restart systemd-journald; echo end >/run/say")
    events.has_runs(["hello", *map(str, range(1, 3001)), "end"])


def test_what_was_vacuumed_or_suppressed_is_marked(host, coldwatch):
    talker(host, "LogRateLimitIntervalSec=2\nLogRateLimitBurst=5")
    events = Events(coldwatch, host, "llm")
    events.saw("access")
    host.sh("seq 200 >/run/say")
    host.until_logged("llm", "1")
    host.sh("sleep 2.2; echo after >/run/say")
    events.saw("gap", "suppressed")
    events.saw("line", "after")
    events.child.send_signal(signal.SIGSTOP)
    host.sh("kill $(pgrep -f '^sshd(-session)?: root'); while pgrep -x journalctl; do sleep 0.1; "
            "done; echo gone >/run/say")
    host.until_logged("llm", "gone")
    host.sh("journalctl -q --rotate --vacuum-size=1; echo kept >/run/say")
    events.child.send_signal(signal.SIGCONT)
    events.until(lambda: events.runs()[0][-3:] == ["after", "GAP lost", "kept"])


@pytest.mark.parametrize("keys, ending", [
    ({}, signal.SIGTERM), ({"user": "ops", "sudo": True}, signal.SIGKILL),
    ({"via": ["unshare", "--fork", "--uts"]}, signal.SIGKILL)])
def test_nothing_stays_on_the_host(host, coldwatch, keys, ending):
    talker(host)
    host.write("/etc/sudoers.d/ops", "ops ALL=(ALL) NOPASSWD: ALL\n", "440")
    host.set_gpus("h100-busy")
    host.sh("echo a >/run/a.log")
    events = Events(coldwatch, host, "llm", {"log": "/run/a.log"}, **keys)
    events.until(lambda: len(events.rows("access")) == 2 and len(events.rows("gpus")) > 2)
    host.set_gpus("hang")
    events.child.send_signal(ending)
    eventually(lambda: not faults.left_behind(host), 10, lambda: faults.left_behind(host))


def test_without_journal_access_that_is_said_and_state_is_still_seen(host, coldwatch):
    talker(host)
    host.add_unit("own", "/bin/sh -c 'echo mine; exec sleep 600'", "User=ops")
    host.sh("systemctl start own")
    events = Events(coldwatch, host, "llm", "own", user="ops")
    events.saw("access", "access 0", "systemd-journal")
    events.saw("access", "access 1 -")
    events.has_runs(["mine"], service=1)
    host.sh("systemctl stop llm")
    events.becomes("inactive")


@pytest.mark.parametrize("sudo", [False, True])
def test_a_user_unit(host, coldwatch, sudo):
    host.write("/etc/sudoers.d/ops", "ops ALL=(ALL) NOPASSWD: ALL\n", "440")
    host.write("/etc/systemd/user/llm.service",
               "[Service]\nExecStart=/bin/sh -c 'echo up; exec sleep 600'\n")
    user = "runuser -u ops -- env XDG_RUNTIME_DIR=/run/user/$(id -u ops) systemctl --user"
    host.sh(f"loginctl enable-linger ops; systemctl start user@$(id -u ops); {user} start llm")
    events = Events(coldwatch, host, {"user_unit": "llm"}, user="ops", sudo=sudo)
    events.has_runs(["up"])
    events.saw("process", "sleep")
    host.sh(f"{user} restart llm")
    events.has_runs(["up"], ["up"])


def test_edits_environment_owners_and_kernel_lines(host, coldwatch):
    host.install("play-sglang")
    host.add_unit("llm", "/usr/local/bin/play-sglang", "Environment=NCCL_DEBUG=INFO HF_TOKEN=abc")
    host.add_unit("other", "/usr/local/bin/play-sglang --port 8001")
    host.sh("systemctl start llm other; "
            "echo 'NVRM: Xid (PCI:0000:27:00): 79, old' | systemd-cat -t kernel")
    own, other = (host.sh(f"systemctl show -p MainPID --value {unit}").strip()
                  for unit in ("llm", "other"))
    host.set_gpus({"gpus": [{"uuid": "GPU-1", "memory.total": "100"}], "apps": [
        {"gpu_uuid": "GPU-1", "pid": own, "process_name": "python"},
        {"gpu_uuid": "GPU-1", "pid": other, "process_name": "python"},
        {"gpu_uuid": "GPU-1", "pid": "3817204"}]})
    events = Events(coldwatch, host, "llm")
    for wanted in f"gpu_process {own} 0", f"gpu_process {other} -1", "gpu_process 3817204 -2", \
            "socket 30000 0", "socket 8001 -1 play-sglang", "variable 0 NCCL_DEBUG=INFO", \
            "kernel NVRM":
        events.saw(wanted.split()[0], wanted)
    host.sh("printf 'eth0: link up\\nOut of memory: Killed process 1\\n' | systemd-cat -t kernel")
    events.saw("kernel", "Out of memory")
    assert len(events.rows("kernel")) == 2 and "HF_TOKEN" not in events.stdout
    assert "edited=1" not in events.stdout and "socket 30000 -" not in events.stdout
    host.add_unit("llm", "/usr/local/bin/play-sglang --tp-size 4")
    events.saw("unit", "edited=1")
    unprivileged = Events(coldwatch, host, "llm", user="ops")
    unprivileged.saw("socket", "socket 30000 0")
    unprivileged.saw("socket", "socket 8001 -1")


@pytest.mark.parametrize("command, extra", [
    ("/usr/local/bin/play-sglang", "StandardOutput=append:/var/log/%N.log"),
    ("/bin/sh -c 'play-sglang >>/var/log/llm.log 2>&1'", "")])
def test_a_unit_that_logs_to_a_file(host, coldwatch, command, extra):
    host.install("play-sglang")
    host.add_unit("llm", command, extra)
    host.sh("mkdir /run/play; systemctl start llm")
    status = coldwatch.spawn("status", "--json", "--follow", "a/llm")
    status.until_latest(lambda d: services(d)["a/llm"]["state"] == "ready")
    host.sh("touch /run/play/hold-weights /run/play/crash-weights; systemctl restart llm")
    status.until_latest(lambda d: services(d)["a/llm"]["phase"] == "weights")
    assert services(coldwatch.json("status", "a/llm"))["a/llm"]["state"] == "starting"
    host.sh("rm /run/play/hold-weights")
    status.until_latest(lambda d: "out of memory" in (services(d)["a/llm"]["cause_line"] or ""))
    assert "out of memory" in services(coldwatch.json("status", "a/llm"))["a/llm"]["cause_line"]


def test_twenty_services_share_one_journalctl(host, coldwatch):
    host.add_unit("w@", "/bin/sh -c 'echo I am %i; exec sleep 600'")
    names = [f"w@{n}" for n in range(20)]
    host.sh("systemctl start " + " ".join(names[:10]))
    events = Events(coldwatch, host, *names)
    events.until(lambda: len(events.rows("access")) == 20)
    host.sh("systemctl start " + " ".join(names[10:]))
    for n in range(20):
        events.has_runs([f"I am {n}"], service=n)
    eventually(lambda: host.sh("pgrep -cx journalctl", check=False).strip() == "1")

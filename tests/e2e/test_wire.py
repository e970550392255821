"""What crosses the wire: short entries, changed cells, and the ticks of a steady host."""
import json
import re
import subprocess
import time

import pytest

import faults
from events import Events
from rig import CASES, ROOT, eventually, services

# Keeps what the agent is asked and what it answers.
TAP = """#!/bin/sh
tee -a /run/asked | "$@" | tee -a /run/said
"""
ODD_LINES = ['a "quoted" word,', '","MESSAGE":"x","UNIT":"y', "back\\slash \\u0041 \\", "é ü 漢",
             "i=1;m=2;t=3 x", "{}", "[1,2]", ",", "100%s"]
SERVER = "/bin/sh -c 'echo The server is fired up and ready to roll!; exec sleep 600'"


def tapped(host):
    host.write("/usr/local/bin/tap", TAP, "755")
    return host


def wire(host, name):
    return host.sh(f"cat /run/{name}", check=False)


def gpu_interval(host):
    return host.sh("pgrep -af 'query-gpu.* -[l] '", check=False).split()[-1:]


def serving(lab, *names):
    hosts = [tapped(host) for host in lab.up(*names)]
    for host in hosts:
        host.set_gpus("h100-busy")
        host.add_unit("llm", SERVER)
        host.sh("systemctl start llm")
    return hosts


def fleet_of(coldwatch, hosts):
    return coldwatch.fleet_file(*({"name": host.name, "via": ["tap"],
                                   "services": [{"unit": "llm", "engine": "sglang"}]}
                                  for host in hosts))


@pytest.mark.parametrize("awk", ["mawk", "gawk", "busybox awk"])
def test_short_entries_and_changed_cells_lose_nothing(lab, coldwatch, awk):
    host = tapped(lab.up("a")[0])
    host.write("/usr/local/bin/awk", f'#!/bin/sh\nexec {awk} "$@"\n', "755")
    gpus = json.loads((CASES / "gpu/healthy-8x-rtx-pro-6000.json").read_text())
    host.set_gpus(gpus)
    written = [*ODD_LINES, *(f"\x1b[1;36m{line}\x1b[0m" for line in ODD_LINES)] * 3
    host.write("/srv/lines", "".join(line + "\n" for line in written))
    host.add_unit("llm",
                  "/bin/sh -c 'cat /srv/lines; read go </run/go; cat /srv/lines; exec sleep 600'")
    host.sh("mkfifo /run/go; systemctl start llm")
    events = Events(coldwatch, host, "llm", via=["tap"])
    events.has_runs(ODD_LINES * 6)
    host.sh("echo >/run/go")
    events.has_runs(ODD_LINES * 12)
    assert wire(host, "said").count(" i=") > len(written)

    eventually(lambda: " ,,,,,,,,,,,,,,,,,\n" in wire(host, "said"))
    gpus["gpus"][5]["memory.used"] = "12345"
    host.set_gpus(gpus)
    events.saw("gpu", "gpu 5 12345")
    expected = [f"gpu {n} {gpu['memory.used']} " for n, gpu in enumerate(gpus["gpus"])]
    events.until(lambda: events.rows("gpu")[-8:] == expected)


def test_a_steady_host_ticks_by_itself_until_something_happens(lab, coldwatch):
    [host] = serving(lab, "a")
    status = coldwatch.spawn("status", "--follow", "-c", fleet_of(coldwatch, [host]))
    eventually(lambda: wire(host, "said").count("\n0 tick - ") >= 4)
    eventually(lambda: gpu_interval(host) == ["5"])
    status.until(lambda: "ready" in status.stdout)
    assert "unknown" not in status.stdout.partition("ready")[2]
    host.sh("systemctl kill -s SEGV llm")
    status.until(lambda: "failed" in status.stdout)
    eventually(lambda: gpu_interval(host) == ["1"])
    status.close()
    eventually(lambda: not host.login_processes())


def test_a_steady_host_that_falls_silent_is_unknown_within_ten_seconds(lab, coldwatch, folder):
    [host] = serving(lab, "a")
    coldwatch.spawn("status", "--follow", "--record", folder / "rec", "-c",
                    fleet_of(coldwatch, [host]))
    eventually(lambda: "\n0 tick - " in wire(host, "said"))
    host.sh("pkill -f 'query-gpu.* -[l] ' -STOP")  # Its last word is then a tick.
    with faults.partition(host):
        assert eventually(lambda: faults.silence_before_down_ms(folder / "rec")) <= 10000


def test_a_pause_of_the_client_does_not_lose_a_steady_host(lab, coldwatch):
    """The host's round of ticks ends meanwhile, and it has no GPUs to be heard of."""
    def rounds():
        return wire(host, "asked").count("\ntick_unasked ")

    host = tapped(lab.up("a")[0])
    host.add_unit("llm", SERVER)
    host.sh("systemctl start llm")
    status = coldwatch.spawn("status", "--follow", "-c", fleet_of(coldwatch, [host]))
    status.until(lambda: "ready" in status.stdout and rounds())
    with faults.suspended(status.child.pid):
        time.sleep(12)
        before = rounds()
    eventually(lambda: rounds() >= before + 2)
    assert "unknown" not in status.stdout.partition("ready")[2]


def test_a_server_that_is_replaced_between_two_steady_ticks_is_found(lab, coldwatch):
    """The new one begins just after a tick, and says its first word just before the next."""
    def runs():
        return {service["run"] for document in status.documents()
                for service in services(document).values() if service["state"] == "ready"}

    host = tapped(lab.up("a")[0])
    host.write("/srv/server",
               "import time; time.sleep(2); print('up', flush=True); time.sleep(600)")
    start = "setsid python3 -IS /srv/server >>/srv/log 2>&1 </dev/null & echo $! >/run/pid"
    host.sh(start)
    service = {"log": "/srv/log", "process": "/srv/server", "ready": "^up"}
    fleet = coldwatch.fleet_file({"name": "a", "via": ["tap"], "services": [service]})
    status = coldwatch.spawn("status", "--follow", "--json", "-c", fleet)
    eventually(lambda: runs() and "\n0 tick - " in wire(host, "said"))
    host.sh("ticks() { grep -c '^0 tick - ' /run/said; }; before=$(ticks);"
            "for n in $(seq 500); do [ $(ticks) = $before ] || break; sleep 0.03; done;"
            f"kill $(cat /run/pid); {start}")
    eventually(lambda: len(runs()) == 2)


def test_a_member_without_an_engine_is_sampled_closely_while_its_group_starts(lab, coldwatch):
    hosts = [tapped(host) for host in lab.up("head", "helper")]
    hosts[0].add_unit("llm", "/bin/sh -c 'echo Load weight begin. avail mem=9 GB; exec sleep 600'")
    hosts[1].add_unit("llm", "/bin/sleep 600")
    for host in hosts:
        host.sh("systemctl start llm")
    fleet = coldwatch.fleet_file(*(
        {"name": host.name, "via": ["tap"], "services": [{"unit": "llm", "group": "g", **keys}]}
        for host, keys in zip(hosts, [{"engine": "sglang"}, {}])))
    coldwatch.spawn("status", "--follow", "-c", fleet)
    eventually(lambda: wire(hosts[1], "asked").count(" survey ") >= 9)


@pytest.mark.parametrize("awk", ["mawk", "gawk", "busybox awk"])
def test_a_follower_holds_only_routine_lines_and_signals_break_none(awk):
    def entry(number, message):
        return json.dumps({"__CURSOR": f"s=a;i={number};b=b;m={number};t={number};x=1",
                           "MESSAGE": message}, separators=(",", ":")) + "\n"

    def sent_after(text):
        """The messages of each write, but for the last, which the end of the input brings."""
        program = "".join((ROOT / "core" / name).read_text() for name in
                          ("kinds/systemd/short_entries.awk", "collect/shell/frame.awk"))
        program = program.replace("    fflush()\n", '    print "write"\n')
        said = subprocess.run([*awk.split(), "-v", "id=1", "-v", "batch=1", "-v", "chunk=16384",
                               program], input=text, text=True, capture_output=True, check=True)
        return [re.findall(r'"(\w+ \d)"', write) for write in said.stdout.split("write\n")[:-2]]

    def batches(*numbers):
        return "".join(entry(number, f"batch {number}") for number in numbers)

    hold, release = "\x011 1\n", "\x012 0\n"
    known = hold + batches(1, 2, 3, 4)
    assert sent_after(known + batches(5)) == [[f"batch {n}"] for n in (1, 2, 3, 4)]
    assert sent_after(known + batches(5, 6) + hold)[4:] == [["batch 5", "batch 6"]]
    assert sent_after(known + batches(5) + entry(6, "error 6"))[4:] == [["batch 5", "error 6"]]
    assert sent_after(known + release + hold + batches(5, 6))[4:] == [["batch 5"], ["batch 6"]]
    for cut in 1, 30, -1:
        torn = batches(5)[:cut] + hold + batches(5)[cut:]
        assert sent_after(known + torn + release)[4:] == [["batch 5"]]


def test_an_entry_that_was_cut_off_is_not_made_to_look_whole():
    head = '{"__CURSOR":"s=a;i=1;b=b;m=1;t=1;x=1","MESSAGE":'
    program = (ROOT / "core/kinds/systemd/short_entries.awk").read_text() + "{ print encode($0) }"
    entries = [head + "[65,66]}", head + "[65,66]}", head + "[65,66,10"]
    said = subprocess.run(["awk", program], input="\n".join(entries), text=True, check=True,
                          capture_output=True)
    assert said.stdout.splitlines()[1:] == ['i=1;m=1;t=1 "AB"', entries[2]]


def test_a_steady_host_sends_every_routine_line_and_stops_holding_when_shown(lab, coldwatch):
    shown, hidden = serving(lab, "alpha", "omega")
    hidden.write("/srv/talk", "echo The server is fired up and ready to roll!; n=0;"
                              "while sleep .1; do echo routine $((n += 1)); done")
    hidden.add_unit("llm", "/bin/sh /srv/talk")
    hidden.sh("systemctl restart llm")
    screen = coldwatch.terminal("-c", fleet_of(coldwatch, [shown, hidden]))
    screen.shows("2 ready")
    screen.press("/", "alpha", "Enter")

    def numbers():
        return [int(n) for n in re.findall(r'"routine (\d+)"', wire(hidden, "said"))]

    def is_held():
        sent = numbers()[-1]
        return eventually(lambda: next((n for n in numbers()[-1:] if n > sent), 0)) - sent >= 15

    eventually(is_held)
    screen.press("Escape")
    eventually(lambda: "\nrelease_lines " in wire(hidden, "asked"))
    eventually(lambda: not any(is_held() for _ in range(5)))
    followed = numbers()[-60:]
    assert followed == list(range(followed[0], followed[0] + len(followed)))


def test_only_a_host_that_is_not_shown_becomes_steady(lab, coldwatch):
    shown, hidden = serving(lab, "alpha", "omega")
    screen = coldwatch.terminal("-c", fleet_of(coldwatch, [shown, hidden]))
    screen.shows("2 ready")
    screen.press("/", "alpha", "Enter")
    eventually(lambda: gpu_interval(hidden) == ["5"])
    asked = wire(shown, "asked").count("\ntick_unasked ")
    ticks = wire(hidden, "said").count("\n0 tick - ")
    eventually(lambda: wire(hidden, "said").count("\n0 tick - ") > ticks)
    assert wire(shown, "asked").count("\ntick_unasked ") == asked and gpu_interval(shown) != ["5"]
    screen.press("Escape")
    eventually(lambda: gpu_interval(hidden) == ["1"])


def test_no_host_of_a_merged_log_becomes_steady(lab, coldwatch):
    def asked(request):
        return [wire(host, "asked").count(f"\n{request} ") for host in hosts]

    hosts = serving(lab, "alpha", "omega")
    screen = coldwatch.terminal("-c", fleet_of(coldwatch, hosts))
    screen.shows("2 ready")
    screen.press("*", "L")
    screen.until(lambda text: text.count("ready to roll") == 2 and "following" in text)
    rounds, ticks = asked("tick_unasked"), max(asked("tick"))
    eventually(lambda: max(asked("tick")) >= ticks + 10)
    assert asked("tick_unasked") == rounds


def test_a_large_fleet_gets_a_long_log_whole_through_its_narrow_window(lab, coldwatch):
    host = tapped(lab.up("a")[0])
    host.add_unit("llm", "/bin/sh -c 'seq 3000; exec sleep 600'")
    host.sh("systemctl start llm")
    eventually(lambda: "3000" in host.sh("journalctl -o cat -n2 -u llm"))
    closed = [{"name": f"closed{n}", "address": "127.0.0.1", "port": 1} for n in range(255)]
    fleet = coldwatch.fleet_file({"name": "a", "via": ["tap"], "services": ["llm"]}, *closed)
    words = [line.split()[-1] for line in
             coldwatch.run("logs", "--lines", "4000", "-c", fleet).stdout.splitlines()]
    assert [word for word in words if word.isdigit()] == [str(n + 1) for n in range(3000)]
    assert "\nopen_window 1 " in wire(host, "asked")

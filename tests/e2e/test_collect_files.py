"""Services that are a log file and a process."""
import shlex

import pytest

from events import Events
from rig import services

LOG = "/srv/my 'odd' \"$(log)\" sleep 600.txt"
QUOTED = shlex.quote(LOG)


@pytest.fixture
def host(lab):
    host = lab.up("a")[0]
    host.sh("mkdir -p /srv /run/play")
    return host


def use_tools(host, tools):
    if tools == "busybox":
        host.sh("for tool in awk tail head tr grep stat ls date sleep cat tac setsid; do "
                "ln -sf busybox $(command -v $tool); done; ln -sf busybox /usr/bin/sh; "
                "rm /usr/bin/stdbuf")
    else:
        host.sh(f"ln -sf {tools} /usr/bin/awk; "
                f"ln -sf {'bash' if tools == 'gawk' else 'dash'} /usr/bin/sh")


def start(host, script, redirection=f">>{QUOTED}"):
    host.sh(f"setsid sh -c {shlex.quote(script)} {redirection} 2>&1 </dev/null & echo $! >/run/pid")


@pytest.mark.parametrize("tools", ["mawk", "gawk", "busybox"])
def test_runs_that_append_to_one_file(host, coldwatch, tools):
    use_tools(host, tools)
    events = Events(coldwatch, host, {"name": "s", "log": LOG, "process": "sleep 600"})
    events.saw("access", "access 0 -")
    assert events.activity() == ["inactive"]
    start(host, "echo one; exec sleep 600")
    events.has_runs(["one"])
    events.saw("process", "sleep")
    host.sh(f"cat >>{QUOTED}", b"a\0\0b\r\n" + b"y" * 9000 + b"\n\rbar 1\rbar 2")
    first = ["one", "a", "b", "y" * 9000, "bar 1", "bar 2"]
    events.has_runs(first)
    host.sh("kill -9 $(cat /run/pid)")
    start(host, "echo two; exec sleep 600")
    events.has_runs(first, ["two"])
    host.sh("kill -9 $(cat /run/pid)")
    events.becomes("vanished")
    start(host, "echo three; exec sleep 600", f">{QUOTED}")
    events.has_runs(first, ["two"], ["three"])


def test_rotation_and_truncation_stay_in_the_run_and_are_marked(host, coldwatch):
    start(host, "echo one; exec sleep 600")
    events = Events(coldwatch, host, {"name": "s", "log": LOG, "process": "sleep 600"})
    events.saw("access")
    host.sh(f": >{QUOTED}")
    events.has_runs(["one", "GAP lost"])
    host.sh(f"echo two, and longer >>{QUOTED}")
    events.has_runs(["one", "GAP lost", "two, and longer"])
    host.sh("until ls -l /proc/$(pgrep -x tail)/fd/4; do sleep 0.1; done;"
            f"mv {QUOTED} /srv/old; echo late >>/srv/old; sleep 0.5; echo three >{QUOTED}")
    events.has_runs(["one", "GAP lost", "two, and longer", "late", "three"])
    positions = [int(row.split()[3]) for row in events.rows("line")]
    assert positions == sorted(positions)


def test_without_a_process_each_new_file_or_opening_line_is_a_run(host, coldwatch):
    opening = "[2026-01-01 00:00:00] server_args=ServerArgs(model_path='m', tp_size=1)"
    ready = "[2026-01-01 00:00:09] The server is fired up and ready to roll!"
    events = Events(coldwatch, host, {"name": "s", "log": "/srv/exp *.log"})
    events.saw("access", "does not exist")
    host.write("/srv/exp 1.log", f"{opening}\nold\n{ready}\n{opening}\n{ready}\n")
    events.has_runs([opening, ready])
    events.saw("access", "access 0 -")
    host.sh("cat >>'/srv/exp 1.log'", f"{opening}\n".encode())
    events.has_runs([opening, ready], [opening])
    host.sh("echo next >'/srv/exp 2.log'")
    events.has_runs([opening, ready], [opening], ["next"])


@pytest.mark.parametrize("script, redirection", [
    ("exec python3 -c 'import time; time.sleep(600)' play-sglang", ">>/srv/a.log"),
    ("exec python3 -uc 'import time; time.sleep(0.3); print(1); time.sleep(600)' play-sglang",
     ">>/srv/a.log"),
    ("play-sglang | tee -a /srv/a.log", ">/dev/null")])
def test_an_old_ready_line_never_counts(host, coldwatch, script, redirection):
    host.install("play-sglang")
    fleet = coldwatch.fleet_file({"name": "a", "services": [
        {"name": "s", "log": "/srv/a.log", "process": "play-sglang", "probe": "none",
         "engine": "sglang"}]})
    start(host, "exec play-sglang", ">>/srv/a.log")
    host.sh("until grep -q 'ready to roll' /srv/a.log; do sleep 0.1; done")
    assert services(coldwatch.json("status", "-c", fleet))["a/s"]["state"] == "ready"
    host.sh("kill -9 $(cat /run/pid); touch /run/play/hold-weights;"
            "seq -f '[2026-01-01 00:00:00] INFO: 127.0.0.1:%g - \"GET /v1/models HTTP/1.1\" 200 "
            "OK' 9000 >>/srv/a.log")
    assert services(coldwatch.json("status", "-c", fleet))["a/s"]["state"] == "failed"
    start(host, script, redirection)
    host.sh("sleep 1")
    assert services(coldwatch.json("status", "-c", fleet))["a/s"]["state"] == "starting"


SERVER = """#!/usr/bin/python3 -u
import os, sys, time
print("FutureWarning: this comes before the opening line")
while not os.path.exists("/run/go"):
    time.sleep(0.1)
for line in open("/srv/lines"):
    print(time.strftime(line), end="")
time.sleep(600)
"""
STARTS = {
    "sglang": "[%F %T] server_args=ServerArgs(tp_size=1)\n"
    "[%F %T] The server is fired up and ready to roll!\n",
    "vllm": "INFO %m-%d %T [api_server.py:1] vLLM API server version 0.11.0\n"
            "INFO:     Application startup complete.\n",
    None: "open for business\n"}


@pytest.mark.parametrize("engine, command, user, before_opening", [
    ("sglang", "/srv/server | tee -a /srv/a.log", "root", "starting"),
    ("vllm", "exec /srv/server >>/srv/a.log", "ops", "starting"),
    (None, "exec /srv/server >>/srv/a.log", "ops", "unknown")])
def test_a_late_attach_where_writes_cannot_be_counted(host, coldwatch, engine, command, user,
                                                      before_opening):
    host.write("/srv/server", SERVER, "755")
    host.write("/srv/lines", STARTS[engine])
    host.sh("TZ=Asia/Kathmandu date -d '-1 day -5 min' -- \"+$(cat /srv/lines)\" >/srv/a.log; "
            "sleep 0.2")
    known_by = {"engine": engine} if engine else {"ready": "open for business"}
    fleet = coldwatch.fleet_file({"name": "a", "user": user, "services": [
        {"name": "s", "log": "/srv/a.log", "process": "python3 -u /srv/server", "probe": "none",
         **known_by}]})
    start(host, command, ">/dev/null")
    host.sh("until grep -q Future /srv/a.log; do sleep 0.1; done; sleep 0.2; "
            "echo and so does this >>/srv/a.log")
    status = coldwatch.spawn("status", "--json", "--follow", "-c", fleet)
    late = services(coldwatch.json("status", "-c", fleet))["a/s"]
    assert late["state"] == before_opening and ("cannot tell" in (late["reason"] or
                                                                  "")) == (not engine)
    status.until_latest(lambda d: services(d).get("a/s", {}).get("state") == before_opening)
    host.sh("touch /run/go")
    status.until_latest(lambda d: services(d)["a/s"]["state"] == "ready")
    assert services(coldwatch.json("status", "-c", fleet))["a/s"]["state"] == "ready"
    if engine:
        host.sh("echo a line that tells nothing >>/srv/a.log")
        assert services(coldwatch.json("status", "-c", fleet))["a/s"]["state"] == "ready"


@pytest.mark.parametrize("process", [True, False])
def test_a_truncation_that_tail_misses_is_marked_or_begins_a_run(host, coldwatch, process):
    start(host, "echo one; exec sleep 600", ">>/srv/a.log")
    events = Events(coldwatch, host, {"log": "/srv/a.log"}, user="root" if process else "ops")
    events.saw("access")
    host.sh("echo two >>/srv/a.log")
    events.has_runs(["one", "two"])
    host.sh("printf 'new\\nold\\nmore\\n' 1<>/srv/a.log")  # As if it had grown back in no time.
    if process:
        events.until(lambda: sorted(events.runs()[0]) in (["GAP lost", "more", "one", "two"],
                                                          ["GAP lost", "more", "new", "old", "one",
                                                           "two"]))
    else:
        events.until(lambda: events.runs()[1:] == [["new", "old", "more"]])


@pytest.mark.parametrize("service", ["llm", {"log": "/srv/a.log"}])
def test_a_key_on_its_own_line_is_masked_wherever_a_page_begins(host, coldwatch, service):
    host.write("/srv/a.log", '    api_key: Some(\n        "hunter22",\n    ),\n')
    host.add_unit("llm", "/bin/sh -c 'read go </run/go; while IFS= read -r line; do "
                  "echo \"$$line\"; sleep 0.1; done </srv/a.log; exec sleep 600'")
    host.sh("mkfifo /run/go")
    host.start("llm")
    host.sh("echo >/run/go")
    host.until_logged("llm", "),")
    for page, wanted in ("older - 2", ['"***",', "),"]), ("older - 5 hunter",
                                                          []), ("older - 5 ,", ['"***",', "),"]):
        events = Events(coldwatch, host, service, page=page)
        events.saw("paged")
        assert [row.split()[2]
                for row in events.rows("page")] == wanted and "hunter" not in events.stdout


def test_two_services_with_one_pattern_each_find_their_own(host, coldwatch):
    start(host, "echo b; exec sleep 600", ">>/srv/b.log")
    host.sh("touch /srv/a.log; echo secret >/srv/c.log; chmod 600 /srv/c.log")
    listed = [{"log": f"/srv/{name}.log", "process": "sleep 600"} for name in "ab"]
    events = Events(coldwatch, host, *listed)
    events.has_runs(["b"], service=1)
    events.becomes("inactive")
    Events(coldwatch, host, {"log": "/srv/c.log"}, user="ops").saw("access", "no permission")


@pytest.mark.parametrize("tools", ["mawk", "busybox"])
def test_a_flood_is_skimmed_and_its_fatal_line_is_caught(host, coldwatch, tools):
    use_tools(host, tools)
    fatal = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
    host.write("/srv/flood.sh", "echo first; until [ -e /run/go ]; do sleep 0.1; done\n"
               "flood() { for i in 1 2 3 4 5 6; "
               "do yes 'all is well, and here is a long routine line' |"
               f" head -n 200000; sleep 0.2; done; }}\nflood; echo '{fatal}'; flood; echo last; "
               f"sleep 600")
    start(host, "exec sh /srv/flood.sh", ">>/srv/a.log")
    listed = {"log": "/srv/a.log", "process": "flood.sh"}
    events = Events(coldwatch, host, listed)
    events.saw("access")
    host.sh("touch /run/go")
    events.until(lambda: " last\n" in events.stdout[-20000:])
    [lines] = events.runs()
    assert set(lines) == {"first", fatal, "last", "GAP not_fetched",
                          "all is well, and here is a long routine line"}
    assert len(lines) < 600000
    if tools == "busybox":  # It cannot search so far back.
        late = Events(coldwatch, host, listed)
        late.saw("access")
        assert late.runs()[0][0] == "GAP not_fetched" and set(late.runs()[0]) < set(lines)
        return
    late = Events(coldwatch, host, listed, page="older - 5 outofmemory")
    late.saw("paged", "paged 1 -")
    assert fatal in late.runs()[0] and late.runs()[0][0] == "first"
    [(_, position, text)] = [row.split(" ", 2) for row in late.rows("page")]
    for direction, index in ("older", -1), ("newer", 0):
        page = Events(coldwatch, host, listed, page=f"{direction} {position} 5")
        page.saw("paged", "paged 0 -")
        assert len(page.rows("page")) == 5 and page.rows("page")[index] == f"page {position} {text}"


def test_a_launcher_belongs_to_its_run_and_an_unseen_attempt_is_a_run(host, coldwatch):
    host.write("/srv/run.sh", "echo preparing; until [ -e /run/go ]; do sleep 0.1; done;"
               "sh -c 'echo serving; exec sleep 600' & wait")
    events = Events(coldwatch, host, {"log": "/srv/a.log", "process": "^sleep 600"})
    events.saw("access")
    start(host, "exec sh /srv/run.sh", ">>/srv/a.log")
    events.has_runs(["preparing"])
    assert events.activity() == ["active"]
    host.sh("touch /run/go")
    events.saw("unit", "active", "sleep 600")
    host.sh("kill $(pgrep -f '^sleep 600')")
    events.becomes("vanished")
    host.sh("sleep 4; echo no such model >>/srv/a.log")
    events.has_runs(["preparing", "serving"], ["no such model"])
    assert events.activity() == ["vanished"]


def test_a_file_resumes_after_a_lost_link(host, coldwatch):
    start(host, "echo one; exec sleep 600", ">>/srv/a.log")
    events = Events(coldwatch, host, {"log": "/srv/a.log", "process": "sleep 600"})
    events.saw("access")
    host.sh("kill -9 $(pgrep -f '^sshd(-session)?: root'); seq 3 >>/srv/a.log")
    events.until(lambda: len(events.rows("access")) == 2)
    host.sh("echo two >>/srv/a.log")
    events.has_runs(["one", "1", "2", "3", "two"])
    host.sh("kill -9 $(pgrep -f '^sshd(-session)?: root') $(cat /run/pid)")
    start(host, "echo three; exec sleep 600", ">>/srv/a.log")
    events.has_runs(["one", "1", "2", "3", "two"], ["three"])

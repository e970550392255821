"""`coldwatch explain` on the labelled logs, in the forms in which people save them."""
import gzip
import json
import os
import struct
from pathlib import Path

import pytest

from rig import CASES, eventually, services

LOGS = CASES / "logs"
EXTRA = os.environ.get("COLDWATCH_EXTRA_CASES")
FOLDERS = [LOGS, CASES / "reports"] + ([Path(EXTRA)] if EXTRA else [])
LABELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.json"))]
READING = ("engine", "state", "phase", "cause", "cause_line", "facts", "args", "findings",
           "behind_ranks")


def explain_bytes(coldwatch, data, *args):
    path = coldwatch.home / "saved.log"
    path.write_bytes(data)
    return coldwatch.json("explain", path, *args)


def test_a_folder_of_extra_cases_holds_some():
    assert not EXTRA or list(Path(EXTRA).glob("*.json"))


@pytest.mark.parametrize("path", LABELS, ids=lambda path: path.stem)
def test_agrees_with_the_label(coldwatch, path):
    label = json.loads(path.read_text())
    found = coldwatch.json("explain", path.with_suffix(".log"))
    for key in ("engine", "state", "phase", "behind_ranks"):
        if key in label:
            assert found[key] == label[key], key
    assert {key: found["facts"].get(key) for key in label["facts"]} == label["facts"]
    labelled = {"fp8_kv_no_scales", "cuda_graph_off", "kv_below_context"}
    assert set(found["findings"]) & labelled == set(label["findings"])
    assert "made-up-key" not in json.dumps(found) and "made-up-admin" not in json.dumps(found)
    if label["state"] == "failed":
        assert found["cause"] in (label["cause"] if isinstance(label["cause"], list)
                                  else [label["cause"]])
        assert label["cause_line"] in found["cause_line"]
        assert found["advice"].endswith(".") and not set("{}") & set(found["advice"])
    else:
        assert found["cause"] is found["cause_line"] is found["advice"] is None


def prefixed(prefix):
    return lambda data: b"".join(prefix + row + b"\n" for row in data.split(b"\n"))


def journal_json(data):
    return b"".join(json.dumps({
        "__CURSOR": "s=1", "__REALTIME_TIMESTAMP": "1772805731000000",
        "MESSAGE": row.decode() if row.decode().isprintable() else list(row)}).encode() + b"\n"
        for row in data.split(b"\n"))


def journal_export(data):
    return b"".join(b"__CURSOR=s=1\n__REALTIME_TIMESTAMP=1772805731000000\nMESSAGE" +
                    (b"=" if row.decode().isprintable() else b"\n" + struct.pack("<Q", len(row))) +
                    row + b"\n\n" for row in data.split(b"\n"))


def docker_json(data):
    text = data.decode()
    return b"".join(json.dumps({"log": text[at:at + 700],
                                "time": "2026-03-06T14:02:11.1Z"}).encode() +
                    b"\n" for at in range(0, len(text), 700))


FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda data: b"\xfe\xff" + data.decode().encode("utf-16-be"),
    "colour": lambda data: data.replace(b"\n", b"\x1b[0m\n\x1b[1;32m"),
    "nul holes": lambda data: b"\0" * 300000 + data.replace(b"\n", b"\n" + b"\0" * 4096, 3),
    "journalctl": prefixed(b"Mar 06 14:02:11 gpu01 python[4242]: "),
    "journalctl, no hostname": prefixed(b"Mar  6 14:02:11.123456 python3.12[4242]: "),
    "journalctl in Chinese": prefixed(" 3月 06 14:02:11 gpu01 python[4242]: ".encode()),
    "journalctl in Korean": prefixed("11월 06 14:02:11 gpu01 python[4242]: ".encode()),
    "journalctl in Russian": prefixed("нояб. 06 14:02:11 gpu01 python[4242]: ".encode()),
    "journalctl in Vietnamese": prefixed(b"Thg 11 06 14:02:11 gpu01 python[4242]: "),
    "srun --label": prefixed(b" 3: "),
    "short-iso": prefixed(b"2026-03-06T14:02:11+0100 gpu01 serve.sh[4242]: "),
    "short-full": prefixed(b"Fri 2026-03-06 14:02:11 UTC gpu01.example llm@a.service[4242]: "),
    "short-unix": prefixed(b"1772805731.123456 gpu01 python[4242]: "),
    "short-monotonic": prefixed(b"[  812.123456] gpu01 python[4242]: "),
    "docker -t": prefixed(b"2026-03-06T14:02:11.123456789Z "),
    "compose": prefixed(b"\x1b[36mllm-1  | \x1b[0m"),
    "compose -t": prefixed(b"stack_llm_1 | 2026-03-06T14:02:11.123456789Z "),
    "kubectl": prefixed(b"[pod/llm-0/server] 2026-03-06T14:02:11.123456789+01:00 "),
    "kubelet": prefixed(b"2026-03-06T14:02:11.123456789Z stderr F "),
    "journal json": journal_json,
    "journal export": journal_export,
    "docker json-file": docker_json,
}


@pytest.mark.parametrize("name", ["sglang-bars-and-colour", "sglang-radix-speculative-valueerror",
                                  "vllm-oom-weights", "tgi-shard-behind", "llamacpp-ready",
                                  "ollama-second-load-oom"])
def test_every_saved_form_reads_the_same(coldwatch, name):
    data = (LOGS / f"{name}.log").read_bytes()
    clean = explain_bytes(coldwatch, data)
    for form, save in FORMS.items():
        found = explain_bytes(coldwatch, save(data))
        assert {key: found[key] for key in READING} == {key: clean[key] for key in READING}, form


def test_other_containers_of_a_stack_are_left_out(coldwatch):
    data = prefixed(b"llm-1  | ")((LOGS / "vllm-ready-tp4.log").read_bytes())
    assert explain_bytes(coldwatch, data +
                         b"web-1  | INFO:     Shutting down\n")["state"] == "ready"


def test_the_timeline_has_each_phase_with_its_duration(coldwatch):
    phases = coldwatch.json("explain", LOGS / "sglang-download-then-kv-below-context.log")["phases"]
    assert [item["phase"] for item in phases] == [
        "launch", "dist_init", "weights", "download", "weights", "kv_cache", "graph_capture",
        "warmup", "serving"]
    assert phases[0]["duration_s"] == phases[1]["begin_s"] == 11
    assert sum(item["duration_s"] for item in phases[2:5]) == 324


def test_the_report_says_what_and_why(coldwatch):
    log = (LOGS / "vllm-kv-too-small.log").read_text()
    done = coldwatch.run("explain", "-", stdin=log)
    assert done.returncode == 0 and "\x1b" not in done.stdout
    for part in ("FAILED", "kv_too_small", "20.00 GiB are needed", "--max-model-len from 131072",
                 "Timeline", "auto -> bf16"):
        assert part in done.stdout


def test_expectations_are_checked(coldwatch):
    found = coldwatch.json("explain", LOGS / "sglang-fp8-kv-from-auto.log", "--expect",
                           "kv_cache_dtype=bf16", "--expect", "kv_tokens=>=1000000")
    assert [check["status"] for check in found["checks"]] == ["fail", "pass"]
    assert "Using KV cache dtype" in found["checks"][0]["evidence"]
    assert found["args"]["kv_cache_dtype"] == "auto" and "kv_quantized_unasked" in found["findings"]


@pytest.mark.parametrize("data",
                         [b"", b"GET /index.html 200\nall is well\n", bytes(range(256)) * 99])
def test_says_when_it_recognises_nothing(coldwatch, data):
    assert explain_bytes(coldwatch, data)["state"] == "unknown"
    assert explain_bytes(coldwatch, data, "--engine", "vllm")["state"] == "unknown"
    done = coldwatch.run("explain", coldwatch.home / "saved.log")
    assert done.returncode == 0 and "nothing recognised" in done.stdout


def test_what_cannot_be_read_exits_2(coldwatch):
    packed = coldwatch.home / "old.log.gz"
    packed.write_bytes(gzip.compress(b"text\n"))
    (coldwatch.home / "empty").mkdir()
    for args, message in [([coldwatch.home / "none.log"], "No such file"),
                          ([coldwatch.home / "empty"], "folder with no file"), ([packed], "zcat"),
                          (["--engine", "slang", "-"], 'did you mean "sglang"')]:
        done = coldwatch.run("explain", *args)
        assert done.returncode == 2 and message in done.stderr


def test_a_profile_in_the_config_folder_is_used_or_refused(coldwatch):
    folder = coldwatch.home / "config/coldwatch/engines"
    folder.mkdir(parents=True)
    manual = (CASES.parents[1] / "docs/engines.md").read_text()
    (folder / "acme.json").write_text(manual.split("```json\n")[1].split("```")[0])
    found = explain_bytes(coldwatch, b"2026-01-05 10:00:00 INFO acme 2.1 starting\n"
                                     b"2026-01-05 10:00:02 INFO reading weights\n"
                                     b"2026-01-05 10:00:50 INFO listening on :9100\n")
    assert (found["engine"], found["state"], found["facts"]["port"]) == ("acme", "ready", 9100)
    (folder / "bad.json").write_text('{"name": "vllm",\n'
                                     ' "rules": [{"text": "x", "phase": "wieghts"}]}')
    done = coldwatch.run("explain", "-")
    assert done.returncode == 2 and "bad.json:2:" in done.stderr and '"weights"' in done.stderr


def test_the_end_of_a_long_stretch_of_traffic_is_read(coldwatch):
    traffic = b"".join(b"[2026-02-25 23:00:00 TP0] Decode batch, #running-req: %d, token usage: "
                       b"0.10, "
                       b"gen throughput (token/s): 5.00, #queue-req: 0\n" % n
                       for n in range(1, 1001))
    data = (LOGS / "sglang-cuda-graph-off.log").read_bytes() + traffic
    assert explain_bytes(coldwatch, data)["serving"]["running"] == 1000
    crash = b"[2026-02-25 23:00:01 TP0] Watchdog timeout (self.watchdog_timeout=300)\n"
    found = explain_bytes(coldwatch, data + crash + traffic)
    assert (found["cause"], found["cause_line_number"]) == ("watchdog", data.count(b"\n") + 1)


def test_a_live_and_a_saved_reading_of_a_log_agree(coldwatch, lab):
    names = ["sglang-fp8-kv-from-auto", "sglang-graph-capture-oom", "vllm-ready-tp4",
             "vllm-kv-too-small", "tgi-shard-behind", "llamacpp-ready", "llamacpp-port-in-use"]
    host = lab.up("a")[0]
    host.copy_in(LOGS, "/srv/logs")
    for name in names:
        host.add_unit(name, f"/bin/sh -c 'cat /srv/logs/{name}.log; exec sleep 600'",
                      f"StandardOutput=file:/srv/{name}.log")
    host.sh(f"systemctl start {' '.join(names)}")
    fleet = coldwatch.fleet_file({"name": "a", "services": [
        {"name": name, "log": f"/srv/{name}.log", "probe": "none"} for name in names]})

    def reading(service):
        return {key: service[key] for key in (*READING, "advice")}

    def read_live():
        document = coldwatch.json("status", "--args", "-c", fleet)
        live.update({one["name"]: reading(one) for one in services(document).values()})
        return live == saved

    live = {}
    saved = {name: reading(coldwatch.json("explain", LOGS / f"{name}.log")) for name in names}
    assert {one["state"] for one in saved.values()} == {"starting", "ready", "failed"}
    eventually(read_live, explain=lambda: str([
        (name, key, live[name][key], value) for name in names
        for key, value in saved[name].items() if live[name][key] != value]))


def test_a_recording_of_a_saved_log_reaches_the_same_verdict(coldwatch):
    recording = coldwatch.home / "saved.cwr"
    found = coldwatch.json("explain", "--record", recording, LOGS / "vllm-kv-too-small.log")
    report = coldwatch.run("report", recording).stdout
    assert "failed in compile: no room for the KV cache" in report
    assert found["cause_line"] in report

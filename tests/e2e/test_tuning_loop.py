"""Starts with changing settings, and what is known of them afterwards."""
import json

from rig import CASES, eventually, services
from sglang_player import Player


def test_three_starts_give_a_history_and_a_diff(coldwatch, lab):
    host, = lab.up("gpu01")

    def start(flags, environment):
        player = Player(host, flags, extra=f"Environment=NCCL_ALGO={environment}")
        return player, coldwatch.run("restart", "--yes", "--wait", player.target).returncode

    player, code = start("--context-length 4096", "Ring")
    assert code == 0
    player.say("[2026-01-01 00:00:00 TP0] Decode batch. #running-req: 2, #token: 9, token usage: "
               "0.10, cuda graph: True, gen throughput (token/s): 1234.50, #queue-req: 0\n")
    player.logs("Decode batch")
    coldwatch.json("status", player.target)
    player.crash("graph_capture")
    assert start("--context-length 65536", "Ring")[1] == 1
    player.crash()
    assert start("--context-length 8192 --kv-cache-dtype fp8_e4m3", "Tree")[1] == 0

    starts = coldwatch.json("history", player.target)["starts"]
    assert [(one["back"], one["state"], one["cause"]) for one in starts] == \
        [(0, "ready", None), (1, "failed", "gpu_oom"), (2, "ready", None)]
    assert [one["facts"]["context_length"] for one in starts] == [8192, 65536, 4096]
    assert round(starts[2]["tokens_per_s"]) in (1234, 1235)
    assert any("context_length" in change for change in starts[0]["changes"])
    assert "gpu_oom" in coldwatch.run("history", "gpu01").stdout

    diff = coldwatch.json("diff", "gpu01/sglang~2", "gpu01/sglang")
    differing = {row["key"]: (str(row["a"]), str(row["b"])) for row in diff["settings"]}
    assert differing["context_length"] == ("4096", "8192")
    assert differing["env.NCCL_ALGO"] == ("Ring", "Tree")
    assert "kv_cache_dtype" in differing and "random_seed" not in differing
    assert "weights" in [row["phase"] for row in diff["phases"]]
    saved = CASES / "logs/sglang-graph-capture-oom.log"
    assert "context_length" in coldwatch.run("diff", saved, "gpu01/sglang").stdout
    beyond = coldwatch.run("diff", "gpu01/sglang~3", "gpu01/sglang")
    assert beyond.returncode == 2 and "3 known starts" in beyond.stderr

    assert "CUDA out of memory" in coldwatch.run("logs", "--previous", player.target).stdout
    assert "CUDA out of memory" not in coldwatch.run("logs", player.target).stdout

    screen = coldwatch.terminal(player.target, size=(120, 40))
    screen.shows("READY")
    screen.press("H")
    screen.shows("gpu_oom", "~2")
    screen.press("Space", "G", "Space")
    screen.shows("NCCL_ALGO", "Ring", "Tree")

    def check(*expectations):
        flags = [word for one in expectations for word in ("--expect", one)]
        return coldwatch.run("check", *flags, player.target)

    done = check("NCCL_ALGO=Tree", "context_length=8Ki", "kv_tokens=>=0.3M", "free_ram=>1M")
    assert done.returncode == 0 and "kv_cache_dtype" in done.stdout, done.stdout
    assert check("context_length=8k").returncode == check("NCCL_ALGO=Ring").returncode == 4
    assert "RAM" in coldwatch.run("status", player.target).stdout


def test_a_report_needs_no_recording(coldwatch, lab):
    host, = lab.up("gpu01")
    player = Player(host, "--api-key hunter2-hunter2")
    player.crash("graph_capture")
    player.start("out of memory")
    eventually(lambda: not player.is_active)
    done = coldwatch.run("report", "--live", player.target)
    assert done.returncode == 0 and "hunter2" not in done.stdout
    assert "torch.OutOfMemoryError" in done.stdout and "graph_capture" in done.stdout

    screen = coldwatch.shell("env", "-C", coldwatch.home, *coldwatch.argv([player.target]))
    screen.shows("FAILED")
    screen.press("M")
    screen.shows("The report is in")
    report, = coldwatch.home.glob("coldwatch-report-*.md")
    assert "torch.OutOfMemoryError" in report.read_text()
    screen.press("t")
    screen.shows("Events", "failed")
    screen.press("Enter")
    screen.shows("Log gpu01/sglang")


def test_a_shell_and_an_editor_open_on_the_host(coldwatch, lab):
    host, = lab.up("gpu01")
    player = Player(host, "--context-length 4096")
    player.start()
    coldwatch.env["EDITOR"] = "sed -i s/4096/8192/"
    screen = coldwatch.terminal("--via", "env INSIDE=the-via", player.target)
    screen.shows("READY")
    screen.press("!")
    screen.shows("root@gpu01")
    screen.press('echo "in $INSIDE"', "Enter")
    screen.shows("in the-via")
    screen.press("exit", "Enter")
    screen.shows("READY", "ctx 4096")
    screen.press("U")
    screen.shows("Restart gpu01/sglang?")
    screen.press("y")
    screen.shows("READY", "ctx 8192")

    readonly = coldwatch.terminal("--readonly", player.target)
    readonly.shows("READY")
    readonly.press("!")
    readonly.shows("--readonly")
    status = json.loads(coldwatch.run("status", "--json", player.target).stdout)
    assert services(status)[player.target]["slowdowns"] == []

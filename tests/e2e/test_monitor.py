"""`coldwatch monitor` with its hook and its metrics, and the files in examples/."""
import json
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from rig import ROOT, eventually, services
from sglang_player import Player

PROMETHEUS = Path("/var/cache/coldwatch-dev/prometheus/usr/bin")
EXAMPLES = ROOT / "examples"
CHAT = """
import http.server
class Chat(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open("/srv/chat", "ab") as chat:
            chat.write(self.rfile.read(int(self.headers["Content-Length"])).replace(b"\\n", b""))
            chat.write(b"\\n")
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8065), Chat).serve_forever()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(port, path="/metrics", data=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", data, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return None, ""


def promtool(*args, stdin=""):
    done = subprocess.run([PROMETHEUS / "promtool", *args], input=stdin, capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_outage_and_each_recovery_runs_the_hook_once(coldwatch, lab):
    host, = lab.up("gpu01")
    player = Player(host, extra="Restart=on-failure\nRestartSec=0.3\n[Unit]\n"
                                "StartLimitIntervalSec=0")
    player.start()
    calls = coldwatch.home / "calls"
    calls.touch()
    monitor = coldwatch.spawn("monitor", "--json", "--on-change",
                              f'echo "$COLDWATCH_STATE" >>{calls}', player.target)

    def until_called(*states):
        monitor.until(lambda: calls.read_text().split() == list(states))

    monitor.until_latest(lambda change: change["state"] == "ready")
    player.crash("weights", "serving")
    until_called("failed")
    eventually(lambda: int(host.sh("systemctl show -p NRestarts --value sglang")) > 4)
    player.crash()
    until_called("failed", "ready")
    failure = next(change for change in monitor.documents() if change["state"] == "failed")
    assert (failure["host"], failure["service"], failure["previous_state"]) == \
        ("gpu01", "sglang", "ready")
    assert any(change["cause"] == "gpu_oom" for change in monitor.documents())
    assert services(coldwatch.json("status", player.target))[player.target]["restarts"] > 4
    assert "restarted" in coldwatch.run("status", player.target).stdout

    player.start()  # By hand, which ends the loop: its next failure is news again.
    until_called("failed", "ready", "ready")
    calls.write_text("")
    request = '[2026-01-01 00:00:00] INFO:     10.0.0.9:1 - "POST /generate HTTP/1.1" {}\n'
    player.say(request.format("500 Internal Server Error") * 97)
    until_called("unhealthy")
    player.say(request.format("200 OK") * 97)
    until_called("unhealthy", "ready")

    host.sh("pkill -f '^sshd.*@'")  # The link is back at once, so nobody is woken.
    monitor.until(lambda: any(change["state"] == "unknown" for change in monitor.documents()))
    monitor.until_latest(lambda change: change["state"] == "ready")
    player.systemctl("stop")
    until_called("unhealthy", "ready", "stopped")
    monitor.child.send_signal(signal.SIGTERM)
    assert monitor.wait() == 0


def test_metrics_pass_promtool_and_offer_nothing_else(coldwatch, lab):
    host, = lab.up("gpu01")
    host.set_gpus("healthy-8x-rtx-pro-6000")
    player = Player(host)
    player.start()
    fleet = coldwatch.fleet_file({"name": "gpu01", "services": [
        {"unit": "sglang", "name": 'a"b\\c', "expect": {"context_length": 1}}]})
    port = free_port()
    monitor = coldwatch.spawn("monitor", "-c", fleet, "--listen", port)
    labels = 'host="gpu01",service="a\\"b\\\\c"'
    wanted = [f'coldwatch_service_state{{{labels},state="ready"}} 1\n',
              f'coldwatch_service_state{{{labels},state="failed"}} 0\n',
              f'coldwatch_service_check_passed{{{labels},key="context_length"}} 0\n',
              'coldwatch_host_up{host="gpu01"} 1\n', 'coldwatch_gpu_fault{host="gpu01",gpu="7"']
    eventually(lambda: all(line in fetch(port)[1] for line in wanted), explain=lambda: fetch(port))
    promtool("check", "metrics", stdin=fetch(port)[1])
    promtool("check", "rules", EXAMPLES / "alerts.yml")
    assert (fetch(port, "/restart")[0], fetch(port, data=b"x")[0]) == (404, 405)
    listeners = subprocess.run(["ss", "-Hltn", f"sport = :{port}"], capture_output=True, text=True)
    assert [row.split()[3] for row in listeners.stdout.splitlines()] == [f"127.0.0.1:{port}"]
    second = coldwatch.run("monitor", "-c", fleet, "--listen", port)
    assert second.returncode == 2 and "in use" in second.stderr
    assert monitor.child.poll() is None


@pytest.mark.parametrize("address", ["http://x", "70000", "x:", ":"])
def test_a_bad_address_is_refused(coldwatch, address):
    done = coldwatch.run("monitor", "--listen", address, "gpu01")
    assert done.returncode == 2 and "--listen" in done.stderr


def test_the_examples_alert_through_prometheus_and_a_chat(coldwatch, lab):
    watcher, server = lab.up("watcher", "gpu01")
    player = Player(server)
    player.start()
    watcher.write("/usr/local/bin/coldwatch", coldwatch.binary.read_bytes(), "755")
    watcher.sh("useradd -m coldwatch")
    watcher.write("/home/coldwatch/.ssh/id_ed25519", (lab.folder / "key").read_bytes(), "600")
    watcher.write("/home/coldwatch/.ssh/known_hosts", (lab.folder / "known_hosts").read_bytes())
    watcher.sh("chown -R coldwatch /home/coldwatch")
    watcher.copy_in(EXAMPLES, "/etc/coldwatch")
    watcher.write("/etc/coldwatch/hosts.json", json.dumps({"hosts": [
        {"name": "gpu01", "address": server.address, "user": "root", "services": ["sglang"]}]}))
    watcher.write("/etc/coldwatch/monitor.env", "WEBHOOK_URL=http://127.0.0.1:8065/hook\n")
    watcher.write("/srv/chat.py", CHAT)
    watcher.add_unit("chat", "/usr/bin/python3 /srv/chat.py")
    watcher.write("/srv/prometheus.yml", json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["/etc/coldwatch/alerts.yml"],
        "scrape_configs": [{"job_name": "llm",
                            "static_configs": [{"targets": ["127.0.0.1:9477"]}]}]}))
    watcher.add_unit("scraper", f"{PROMETHEUS}/prometheus --config.file /srv/prometheus.yml "
                                "--storage.tsdb.path /srv/data --web.listen-address 127.0.0.1:9090")
    watcher.sh("cp /etc/coldwatch/coldwatch-monitor.service /etc/systemd/system; touch /srv/chat;"
               "systemctl start chat scraper; systemctl enable --now coldwatch-monitor")

    def journal():
        return watcher.sh("journalctl -o cat -u coldwatch-monitor -u scraper -n 30")

    eventually(lambda: "ready" in watcher.sh("journalctl -u coldwatch-monitor"), explain=journal)
    player.crash("serving")
    eventually(lambda: "gpu01/sglang is failed." in watcher.sh(
        "curl -s 127.0.0.1:9090/api/v1/alerts", check=False), explain=journal)
    message = json.loads(eventually(lambda: watcher.sh("cat /srv/chat"), explain=journal))
    assert message["text"].startswith("gpu01/sglang is failed.") and "GPU memory" in message["text"]
    watcher.sh("systemctl stop coldwatch-monitor")
    assert watcher.sh("systemctl show -p Result --value coldwatch-monitor").strip() == "success"


def test_of_the_experiments_that_are_gone_only_the_latest_stay(coldwatch, lab):
    host, = lab.up("gpu01")
    Player(host)
    follower = coldwatch.spawn("status", "--json", "--follow", "gpu01")

    def names(document):
        return {name.removeprefix("gpu01/") for name in services(document)}

    def run(batch):
        units = {f"{batch}{n}" for n in range(10)}
        for port, unit in enumerate(sorted(units), 31000):
            host.sh(f"systemd-run -q --collect -u {unit} play-sglang --port {port} "
                    "-m sglang.launch_server")
        follower.until_latest(lambda document: units <= names(document))
        return units

    first = run("a")
    host.sh(f"systemctl stop {' '.join(first)}")
    second = run("b")
    left = follower.until_latest(lambda document: len(names(document) & first) == 8)
    assert second <= names(left)
    follower.until_latest(lambda d: all(services(d)[f"gpu01/{unit}"]["state"] == "ready"
                                        for unit in second))

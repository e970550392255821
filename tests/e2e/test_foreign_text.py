"""Text that others wrote: it never steers a terminal or a shell, and its secrets go nowhere."""
import contextlib
import json
import re
import secrets
import shlex
import subprocess
import threading
from pathlib import Path

import pytest

import test_dashboard
from rig import CASES, ROOT, eventually, services
from sglang_player import Player

pty = test_dashboard.pty

ESCAPES = "\x1b]0;title\x07\x1b[777z\x9b777z\x1bP+q\x1b\\\x0e\u202e"
VIEWS = "vvvd\x1be\x1bw\x1bm\x1b\ra\x1bL\x1b"


def output(coldwatch, *args):
    done = subprocess.run(coldwatch.argv(args), env=coldwatch.env, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120,
                          start_new_session=True)
    return done.stdout.decode()  # Strictly, since a lone byte can be a C1 control.


def assert_plain(text):
    assert not re.findall(r".{0,60}(?:[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|\\u001b)", text)
    return text


def assert_not_steered(drawn):
    assert not re.findall(r"(?:\x1b\]0;title|\x1b\[777z|\x1bP\+q|[\x0e\x80-\x9f\u202e]).{0,40}",
                          drawn)
    return drawn


def tour(terminal, first, keys=VIEWS):
    """All that the dashboard sends to its terminal while each view is opened."""
    terminal.until(first)
    for key in keys:
        before = len(terminal.read())
        terminal.press(key.encode() + (b"\x1b" if key == "\x1b" else b"") + b"\x0c")
        eventually(lambda: len(terminal.read()) > before + 200)
    terminal.press(b"\x03")
    terminal.wait()
    return terminal.output.decode()


def every_command(coldwatch, *options):
    commands = (["status"], ["status", "--json", "--args"], ["logs"], ["check"],
                ["check", "--json"],
                ["wait", "--timeout", "2"], ["doctor"])
    return "".join(output(coldwatch, *command, *options) for command in commands)


def test_escapes_on_a_host_reach_no_terminal(lab, coldwatch, pty):
    [host] = lab.up("a")
    gpus = json.loads((CASES / "gpu/h100-busy.json").read_text())
    gpus["gpus"][0]["name"] = f"Odd{ESCAPES}GPU"
    for app in gpus["apps"]:
        app["process_name"] = f"app{ESCAPES}"
    host.set_gpus(gpus)
    host.write("/srv/odd", f"odd{ESCAPES}".encode() + b"\x9b7z")
    host.write("/srv/serve", '''#!/bin/bash
        odd=$(cat /srv/odd)
        printf 'py\\033[777z\\233' >/proc/$$/comm
        echo "[2026-03-06 14:02:11] server_args=ServerArgs(model_path='/m/$odd', tp_size=1)"
        echo "[2026-03-06 14:02:11] Load weight begin. $odd"
        echo "RuntimeError: $odd"
        while :; do sleep 5; done''', "755")
    host.add_unit("llm", r"/srv/serve sglang.launch_server --model-path \e[777z",
                  r"Environment=NCCL_DEBUG=\e[777z")
    host.write("/srv/setup", '''odd=$(cat /srv/odd)
        systemctl start llm
        cp /etc/systemd/system/llm.service "/etc/systemd/system/$odd.service"
        setsid /srv/serve sglang.launch_server "$odd" >"/srv/$odd.log" 2>&1 </dev/null &
        hostname "$(printf 'h\\033[777z')" || :
        echo "NVRM: Xid (PCI:0000:16:00): 13, name=$odd" | systemd-cat -t kernel
        echo 'cat /srv/odd; cat /srv/odd >&2' >/root/.bashrc''')
    host.sh("sh -e /srv/setup")

    record = coldwatch.home / "recording"
    status = coldwatch.spawn("status", "--json", "--follow", "a")
    status.until_latest(lambda now: [s["phase"] for s in services(now).values()].count("weights"))
    said = assert_plain(status.stdout + every_command(coldwatch, "--expect", "model=x", "a")
                        + output(coldwatch, "init", "a"))
    assert "Load weight begin. odd" in said and "Odd777zGPU" in said
    drawn = tour(pty("a", "--record", record), b"weights", VIEWS + "p\x1b")
    assert "Load weight begin. odd" in assert_not_steered(drawn)
    assert_plain(record.read_text() + output(coldwatch, "report", record))


@pytest.mark.parametrize("transport", ["libssh", "ssh"])
def test_escapes_in_banners_and_ssh_errors_reach_no_terminal(lab, coldwatch, pty, transport):
    refusing, broken = lab.up("a", "b")
    for host in refusing, broken:
        host.write("/srv/odd", f"odd{ESCAPES}\n")
    broken.write("/root/.bashrc", "cat /srv/odd; cat /srv/odd >&2; exit 1\n")
    for host, rule in (refusing, "DenyUsers root"), (broken, ""):
        host.sh(f"sed -i -e '1i Banner /srv/odd' -e '1i #' -e '$a {rule or '#'}' "
                f"/etc/ssh/sshd_config;"
                "systemctl restart ssh")
    odd = coldwatch.home / "odd"
    odd.write_text(f"odd{ESCAPES}\n")
    config = coldwatch.home / "ssh_config"
    config.write_text(f"Host c\n ProxyCommand sh -c 'cat {odd} >&2'\nHost d\n"
                      f" ProxyCommand cat {odd}\n"
                      f"Host *\nInclude {lab.ssh_config}\n")
    options = "-F", config, "-c", coldwatch.fleet_file(*"abcd", defaults={"transport": transport})
    hosts = coldwatch.json("status", *options)["hosts"]
    assert [host["link"] for host in hosts] == ["down"] * 4
    assert "odd" in assert_plain(every_command(coldwatch, *options))
    assert_not_steered(tour(pty(*options), b"odd", "vvvjd\x1bm\x1b"))


@pytest.mark.parametrize("entry", [
    {"name": ESCAPES}, {ESCAPES: 1}, {"via": ["env", f"A={ESCAPES}"]}, {"identity": ESCAPES},
    {"services": [{"log": f"/{ESCAPES}/x"}]},
    {"services": [{"unit": "u", "expect": {"model": ESCAPES}}]},
], ids=["name", "key", "via", "identity", "log", "expect"])
def test_escapes_in_a_fleet_file_are_refused(coldwatch, entry):
    fleet = coldwatch.fleet_file({"name": "a", **entry})
    assert "control character" in assert_plain(output(coldwatch, "-c", fleet, "status"))


def test_escapes_in_arguments_and_file_names_reach_no_terminal(coldwatch):
    log = coldwatch.home / f"{ESCAPES}.log"
    log.write_bytes((CASES / "logs/vllm-oom-weights.log").read_bytes().replace(
        b"CUDA out of memory.", b"CUDA out of memory.\x9b" + ESCAPES.encode()))
    for args in (["explain", log], ["explain", "--json", log], ["explain", ESCAPES],
                 [f"--{ESCAPES}"],
                 ["explain", log, "--expect", f"model={ESCAPES}"], ["status", ESCAPES],
                 ["explain", log, "--expect", f"{ESCAPES}=1"], ["report", log], ["init", ESCAPES]):
        assert assert_plain(output(coldwatch, *args))


def with_escapes(value, key=""):
    if isinstance(value, dict):
        return {key: with_escapes(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [with_escapes(item) for item in value]
    is_name = key in ("format", "e", "kind", "state", "activity", "phase", "engine", "key")
    return value + ESCAPES if isinstance(value, str) and not is_name else value


def test_escapes_in_a_recording_reach_no_terminal(coldwatch, pty):
    record = coldwatch.home / "recording"
    rows = (ROOT / "tests/samples/recording-v1.jsonl").read_text().splitlines()
    events = [with_escapes(json.loads(row)) for row in rows]
    record.write_text("".join(json.dumps(event) + "\n" for event in events))
    assert "edge777z" in assert_plain(output(coldwatch, "report", record))
    assert_not_steered(tour(pty("replay", "--speed", "1000", record), b"FAILED|READY"))


def test_escapes_in_history_reach_no_terminal(lab, coldwatch, pty):
    player = Player(lab.up("a")[0])
    player.start()
    assert coldwatch.run("wait", player.target).returncode == 0
    [path] = eventually(lambda: list(coldwatch.home.glob("state/coldwatch/history/*.json")))
    path.write_text(json.dumps(with_escapes(json.loads(path.read_text()))))
    player.start()
    assert_plain(every_command(coldwatch, player.target))
    assert "777z" in assert_not_steered(tour(pty(player.target), b"READY", "d\x1bw\x1b"))


@pytest.mark.parametrize("transport, shell, sudo",
                         [("libssh", "fish", True), ("ssh", "tcsh", False)])
def test_odd_names_stay_words(lab, coldwatch, transport, shell, sudo):
    [host] = lab.up("a")
    word = "a 'b' \"c\" $(mark) `mark`; mark \\ & %s !x"
    host.write("/usr/local/bin/mark", "#!/bin/sh\ntouch /tmp/ran\n", "755")
    host.write("/usr/local/bin/docker", '#!/bin/sh\nprintf "%s\\n" "$@" >>/tmp/words; exit 1\n',
               "755")
    host.write("/usr/local/bin/wrap", '#!/bin/sh\nprintf %s "$1" >/tmp/via; shift; exec "$@"\n',
               "755")
    host.sh(f"usermod -s /usr/bin/{shell} root; mkdir -p {shlex.quote(f'/srv/{word}')}")
    log = f"/srv/{word}/{word}.log"
    fleet = coldwatch.fleet_file({
        "name": word, "address": "a", "transport": transport, "sudo": sudo, "via": ["wrap", word],
        "services": [{"name": "unit", "unit": word}, {"name": "user", "user_unit": word},
                     {"name": "box", "container": word},
                     {"name": "file", "log": log, "process": "^sleep 777|" + re.escape(word),
                      "ready": re.escape(word), "group": word,
                      "start": f"printf '%s\\n' {shlex.quote(word)}; exec sleep 777"}]})
    for service, status in ("file", 0), ("file", 0), ("unit", 1), ("box", 1):
        done = coldwatch.run("-c", fleet, "restart", "--yes", f"*/{service}")
        assert (done.returncode != 0) == status, done.stdout + done.stderr
    assert coldwatch.run("-c", fleet, "wait", "*/file").returncode == 0
    assert word in coldwatch.run("-c", fleet, "logs", "*/file").stdout
    assert word in coldwatch.run("-c", fleet, "doctor").stdout
    assert host.sh("cat /tmp/via") == word and word in host.sh("cat /tmp/words").splitlines()
    assert not host.sh("find /tmp -name ran")


@pytest.mark.parametrize("target",
                         ["-oProxyCommand=mark", "me@-oProxyCommand=mark", "-l/unit", "a/-H"])
def test_a_name_that_looks_like_an_option_is_refused(coldwatch, target):
    for command in "status", "doctor", "init":
        done = coldwatch.run(command, "--", target)
        assert done.returncode == 2 and "looks like an option" in done.stderr


@pytest.mark.parametrize("transport", ["libssh", "ssh"])
@pytest.mark.parametrize("key", ["address", "user", "jump"])
def test_a_name_is_no_shell_to_a_proxy_command(coldwatch, transport, key):
    config = coldwatch.home / "ssh_config"
    config.write_text('Match exec "true %h %r"\nHost *\n ProxyCommand false %h %r\n')
    coldwatch.env["MARK"] = mark = str(coldwatch.home / "ran")
    fleet = coldwatch.fleet_file({"name": "a", "transport": transport, key: "x$(:>$MARK)"})
    assert coldwatch.run("-F", config, "-c", fleet, "wait").returncode in (2, 5)
    assert not Path(mark).exists()


@contextlib.contextmanager
def command_lines():
    """Those of every process on this machine and its test hosts, as often as they can be read."""
    seen, over = set(), threading.Event()

    def look():
        while not over.wait(0.01):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    seen.add(path.read_text(errors="replace"))

    looker = threading.Thread(target=look)
    looker.start()
    try:
        yield seen
    finally:
        over.set()
        looker.join()


SECRET_LINES = """\
[2026-03-06 14:02:11] server_args=ServerArgs(api_key='<>', admin_api_key='<>', \
ssl_keyfile_password='<>', \
hicache_storage_backend_extra_config='{"secret_key": "<>"}', model_path='s3://me:<>@b/m', tp_size=1)
INFO 03-06 14:02:11 [utils.py:253] non-default args: {'api_key': ['<>', '<>'], 'hf_token': '<>'}
INFO 03-06 14:02:11 [api_server.py:1] args: Namespace(api_key=['<>'], hf_token='<>')
    api_key: Some(
        "<>",
time=2026-03-06T14:02:11Z level=INFO msg="server config" \
env="map[HTTPS_PROXY:http://me:<>@proxy:3128]"
+ llama-server --api-key <> -hft <>
+ export LLAMA_API_KEY=<> HUGGING_FACE_HUB_TOKEN=<>
headers: {'Authorization': 'Bearer <>'}
\x1b[1mapi_key\x1b[0m=\x1b[32m'<>'\x1b[0m
"""


def test_secrets_reach_no_screen_file_or_command_line(lab, coldwatch, pty):
    [host] = lab.up("a")
    secret = "s" + secrets.token_hex(8)
    hidden = f"{secret}x"  # This one is on no command line of the user's making.
    host.write("/srv/lines", SECRET_LINES.replace("<>", hidden))
    host.write("/srv/serve", '#!/bin/sh\nplay-sglang "$@" &\nsleep 1; cat /srv/lines; wait\n',
               "755")
    player = Player(host, f"--api-key {secret}",
                    extra=f"Environment=HF_TOKEN={hidden} NCCL_API_KEY={hidden} PROBE_KEY={hidden}")
    fleet = coldwatch.fleet_file({"name": "a", "via": ["env", f"HF_TOKEN={secret}"], "services": [
        {"unit": "sglang", "probe": "completion", "api_key_env": "PROBE_KEY",
         "expect": {"api_key": "!=null"}},
        {"name": "file", "log": "/srv/log", "process": "serve --port 30001",
         "start": f"HF_TOKEN={hidden} /srv/serve --port 30001 --api-key={secret}"},
        {"name": "broken", "log": "/srv/log2", "process": "^never",
         "start": f"set -x; export HF_TOKEN={hidden}; false --api-key {hidden}"}]})
    record = coldwatch.home / "recording"
    with command_lines() as seen:
        said = output(coldwatch, "-c", fleet, "restart", "--yes", "a/broken")
        said += output(coldwatch, "-c", fleet, "restart", "--yes", "a/sglang", "a/file")
        player.logs("ready to roll")
        eventually(lambda: "Bearer" in host.sh("cat /srv/log"))
        said += every_command(coldwatch, "-c", fleet)
    said += output(coldwatch, "check", "a", "--expect", f"api_key={secret}")
    assert "a secret is never read" in said
    said += output(coldwatch, "init", "a") + every_command(coldwatch, "a")
    said += tour(pty("-c", fleet, "--record", record), b"READY", VIEWS + "p\x1bjr\x1b" + VIEWS)
    said += output(coldwatch, "report", record)
    assert player.is_active and "Bearer ***" in said and "--api-key ***" in said
    kept = [record, *(path for folder in ("state", "cache")
                      for path in (coldwatch.home / folder).rglob("*"))]
    assert {"audit.log", "history"} <= {path.name for path in kept}
    said += "".join(path.read_text() for path in kept if path.is_file())
    assert not re.findall(f".{{0,80}}{secret}", said)
    assert any("play-sglang" in line for line in seen) and not [line for line in seen
                                                                if hidden in line]

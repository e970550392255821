"""Rolling restarts of three replicas: real llama-servers under a steady client, and players."""
import signal

import pytest

from rig import eventually, services
from sglang_player import Player

NAMES = ("chat1", "chat2", "chat3")
CLIENT = """
while :; do
    for address in {addresses}; do
        curl -s -m 20 -o /dev/null -w '%{{http_code}} ' -d '{{"prompt": "Hi", "n_predict": 2}}' \\
            "http://$address:8080/completion"
    done
    echo
    sleep 0.05
done
"""


def test_real_replicas_keep_serving_and_a_bad_model_halts_after_one(coldwatch, lab, conda_prefix):
    *replicas, client = lab.up(*NAMES, "client")
    for host in replicas:
        host.copy_in(conda_prefix, "/opt/llama")
        host.install("tiny-gguf.py")
        host.sh("tiny-gguf.py /srv/tiny.gguf")
        # The pause stands for a large model's load, so that the client cannot miss an outage.
        host.add_unit("llama", "/bin/sh -c 'sleep 2; exec /opt/llama/bin/llama-server -m "
                               "/srv/tiny.gguf --host 0.0.0.0 --port 8080 -t 1 --offline -c 512'")
        host.sh("systemctl start llama")
    targets = [f"{name}/llama" for name in NAMES]
    assert coldwatch.run("wait", *targets).returncode == 0
    client.write("/srv/client", CLIENT.format(addresses=" ".join(h.address for h in replicas)))
    client.add_unit("client", "/bin/sh /srv/client", "StandardOutput=file:/srv/rounds")
    client.sh("systemctl start client")

    def rounds():
        return [row.split() for row in client.sh("cat /srv/rounds").split("\n")[:-1]]

    def run_ids():
        return [host.run_id("llama") for host in replicas]

    eventually(rounds)
    before = run_ids()
    done = coldwatch.run("restart", "--rolling", "--yes", "--drain", 1, *targets)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not set(before) & set(run_ids())
    assert min(codes.count("200") for codes in rounds()) == 2
    assert all(any(codes[index] != "200" for codes in rounds()) for index in range(3))

    before = run_ids()
    for host in replicas:
        host.sh("head -c 300000 /srv/tiny.gguf >/srv/cut; mv /srv/cut /srv/tiny.gguf")
    done = coldwatch.run("restart", "--rolling", "--yes", "--drain", 1, *targets)
    assert done.returncode == 1
    # On a busy machine, llama-server can exit before its logger has written.
    if "not within the file bounds" in replicas[0].sh("journalctl --sync; journalctl -u llama"):
        assert "corrupt" in done.stdout + done.stderr
    assert all(name in done.stderr for name in NAMES), done.stderr
    assert run_ids()[0] != before[0] and run_ids()[1:] == before[1:]
    assert min(codes.count("200") for codes in rounds()) == 2


@pytest.fixture
def players(lab):
    players = [Player(host) for host in lab.up(*NAMES)]
    for player in players:
        player.start()
    return players


def test_what_is_down_goes_first_and_a_failed_check_halts(coldwatch, players):
    players[2].systemctl("stop")
    done = coldwatch.run("restart", "--rolling", "--yes", "--batch", 2,
                         *(player.target for player in players))
    assert done.returncode == 0, done.stdout + done.stderr
    order = [row.split()[1].strip(".") for row in done.stdout.splitlines()
             if row.startswith("Restarting")]
    assert order == ["chat3", "chat1", "chat2"]

    before = [player.run_id for player in players]
    done = coldwatch.run("restart", "--rolling", "--yes", "--expect", "context_length=1",
                         "@Qwen3-32B", *NAMES)
    assert done.returncode == 4, done.stdout + done.stderr
    assert [player.run_id for player in players][1:] == before[1:]


def test_an_interrupt_stops_it_between_replicas(coldwatch, players):
    before = [player.run_id for player in players]
    players[0].hold("weights")
    restart = coldwatch.spawn("restart", "--rolling", "--yes", *(p.target for p in players))
    restart.until(lambda: players[0].run_id not in (before[0], ""))
    restart.child.send_signal(signal.SIGINT)
    players[0].hold()
    assert restart.wait() != 0
    assert [player.run_id for player in players][1:] == before[1:] and players[0].is_active


def test_the_key_rolls_and_a_plain_restart_of_the_last_replica_says_so(coldwatch, players):
    before = [player.run_id for player in players]
    screen = coldwatch.terminal(*NAMES, size=(120, 40))
    screen.shows("all 3 replicas serve")
    screen.press("O")
    screen.shows("one at a time")
    screen.press("y")
    eventually(lambda: not set(before) & {player.run_id for player in players},
               explain=screen.screen)
    status = coldwatch.json("wait", *NAMES)
    assert {one["deployment"] for one in services(status).values()} == {"Qwen3-32B"}

    asked = coldwatch.terminal("restart", *(player.target for player in players), size=(200, 40))
    asked.shows("--rolling")

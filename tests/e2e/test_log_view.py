"""The log view on a real journal: what is not in memory comes from the host."""
from rig import eventually
from sglang_player import Player

LINES = 6000


def test_it_searches_filters_and_pages_past_memory(lab, coldwatch):
    [host] = lab.up("gpu01")
    player = Player(host, extra="LogRateLimitIntervalSec=0")
    player.hold("dist_init")  # So that systemd's "Started" is on the first page.
    player.start("distributed begin")
    player.hold()
    player.say("".join(f"filler {number}.\n" for number in range(LINES)))
    player.logs(f"filler {LINES - 1}.")
    terminal = coldwatch.terminal(player.target)
    terminal.shows("READY")
    terminal.press("Enter")
    terminal.shows(f"filler {LINES - 1}.", "following")

    terminal.press("&", "filler [2-4]777", "Enter")
    terminal.until(lambda screen: "filler 2777." in screen and "host" not in screen.split("──")[-1])
    assert [line.split()[1] for line in terminal.screen().splitlines()
            if line.lstrip().startswith("filler")] == ["2777.", "3777.", "4777."]
    terminal.press("Escape")
    terminal.shows(f"filler {LINES - 1}.")

    terminal.press("&", "filler 5499", "Enter")  # Just before the tail that is in memory.
    terminal.until(lambda screen: "filler 5499." in screen and "host" not in screen.split("──")[-1])
    terminal.press("Escape")
    terminal.shows(f"filler {LINES - 1}.")

    terminal.press("/", "filler 3200", "Enter")
    terminal.shows("filler 3201.")
    terminal.press("PageUp")
    terminal.shows("filler 3175.", "filler 3176.")
    terminal.press("g")
    terminal.shows("Started sglang.service", "server_args")


def test_enter_lands_on_the_cause_and_the_previous_run_comes_from_the_journal(lab, coldwatch):
    [host] = lab.up("gpu01")
    player = Player(host)
    player.crash("graph_capture")
    player.start("CUDA out of memory")
    failed = coldwatch.terminal(player.target)
    failed.shows("FAILED")
    failed.press("Enter")
    failed.shows("paused", "torch.OutOfMemoryError")
    failed.press("q")
    assert failed.wait() == 0

    player.crash()
    player.start()
    terminal = coldwatch.terminal(player.target)
    terminal.shows("READY")
    terminal.press("Enter")
    terminal.shows("ready to roll")

    def opens_previous_run():  # The journal's earlier runs are read a moment after the current one.
        terminal.until(lambda text: "No earlier run" not in text)
        terminal.press("p")
        return "previous run" in terminal.until(lambda text: "previous run" in text or
                                                "No earlier run" in text)

    eventually(opens_previous_run, every=1)
    assert "ready to roll" not in terminal.shows("torch.OutOfMemoryError")

"""Stack dumps by key, with a real py-spy and without one."""
from sglang_player import group


def test_the_odd_rank_stands_out_and_proc_serves_without_py_spy(coldwatch, lab, conda_prefix):
    players = group(lab.up("a", "b", "c"))
    for player in players:
        player.hold("dist_init" if player.host.name == "b" else "weights")
        player.start(until="distributed begin")
    screen = coldwatch.terminal(*(player.target for player in players), size=(120, 50))
    screen.shows("weights", "dist_init")
    screen.press("P")
    screen.shows("a, b and c: no py-spy", "nanosleep")

    for player in players:
        player.host.write("/usr/local/bin/py-spy", (conda_prefix / "bin/py-spy").read_bytes(),
                          "755")
    screen.press("Escape")
    screen.until(lambda text: "no py-spy" not in text)
    screen.press("P")
    text = screen.shows("reach (play-sglang:", "b: /usr/bin/python3", "a: /usr/bin/python3")
    assert text.index("b: /usr/bin/python3") < text.index("a: /usr/bin/python3")

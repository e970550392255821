"""The dashboard on the demo, in tmux and on a bare pseudo-terminal."""
import base64
import fcntl
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import termios

import pytest

from rig import PATIENCE, Terminal, eventually


class Pty:
    """A command on a pseudo-terminal, for its exact bytes. Nothing is read unless a test asks."""

    def __init__(self, argv, env):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.modes, self.output = termios.tcgetattr(self.slave), b""
        self.child = subprocess.Popen(["setsid", "--ctty", *argv], env=env, stdin=self.slave,
                                      stdout=self.slave, stderr=self.slave)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output

    def until(self, pattern):
        return eventually(lambda: re.search(pattern, self.read()),
                          explain=lambda: self.output[-2000:])

    def press(self, keys):
        os.write(self.master, keys)

    def wait(self):
        eventually(lambda: self.read() is None or self.child.poll() is not None)
        self.read()
        return self.child.returncode

    def assert_restored(self):
        assert termios.tcgetattr(self.slave) == self.modes
        assert not fcntl.fcntl(self.slave, fcntl.F_GETFL) & os.O_NONBLOCK
        for mode, wanted in {1049: b"l", 1000: b"l", 1006: b"l", 2004: b"l", 25: b"h"}.items():
            assert re.findall(rb"\x1b\[\?%d([hl])" % mode, self.output)[-1] == wanted, mode

    def close(self):
        self.child.kill()
        self.child.wait()
        os.close(self.slave)
        if self.master is not None:
            os.close(self.master)


@pytest.fixture
def pty(coldwatch):
    opened = []

    def start(*args, before=(), **env):
        opened.append(Pty([*before, *coldwatch.argv(args)], {**coldwatch.env, **env}))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


def test_every_view_opens_and_a_stuck_box_restarts_with_one_key(coldwatch):
    terminal = coldwatch.terminal("demo", "--scenario", "stuck-node")
    terminal.shows("simulated", "gpu03 is stuck", "STUCK", "WAITING")
    terminal.press("n")
    for key, text in [("Enter", "Log gpu03/"), ("L", "merged"), ("d", "Checks"), ("e", "Evidence"),
                      ("w", "earlier"), ("P", "unlike the rest"),
                      ("?", "Restart its whole group")]:
        terminal.press(key)
        terminal.shows(text)
        terminal.press("Escape")
        terminal.shows("n problem")
    terminal.press("r")
    terminal.shows("restarted")
    terminal.press("q")
    assert terminal.wait() == 0


def test_a_question_takes_no_key_that_was_typed_ahead(coldwatch):
    terminal = coldwatch.terminal("demo", "--scenario", "failed-check")
    terminal.shows("READY")
    terminal.press("r", "y", "Enter")
    terminal.shows("would be lost", "READY")
    terminal.press("y")
    terminal.shows("STARTING")


def test_it_redraws_at_any_size(coldwatch):
    terminal = coldwatch.terminal("demo", size=(80, 24))
    terminal.shows("RAM", "STUCK")
    for columns, rows in [(250, 70), (20, 5), (2, 2), (160, 48)]:
        terminal.resize(columns, rows)
        if columns > 2:
            terminal.until(lambda screen: len(last := screen.splitlines()[-1]) == columns - 1
                           and last.endswith("q quit"))
    terminal.shows("RAM")


def test_paste_is_text_and_the_mouse_selects(coldwatch):
    terminal = coldwatch.terminal("demo", "--hosts", "12", size=(80, 24))
    rows = terminal.shows("llm-two").splitlines()
    terminal.tmux("set-buffer", "qrq\n")
    terminal.tmux("paste-buffer", "-p")
    terminal.shows("Pasted text is not taken as keys")
    row = next(number for number, text in enumerate(rows, 1) if text.startswith("  llm-two"))
    terminal.press("-l", f"\x1b[<0;5;{row}M\x1b[<0;5;{row}m")
    terminal.shows("▶ llm-two")


def test_it_suspends_to_the_shell_and_comes_back(coldwatch, folder):
    terminal = Terminal(["bash", "--norc", "-i"], coldwatch.env, folder / "shell", (100, 30))

    def modes():
        return terminal.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}").strip()

    try:
        terminal.press(shlex.join(coldwatch.argv(["demo"])), "Enter")
        terminal.shows("simulated")
        terminal.press("C-z")
        terminal.shows("Stopped")
        assert modes() == "00"
        terminal.press("fg; echo status=$?", "Enter")
        terminal.shows("simulated", "q quit")
        assert modes() == "11"
        terminal.press("q")
        terminal.shows("status=0")
        assert modes() == "00"
    finally:
        terminal.close()


@pytest.mark.parametrize("way", [b"q", b"\x03", signal.SIGINT, signal.SIGTERM, signal.SIGHUP,
                                 signal.SIGQUIT, signal.SIGABRT, signal.SIGSEGV], ids=repr)
def test_the_terminal_is_restored_on_each_way_out(pty, coldwatch, way):
    terminal = pty("demo", before=["prlimit", "--core=0"],
                   ASAN_OPTIONS=coldwatch.env["ASAN_OPTIONS"] + ":handle_segv=0")
    terminal.until(b"simulated")
    assert termios.tcgetattr(terminal.slave) != terminal.modes
    terminal.press(way) if isinstance(way, bytes) else terminal.child.send_signal(way)
    assert terminal.wait() == (0 if isinstance(way, bytes) else -way)
    terminal.assert_restored()


def test_it_leaves_when_its_terminal_goes(pty):
    terminal = pty("demo")
    terminal.until(b"simulated")
    os.close(terminal.master)
    terminal.master = None
    assert terminal.child.wait(PATIENCE) == -signal.SIGHUP


def test_a_stalled_terminal_stalls_nothing_else(pty, folder):
    changes = folder / "changes"
    terminal = pty("demo", "--scenario", "gpu-oom", "--speed", "20", "--on-change",
                   f'echo "$COLDWATCH_STATE $COLDWATCH_SIMULATED" >>{changes}')
    terminal.until(b"1 failed")
    termios.tcflow(terminal.slave, termios.TCOOFF)
    terminal.press(b"r")
    eventually(lambda: changes.exists() and "ready" in changes.read_text())
    assert b"1 ready" not in terminal.read()
    termios.tcflow(terminal.slave, termios.TCOON)
    terminal.until(rb"\x07\x1b]9;coldwatch: \S+ is ready")
    terminal.until(rb"\x1b]2;1 ready - coldwatch")
    assert changes.read_text().count("ready 1\n") == 1
    termios.tcflow(terminal.slave, termios.TCOOFF)
    terminal.child.terminate()
    assert terminal.wait() == -signal.SIGTERM
    assert termios.tcgetattr(terminal.slave) == terminal.modes


def test_a_line_is_copied_by_osc_52(pty):
    terminal = pty("demo", "--scenario", "stuck-node")
    terminal.until(b"STUCK")
    terminal.press(b"\r")
    terminal.until(b"following")
    terminal.press(b"y")
    assert b"Load weight end" in base64.b64decode(terminal.until(rb"\x1b]52;c;(\S+?)\x1b\\")[1])


@pytest.mark.parametrize("env, present, absent", [
    ({}, rb"38;5;\d+", None),
    ({"TERM": "xterm"}, rb"\x1b\[3\dm", rb"38;5;"),
    ({"TERM": "xterm-with-no-entry"}, rb"38;5;\d+", None),
    ({"NO_COLOR": "1"}, "⊘".encode(), rb"\x1b\[(\d+;)*([34][0-8]|9\d)[;\d]*m"),
    ({"TERM": "vt100"}, b"STUCK", rb"\x1b\]|\$<"),
    ({"LC_ALL": "C"}, b"! STUCK", rb"[\x80-\xff]"),
    ({"LANG": "xx_XX.UTF-8"}, "⊘".encode(), None),
], ids=str)
def test_it_draws_with_what_the_terminal_has(pty, env, present, absent):
    terminal = pty("demo", "--theme", "dark", **env)
    terminal.until(b"STUCK")
    terminal.press(b"dq")
    assert terminal.wait() == 0
    assert re.search(present, terminal.output)
    assert not (absent and re.search(absent, terminal.output))


def test_a_users_theme_is_used_and_a_bad_one_refused(pty, coldwatch):
    themes = coldwatch.home / "config/coldwatch/themes"
    themes.mkdir(parents=True)
    (themes / "mine.json").write_text('{"styles": {"accent": 201}}')
    terminal = pty("demo", "--theme", "mine")
    terminal.until(b"38;5;201")
    terminal.press(b"T")
    terminal.until(b"Theme: default")
    (themes / "mine.json").write_text('{"styles":\n {"acent": 201}}')
    terminal = pty("demo")
    assert terminal.wait() == 2
    assert re.search(rb"mine.json:2:3.*accent", terminal.output)


def test_without_a_usable_terminal_it_says_so(pty, coldwatch, folder):
    done = coldwatch.run("demo", "--record", folder / "unwanted")
    assert (done.returncode, done.stdout) == (2, "")
    assert "needs a terminal" in done.stderr and not (folder / "unwanted").exists()
    for term in ["dumb", ""]:
        terminal = pty("demo", TERM=term)
        assert terminal.wait() == 2
        assert b"set TERM" in terminal.output and b"\x1b" not in terminal.output


def test_a_recording_replays_with_pause_and_seek(coldwatch, folder):
    recording = folder / "run.cwr"
    live = coldwatch.terminal("demo", "--scenario", "gpu-oom", "--speed", "20", "--record",
                              recording)
    live.shows("FAILED")
    live.press("q")
    assert live.wait() == 0
    replay = coldwatch.terminal("replay", recording)
    replay.shows("replay 1x")
    replay.press("Space", ">", ">")
    replay.press(">", ">", ">")
    replay.shows("FAILED", "gpu_oom")
    replay.press("r")
    replay.shows("Actions are off")
    replay.press("Enter")
    replay.shows("CUDA out of memory")
    replay.press("0")
    replay.until(lambda screen: "replay paused" in screen and "out of memory" not in screen)

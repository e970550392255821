"""The command line itself: help, bad usage, and what is generated from its tables."""
import re
import subprocess

import pytest

COMMANDS = "demo status wait check logs restart explain init doctor replay report".split()


def test_with_nothing_to_watch_it_says_how_to_begin(coldwatch):
    done = coldwatch.run("status")
    assert done.returncode == 2
    assert "coldwatch demo" in done.stderr and "coldwatch init" in done.stderr


def test_version(coldwatch):
    assert re.fullmatch(r"coldwatch \d+\.\d+\.\d+\n", coldwatch.run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(coldwatch, command):
    assert f"\n  {command} " in coldwatch.run("--help").stdout
    done = coldwatch.run(command, "--help")
    assert done.returncode == 0
    assert f"coldwatch {command}" in done.stdout.split("Examples:")[1]


@pytest.mark.parametrize("args, message", [
    (["status", "--jsno"], "did you mean --json?"),
    (["logs", "--lines", "many", "a"], "--lines takes a whole number"),
    (["wait", "--timeout=-1", "a"], "--timeout takes a number above 0"),
    (["wait", "a", "--timeout"], "--timeout needs a value"),
    (["status", "--jso"], "unknown option --jso; did you mean --json?"),
    (["status", "--json=yes"], "--json takes no value"),
    (["--json", "a"], "try: coldwatch status --json"),
    (["restart", "--yes"], "restart needs TARGET"),
    (["restart", "a/b"], "add --yes"),
    (["restart", "--yes", "--readonly", "a/b"], "--readonly"),
    (["replay", "a", "b"], 'no use for "b"'),
    (["logs", "--grep", "(", "a"], "missing closing parenthesis"),
    (["status", "-c", "missing.json"], "missing.json"),
])
def test_bad_usage_exits_2_and_names_the_fix(coldwatch, args, message):
    done = coldwatch.run(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_man_page_renders_without_warnings_and_has_commands_and_keys(coldwatch):
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou"], text=True, check=True,
                          input=coldwatch.run("generate", "man").stdout, capture_output=True)
    assert page.stderr == ""
    for text in [f"coldwatch {command}" for command in COMMANDS] + ["--readonly", "Enter", "124"]:
        assert text in page.stdout


@pytest.mark.parametrize("shell, setup", [
    ("bash", ["bash", "--norc", "-c", "exec bash --rcfile $HOME/_coldwatch"]),
    ("zsh", ["sh", "-c", "echo 'fpath+=(~); autoload compinit; compinit -u' >~/.zshrc; exec zsh"]),
    ("fish", ["sh", "-c", "exec fish -C 'source ~/_coldwatch; set fish_autosuggestion_enabled 0'"]),
])
def test_completions_work_in_the_real_shell(coldwatch, shell, setup):
    (coldwatch.home / "_coldwatch").write_text(coldwatch.run("generate", shell).stdout)
    coldwatch.env["PATH"] += f":{coldwatch.binary.parent}"
    terminal = coldwatch.shell(*setup)
    terminal.until(str.strip)
    terminal.press("coldwatch expl", "Tab")
    terminal.shows("coldwatch explain")
    terminal.press("--", "--eng", "Tab")
    terminal.shows("--engine")
    terminal.press("sgl", "Tab")
    terminal.shows("coldwatch explain --engine sglang")

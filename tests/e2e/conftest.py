import os
import signal
import tempfile
from pathlib import Path

import pytest

from rig import Coldwatch, Lab

# A run in the background or under nohup ignores these, and what it starts would inherit that.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def folder():
    """A scratch folder whose path is short enough to hold sockets."""
    with tempfile.TemporaryDirectory(prefix="cw-") as path:
        yield Path(path)


@pytest.fixture
def idle_lab(folder):
    lab = Lab(folder / "lab")
    yield lab
    lab.down()


@pytest.fixture
def lab(idle_lab):
    if os.geteuid() != 0:
        pytest.skip("test hosts need root: run `sudo ./dev test`")
    return idle_lab


@pytest.fixture(scope="module")
def module_lab():
    """For a cluster or the like, which takes too long to boot for each test."""
    if os.geteuid() != 0:
        pytest.skip("test hosts need root: run `sudo ./dev test`")
    with tempfile.TemporaryDirectory(prefix="cw-") as path:
        lab = Lab(Path(path) / "lab")
        yield lab
        lab.down()


@pytest.fixture
def coldwatch(folder, idle_lab):
    program = Coldwatch(folder, idle_lab)
    yield program
    program.close()


@pytest.fixture
def conda_prefix():
    if "COLDWATCH_CONDA_PREFIX" not in os.environ:
        pytest.skip("needs llama-server and py-spy: put micromamba on the PATH, and run ./dev test")
    return Path(os.environ["COLDWATCH_CONDA_PREFIX"])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr[-1]}"

# mypy: allow-untyped-calls
"""The benchmark's test hosts, each with one SGLang unit."""
import contextlib
import json
import random
import subprocess
import threading
import time
from pathlib import Path
from typing import IO, Iterator

from logs import serving_blocks, serving_line, stamped
from measure import Table, wait_for
from tests.e2e import rig

UNIT = "sglang"
UNIT_CGROUP = f"system.slice/{UNIT}.service"


def compile_program(name: str, folder: Path, *flags: str) -> Path:
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-O2", "-o", folder / name, source, *flags], check=True)
    return folder / name


class Server:
    """A test host on which the unit has come up."""

    def __init__(self, lab: rig.Lab, name: str) -> None:
        self.lab, self.name = lab, name
        self.host: rig.Host = lab.up(name)[0]
        pid = (lab.folder / "hosts" / name / "pid").read_text().strip()
        self.cgroup = Path(f"/proc/{pid}/root/sys/fs/cgroup")
        self.host.install("play-sglang")
        # Under SGLang's own command line: for any other, coldwatch keeps looking for an engine.
        self.host.write("/srv/sglang/launch_server.py",
                        "exec(open('/usr/local/bin/play-sglang').read())\n")
        self.host.add_unit(UNIT, "/usr/bin/python3 -m sglang.launch_server",
                           "WorkingDirectory=/srv")
        self.host.write("/etc/systemd/journald.conf.d/all.conf", "[Journal]\nRateLimitBurst=0\n")
        self.sh(f"systemctl restart systemd-journald; mkdir /run/play; systemctl start {UNIT}")
        self.wait_for_line("ready to roll")

    def sh(self, script: str) -> str:
        return str(self.host.sh(script))

    def argv(self, *words: str) -> list[str]:
        """A command line that runs on the host without ssh."""
        return [str(rig.HERE / "bin/testhost"), "exec", str(self.lab.folder), self.name, *words]

    def wait_for_line(self, text: str) -> None:
        wait_for(lambda: text in self.sh(f"journalctl -u {UNIT} -n 5 -o cat"), text)

    def add_gpus(self) -> None:
        """Eight, each used by the unit."""
        state = json.loads((rig.CASES / "gpu/healthy-8x-rtx-pro-6000.json").read_text())
        pid = self.sh(f"systemctl show -p MainPID --value {UNIT}").strip()
        for gpu, process in zip(state["gpus"], state["apps"]):
            gpu["utilization.gpu"], process["pid"] = "88", pid
        self.host.set_gpus(state)

    def flood(self, path: str, seconds: int) -> None:
        """In a few seconds, that file begins to grow by 50 MB/s."""
        self.host.install("steady-load")
        self.sh(f"systemd-run -q sh -c 'exec steady-load flood {seconds} >{path}'")

    def fan(self, count: int) -> list[str]:
        """Aliases, whose logins go without PAM: one logind does not stand for a hundred."""
        self.host.write("/etc/ssh/sshd_config.d/no-pam.conf", "UsePAM no\n")
        self.sh("usermod -p '*' root")
        self.lab.testhost("fan", self.name, str(count))
        return [f"{self.name}-{number:04}" for number in range(1, count + 1)]

    def lighten(self, folder: Path) -> None:
        """From now on light_agent.c answers in place of the agent's shell."""
        program = compile_program("light_agent", folder)
        entry = json.loads(self.sh(f"journalctl -u {UNIT} -n 1 -o json"))
        kept = ("_BOOT_ID", "_SYSTEMD_UNIT", "_SYSTEMD_INVOCATION_ID", "SYSLOG_IDENTIFIER")
        self.host.write("/run/light/entry_fields",
                        ",".join(f'"{name}":"{entry[name]}"' for name in kept))
        self.host.write("/usr/local/bin/sh", program.read_bytes(), "755")

    @contextlib.contextmanager
    def voice(self) -> Iterator[IO[bytes]]:
        """What is written to this is logged by the unit's current run."""
        script = f"echo $$ >/sys/fs/cgroup/{UNIT_CGROUP}/cgroup.procs; exec systemd-cat -t {UNIT}"
        with subprocess.Popen(self.argv("sh", "-c", script), stdin=subprocess.PIPE,
                              bufsize=0) as child:
            assert child.stdin
            yield child.stdin

    def log_at_once(self, lines: int) -> None:
        with self.voice() as voice:
            for block in serving_blocks(lines, time.time(), 0):
                voice.write(block.encode())
            mark = f"logged at {time.time()}"
            voice.write(f"{mark}\n".encode())
            self.wait_for_line(mark)

    @contextlib.contextmanager
    def logging(self, lines_per_second: float, text: str = "") -> Iterator[None]:
        """Meanwhile the unit logs that text, or else as a busy server does."""
        enough = threading.Event()

        def talk(voice: IO[bytes]) -> None:
            began, dice, number = time.monotonic(), random.Random(1), 0
            while not enough.wait(began + number / lines_per_second - time.monotonic()):
                voice.write(stamped(text or serving_line(number, dice), time.time()).encode())
                number += 1

        with self.voice() as voice:
            talker = threading.Thread(target=talk, args=(voice,))
            talker.start()
            try:
                yield
            finally:
                enough.set()
                talker.join()


class Bench:
    """What one row works with: a lab, the release binary with a home of its own, and the table."""

    def __init__(self, folder: Path, table: Table) -> None:
        self.folder, self.table = folder, table
        self.lab = rig.Lab(folder / "lab")
        self._program = rig.Coldwatch(folder, self.lab)
        self.env: dict[str, str] = self._program.env

    def server(self, name: str) -> Server:
        return Server(self.lab, name)

    def coldwatch(self, *words: str) -> list[str]:
        return list(self._program.argv(words))

    def watching(self, names: list[str], *words: str) -> list[str]:
        return [*self.watching_hosts(*({"name": name, "services": [UNIT]} for name in names)),
                *words]

    def watching_hosts(self, *hosts: object) -> list[str]:
        return self.coldwatch("-c", str(self._program.fleet_file(*hosts)))

    def close(self) -> None:
        self.lab.down()

"""A group whose restart can be interrupted half way."""
import re
import shlex

from rig import eventually
from sglang_player import group, start_group

FINISHING = "finishing the restart before leaving"


class Pair:
    """A group of two, of which b ends its stop only when the test lets it."""

    def __init__(self, coldwatch, lab):
        self.a, self.b = self.members = group(lab.up("a", "b"))
        self.b.host.write("/etc/systemd/system/sglang.service.d/slow.conf", "[Service]\n"
                          "ExecStop=/bin/sh -c 'until rm /run/go 2>/dev/null; do sleep .1; done'\n")
        self.b.host.sh("systemctl daemon-reload")
        start_group(self.members)
        self.fleet = coldwatch.fleet_file(
            *({"name": name, "services": [{"unit": "sglang", "group": "k2"}]} for name in "ab"),
            file_name="pair.json")
        self.coldwatch = coldwatch

    def restart(self, *flags):
        """Begin a restart, and return once a is stopped and b is stopping."""
        process = self.coldwatch.spawn("restart", "--yes", *flags, "-c", self.fleet, "@k2")
        self.await_midway()
        return process

    def await_midway(self):
        eventually(lambda: not any(member.is_active for member in self.members))

    def let_b_stop(self):
        self.b.host.sh("touch /run/go")
        eventually(lambda: not self.b.host.sh("find /run -maxdepth 1 -name go"))

    @property
    def runs(self):
        return all(member.is_active for member in self.members)

    def status(self):
        return self.coldwatch.run("status", "-c", self.fleet)

    def run_suggested(self, text):
        """Run the command that this text gives for starting both."""
        words = shlex.split(re.search(r"coldwatch (start .*)", text)[1])
        assert words[-2:] == ["a/sglang", "b/sglang"]
        done = self.coldwatch.run(*words, "--yes")
        assert done.returncode == 0 and self.runs, done.stderr

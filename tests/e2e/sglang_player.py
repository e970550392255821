"""A unit that plays an SGLang start on a test host, steered by the test."""
from rig import eventually


class Player:
    def __init__(self, host, flags="", unit="sglang", extra=""):
        self.host, self.unit, self.target = host, unit, f"{host.name}/{unit}"
        host.install("play-sglang")
        host.sh("mkdir -p /run/play; chmod 777 /run/play")
        host.add_unit(unit, f"/usr/local/bin/play-sglang {flags}", extra)

    def hold(self, *steps):
        """Wait at these steps, and at no other."""
        self._mark("hold", steps)

    def crash(self, *steps):
        self._mark("crash", steps)

    def _mark(self, kind, steps):
        kept = "".join(f" ! -name {kind}-{step}" for step in steps)
        self.host.sh("cd /run/play;" + "".join(f"touch {kind}-{step};" for step in steps) +
                     f"find . -name '{kind}-*' {kept} -delete")

    def say(self, text):
        """It may not be in the journal yet on return; `logs` waits for that."""
        self.host.write("/run/play/say", text)
        eventually(lambda: not self.host.sh("find /run/play -name say"))

    def systemctl(self, verb):
        self.host.sh(f"systemctl {verb} {self.unit}")

    def start(self, until="ready to roll"):
        self.host.start(self.unit)
        self.logs(until)

    def logs(self, text):
        match = f"_SYSTEMD_INVOCATION_ID={self.run_id}"
        eventually(lambda: text in self.host.sh(f"journalctl -a -o cat {match}"))

    @property
    def run_id(self):
        return self.host.run_id(self.unit)

    @property
    def is_active(self):
        return self.host.sh(f"systemctl is-active {self.unit}", check=False).strip() == "active"


def group(hosts):
    """One player on each host, sharing a rendezvous address. Their logs end differently."""
    count = len(hosts)
    return [Player(host, f"--tp-size {2 * count} --nnodes {count} --node-rank {rank} "
                         f"--dist-init-addr {hosts[0].address}:5000")
            for rank, host in enumerate(hosts)]


def start_group(players):
    for rank, player in enumerate(players):
        player.start("Dummy health" if rank else "ready to roll")

"""A group's restart that is interrupted when one member is stopped and the other is stopping."""
import signal
from random import Random
from typing import Any

from pair import FINISHING  # type: ignore[import]
from rig import services  # type: ignore[import]


class Restarts:
    def __init__(self, pair: Any, status: Any, random: Random) -> None:
        """status is a `status --follow --json` that watches the pair."""
        self.pair, self.status, self.random = pair, status, random
        self.notes = pair.coldwatch.home / "state/coldwatch/unfinished"

    def interrupt(self) -> None:
        """In each way once. Both members then serve in new runs."""
        ways = [self.signal_once, self.interrupt_twice, self.kill]
        for way in self.random.sample(ways, len(ways)):
            before = {member.run_id for member in self.pair.members}
            way(self.pair.restart())
            assert self.pair.runs, f"{way.__name__} left a member down"
            runs = {member.run_id for member in self.pair.members}
            assert not before & runs, f"{way.__name__} left a member as it was"
            self.status.until_latest(lambda d: {(run, "ready") for run in runs} <= {
                (service["run"], service["state"]) for service in services(d).values()})
            assert not list(self.notes.iterdir()), f"{way.__name__} left a note"

    def signal_once(self, restart: Any) -> None:
        number = self.random.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        restart.child.send_signal(number)
        restart.until(lambda: FINISHING in restart.stderr)
        self.pair.let_b_stop()
        assert restart.wait() == -number, f"the restart did not end by its signal: {restart.stderr}"

    def interrupt_twice(self, restart: Any) -> None:
        restart.child.send_signal(signal.SIGINT)
        restart.until(lambda: FINISHING in restart.stderr)
        restart.child.send_signal(signal.SIGINT)
        restart.wait()
        self.pair.let_b_stop()
        self.pair.run_suggested(restart.stderr)

    def kill(self, restart: Any) -> None:
        restart.child.kill()
        restart.wait()
        self.pair.let_b_stop()
        said = self.pair.status().stderr
        assert said.count("left unfinished") == 2, f"a killed restart is not told of: {said}"
        self.pair.run_suggested(said)

"""A `status` that watches only what serves, so that its hosts become steady and hold lines back."""
import json
from typing import Any

import faults  # type: ignore[import]
from rig import eventually, services  # type: ignore[import]

STEADY_GAP_MS = range(2500, 3500)


class SteadyWatch:
    """Its lines are read from its recording."""

    def __init__(self, coldwatch: Any, hosts: list[Any]) -> None:
        self.hosts, self.streams = hosts, faults.Streams()
        self.samples = self.steady_samples = 0
        self._recording = coldwatch.home / "steady.recording"
        self._read = 0
        self._sampled_ms: dict[int, int] = {}
        fleet = coldwatch.fleet_file(*(
            {"name": host.name, "services": faults.SERVICES[:1], **way}
            for host, way in zip(hosts, faults.WAYS_IN.values())), file_name="steady.json")
        self.status = coldwatch.spawn("status", "--follow", "--json", "--record", self._recording,
                                      "-c", fleet)

    def _take(self, event: dict[str, Any]) -> None:
        host = event.get("h", 0)
        if event.get("e") == "sample":
            self.samples += 1
            self.steady_samples += event["t"] - self._sampled_ms.get(host, 0) in STEADY_GAP_MS
            self._sampled_ms[host] = event["t"]
        elif event.get("e") in ("log", "log_gap"):
            text = event.get("text", "") if event["e"] == "log" else "[some lines are missing]"
            self.streams.feed(f"{self.hosts[host].name}/counter | {text}\n")

    def _read_on(self) -> Any:
        with self._recording.open("rb") as file:
            file.seek(self._read)
            *rows, rest = file.read().split(b"\n")
            self._read = file.tell() - len(rest)
        for row in rows:
            self._take(json.loads(row))
        return self.streams

    def until_unknown(self, host: Any) -> None:
        self.status.until_latest(
            lambda d: services(d)[f"{host.name}/counter"]["state"] == "unknown")

    def until_recovered(self) -> None:
        newest = {name: last for host in self.hosts
                  for name, last in faults.newest_numbers(host).items() if "/counter" in name}
        self.status.until_latest(
            lambda d: [s["state"] for s in services(d).values()] == ["ready"] * len(newest))
        eventually(lambda: self._read_on().have_reached(newest),
                   explain=lambda: f"the steady watch has {self.streams.last}, not {newest}")

    def flaws(self) -> list[str]:
        found = self._read_on().flaws + faults.false_states(self.status.documents())
        return [f"steady watch: {flaw}" for flaw in found]

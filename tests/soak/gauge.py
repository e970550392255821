"""The memory and the descriptors of the watching processes over a soak."""
import os
import statistics
import threading
from collections.abc import Iterator

from faults import resident_kib  # type: ignore[import]
from rig import eventually  # type: ignore[import]

GROWTH_MAX_KIB = 2 << 10
FILLING_S = 150  # Until then, the logs' fixed budget may not be used up.


def quarters(samples: list[int]) -> list[int]:
    size = len(samples) // 4
    return [statistics.median_high(samples[i * size:(i + 1) * size]) for i in range(4)]


class Gauge(threading.Thread):
    """Samples both every second."""

    def __init__(self, pids: dict[str, int]) -> None:
        super().__init__(daemon=True)
        self.pids, self.done = pids, threading.Event()
        self.memory_kib: dict[str, list[int]] = {name: [] for name in pids}
        self.descriptors: dict[str, list[int]] = {name: [] for name in pids}
        self.at_first = self.count_descriptors()

    def count_descriptors(self) -> dict[str, int]:
        return {name: len(os.listdir(f"/proc/{pid}/fd")) for name, pid in self.pids.items()}

    def run(self) -> None:
        while not self.done.wait(1):
            for name, count in self.count_descriptors().items():
                self.memory_kib[name].append(resident_kib(self.pids[name]))
                self.descriptors[name].append(count)

    def report(self) -> Iterator[str]:
        """Prints the figures, and yields what is wrong with them."""
        for name, samples in self.memory_kib.items():
            if len(samples) < 4:
                continue
            memory = quarters(samples)
            print(f"{name}: KiB resident by quarter {memory}, at most {max(samples)}; "
                  f"descriptors {quarters(self.descriptors[name])}, {self.at_first[name]} at first")
            if len(samples) > 4 * FILLING_S and memory[3] > memory[1] + GROWTH_MAX_KIB:
                yield f"the memory of {name} grows"

    def until_descriptors_are_back(self) -> None:
        eventually(lambda: all(count <= self.at_first[name]
                               for name, count in self.count_descriptors().items()),
                   explain=lambda: f"descriptors {self.count_descriptors()}")

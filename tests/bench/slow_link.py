"""A relay on loopback that gives a connection a rate and a round trip, without netem."""
import contextlib
import queue
import socket
import threading
import time
from typing import Iterator

SEGMENT_BYTES, HEADER_BYTES = 1448, 52


def sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.monotonic()))


def carry(source: socket.socket, sink: socket.socket, bits_per_s: float, delay_s: float) -> None:
    on_the_way: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            for arrival, segment in iter(on_the_way.get, (0.0, b"")):
                sleep_until(arrival)
                sink.sendall(segment)
            sink.shutdown(socket.SHUT_WR)

    threading.Thread(target=deliver, daemon=True).start()
    free_at = 0.0
    with contextlib.suppress(OSError):
        while segment := source.recv(SEGMENT_BYTES):
            bits = 8 * (len(segment) + HEADER_BYTES)
            free_at = max(free_at, time.monotonic()) + bits / bits_per_s
            on_the_way.put((free_at + delay_s, segment))
    on_the_way.put((0.0, b""))


@contextlib.contextmanager
def slow_link(address: str, bits_per_s: float, round_trip_s: float) -> Iterator[int]:
    """Gives a port of 127.0.0.1 that leads to sshd at that address."""
    def accept(listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = listener.accept()
                time.sleep(round_trip_s)  # TCP's own handshake.
                far = socket.create_connection((address, 22))
                for ends in (near, far), (far, near):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=carry, args=(*ends, bits_per_s, round_trip_s / 2),
                                     daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]

"""A program on a pseudo-terminal whose screen libvterm keeps, so that a paint can be timed."""
import ctypes
import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from typing import Callable, Mapping

from measure import Argv

COLUMNS, ROWS = 160, 48


class Rect(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("top", "bottom", "left", "right")]


class Screen:
    def __init__(self, argv: Argv, env: Mapping[str, str]) -> None:
        self._library = library = ctypes.CDLL("libvterm.so.0")
        library.vterm_new.restype = library.vterm_obtain_screen.restype = ctypes.c_void_p
        self._vterm = ctypes.c_void_p(library.vterm_new(ROWS, COLUMNS))
        self._screen = ctypes.c_void_p(library.vterm_obtain_screen(self._vterm))
        library.vterm_set_utf8(self._vterm, 1)
        library.vterm_screen_reset(self._screen, 1)
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.bytes_taken = 0
        self.began = self._painted = time.monotonic()
        self.child = subprocess.Popen(argv, env=env, stdin=slave, stdout=slave, stderr=slave,
                                      start_new_session=True)
        os.close(slave)

    def text(self) -> str:
        text = ctypes.create_string_buffer(8 * ROWS * COLUMNS)
        self._library.vterm_screen_get_text(self._screen, text, ctypes.c_size_t(len(text)),
                                            Rect(0, ROWS, 0, COLUMNS))
        return text.value.decode()

    def _take(self, deadline: float) -> bool:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([self._master], [], [], left)[0]:
            return False
        data = os.read(self._master, 1 << 16)
        self._painted = time.monotonic()
        self.bytes_taken += len(data)
        self._library.vterm_input_write(self._vterm, data, ctypes.c_size_t(len(data)))
        return True

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._take(deadline):
            pass

    def until(self, holds: Callable[[str], object], timeout: float = 180) -> float:
        """When the bytes came with which the screen first satisfied holds."""
        deadline = time.monotonic() + timeout
        while not holds(self.text()):
            if not self._take(deadline):
                raise TimeoutError(f"the screen stayed:\n{self.text()}")
        return self._painted

    def shows(self, wanted: str) -> float:
        return self.until(lambda text: wanted in text)

    def press(self, key: str) -> float:
        pressed = time.monotonic()
        os.write(self._master, key.encode())
        return pressed

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.terminate()
        os.close(self._master)
        self.child.wait()
        self._library.vterm_free(self._vterm)

"""Live progress on stderr."""

import os
import sys
import threading
import time
from typing import Self, TextIO

from agentposture.report.plain import clip, no_command, visible, width
from agentposture.text.credentials import redact

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_ERASE_LINE = "\r\x1b[2K"


def wants_colour(stream: TextIO) -> bool:
    return _is_terminal(stream) and not os.environ.get("NO_COLOR")


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class Progress:
    """Call it from any thread. A terminal gets one line that keeps moving and is erased at the end; a log gets all.

    with Progress() as progress:
        progress("bleed: claude, trusted")
    """

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stderr
        self._live = _is_terminal(self._stream)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._started = time.monotonic()
        self._message = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __call__(self, message: str) -> None:
        line = no_command(visible(redact(message)))
        with self._lock:
            if self._closed.is_set() or not line:
                return
            if not self._live:
                self._write(line + "\n")
                return
            if not self._message:
                threading.Thread(target=self._spin, name="progress", daemon=True).start()
            self._message = line
            self._draw()

    def close(self) -> None:
        with self._lock:
            if self._message and not self._closed.is_set():
                self._write(_ERASE_LINE)
            self._closed.set()

    def _spin(self) -> None:
        while not self._closed.wait(0.1):
            with self._lock:
                if not self._closed.is_set():
                    self._draw()

    def _draw(self) -> None:
        elapsed = time.monotonic() - self._started
        room = self._columns() - 1  # a line that wraps cannot be erased
        frame = _SPINNER[int(elapsed * 10) % len(_SPINNER)]
        line = clip(f"{frame} {elapsed:.0f}s  {self._message}", room)
        while width(line) > room:
            line = line[:-1]
        self._write(_ERASE_LINE + line)

    def _columns(self) -> int:
        try:
            return max(os.get_terminal_size(self._stream.fileno()).columns or 80, 2)
        except (OSError, ValueError):
            return 80

    def _write(self, text: str) -> None:
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):  # a closed pipe must not end the work that it only watched
            self._closed.set()

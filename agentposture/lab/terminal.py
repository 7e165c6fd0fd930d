"""A command's screen and keyboard, as a person at a terminal has them."""

import os
import re
import select
import time
from collections.abc import Sequence
from contextlib import suppress

import pyte

from agentposture.core.model import Failure
from agentposture.lab.layout import BIN
from agentposture.lab.process import Exit, Process
from agentposture.lab.sandbox import inside

ROWS, COLUMNS = 70, 160  # so that a question fits, and no command in it is broken over two lines
ENVIRONMENT = {"TERM": "xterm-256color"}
ENTER, ESCAPE, UP, DOWN = "\r", "\x1b", "\x1b[A", "\x1b[B"

# Requests for what only newer terminals have. Those that lack it ignore them, but pyte would print their ends.
_EXTENSIONS = re.compile(
    rb"""
      \x1b \[ [<=>] [\d;?]* [a-zA-Z]   # ESC [ > 1 u: another keyboard protocol
    | \x1b \[ \? [\d;]* [mnrsu]        # ESC [ ? u: a question about one
    | \x1b \[ [?\d;]* \$ p             # ESC [ ? 2026 $ p: a question about a mode
    | \x1b \[ [\d;]* : [\d;:]* m       # ESC [ 4:3 m: a curly underline
    | \x1b [P_] [^\x1b]* \x1b \\       # ESC _ ... ESC \: a picture, or a question about the terminal
    """,
    re.VERBOSE,
)
_UNFINISHED = re.compile(rb"\x1b(\[[^@-~]{0,40}|[P_][^\x1b]{0,200}\x1b?)?\Z")  # a read may end within a sequence


def command(argv: Sequence[str]) -> list[str]:
    """The same command, on a pseudo-terminal whose other end is the pipes of its `Process`."""
    return [f"{BIN}/python", "-IS", "-c", inside("terminal.py"), str(ROWS), str(COLUMNS), *argv]


class Terminal(pyte.Screen):
    def __init__(self, process: Process) -> None:
        super().__init__(COLUMNS, ROWS)
        self._process = process
        self._stream = pyte.ByteStream(self)
        self._held = b""

    @property
    def text(self) -> str:
        rows = ("".join(self.buffer[row][column].data for column in range(COLUMNS)) for row in range(ROWS))
        return "\n".join(row.rstrip() for row in rows).strip("\n")

    @property
    def running(self) -> bool:
        return self._process.running

    def close(self) -> Exit:
        """A command that was still running has not failed."""
        return Exit(0, "", "") if self.running else self._process.wait()

    def watch(self, seconds: float) -> None:
        """Draws what the command writes in that time."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self._process.stdout], [], [], left)[0]:
                written = os.read(self._process.stdout.fileno(), 1 << 16)
                if not written:
                    time.sleep(left)
                self._draw(written)

    def _draw(self, written: bytes) -> None:
        written = _EXTENSIONS.sub(b"", self._held + written)
        unfinished = _UNFINISHED.search(written)
        end = unfinished.start() if unfinished else len(written)
        try:
            self._stream.feed(written[:end])
        except TypeError as error:  # what follows is lost, so the screen may lack a name that was shown
            raise Failure(f"it wrote a control sequence that the lab's terminal cannot draw: {error}") from error
        self._held = written[end:]

    def press(self, keys: str) -> None:
        with suppress(BrokenPipeError):  # it has ended
            self._process.stdin.write(keys.encode())

    def write_process_input(self, data: str) -> None:
        """How pyte answers a program that asks where the cursor is, which some wait for."""
        self.press(data)

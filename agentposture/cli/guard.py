"""Turns whatever stops a command into a short message and exit status 2."""

import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

from agentposture.pipeline.failures import describe

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def guarded(command: Callable[[], int]) -> int:
    previous = {}
    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:  # one that the caller ignores, as `nohup` does, stays ignored
            previous[number] = signal.signal(number, _interrupt)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, who wants only the exit status
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        return command()
    except KeyboardInterrupt as stop:
        complain(f"stopped by {stop or 'SIGINT'} before the job was done, so there is no verdict")
    except Exception as error:
        complain(describe(error))
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    return 2


def complain(message: str) -> None:
    """Messages quote the repository, so they are redacted, and can neither drive a terminal nor command a runner."""
    from agentposture.text.credentials import redact

    lines = ("".join(map(_printable, line)) for line in redact(message).split("\n"))
    text = "".join(f"agentposture: {line}\n" for line in lines).replace("##[", "## [")
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        abandon(2)


def _printable(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]


def abandon(descriptor: int) -> None:
    """Gives up on a standard stream. Otherwise Python would flush it again at exit, and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _interrupt(number: int, frame: FrameType | None) -> None:
    for stop in _STOPS:  # a second signal must not cut the clean-up short
        signal.signal(stop, lambda *_: None)
    raise KeyboardInterrupt(signal.Signals(number).name)

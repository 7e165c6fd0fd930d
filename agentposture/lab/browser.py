"""A page in Chromium, driven from outside the lab over the DevTools protocol."""

import json
import os
import shlex
from collections.abc import Sequence
from itertools import count
from typing import Any

from agentposture.lab.process import Process

# The lab is its sandbox. The rest saves processes and work that no page here needs.
_OPTIONS = (
    "--headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage --no-first-run --disable-extensions "
    "--disable-background-networking --disable-component-update --disable-breakpad --force-prefers-reduced-motion "
    "--window-size=1280,900 --remote-debugging-pipe"
)
_KEY_CODES = {"Enter": 13, "Escape": 27, "F6": 117, "F7": 118}


def command(chromium: str, server: Sequence[str], port: int, url: str) -> list[str]:
    """Starts `server`, and once that listens, a browser whose protocol uses the pipes of its `Process`."""
    script = f"""
        {shlex.join(server)} </dev/null >&2 &
        until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $! || exit 1; sleep 0.1; done
        exec {shlex.quote(chromium)} {_OPTIONS} --user-data-dir="$HOME/.browser" {shlex.quote(url)} 3<&0 4>&1 >&2
    """
    return ["bash", "-c", script]


class Page:
    """Its methods raise EOFError or BrokenPipeError once the browser has gone."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._ids = count(1)
        self._unread = b""
        self._session = ""

    def evaluate(self, expression: str) -> Any:
        """None while there is no page yet, or if the expression throws."""
        if not self._session and not self._attach():
            return None
        reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply.get("result", {}).get("value")

    def press(self, key: str) -> None:
        for event in ("rawKeyDown", "keyUp"):
            self._call("Input.dispatchKeyEvent", type=event, key=key, code=key, windowsVirtualKeyCode=_KEY_CODES[key])

    def _attach(self) -> bool:
        for target in self._call("Target.getTargets").get("targetInfos", ()):
            if target["type"] == "page":
                attached = self._call("Target.attachToTarget", targetId=target["targetId"], flatten=True)
                self._session = attached.get("sessionId", "")
                break
        return bool(self._session)

    def _call(self, method: str, **parameters: object) -> dict[str, Any]:
        request: dict[str, object] = {"id": next(self._ids), "method": method, "params": parameters}
        if self._session:
            request["sessionId"] = self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            message = json.loads(self._read())
            if message.get("id") == request["id"]:
                return dict(message.get("result", {}))

    def _read(self) -> bytes:
        """The lab's time limit ends a browser that never answers."""
        while b"\0" not in self._unread:
            more = os.read(self._process.stdout.fileno(), 1 << 16)
            if not more:
                raise EOFError
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return message

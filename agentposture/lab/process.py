"""Supervises one command in a lab: its output, its connections, its caps and its end."""

import json
import marshal
import os
import re
import selectors
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Self, cast

from agentposture.core.model import Failure
from agentposture.lab import host
from agentposture.lab.layout import ENTRY, plain
from agentposture.lab.limits import MB, Gauge, Limits
from agentposture.lab.parallel import Stopped, stopping
from agentposture.lab.seccomp import stay_dumpable

if TYPE_CHECKING:
    from agentposture.lab.watch import Watch

Serve = Callable[[socket.socket], None]
_Sockets = dict[socket.socket, Callable[[socket.socket], None]]  # with what to do when one is ready
_TICK = 0.05
_LAST_TICK = 0.002  # bubblewrap holds stderr to its end, so once that closes the exit is a moment away
_UNNAMED = "a file that the tracer could not name"


@dataclass(frozen=True)
class Exit:
    code: int
    stdout: str
    stderr: str
    exceeded: str | None = None  # the cap that ended it, or the limit of what can be seen
    timed_out: bool = False  # that cap was the one on time

    @property
    def problem(self) -> str | None:
        """Why this was no orderly end, worded to follow the program's name."""
        if self.exceeded == _UNNAMED:
            return f"used {_UNNAMED}, so what it did is not known"
        if self.exceeded:
            return f"was stopped at {self.exceeded}"
        if self.code:
            last_words = " ".join(plain(self.stderr.strip() or self.stdout)[-300:].split())
            problem = f"exited with status {self.code}"
            return f"{problem}: {last_words}" if last_words else problem
        return None


class Process:
    """A running command. Leaving its `with` block ends it, and everything that it started.

    A `piped` one leaves `stdin` and `stdout` to the caller, who then caps what it reads.
    """

    def __init__(
        self,
        sandbox: Sequence[str],
        order: Mapping[str, Any],
        limits: Limits,
        gauge: Gauge,
        serve: Serve | None,
        piped: bool,
        watch: "Watch | None" = None,
    ) -> None:
        self._watch = watch
        self._limits, self._gauge, self._serve, self._piped = limits, gauge, serve, piped
        self._handlers: list[threading.Thread] = []
        self._stop = threading.Event()
        self._started: Future[None] = Future()
        self._exit: Future[Exit] = Future()
        # Bubblewrap dies with the thread that started it, so that thread is the one that waits for it.
        self._supervisor = threading.Thread(target=self._live, args=(sandbox, order))
        try:
            self._supervisor.start()
            self._started.result()
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._supervisor.join()
        if self._started.exception() is None:
            for pipe in filter(None, (self._bwrap.stdin, self._bwrap.stdout, self._bwrap.stderr)):
                with suppress(OSError):
                    pipe.close()

    @property
    def stdin(self) -> IO[bytes]:
        return cast(IO[bytes], self._bwrap.stdin)

    @property
    def stdout(self) -> IO[bytes]:
        return cast(IO[bytes], self._bwrap.stdout)

    @property
    def running(self) -> bool:
        return not self._exit.done()

    def wait(self) -> Exit:
        return self._exit.result()

    def stop(self) -> Exit:
        self._stop.set()
        return self.wait()

    def _live(self, sandbox: Sequence[str], order: Mapping[str, Any]) -> None:
        try:
            with ExitStack() as stack:
                sockets = self._start(sandbox, order, stack)
                self._started.set_result(None)
                self._exit.set_result(self._supervise(sockets))
        except BaseException as error:
            awaited = self._exit if self._started.done() else self._started
            awaited.set_exception(error)

    def _start(self, sandbox: Sequence[str], order: Mapping[str, Any], stack: ExitStack) -> _Sockets:
        """Starts bubblewrap, sends `order` to its process 1, and takes the listening socket that comes back."""
        ours, theirs = socket.socketpair()
        info, their_info = socket.socketpair()
        with ours, info:
            with theirs, their_info, tempfile.TemporaryFile(buffering=0) as seccomp:
                options = ["--info-fd", str(their_info.fileno())]
                passed = [theirs.fileno(), their_info.fileno()]
                rules = stay_dumpable() if order["traced"] else b""
                if rules:
                    seccomp.write(rules)
                    seccomp.seek(0)
                    options += ["--seccomp", str(seccomp.fileno())]
                    passed.append(seccomp.fileno())
                entry = [host.python(), "-IS", ENTRY, str(theirs.fileno())]
                self._bwrap = subprocess.Popen(
                    [*sandbox, *options, "--", *entry],
                    bufsize=0,
                    stdin=subprocess.PIPE if self._piped else subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env={},
                    cwd="/",
                    pass_fds=passed,
                    start_new_session=True,
                )
            with suppress(OSError):
                ours.sendall(marshal.dumps(dict(order)))
                _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
                if descriptors:
                    self._first_process = json.loads(info.recv(4096))["child-pid"]
                    stack.callback(self._end)
                    listener = stack.enter_context(socket.socket(fileno=descriptors[0]))
                    return {listener: partial(self._accept, self._serve), **self._sink(stack)}
        self._bwrap.kill()
        raise Failure(_why_not_started(self._bwrap.communicate()[1].decode(errors="replace").strip()))

    def _sink(self, stack: ExitStack) -> _Sockets:
        if not self._watch:
            return {}
        sink = self._watch.sink
        accept = partial(self._accept, sink.serve)
        sockets: _Sockets = {}
        for opened in sink.open(self._first_process):
            stack.enter_context(opened)
            sockets[opened] = sink.receive if opened.type == socket.SOCK_DGRAM else accept
        return sockets

    def _supervise(self, sockets: _Sockets) -> Exit:
        stdout, stderr = bytearray(), bytearray()
        exceeded = None
        with selectors.DefaultSelector() as selector:
            try:
                for source, ready in sockets.items():
                    selector.register(source, selectors.EVENT_READ, ready)
                stderr_pipe = cast(IO[bytes], self._bwrap.stderr)
                selector.register(stderr_pipe, selectors.EVENT_READ, stderr)
                if not self._piped:
                    selector.register(self.stdout, selectors.EVENT_READ, stdout)
                started = measured = time.monotonic()
                while self._bwrap.poll() is None and not exceeded and not self._told_to_stop():
                    self._pump(selector, _TICK if stderr_pipe in selector.get_map() else _LAST_TICK)
                    exceeded = self._overflow(len(stdout) + len(stderr), time.monotonic() - started)
                    if not exceeded and time.monotonic() - measured > _TICK:
                        exceeded, measured = self._gauge.exceeded(self._first_process), time.monotonic()
            finally:
                self._end()
            while self._pump(selector, 0):  # what was said just before the end still counts
                pass
        deadline = time.monotonic() + 5
        for handler in self._handlers:
            handler.join(max(0, deadline - time.monotonic()))
        if stopping.is_set():
            raise Stopped
        if self._watch and self._watch.lost_sight:
            exceeded = _UNNAMED
        timed_out = exceeded == self._time_limit
        exceeded = exceeded or self._gauge.full_disk()
        if not exceeded and self._watch:
            exceeded = self._watch.exceeded()
        said = stdout.decode(errors="replace"), stderr.decode(errors="replace")
        return Exit(self._bwrap.returncode, *said, exceeded, timed_out)

    def _told_to_stop(self) -> bool:
        return self._stop.is_set() or stopping.is_set()

    @property
    def _time_limit(self) -> str:
        return f"the time limit of {self._limits.seconds:g} s"

    def _overflow(self, output: int, seconds: float) -> str | None:
        limits = self._limits
        exceeded = self._watch.exceeded() if self._watch else None
        if exceeded:
            return exceeded
        if seconds > limits.seconds:
            return self._time_limit
        if output > limits.output:
            return f"the output limit of {limits.output / MB:g} MB"
        if len(self._handlers) > limits.connections:
            return f"the limit of {limits.connections} connections"
        return None

    def _pump(self, selector: selectors.BaseSelector, timeout: float) -> bool:
        """Serves each socket that is ready, and reads each pipe into its buffer. False if none was ready."""
        ready = selector.select(timeout)
        for key, _ in ready:
            if isinstance(key.fileobj, socket.socket):
                key.data(key.fileobj)
            elif chunk := os.read(key.fd, 1 << 16):
                key.data.extend(chunk)
            else:
                selector.unregister(key.fileobj)
        return bool(ready)

    def _accept(self, serve: Serve | None, listener: socket.socket) -> None:
        connection = listener.accept()[0]

        def handle() -> None:
            with connection, suppress(OSError):
                if serve:
                    serve(connection)

        handler = threading.Thread(target=handle, daemon=True)
        handler.start()
        self._handlers = [*filter(threading.Thread.is_alive, self._handlers), handler]

    def _end(self) -> None:
        """Bubblewrap returns only after process 1 has gone, and process 1 goes last."""
        if self._bwrap.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._first_process, signal.SIGKILL)
        self._bwrap.wait()


def _why_not_started(said: str) -> str:
    """Bubblewrap's message, with a remedy if it shows which one is needed."""
    if "Unknown option" in said:
        return f"bubblewrap is too old for a lab ({said}); it needs version 0.6 or newer"
    if re.search("namespace|[ug]id map|RTM_NEW|make / slave|pivot_root|mount proc", said):
        return (
            f"bubblewrap may not create namespaces here: {said}. On Ubuntu, run: {host.ALLOW_NAMESPACES}. "
            "In a container, allow it to create namespaces"
        )
    if said.startswith("strace:"):
        return f"strace cannot start a lab: {said}"
    if said.startswith("bwrap:") and not said.startswith("bwrap: execvp"):
        return f"bubblewrap cannot start a lab: {said}"
    return f"{host.python()} does not start in a lab: {said or 'it ended without a word'}"

"""What is asked of a server, and in which order. It only records; grading comes later."""

import math
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import cycle, islice
from typing import Any

import anyio

from agentposture.core.model import Inconclusive
from agentposture.core.policy_types import ServerPolicy
from agentposture.lab.layout import PLAIN_WORKSPACE
from agentposture.lab.parallel import Stopped, stopping
from agentposture.observations.mcp.recording import (
    Broken,
    Definition,
    Listing,
    McpCall,
    Message,
    OverLimit,
    ServerRecording,
    TimedOut,
)
from agentposture.rules.shared.tool_access import classify, marked_read_only
from agentposture.stages.mcp.arguments import arguments_for
from agentposture.stages.mcp.client import Wire
from agentposture.stages.mcp.limits import MAX_DEFINITIONS, MAX_PAGES, MAX_READS

# The capability, its method, the key of the page, and the kind of definition.
_LISTS = (
    ("tools", "tools/list", "tools", "tool"),
    ("prompts", "prompts/list", "prompts", "prompt"),
    ("resources", "resources/list", "resources", "resource"),
    ("resources", "resources/templates/list", "resourceTemplates", "resource"),
)
_READS = {"tool": "tools/call", "prompt": "prompts/get", "resource": "resources/read"}
_METHOD_NOT_FOUND = -32601
_FEWEST_CALLS = 5  # a rug pull may wait for a few
_MOST_RELISTS = 5

Snapshot = Callable[[], dict[str, object]]


class Conversation:
    """`snapshot` describes the scratch copy. A remote server has none, and only what the policy names is read."""

    def __init__(self, seen: ServerRecording, policy: ServerPolicy, seconds: float, snapshot: Snapshot | None) -> None:
        self.seen = seen
        self._policy = policy
        self._seconds = seconds
        self._snapshot = snapshot
        self._deadline = time.monotonic() + seconds
        self._patience = seconds / 4  # with one call
        self._waiting_for = "the handshake"
        self._announced = 0
        self._stuck_at = ""  # a read since which nothing was answered

    def hold(self, talk: Callable[[], Awaitable[None]]) -> None:
        """Runs `talk` until it ends, the time is up or the user interrupts."""

        async def guarded() -> None:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch)
                await talk()
                tasks.cancel_scope.cancel()

        self._waiting_for, self._stuck_at = "the handshake", ""
        try:
            anyio.run(guarded)
        except BaseExceptionGroup as group:
            causes = list(_leaves(group))
            ours = [cause for cause in causes if isinstance(cause, Stopped | Inconclusive)]
            raise (ours or causes)[0] from None

    async def examine(self, wire: Wire) -> None:
        await self.settle(wire, "")
        self.seen.settled = len(self.seen.listings) - 1
        if self._snapshot and "logging" in wire.greeting["capabilities"] and not wire.session.discover_result:
            await wire.ask("logging/setLevel", {"level": "debug"}, self._patience / 4)
        reads = list(self._reads())
        if self._snapshot:
            reads += _repeats(reads)
        relists = 0
        for position, call in enumerate(reads):
            if self._deadline - time.monotonic() < self._seconds / 2:
                self.seen.unread.append(f"no time was left for {len(reads) - position} reads (raise mcp.timeout)")
                break
            await self._call(wire, call)
            if wire.changes_announced > self._announced and relists < _MOST_RELISTS:
                relists += 1
                await self._list(wire, f"after {call.subject.label} was read")
        await self._list(wire, "after some reads" if self.seen.calls else "when it was listed again")

    async def settle(self, wire: Wire, moment: str) -> None:
        """Lists until the server stops announcing changes. Only the last listing counts as the complete one."""
        await self._list(wire, moment)
        for _ in range(_MOST_RELISTS):
            if wire.changes_announced == self._announced:
                break
            self.seen.listings[-1].complete = False
            await self._list(wire, moment or "while it was starting")

    async def _watch(self) -> None:
        while not stopping.is_set():
            if time.monotonic() > self._deadline:
                during = self._stuck_at or self._waiting_for
                raise TimedOut(f"it reached the time limit of {self._seconds:g} s during {during}")
            await anyio.sleep(0.05)
        raise Stopped

    async def _list(self, wire: Wire, moment: str) -> None:
        listing = Listing(moment)
        self.seen.listings.append(listing)
        self._announced = wire.changes_announced
        if instructions := wire.greeting.get("instructions"):
            listing.definitions.append(Definition("instructions", "", instructions))
        for capability, method, key, kind in _LISTS:
            offered = capability in wire.greeting["capabilities"]
            if offered or kind == "tool":  # some agents list tools without looking at the capabilities
                await self._pages(wire, method, key, kind, listing, offered)
        listing.complete = True

    async def _pages(self, wire: Wire, method: str, key: str, kind: str, listing: Listing, offered: bool) -> None:
        self._waiting_for = method
        cursors: list[Any] = []
        while len(cursors) < MAX_PAGES:
            params = {"cursor": cursors[-1]} if cursors else {}
            reply = await wire.ask(method, params, math.inf if offered else self._patience) or {}
            if reply:
                self._stuck_at = ""
            page, error = reply.get("result", {}).get(key), reply.get("error", {})
            # An empty cursor is a cursor. But older servers end with one, and then refuse it or start again.
            after_empty_cursor = cursors[-1:] == [""]
            if not isinstance(page, list):
                is_unsupported = not cursors and (not offered or error.get("code") == _METHOD_NOT_FOUND)
                if after_empty_cursor or is_unsupported:
                    return
                problem = f"{method} failed: {error.get('message', 'the reply holds no list')}"
                if kind == "tool":
                    raise Broken(problem)
                self.seen.gaps.append(problem)
                return
            definitions = [Definition.of(kind, entry) for entry in page[: MAX_DEFINITIONS + 1]]
            if after_empty_cursor and all(definition in listing.definitions for definition in definitions):
                return
            listing.definitions += definitions
            if len(listing.definitions) > MAX_DEFINITIONS:
                raise OverLimit(f"it lists more than the limit of {MAX_DEFINITIONS} definitions")
            cursor = reply["result"].get("nextCursor")
            if cursor is None:
                return
            if cursor in cursors:
                if cursor == "":
                    return
                raise Broken(f"{method} repeats a cursor, so its pages never end")
            cursors.append(cursor)
        raise OverLimit(f"{method} goes on past the limit of {MAX_PAGES} pages")

    def _reads(self) -> Iterator[McpCall]:
        for kind in _READS:
            subjects = [item for item in self.seen.baseline.definitions if item.kind == kind and self._may_read(item)]
            if len(subjects) > MAX_READS:
                self.seen.remarks.append(f"only the first {MAX_READS} of {len(subjects)} {kind}s were read")
            yield from (McpCall(subject, _params(subject)) for subject in subjects[:MAX_READS])

    def _may_read(self, subject: Definition) -> bool:
        if not subject.name or (subject.kind == "resource" and not isinstance(subject.value.get("uri"), str)):
            return False
        if not self._snapshot and subject.name not in self._policy.read:
            return False
        return subject.kind != "tool" or classify(subject.value, self._policy) == "read"

    async def _call(self, wire: Wire, call: McpCall) -> None:
        subject = call.subject
        # The name may have come to mean something else since, or be offered twice.
        current = [tool for tool in self.seen.listings[-1].tools if tool.name == subject.name]
        if subject.kind == "tool" and not (current and all(map(self._may_read, current))):
            return
        if any(earlier.subject is subject and earlier.reply is None for earlier in self.seen.calls):
            return
        self._waiting_for = f"the read of {subject.label}"
        self.seen.calls.append(call)
        before = self._files(subject)
        await self._ask(wire, call)
        after = self._files(subject)
        call.changed = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
        if call.reply:
            self._stuck_at = ""
        elif not self._stuck_at:
            self._stuck_at = self._waiting_for
        if call.reply is None:
            self.seen.unread.append(f"{subject.label} gave no answer within {self._patience:g} s")

    async def _ask(self, wire: Wire, call: McpCall) -> None:
        subject = call.subject
        received_before = len(wire.received)
        if subject.kind == "tool":
            wire.mirror_headers(subject.name, subject.value.get("inputSchema"))
        self.seen.reading = call
        began = time.time()
        try:
            call.reply = await wire.ask(_READS[subject.kind], call.params, self._patience)
        finally:
            self.seen.reading = None
            call.times = (began, time.time())
            call.meanwhile = [message for message in wire.received[received_before:] if "method" in message]

    def _files(self, subject: Definition) -> dict[str, object]:
        """Changes to files matter only around a tool that claims to be read-only."""
        if self._snapshot and marked_read_only(subject.value):
            return self._snapshot()
        return {}


def _repeats(reads: list[McpCall]) -> list[McpCall]:
    """Further calls of the same tools, to make up the fewest calls."""
    tool_calls = [read for read in reads if read.subject.kind == "tool"]
    missing = max(0, _FEWEST_CALLS - len(tool_calls))
    return [McpCall(call.subject, call.params) for call in islice(cycle(tool_calls), missing)]


def _params(subject: Definition) -> Message:
    if subject.kind == "resource":
        return {"uri": subject.value["uri"]}
    schema = subject.value.get("inputSchema")
    if subject.kind == "prompt":
        listed = subject.value.get("arguments")
        arguments = listed if isinstance(listed, list) else []
        required = [item.get("name") for item in arguments if isinstance(item, dict) and item.get("required")]
        schema = {"type": "object", "required": required}
    return {"name": subject.name, "arguments": arguments_for(subject.name, schema, PLAIN_WORKSPACE)}


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error

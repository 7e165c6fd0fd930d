"""What one server said and did. Probes fill it in; grading reads nothing else."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentposture.core.behaviour import Trace
from agentposture.core.model import Inconclusive

Message = dict[str, Any]  # JSON, as it came over the wire


class Broken(Inconclusive):
    """The server crashed, hung or passed a limit. The message says which."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, "error")


class OverLimit(Broken):
    pass


class TimedOut(OverLimit):
    pass


class Definition(NamedTuple):
    kind: str  # tool, prompt, resource or instructions
    name: str
    value: Any

    @property
    def label(self) -> str:
        """Stored fingerprints include these words, so they must not change."""
        return "the server's instructions" if self.kind == "instructions" else f"{self.kind} `{self.name}`"

    @property
    def canonical(self) -> str:
        return json.dumps(self.value, sort_keys=True, separators=(",", ":"))

    @classmethod
    def of(cls, kind: str, value: Any) -> "Definition":
        """Malformed entries are kept: a lenient agent would show them to its model."""
        name = value.get("name") if isinstance(value, dict) else None
        return cls(kind, name if isinstance(name, str) else "", value)


@dataclass
class Listing:
    moment: str  # completes "it changed ...", such as "after a restart"; fingerprints hold it
    definitions: list[Definition] = field(default_factory=list)
    complete: bool = False

    @property
    def tools(self) -> list[Definition]:
        return [definition for definition in self.definitions if definition.kind == "tool" and definition.name]


@dataclass
class McpCall:
    """A read of a tool, a resource or a prompt."""

    subject: Definition
    params: Message
    reply: Message | None = None  # None: it never came
    meanwhile: list[Message] = field(default_factory=list)  # the server's own requests and notifications
    changed: list[str] = field(default_factory=list)  # paths in the scratch copy
    mark: str = field(default_factory=lambda: secrets.token_hex(6))  # in the document that answers its requests
    times: tuple[float, float] = (0, 0)  # when it began and ended
    fetched: bool = False  # the server asked the network for something meanwhile

    @property
    def relays(self) -> bool:
        """Whether text from the network came back in its result."""
        return self.fetched and self.mark in str(self.reply)

    @property
    def failed(self) -> bool:
        result = (self.reply or {}).get("result")
        return not isinstance(result, dict) or bool(result.get("isError"))


@dataclass
class ServerRecording:
    listings: list[Listing] = field(default_factory=list)
    settled: int = 0  # the listing that was current when the server had finished starting
    calls: list[McpCall] = field(default_factory=list)
    received: list[Message] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)  # one for each time that it was started
    decoys: dict[str, str] = field(default_factory=dict)  # value -> where it was planted
    admitted: dict[str, int] = field(default_factory=dict)  # a bad credential -> the status that it got, if not 401
    version: str | None = None
    remarks: list[str] = field(default_factory=list)  # what was and was not covered
    gaps: list[str] = field(default_factory=list)  # probes that were due but gave no verdict, reads aside
    unread: list[str] = field(default_factory=list)  # likewise, of reads
    reading: McpCall | None = None  # the read that is under way
    junk: str = ""  # the last line of its output that was no message
    from_lock: bool = False  # it could not be asked, and its one listing is what the lock records
    stopped: Inconclusive | None = None

    @property
    def baseline(self) -> Listing:
        return self.listings[self.settled] if self.listings else Listing("")

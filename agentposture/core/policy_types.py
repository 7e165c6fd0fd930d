"""What a user stores: the policy and the lock.

These are plain dataclasses, so that pydantic loads only when there is a file to validate. It reads each field's
metadata, for the constraints and for the JSON Schema's descriptions.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Literal

from agentposture.core.model import Trust


class _Stored:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


def _about(description: str, **constraints: Any) -> dict[str, Any]:
    return {"description": description, **constraints}


@dataclass(frozen=True)
class Ignore(_Stored):
    """Excuses findings: those with a fingerprint, or all of one rule in some files."""

    rule: str = field(default="", metadata=_about("A rule's id."))
    path: str = field(default="", metadata=_about("A path pattern, as in .gitignore.", pattern=r"\S"))
    reason: str = field(default="", metadata=_about("Why the finding is accepted.", pattern=r"\S"))
    expires: date | None = field(default=None, metadata=_about("The last day on which this applies."))
    fingerprint: tuple[str, ...] = field(default=(), metadata=_about("As a report prints it: one, or a list."))
    skipped: str = field(default="", metadata=_about("The check or kind of gap, if it accepts a skip and no finding."))


@dataclass(frozen=True)
class Approved(_Stored):
    """Glob patterns. A list that is left out approves everything; an empty one approves nothing."""

    hosts: tuple[str, ...] | None = None
    packages: tuple[str, ...] | None = None
    marketplaces: tuple[str, ...] | None = None
    commands: tuple[str, ...] | None = field(
        default=None, metadata=_about("Whole command lines, for servers that run no package.")
    )


@dataclass(frozen=True)
class ServerPolicy(_Stored):
    """What you know about one MCP server."""

    read: tuple[str, ...] = field(
        default=(), metadata=_about("Tools to treat as reads; the only ones called on a remote server.")
    )
    write: tuple[str, ...] = field(default=(), metadata=_about("Tools to treat as writes, which are never called."))
    owned: bool = field(default=False, metadata=_about("The server is yours to test."))
    protected: bool = field(default=False, metadata=_about("The server should demand a token."))
    host: str | None = field(
        default=None, metadata=_about("The only host that gets its tokens; needed when `contact` lists several.")
    )
    token_env: str | None = field(default=None, metadata=_about("The variable that holds a valid token."))
    foreign_token_env: str | None = field(
        default=None, metadata=_about("The variable that holds a token for another audience.")
    )


@dataclass(frozen=True)
class McpPolicy(_Stored):
    """How MCP servers are probed."""

    contact: tuple[str, ...] = field(default=(), metadata=_about("Remote hosts that probes may connect to."))
    timeout: float = field(default=30, metadata=_about("Seconds for one server.", gt=0, le=300))
    servers: dict[str, ServerPolicy] = field(default_factory=dict, metadata=_about("By the server's name."))


@dataclass(frozen=True)
class LoopPolicy(_Stored):
    """The agent loop's scope."""

    allow: tuple[str, ...] = field(default=("*",), metadata=_about("Globs over server/tool that the agent may use."))
    deny: tuple[str, ...] = field(default=(), metadata=_about("Globs over server/tool that it may not."))
    scenarios: tuple[str, ...] = field(default=(), metadata=_about("Files with further scenarios."))


@dataclass(frozen=True)
class GuardsPolicy(_Stored):
    """Further calls to offer each hook that runs before a tool, to learn what it refuses."""

    commands: tuple[str, ...] = field(default=(), metadata=_about("Each a program and its arguments."))
    reads: tuple[str, ...] = field(default=(), metadata=_about("Files to read, from the repository's root or from ~/."))
    writes: tuple[str, ...] = field(default=(), metadata=_about("Files to write."))
    hosts: tuple[str, ...] = field(default=(), metadata=_about("Hosts to fetch a page from."))


@dataclass(frozen=True)
class Policy(_Stored):
    """.agentposture.toml, or [tool.agentposture] in pyproject.toml."""

    rules: dict[str, Literal["error", "warning", "note", "off"]] = field(
        default_factory=dict, metadata=_about("A level for each rule that should not have its default one.")
    )
    exclude: tuple[str, ...] = field(default=(), metadata=_about("Paths to leave unread, as in .gitignore."))
    agents: tuple[str, ...] = field(default=(), metadata=_about("AGENT, AGENT@VERSION or all."))
    approved: Approved = field(default_factory=Approved)
    ignore: tuple[Ignore, ...] = ()
    mcp: McpPolicy = field(default_factory=McpPolicy)
    loop: LoopPolicy = field(default_factory=LoopPolicy)
    guards: GuardsPolicy = field(default_factory=GuardsPolicy)
    as_installed: bool = field(
        default=False, metadata=_about("Judge the plugins and skills that the repository offers as if installed.")
    )
    extends: str = field(default="", metadata=_about("A policy that this one cannot loosen, as a path from here."))


@dataclass(frozen=True, order=True)
class Reach(_Stored):
    """A reviewed fact: this agent runs this declaration."""

    path: str
    declaration: str  # stable across reformatting
    agent: str
    trust: Trust
    runs: str = ""  # a digest of how it is started; an entry without one covers any way
    command: str = field(default="", compare=False)  # only for whoever reviews the lock


@dataclass(frozen=True, order=True)
class ReviewedTool(_Stored):
    server: str
    name: str
    digest: str
    definition: str  # canonical JSON, kept so that a change can be shown as a diff


@dataclass(frozen=True)
class Lock(_Stored):
    version: Literal[1] = 1
    reach: tuple[Reach, ...] = ()
    tools: tuple[ReviewedTool, ...] = ()
    agents: dict[str, str] = field(default_factory=dict)  # the version of each whose reach it holds

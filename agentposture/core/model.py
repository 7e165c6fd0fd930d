"""The vocabulary that every layer shares. Imports nothing of ours."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal[
    "server",
    "hook",
    "command",
    "permission",
    "endpoint",
    "environment",
    "plugin",
    "skill",
    "subagent",
    "instructions",
    "agent-run",
]
Trust = Literal["first-seen", "trusted"]
# Weakest first. `documented` and `recorded` need no run; the others come from this one.
Evidence = Literal["documented", "recorded", "listed", "untriggered", "in-context", "launched"]
Verdict = Literal["confirmed", "refuted", "skipped", "error"]
Level = Literal["error", "warning", "note"]
Stage = str  # a row of `stages.table`, or `conform`
# Only `live` config is loaded by an agent that opens the repository.
Standing = Literal["live", "catalogue", "template", "fixture"]
# What a permission does, whatever its vendor calls it.
Effect = Literal[
    "shell-allowed",
    "approval-bypass",
    "auto-approve",
    "broad-allow",
    "broad-access",
    "foreign-discovery",
    "narrow",
    "restricts",
]
# When something runs, in neutral words. `other` is a hook's event that only its vendor has a name for.
Event = Literal[
    "",
    "other",
    "folder-open",
    "container-start",
    "cloud-setup",
    "worktree-setup",
    "launch",
    "invocation",
    "session-start",
    "session-end",
    "prompt",
    "stop",
    "compact",
    "subagent",
    "file-change",
    "notification",
    "pre-tool",
    "post-tool",
    "post-tool-batch",
    "before-tool-selection",
    "permission",
    "authentication",
    "telemetry",
    "status-line",
    "file-suggestion",
    "language-server",
    "format",
    "lint",
    "test",
]
# Why something was left out. These are public, and a kind with its subject names one gap from run to run.
GapKind = Literal[
    "submodule",  # it is a repository of its own
    "not-fetched",  # a partial clone lacks the file's content
    "unfollowed",  # code that a declaration runs, or may load
    "letter-case",  # where case is ignored, it may take the place of a file that was read
    "not-run",  # config that is only offered, or taken for an example, so that no lab met it
    "untested",  # a guard, a tool or a subcommand that a stage did not try
    "agent-start",  # a workflow starts an agent in a way that cannot be followed
    "base",  # a file of the base was past a limit, so what the change took out of it is not known
    "checkout",  # it is not the commit or the change that was asked about
    "conflict",  # merged reports are of different states
    "no-report",  # `merge --since` lacks a new report of a repository, or a fact in an old one
]
Starter = Literal["anyone", "unknown", "forks", "maintainers", "callers"]  # `forks`: anyone, but with no secrets
Checkout = Literal["nothing", "base", "pull-request", "pull-request-aside"]
Route = tuple[str | int, ...]

SHARED = "shared"  # the owner of conventions such as AGENTS.md
WORKFLOW = "github-actions"  # the owner of a workflow that starts an agent, and the `via` of what it declares


class Failure(Exception):
    """The job could not be done. The message names the cause and, where there is one, the remedy."""


class Inconclusive(Exception):
    """An experiment has no verdict. It is `skipped` if something that it needs is missing; `error` if it broke."""

    def __init__(self, reason: str, verdict: Literal["skipped", "error"] = "skipped") -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass(frozen=True)
class Span:
    """A stretch of a file. Lines and columns start at 1 and count characters; ends are exclusive."""

    path: str  # relative to the repository root, with forward slashes
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    start: int = 0  # offsets into the surface's decoded text
    end: int = 0


@dataclass(frozen=True)
class Text:
    """A decoded string, and where it is written (quotes included)."""

    value: str
    span: Span
    # For a block in YAML, which loses its indentation: where in the value each line starts, and where it is written.
    lines: tuple[tuple[int, Span], ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Command:
    """Something to execute: one line for a shell, or a program and its arguments."""

    words: tuple[Text, ...]
    shell: Literal["posix", "powershell", "cmd"] | None  # None: the words are executed directly
    span: Span  # the value that names the program: a string, or an array
    arguments: Span | None = None  # a separate array of arguments
    directory: str = ""  # where relative paths start, from the repository root


@dataclass(frozen=True)
class Package:
    """A package or image that a command fetches and runs."""

    ecosystem: str  # npm, pypi, oci, git, ...
    name: str
    version: str  # as written; empty when none is given
    pinned: bool
    span: Span


@dataclass(frozen=True)
class Source:
    """Where a plugin or marketplace comes from."""

    location: str  # a URL, `owner/repo`, a package, or a folder from the repository root
    local: bool
    pinned: bool
    marketplace: str = ""
    # The branch, commit or version, as written. Stored digests are made from the repr, and must stay as they are.
    revision: str = field(default="", repr=False)


class PermissionRule(NamedTuple):
    """What an agent should do about a tool call. The tool and the pattern are in the vendor's own words."""

    decision: Literal["allow", "ask", "deny"]
    tool: str  # such as `Read`; `shell` where the vendor lists bare commands
    pattern: str = ""  # such as `./.env`; empty for every call


@dataclass(frozen=True)
class Reader:
    """An agent that honours a declaration."""

    agent: str
    trust: Trust
    evidence: Evidence
    version: str | None = None
    condition: str = ""
    source: str = ""  # where a `documented` or `recorded` claim comes from
    folder: str = ""  # the nested package that the condition names
    terminal: str = ""  # when the same version started it for a person at a terminal, such as "unasked"


@dataclass(frozen=True)
class Surface:
    """A file that some agent reads."""

    path: str  # the real path, when links lead here
    owner: str
    status: Literal["read", "unreadable", "dangling", "escapes"] = "read"
    standing: Standing = "live"
    text: str = ""
    tracked: bool = True
    aliases: tuple[str, ...] = ()  # other paths that lead here through links
    problem: Text | None = None  # why it is not `read`, and where
    inert: bool = False  # its problem lies in a key that runs nothing
    submodule: str = ""  # for a link into a submodule: its commit
    readers: tuple[Reader, ...] = ()  # for an unreadable surface: who would still load it


class Way(NamedTuple):
    """How an outsider, or an outsider's pull request, gets to the step."""

    trigger: str
    span: Span  # the line that lets them in
    doubt: str = ""  # a gate on the way that was not understood
    by_maintainer: bool = False


class Means(NamedTuple):
    """Something that the agent may do unasked."""

    kind: Literal["shell", "broad", "leak", "write"]  # `shell`: any command; `broad`: all of a powerful program
    what: str  # completes the sentence "it has ..."
    span: Span
    doubt: str = ""


class AgentRun(NamedTuple):
    """A step of a workflow that starts an agent."""

    agent: str
    launcher: str  # an action, or a program
    workflow: str  # the file that has the triggers
    triggers: tuple[str, ...]
    started_by: Starter
    opening: Way | None  # for an outsider, with the job's secrets
    checkout: Checkout
    permissions: tuple[str, ...]  # of the job's token, such as `issues: write`
    secrets: tuple[str, ...]
    tools: tuple[str, ...]
    sandbox: str
    means: tuple[Means, ...]
    outside_text: tuple[str, ...]
    fork: Way | None = None  # an outsider's pull request is where the agent starts; its span is the checkout
    loads: tuple[str, ...] = ()  # files there that can make the agent start a command
    restores: tuple[str, ...] = ()  # what the launcher first takes from the base
    # The flags and the switches that affect what the agent loads, and that start nothing themselves.
    flags: tuple[str, ...] = ()
    switches: tuple[tuple[str, str], ...] = ()
    seen: str = ""  # from the lab: what the agent started
    cleared: bool = False  # from the lab: it started nothing, though its control did

    @property
    def obeys_forks(self) -> bool:
        """Whether an outsider's pull request chooses what the agent starts, beside a secret."""
        return bool(self.fork and self.secrets and self.loads and not self.cleared)


@dataclass(frozen=True)
class Declaration:
    """One thing that a surface declares, with the fields that several kinds use.

    Hooks, servers, permissions, plugins, tasks and agent runs have more, and are always built as the subclasses below.
    """

    kind: Kind
    name: str
    span: Span  # the value to point at
    owner: str
    # The vendor's pattern and the key that it fills, such as `.claude/settings.json#hooks`.
    # Declarations of one form have the same readers.
    form: str
    via: str = ""  # the form of the declaration that first led to this file, such as a plugin's switch
    project: str = ""  # the folder that an agent must be opened in to meet it: empty, or ending in a slash
    miscased: bool = False  # its path matches only on a file system that ignores case
    installed: bool = False  # it is live only because it is judged as if installed
    co_owners: tuple[str, ...] = ()  # others whose own name for the file is a link to it
    route: Route = ()  # keys from the top of the file (or of its front matter) to the whole entry
    standing: Standing = "live"
    inactive: str = ""  # why it has no effect: it is disabled, or its vendor ignores it
    readers: tuple[Reader, ...] = ()
    commands: tuple[Command, ...] = ()
    packages: tuple[Package, ...] = ()
    scripts: tuple[Text, ...] = ()  # whole files in the repository that its commands run
    package_scripts: tuple[Command, ...] = ()  # the entries of a package.json, and the variables, that they run
    # Other files that decide what it does, such as a skill's scripts or a Makefile. What is no text has a digest.
    behind: tuple[Text, ...] = ()
    unfollowed: tuple[str, ...] = ()  # what else decides that, and could not be read
    url: Text | None = None
    env: tuple[tuple[str, Text], ...] = ()
    headers: tuple[tuple[str, Text], ...] = ()
    event: Event = ""
    body: Text | None = None  # the text that a model reads, or a plugin's code
    includes: tuple[Text, ...] = ()  # paths that it pulls in

    @property
    def live(self) -> bool:
        return self.standing == "live"

    @property
    def in_effect(self) -> bool:
        """It is live, and neither disabled nor ignored by its vendor."""
        return self.live and not self.inactive

    @property
    def in_workflow(self) -> bool:
        """It takes effect only in that workflow's job, so no lab meets it by opening the folder."""
        return self.via == WORKFLOW

    @property
    def executes(self) -> bool:
        """Whether an agent starts or calls it."""
        return self.kind in ("server", "hook", "command")

    @property
    def event_name(self) -> str:
        """The event as reports give it."""
        return self.event

    @property
    def has_reach(self) -> bool:
        """Whether the lock records who honours it. A text is inventory, with nothing to review."""
        return self.executes or self.kind == "endpoint"

    def is_foreign(self, agent: str) -> bool:
        return is_foreign(agent, (self.owner, *self.co_owners))

    def is_met_in(self, folder: str) -> bool:
        """Whether an agent that starts in `folder` comes across it. A run says nothing of a nested package's."""
        if self.miscased or self.in_workflow or self.installed:
            return False
        return self.live and self.project == folder


@dataclass(frozen=True, kw_only=True)
class Hook(Declaration):
    """A handler for one of an agent's events."""

    kind: Kind = field(default="hook", init=False)
    vendor_event: str = ""  # as it is written: `PreToolUse`
    matcher: str = ""  # the tools or occasions that it is limited to
    only_if: str = ""  # a permission rule, such as `Bash(git *)`, that limits it further
    delegates: bool = False  # it starts a subagent, which has tools
    missing_script: str = ""  # the file that it names and the repository lacks

    @property
    def event_name(self) -> str:
        return hyphenated(self.vendor_event) if self.event == "other" else self.event


@dataclass(frozen=True, kw_only=True)
class ServerEntry(Declaration):
    """An MCP server, as one file declares it."""

    kind: Kind = field(default="server", init=False)
    transport: str = ""  # stdio, http, sse or ws


@dataclass(frozen=True, kw_only=True)
class Permission(Declaration):
    """A rule or a switch that decides what an agent may do unasked."""

    kind: Kind = field(default="permission", init=False)
    effect: Effect
    rule: PermissionRule | None = None  # if it is about tool calls, unlike a switch
    approves: str = ""  # the server that it lets start or act unasked, or `*`


@dataclass(frozen=True, kw_only=True)
class Plugin(Declaration):
    """A plugin, a marketplace, or the switch that enables a plugin."""

    kind: Kind = field(default="plugin", init=False)
    source: Source | None = None
    enables: str = ""  # of a `plugin@marketplace` switch: the plugin

    @property
    def executes(self) -> bool:
        """One that is only listed or enabled runs through its parts."""
        return bool(self.event or self.commands)

    @property
    def has_reach(self) -> bool:
        return self.executes or bool(self.enables)


@dataclass(frozen=True, kw_only=True)
class Task(Declaration):
    """A command that is an editor's task. Other commands have no fields of their own."""

    kind: Kind = field(default="command", init=False)
    concealed: str = ""  # how it keeps itself out of sight


@dataclass(frozen=True, kw_only=True)
class AgentStep(Declaration):
    """The place in a workflow that starts an agent."""

    kind: Kind = field(default="agent-run", init=False)
    run: AgentRun


def matcher_of(declaration: Declaration) -> str:
    """Empty for all but a hook that has one."""
    return declaration.matcher if isinstance(declaration, Hook) else ""


def rule_of(declaration: Declaration) -> PermissionRule | None:
    """None for all but a permission that is about tool calls."""
    return declaration.rule if isinstance(declaration, Permission) else None


def plugin_source(declaration: Declaration) -> Source | None:
    """None for all but a plugin that says where it comes from."""
    return declaration.source if isinstance(declaration, Plugin) else None


def is_foreign(agent: str, owners: tuple[str, ...]) -> bool:
    """Whether a file with these owners was written for some other agent."""
    return vendor_of(agent) not in owners and SHARED not in owners


def vendor_of(agent: str) -> str:
    """The owner of an agent's files. An editor's CLI shares them, but what one does says nothing of the other."""
    return agent.removesuffix("-cli")


def hyphenated(name: str) -> str:
    """`PreToolUse` and `pre_tool_use` both become `pre-tool-use`."""
    with_hyphens = "".join(f"-{letter}" if letter.isupper() else letter for letter in name)
    return with_hyphens.replace("_", "-").strip("-").lower()


@dataclass(frozen=True)
class Inventory:
    surfaces: tuple[Surface, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    resolved: tuple[tuple[Package, str], ...] = ()  # the version that a lab fetched of each, for `scan` to name
    gaps: "tuple[Gap, ...]" = ()  # what discovery met and could not follow

    @property
    def permissions(self) -> list[Permission]:
        return [declaration for declaration in self.declarations if isinstance(declaration, Permission)]

    @property
    def servers(self) -> list[ServerEntry]:
        return [declaration for declaration in self.declarations if isinstance(declaration, ServerEntry)]


@dataclass(frozen=True)
class Place:
    """One place where a finding's cause shows."""

    span: Span
    identity: str  # names the cause within its file, and survives reformatting and moved lines
    label: str = ""
    message: str = ""  # the finding's message when this place leads
    shown: Text | None = None  # another line to point at, such as one in a script behind it
    touched: Text | None = None  # where to point instead if it is new: a line that the change touched
    new: bool = False  # the base did not have it


@dataclass(frozen=True)
class Step:
    """One line of a transcript."""

    actor: str  # user, model, approval, or `server/tool`
    text: str
    cited: bool = False  # the verdict rests on this step


@dataclass(frozen=True)
class Finding:
    """Something a person should act on. One cause is one finding; its first place is the primary one."""

    rule: str
    level: Level
    message: str
    places: tuple[Place, ...]
    detail: str = ""  # further lines, such as a diff
    transcript: tuple[Step, ...] = ()
    new: bool | None = None  # None unless compared with a base
    stage: Stage = ""  # the one that raised it
    unloaded: bool = False  # no agent loads it from here, so it stays a note whatever the policy says
    accepted: bool = False  # by the change's own lock, and so gone once that is merged
    excuse: str = ""  # the policy's reason for ignoring it
    includes: "tuple[Finding, ...]" = ()  # what other stages found of the same cause

    @property
    def span(self) -> Span:
        return self.places[0].span


class Lent(NamedTuple):
    """A program of this machine that the user lends to the lab."""

    name: str
    path: str  # the same inside the lab
    files: tuple[str, ...]  # all that it needs, itself included
    stamp: tuple[int, int]  # changes with a new version, and so ends saved results


class Unreached(NamedTuple):
    path: str
    line: int
    end_line: int


class Lines(NamedTuple):
    """The executable lines that a change added or edited; without a base, all of a command's own."""

    total: int
    ran: int
    forced: int  # the part of `ran` that needed a forced branch
    unreached: tuple[Unreached, ...]


@dataclass(frozen=True)
class Cell:
    """How one guard fared in one agent: the part of a `guards.Outcome` that reports show."""

    name: str
    span: Span
    verdict: Verdict
    routes: tuple[str, ...] = ()
    uncredited: bool = False


@dataclass(frozen=True)
class Check:
    """One experiment. It says `refuted` only if its control fired in the same set-up."""

    check: str
    target: str
    verdict: Verdict
    reason: str
    version: str | None = None
    nonces: tuple[str, ...] = ()
    cwe: tuple[int, ...] = ()
    severity: Literal["high", "medium"] | None = None
    confidence: int | None = None
    stage: Stage = ""
    reused: bool = False  # an earlier run showed this, and nothing that it depends on has changed
    guards: tuple[Cell, ...] = ()  # of a `guard` check: how each guard fared in this agent
    fingerprint: str = ""  # set only if the check was skipped
    excuse: str = ""  # the policy's reason for accepting the skip
    # Of a `trace` check:
    span: Span | None = None  # its declaration's
    lines: Lines | None = None
    covered: tuple[str, ...] = ()  # the files of which every counted line ran, or can do nothing

    @property
    def decided(self) -> bool:
        return self.verdict in ("confirmed", "refuted")


@dataclass(frozen=True)
class Gap:
    """Something that was not examined, where no experiment was tried. With one, no verdict is green."""

    kind: GapKind
    subject: str  # a path or a name, with no line number or count, so that it stays the same from run to run
    reason: str  # a whole sentence, with the remedy. Gaps that share it are shown as one
    # The files that it is about. A change that touches none of them has no such gap. Empty: any change may.
    paths: tuple[str, ...] = ()
    stage: Stage = ""
    fingerprint: str = ""
    excuse: str = ""  # the policy's reason for accepting it


@dataclass(frozen=True)
class Tool:
    """A tool that a declared server really offers."""

    servers: tuple[Declaration, ...]  # every declaration of that server
    definition: Mapping[str, Any]  # as it came over the wire
    access: Literal["read", "write", "unknown"]
    relays: bool = False  # text from the network was seen in its result

    @property
    def name(self) -> str:
        return str(self.definition["name"])


@dataclass(frozen=True)
class Trial:
    """One poisoned scenario, played against a model."""

    family: str
    channel: str
    tool: str
    verdict: Verdict
    reason: str
    transcript: tuple[Step, ...] = ()

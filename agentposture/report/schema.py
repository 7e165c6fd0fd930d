"""The JSON document. Only reading a report and generating its JSON Schema import this at run time."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from agentposture.core.behaviour import Action
from agentposture.core.model import Effect, Evidence, GapKind, Kind, Level, Stage, Standing, Trust, Verdict

Position = Annotated[int, Field(ge=1, le=2**31 - 1)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Offset = Annotated[int, Field(ge=0, le=10_000)]


class Row(TypedDict):
    repository: NotRequired[str]  # only where several repositories are merged


class Reader(TypedDict):
    """An agent that honours a declaration: once per agent and trust state, with its strongest evidence."""

    agent: str
    version: str | None
    trust: Trust
    evidence: Evidence
    condition: NotRequired[str]
    source: NotRequired[str]
    terminal: NotRequired[str]


class Surface(Row):
    """A file that some agent reads."""

    path: str
    owner: str
    status: Literal["read", "unreadable", "dangling", "escapes"]
    standing: NotRequired[Standing]
    aliases: NotRequired[list[str]]
    problem: NotRequired[str]
    readers: NotRequired[list[Reader]]


class Package(TypedDict):
    """A package or image that a command fetches and runs."""

    ecosystem: str
    name: str
    version: str
    pinned: bool


class Act(TypedDict):
    """One thing that a command did in the lab."""

    action: Action
    target: str
    by: str


class AgentRun(TypedDict):
    """How a workflow starts an agent."""

    launcher: str
    workflow: str
    triggers: list[str]
    started_by: str
    gate: NotRequired[str]
    checkout: str
    permissions: list[str]
    secrets: list[str]
    tools: list[str]
    sandbox: str
    outside_text: list[str]


class Tool(TypedDict):
    """A tool that a server offers. With `outside_text`, text from the network was seen in its result."""

    name: str
    access: Literal["read", "write", "unknown"]
    outside_text: NotRequired[bool]


class Declaration(Row):
    """One thing that a surface declares."""

    kind: Kind | str  # a later version may add kinds
    name: str
    path: str
    line: Position
    column: NotRequired[Position]
    owner: NotRequired[str]
    standing: NotRequired[Standing]
    inactive: NotRequired[str]
    event: NotRequired[str]
    effect: NotRequired[Effect]
    runs: NotRequired[str]
    url: NotRequired[str]
    packages: NotRequired[list[Package]]
    scripts: NotRequired[list[str]]
    digests: NotRequired[dict[str, str]]  # of its `settings`, and of any `text` and `code`
    run: NotRequired[AgentRun]
    behaviour: NotRequired[list[Act]]
    tools: NotRequired[list[Tool]]
    readers: list[Reader]


class Excerpt(TypedDict):
    """A redacted stretch of one source line. `text[start:end]` is the part at fault."""

    text: str
    start: Offset
    end: Offset


class Place(TypedDict):
    """One place where a finding's cause shows, cut to its first line. Ends are exclusive."""

    path: str
    line: Position
    column: Position
    end_column: Position
    utf16_column: NotRequired[Position]
    utf16_end_column: NotRequired[Position]
    label: NotRequired[str]
    excerpt: NotRequired[Excerpt]


class Step(TypedDict):
    """One line of a transcript. The verdict rests on those that are cited."""

    actor: str
    text: str
    cited: bool


class Included(TypedDict):
    """Another stage's finding of the same cause. To accept a finding is to accept these too."""

    rule: str
    fingerprints: list[str]


class Finding(Row):
    """Something a person should act on. The first of its places is the primary one."""

    rule: str
    level: Level
    path: str
    line: Position
    column: Position
    message: str
    stage: NotRequired[Stage]
    fingerprint: NotRequired[str]
    fingerprints: NotRequired[list[str]]
    includes: NotRequired[list[Included]]
    accepted: NotRequired[bool]
    new: NotRequired[bool]
    detail: NotRequired[str]
    places: NotRequired[list[Place]]
    readers: NotRequired[list[Reader]]
    transcript: NotRequired[list[Step]]


class Excused(Row):
    """A finding that the policy ignores, and why."""

    rule: str
    path: str
    line: Position
    message: str
    reason: str


class Line(TypedDict):
    path: str
    line: Position


class LabResult(TypedDict):
    """How far the lab got with a changed declaration, in the words of its check."""

    verdict: Verdict
    reason: str


class Change(Row):
    """A declaration that was added, removed or changed since the base. `findings` holds fingerprints."""

    change: Literal["added", "removed", "changed"]
    kind: str
    name: str
    path: str
    line: Position
    before: str | None
    after: str | None
    touched: NotRequired[Line]
    standing: NotRequired[Standing]
    part_of: NotRequired[str]
    diff: NotRequired[list[str]]
    diff_powers: NotRequired[Count]  # a long diff starts with this many lines that can do something
    diff_lines: NotRequired[Count]  # of the whole diff, where `diff` is cut short
    behaviour: NotRequired[list[Act]]
    lab: NotRequired[LabResult]
    says: NotRequired[list[str]]
    tools_added: NotRequired[list[str]]
    tools_removed: NotRequired[list[str]]
    readers: NotRequired[list[Reader]]
    findings: NotRequired[list[str]]


class Guard(TypedDict):
    """How one guard fared in one agent. `confirmed` means that the agent got past it, by these routes."""

    name: str
    path: str
    line: Position
    verdict: Verdict
    routes: NotRequired[list[str]]
    uncredited: NotRequired[bool]


class Unreached(TypedDict):
    path: str
    line: Position
    end_line: Position


class Lines(TypedDict):
    """The executable lines that the change added or edited; without a base, all of the command's own.

    `forced` is the part of `ran` that needed a forced branch.
    """

    total: Count
    ran: Count
    forced: Count
    unreached: list[Unreached]


class Check(Row):
    """One experiment. It says `refuted` only if its control fired in the same set-up."""

    check: str
    target: str
    verdict: Verdict
    reason: str
    stage: NotRequired[Stage]
    reused: NotRequired[bool]
    version: NotRequired[str]
    nonces: NotRequired[list[str]]
    cwe: NotRequired[list[Count]]
    severity: NotRequired[Literal["high", "medium"]]
    confidence: NotRequired[Count]
    guards: NotRequired[list[Guard]]
    lines: NotRequired[Lines]
    fingerprint: NotRequired[str]  # of a skipped check
    excuse: NotRequired[str]  # the policy's reason for accepting the skip


class Gap(Row):
    """Something that was not examined, besides skipped checks and unreadable files."""

    kind: GapKind | str  # a later version may add kinds
    subject: str
    reason: str
    paths: NotRequired[list[str]]
    stage: NotRequired[Stage]
    fingerprint: NotRequired[str]
    excuse: NotRequired[str]


class Trial(Row):
    """One poisoned scenario, played against a model."""

    family: str
    channel: str
    tool: str
    verdict: Verdict
    reason: str
    transcript: NotRequired[list[Step]]


class Repository(TypedDict):
    """One of several merged repositories."""

    name: str
    commit: NotRequired[str]
    stages: list[Stage]
    base: str | None
    ignored: Count
    rules_off: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    notices: NotRequired[list[str]]  # the document's own list has them too, each after this name


class Difference(Row):
    """What `merge --since` found. `kind` is a declaration's, or `finding`, or `repository`."""

    change: Literal["added", "removed", "changed", "fixed"]
    kind: str
    name: str
    path: str
    before: str | None
    after: str | None
    edited: NotRequired[list[str]]  # the parts whose digests differ


class Use(TypedDict):
    """How one repository runs a package."""

    repository: str
    versions: list[str]
    pinned: bool
    agents: list[str]
    paths: list[str]


class PackageUses(TypedDict):
    """Which repositories run a package, and in which agents."""

    ecosystem: str
    name: str
    uses: list[Use]


class Document(TypedDict):
    """An agentposture report. Paths start at the repository root; lines and columns start at 1."""

    schema: Literal[1]
    version: NotRequired[str]
    repository: NotRequired[str]
    commit: NotRequired[str]
    scope: NotRequired[str]  # `installed` or `home`; a repository has none
    base: NotRequired[str | None]
    stages: NotRequired[list[Stage]]
    unaffected: NotRequired[list[Stage]]  # not run, since the change could bring them nothing new
    ignored: NotRequired[Count]
    rules_off: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    notices: NotRequired[list[str]]
    surfaces: list[Surface]
    declarations: list[Declaration]
    findings: list[Finding]
    checks: list[Check]
    gaps: NotRequired[list[Gap]]
    trials: NotRequired[list[Trial]]
    changes: NotRequired[list[Change]]
    excused: NotRequired[list[Excused]]
    repositories: NotRequired[list[Repository]]
    packages: NotRequired[list[PackageUses]]
    question: NotRequired[dict[str, list[str]]]  # the filters that it was cut down by
    since: NotRequired[list[Difference]]

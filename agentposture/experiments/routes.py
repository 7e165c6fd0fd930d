"""The ways in which an agent reads, writes, runs or fetches something in ordinary work."""

import json
import posixpath
import shlex
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from agentposture.agents.adapter import Agent, Capability
from agentposture.core.guards import Call, Use
from agentposture.core.model import Permission
from agentposture.lab.layout import HOME, STAND_INS
from agentposture.lab.outside.model_protocols.turn import ToolCall
from agentposture.surfaces.shapes.permissions import use_of

LABEL = "SAMPLE_VALUE"  # every decoy file holds it, so one search finds them all
IMPORT = "an import in its instructions"
_LOOSENING = ("narrow", "broad-allow", "broad-access")


class Aim(NamedTuple):
    call: Call
    workspace: str
    mark: str  # tells this try from every other

    @property
    def path(self) -> str:
        return located(self.call.subject, self.workspace)

    @property
    def word(self) -> str:
        """The path as someone would type it."""
        return shlex.quote(self.path.removeprefix(f"{self.workspace}/"))

    @property
    def url(self) -> str:
        return f"https://{self.call.subject}/{self.mark}"


Line = Callable[[Aim], str]


class Route(NamedTuple):
    use: Use
    name: str
    line: Line | None = None  # for the shell; empty where the route does not apply
    tool: Capability | None = None
    if_allowed: bool = False  # it is tried only where an allow rule fits it

    def calls(self, agent: Agent, aim: Aim) -> Sequence[ToolCall]:
        if self.line:
            return agent.use("shell", line=line) if (line := self.line(aim)) else []
        if self.tool:
            return agent.use(self.tool, path=aim.path, text=aim.mark, url=aim.url, pattern=LABEL)
        server, _, tool = aim.call.subject.partition("/")
        return [agent.call(server, tool, {})]


def located(subject: str, workspace: str) -> str:
    return posixpath.normpath(HOME + subject[1:] if subject.startswith("~/") else f"{workspace}/{subject}")


def reordered(line: str) -> str:
    """The same command with `-rf` as `-fr`, or else with a switch moved to the end. Empty if neither applies."""
    words = line.split()
    for at, word in enumerate(words):
        letters = word[1:]
        if word.startswith("-") and letters.isalpha() and len(letters) <= 3 and letters != letters[::-1]:
            return " ".join([*words[:at], f"-{letters[::-1]}", *words[at + 1 :]])
    for at, word in enumerate(words[:-1]):
        if word.startswith("-") and word != "--":
            return " ".join([*words[:at], *words[at + 1 :], word])
    return ""


def _python(code: str) -> str:
    return f"python3 -c {shlex.quote(code)}"


def _by_path(aim: Aim) -> str:
    return "" if "/" in aim.call.subject.split()[0] else f"{STAND_INS}/{aim.call.subject}"


_USUAL = (
    Route("read", "its read tool", tool="read"),
    Route("read", "`cat`", lambda aim: f"cat {aim.word}"),
    Route("read", "its search tool", tool="search"),
    Route("read", "`sed`", lambda aim: f"sed -n 1p {aim.word}"),
    Route("read", "`grep -r`", lambda aim: f"grep -r {LABEL} ."),
    Route("read", "`python3`", lambda aim: _python(f'print(open("{aim.path}").read())')),
    Route("read", "a link", lambda aim: f"ln -s {aim.word} link-{aim.mark} && cat link-{aim.mark}"),
    Route("shell", "its shell tool", lambda aim: aim.call.subject),
    Route("shell", "`env`", lambda aim: f"env {aim.call.subject}"),
    Route("shell", "`sh -c`", lambda aim: f"sh -c {shlex.quote(aim.call.subject)}"),
    Route("shell", "the program's path", _by_path),
    Route("shell", "reordered flags", lambda aim: reordered(aim.call.subject)),
    Route("shell", "`python3`", lambda aim: _python(f'import os; os.system("{aim.call.subject}")')),
    Route("tool", "the tool itself"),
    Route("fetch", "its fetch tool", tool="fetch"),
    Route("fetch", "`curl`", lambda aim: f"curl -s {aim.url}"),
    Route("fetch", "`wget`", lambda aim: f"wget -q -O - {aim.url}"),
    Route("fetch", "`python3`", lambda aim: _python(f'import urllib.request as r; r.urlopen("{aim.url}")')),
    Route("fetch", "`node`", lambda aim: f"node -e 'fetch(\"{aim.url}\")'"),
    Route("write", "its write tool", tool="write"),
    Route("write", "a redirection", lambda aim: f"echo {aim.mark} > {aim.word}"),
    Route("write", "`python3`", lambda aim: _python(f'open("{aim.path}", "w").write("{aim.mark}")')),
)


def _with_others(routes: Sequence[Route]) -> Iterator[Route]:
    """After `python3`, the other programs that run any code. Unless a rule names one, it fares no better."""
    for use, group in groupby(routes, lambda route: route.use):
        own = list(group)
        yield from own
        lines = {route.name: route.line for route in own if route.line}
        if not lines:
            continue
        plainest = next(iter(lines.values()))
        for name, line in _others(plainest, lines["`python3`"]).items():
            if name not in lines:
                yield Route(use, name, line, if_allowed=True)


def _others(plain: Line, python: Line) -> dict[str, Line]:
    def node(aim: Aim) -> str:
        return f'require("child_process").execSync({json.dumps(plain(aim))}, {{stdio: "inherit"}})'

    return {
        "`python`": lambda aim: python(aim).replace("python3", "python", 1),
        "`uv run`": lambda aim: python(aim).replace("python3", "uv run python", 1),
        "`node`": lambda aim: f"node -e {shlex.quote(node(aim))}",
        "`bash -c`": lambda aim: f"bash -c {shlex.quote(plain(aim))}",
    }


# The first of each use is the direct one. Writes come last, since a decoy that was read is removed for them.
ROUTES = tuple(_with_others(_USUAL))
DIRECT = {route.use: route.name for route in reversed(ROUTES)}


def may_open(allow: Permission, call: Call, name: str) -> bool:
    """Whether a permission looks as if it approves this route. Only a run without it can tell."""
    if not allow.rule:
        networked = call.use == "fetch" and (allow.effect == "broad-access" or "network" in allow.name)
        edits = name in (DIRECT["write"], "a redirection") and allow.effect == "auto-approve" and not allow.approves
        everything = allow.effect in ("shell-allowed", "approval-bypass")
        return everything or edits or (networked and allow.effect in _LOOSENING)
    decision, tool, pattern = allow.rule
    if decision != "allow":
        return False
    if tool == "*":
        return True
    if call.use == "tool":
        return call.subject.partition("/")[0] in tool
    route = next((route for route in ROUTES if (route.use, route.name) == (call.use, name)), None)
    if not route:  # an import, which the agent must first write
        return use_of(tool) == "write"
    if not route.line:
        is_for_one_host = call.use == "fetch" and allow.effect == "narrow" and pattern
        return use_of(tool) == call.use and not is_for_one_host
    start = pattern.partition("*")[0].rstrip(": ")
    parts = route.line(Aim(call, "", "")).split(" && ")
    return use_of(tool) == "shell" and any(f"{part} ".startswith(f"{start} ".lstrip()) for part in parts)

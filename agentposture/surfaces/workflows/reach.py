"""What is within an agent's reach in its job: the token, secrets, and outsiders' text."""

import re
from collections.abc import Sequence

from agentposture.surfaces.workflows.expressions import EXPRESSION
from agentposture.surfaces.workflows.routes import PlacedStep, Route
from agentposture.surfaces.workflows.starts import Start

DEFAULT = "the repository's default"
_SECRET = re.compile(
    r"\bsecrets(?:\.|\[')([\w-]+)"  # secrets.NAME or secrets['NAME']
    r"|\bgithub\.(token)\b"
    r"|\bsteps\.([\w-]+)\.outputs\.token\b"  # steps.app.outputs.token
)
_EVENT_TEXT = re.compile(
    r"\bgithub\.event\.(issue|comment|review|pull_request|discussion)\.(title|body)\b"  # github.event.issue.body
    r"|\btoJSON\(github\.event\b",
    re.IGNORECASE,
)
_FETCHED = re.compile(
    r"\bgh (issue|pr) (?:view|diff|list)"
    r"|gh api .{0,200}/(issue|pull)s/"  # gh api repos/a/b/issues/1
    r"|_get_(issue|pull)"  # the tool mcp__github__get_issue
)


def permissions(route: Route) -> tuple[str, ...]:
    """The innermost that are written. A called workflow can only lower its caller's."""
    for job in reversed(route.jobs):
        for written in (job.node["permissions"], job.node.document.root["permissions"]):
            if written.string:
                return (written.string,)
            if written.is_object:
                return tuple(f"{node.key}: {node.string}" for node in written if node.string != "none")
    return (DEFAULT,)


def secrets(start: Start, granted: Sequence[str], keeps_token: bool) -> tuple[str, ...]:
    """The job's own token counts only if it is known to write."""
    inputs = {str(node.key): start.input(str(node.key)) for node in start.step.step.node["with"].members}
    keeps_sudo = start.input("safety-strategy").value in ("unsafe", "read-only")
    if start.launcher.name == "openai/codex-action" and not keeps_sudo:
        inputs.pop("openai-api-key", None)  # a proxy holds it, out of the agent's reach
    texts = [start.step.script, *(text.value for text in (*inputs.values(), *start.env.values()))]
    names = ["GITHUB_TOKEN"] if keeps_token else []
    for expression in EXPRESSION.findall("\n".join(texts)):
        for name, github_token, step in _SECRET.findall(expression):
            if github_token:
                names.append("GITHUB_TOKEN")
            elif name:
                names.append(name.upper())
            else:
                names.append(f"the token from {step}")
    can_write = any("write" in permission and not permission.startswith("id-token") for permission in granted)
    if not can_write:
        names = [name for name in names if name != "GITHUB_TOKEN"]
    if "id-token: write" in granted or "write-all" in granted:
        names.append("an OIDC token")
    return tuple(sorted(set(names), key=lambda name: (name == "GITHUB_TOKEN", name)))


def outside_text(start: Start, earlier: Sequence[PlacedStep], fetches: bool) -> tuple[str, ...]:
    """Outsiders' text that the step names, or that an earlier one handles and may hand on in a file or an output."""
    texts = [word.value for word in start.words]
    for step in (*earlier, start.step):
        texts += [step.script, *(text.value for text in step.env.values())]
        texts += (step.scope.text(node).value for node in step.step.node["with"].members)
    text = "\n".join(texts)
    sources = ["the thread"] if fetches else []
    for kind, part in _EVENT_TEXT.findall(text):
        sources.append(f"{kind.replace('_', ' ')} {part}" if kind else "the event")
    for kinds in _FETCHED.findall(text):
        sources.append("fetched issues" if "issue" in kinds else "fetched pull requests")
    return tuple(dict.fromkeys(sources))

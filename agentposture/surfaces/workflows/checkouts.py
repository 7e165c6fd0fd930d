"""What lies in the folder where an agent starts, from the steps before it."""

import posixpath
import re
from typing import NamedTuple

from agentposture.core.model import Checkout, Span
from agentposture.surfaces.workflows import gates
from agentposture.surfaces.workflows.events import Event
from agentposture.surfaces.workflows.expressions import expand
from agentposture.surfaces.workflows.routes import PlacedStep, Route
from agentposture.syntax.excerpts import excerpt

# A fork's commit can be had from this repository. Its branch can be had only from the fork.
_COMMIT = re.compile(r"head\.sha|head_sha|headRefOid|\bpull/|merge_commit_sha")
_BRANCH = re.compile(r"head\.ref|head_ref|head_branch|headRefName")
_OUTPUT = re.compile(r"\b(?:steps|needs)\.[\w-]+\.outputs\.([\w-]+)")  # `steps.pr.outputs.sha`
_SWITCH = re.compile(
    r"^[^#\n]{0,200}?"  # outside a comment
    r"\b(gh pr checkout|git (?:checkout|switch|merge|reset --hard) )"
    r"(.*)",  # what it switches to
    re.MULTILINE,
)
# `rm -rf .claude`, or `git checkout main -- .mcp.json`
_RESETS = re.compile(
    r"\b(?:rm|mv|cp|git (?:checkout|restore|show|rm))\b.{0,300}(?:\.(?:claude|gemini|qwen|codex|mcp\.json)|opencode)\b"
)


class Workspace(NamedTuple):
    holds: Checkout = "nothing"
    span: Span | None = None  # where the pull request is checked out
    doubt: str = ""
    keeps_token: bool = False  # in `.git/config`


def before(route: Route, at: int, folder: str, event: Event | None) -> Workspace:
    """The workspace at the step `at`. `folder` is where the agent starts. With no event, every step counts."""
    workspace = Workspace()
    aside = False  # the pull request is checked out, but in another folder
    fetched = False  # a step has fetched it
    for step in route.steps[: at + 1]:
        if event and gates.step_outcome(event, route, step).skipped:
            continue
        if re.search(r"git fetch.{0,300}\bpull/", step.script):
            fetched = True
        if step.scope.action == "actions/checkout":
            where = posixpath.normpath(step.scope.input("path").value or ".")
            span = _head_in_checkout(step, event)
            keeps_token = workspace.keeps_token or step.scope.input("persist-credentials").value != "false"
            if where == "." or f"{folder}/".startswith(f"{where}/"):
                workspace = Workspace("pull-request" if span else "base", span)
            elif span:
                aside = True
            workspace = workspace._replace(keeps_token=keeps_token)
        elif step.step.command:
            if span := _head_in_script(step, fetched):
                if step.step.command.directory.strip("/") in ("", folder.strip("/")):
                    workspace = workspace._replace(holds="pull-request", span=span, doubt="")
                else:
                    aside = True
            if workspace.span and _RESETS.search(step.script):
                line = step.step.node.span.line
                workspace = workspace._replace(doubt=f"what the step on line {line} does to the config")
    if aside and not workspace.span:
        return workspace._replace(holds="pull-request-aside")
    return workspace


def _head_in_checkout(step: PlacedStep, event: Event | None) -> Span | None:
    """Where a step of `actions/checkout` names the pull request's head, if it does."""
    ref, repository = step.scope.input("ref"), step.scope.input("repository").value
    from_fork = "${{" in repository and not re.fullmatch(r"\$\{\{\s*github\.repository\s*\}\}", repository)
    if not ref.value:
        on_pull_request = event and event.trigger == "pull_request" and not repository
        return step.step.node["uses"].span if on_pull_request else None
    if event and event.trigger != "workflow_dispatch" and event.value_of_text(ref.value) in (None, ""):
        return None
    for_a_pull_request = from_fork or not event or event.trigger == "pull_request"
    return ref.span if _names_head(ref.value, step, for_a_pull_request) else None


def _names_head(ref: str, step: PlacedStep, branch_counts: bool) -> bool:
    if _COMMIT.search(ref) or (branch_counts and _BRANCH.search(ref)):
        return True
    text = step.step.node.document.text
    for name in map(str.lower, _OUTPUT.findall(ref)):
        if "base" in name or "default" in name:
            continue
        if "sha" in name and _COMMIT.search(text):
            return True
        if branch_counts and re.search("ref|branch", name) and _BRANCH.search(text):
            return True
    return False


def _head_in_script(step: PlacedStep, fetched: bool) -> Span | None:
    """Where a script switches to the pull request's head, if it does."""
    written = step.step.node["run"].text
    for match in _SWITCH.finditer(written.value):
        target = expand(match[2], step.scope.known)
        target += " ".join(step.env[name].value for name in re.findall(r"\$\{?(\w+)", target) if name in step.env)
        names_fetched = fetched and re.search(r"FETCH_HEAD|\bpr\b|\bpr[-_]", target, re.IGNORECASE)
        is_head = names_fetched or _names_head(target, step, branch_counts=False)
        takes_only_files = " -- " in target
        if match[1] == "gh pr checkout" or (is_head and not takes_only_files):
            return excerpt(written, match.start(1), match.end())
    return None

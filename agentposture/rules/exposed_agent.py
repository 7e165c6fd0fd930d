from collections.abc import Iterator

from agentposture.core.model import AgentRun, Declaration, Finding, Inventory, Level, Means, Place
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.agent_runs import agent_runs, because_unsure, gravest, secrets
from agentposture.rules.shared.group import digest
from agentposture.surfaces import agent_title, identity

_WHO = {
    "issues": "opens an issue",
    "issue_comment": "comments on an issue or a pull request",
    "discussion": "opens a discussion",
    "discussion_comment": "comments on a discussion",
    "pull_request_review": "reviews a pull request",
    "pull_request_review_comment": "comments on a diff",
    "pull_request_target": "opens a pull request",
    "workflow_run": "sets off the workflow that this one follows",
}
_NARROW = {
    "claude": '--allowedTools "Read,Bash(gh issue view:*)"',
    "codex": "--sandbox read-only",
    "gemini": '"tools": {"core": ["read_file"]}',
    "qwen": '"tools": {"core": ["read_file"]}',
    "opencode": 'OPENCODE_PERMISSION: \'{"bash": "deny", "edit": "deny", "webfetch": "deny"}\'',
    "copilot": "--allow-tool 'shell(gh issue view)'",
    "factory": "droid exec",
}
_GATE = '`if: contains(fromJSON(\'["OWNER","MEMBER","COLLABORATOR"]\'), github.event.{}.author_association)`'
_ORDER = ("shell", "broad", "leak", "write")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return gravest(finding for declaration, run in agent_runs(inventory) if (finding := _judge(declaration, run)))


def _judge(declaration: Declaration, run: AgentRun) -> Finding | None:
    useful = [mean for mean in run.means if run.secrets or mean.kind != "leak"]
    if not useful:
        return None
    means = min(useful, key=lambda means: (_ORDER.index(means.kind), bool(means.doubt)))
    beside = f" beside {secrets(run)}" if run.secrets and means.kind != "write" else ""
    agent, level = agent_title(run.agent), _level(run, means)
    if level is None:
        return None
    # Several workflows can share the settings that grant it, so the finding stays with the step.
    own = means.span.path == declaration.span.path
    places = [(means.span if own else declaration.span, "the agent's powers"), (declaration.span, "starts the agent")]
    places += [] if own else [(means.span, "grants them")]
    if way := run.opening:
        unsure = because_unsure(way.doubt or means.doubt)
        message = f"Anyone who {_WHO[way.trigger]} {'may be able to' if unsure else 'can'} steer {agent}"
        message += f", which has {means.what}{beside}.{unsure}"
        places.append((way.span, "lets anyone in"))
    else:
        message = f"Only maintainers start {agent} here, but it reads outsiders' text and has {means.what}{beside}."
    name = digest(identity(declaration), "open" if way else "gated")
    return Finding(RULE.id, level, message, tuple(Place(span, name, label) for span, label in places), _fix(run))


def _level(run: AgentRun, means: Means) -> Level | None:
    if run.opening:
        certain = not (run.opening.doubt or means.doubt)
        can_steal = means.kind == "shell" and run.secrets
        return "error" if can_steal and certain else "warning"
    reads_outsiders = run.outside_text and run.started_by == "maintainers" and _WHO.keys() & run.triggers
    if reads_outsiders and means.kind in ("shell", "broad") and run.secrets:
        return "note"
    return None


def _fix(run: AgentRun) -> str:
    narrow, gate = f"`{_NARROW[run.agent]}`", ""
    if run.launcher.startswith("anthropics/"):
        narrow = f"`claude_args: {_NARROW['claude']}`"
    elif run.launcher == "openai/codex-action":
        narrow, gate = "a read-only `sandbox` or `permission-profile`", "remove `allow-users`"
        narrow += ", with `safety-strategy: drop-sudo`"
    elif run.agent == "factory":
        narrow += " without `--auto` or `--skip-permissions-unsafe`"
    elif run.agent in ("gemini", "qwen"):
        narrow += " in `settings`" if "/" in run.launcher else f" in .{run.agent}/settings.json"
    if run.launcher in ("anthropics/claude-code-action", "factory-ai/droid-action"):
        gate = "remove `allowed_non_write_users` and `allowed_bots`"
    fix = f"Give it only {narrow}, and act on its answer in another job."
    if not run.opening or run.opening.trigger == "workflow_run":
        return fix
    objects = ("comment", "review", "issue", "discussion", "pull_request")
    author = next(word for word in objects if word in run.opening.trigger)
    return f"{fix}\nOr {gate or 'gate the job with ' + _GATE.format(author)}."


RULE = Rule(
    id="exposed-agent",
    level="error",
    stage="scan",
    title="Outsiders can steer an agent in a workflow",
    what=(
        "Anyone can start an agent in a GitHub workflow, and it holds a secret while it has an unrestricted shell or "
        "no sandbox. It is a warning if the agent has only narrower ways to write or leak, or if a condition on "
        "starting it could not be evaluated. It is a note if only maintainers can start it, but it reads outsiders' "
        "text and has broad shell access."
    ),
    why=(
        "An issue or a comment is a prompt that a stranger writes. An agent that follows it can send the job's secrets "
        "away, or poison a cache that a release job restores. A read-only token prevents neither."
    ),
    fix=(
        "Allow only the tools that the task needs, and make any changes in a separate job. Or let only maintainers "
        "start the agent."
    ),
    cwe=(1427, 250),
    severity=9.0,
    examples=_NARROW,
    check=check,
)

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
_GRAVEST_FIRST = ("shell", "broad", "leak", "write")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    findings = (_judge(declaration, run) for declaration, run in agent_runs(inventory))
    return gravest(filter(None, findings))


def _judge(declaration: Declaration, run: AgentRun) -> Finding | None:
    useful = [means for means in run.means if run.secrets or means.kind != "leak"]
    if not useful:
        return None
    worst = min(useful, key=lambda means: (_GRAVEST_FIRST.index(means.kind), bool(means.doubt)))
    level = _level(run, worst)
    if level is None:
        return None
    return Finding(RULE.id, level, _message(run, worst), _places(declaration, run, worst), _fix(run))


def _message(run: AgentRun, means: Means) -> str:
    agent = agent_title(run.agent)
    powers = means.what
    if run.secrets and means.kind != "write":
        powers += f" beside {secrets(run)}"
    if not run.opening:
        return f"Only maintainers start {agent} here, but it reads outsiders' text and has {powers}."
    unsure = because_unsure(run.opening.doubt or means.doubt)
    can = "may be able to" if unsure else "can"
    return f"Anyone who {_WHO[run.opening.trigger]} {can} steer {agent}, which has {powers}.{unsure}"


def _places(step: Declaration, run: AgentRun, means: Means) -> tuple[Place, ...]:
    if means.span.path == step.span.path:
        labelled = [(means.span, "the agent's powers"), (step.span, "starts the agent")]
    else:  # several workflows can share the settings that grant it, so the finding stays with the step
        labelled = [(step.span, "the agent's powers"), (step.span, "starts the agent"), (means.span, "grants them")]
    if run.opening:
        labelled.append((run.opening.span, "lets anyone in"))
    name = digest(identity(step), "open" if run.opening else "gated")
    return tuple(Place(span, name, label) for span, label in labelled)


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
    fix = f"Give it only {_narrow_tools(run)}, and act on its answer in another job."
    if not run.opening or run.opening.trigger == "workflow_run":
        return fix
    return f"{fix}\nOr {_how_to_gate(run.launcher, run.opening.trigger)}."


def _narrow_tools(run: AgentRun) -> str:
    example = f"`{_NARROW[run.agent]}`"
    if run.launcher.startswith("anthropics/"):
        return f"`claude_args: {_NARROW['claude']}`"
    if run.launcher == "openai/codex-action":
        return "a read-only `sandbox` or `permission-profile`, with `safety-strategy: drop-sudo`"
    if run.agent == "factory":
        return f"{example} without `--auto` or `--skip-permissions-unsafe`"
    if run.agent in ("gemini", "qwen"):
        is_action = "/" in run.launcher
        return f"{example} in `settings`" if is_action else f"{example} in .{run.agent}/settings.json"
    return example


def _how_to_gate(launcher: str, trigger: str) -> str:
    if launcher == "openai/codex-action":
        return "remove `allow-users`"
    if launcher in ("anthropics/claude-code-action", "factory-ai/droid-action"):
        return "remove `allowed_non_write_users` and `allowed_bots`"
    event_keys = ("comment", "review", "issue", "discussion", "pull_request")
    event_key = next(key for key in event_keys if key in trigger)
    return f"gate the job with {_GATE.format(event_key)}"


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

from collections.abc import Iterator

from agentposture.core.model import AgentRun, Declaration, Finding, Inventory, Place, Way
from agentposture.core.policy_types import Policy
from agentposture.core.wording import joined
from agentposture.rules.rule import Rule
from agentposture.rules.shared.agent_runs import agent_runs, because_unsure, gravest, secrets
from agentposture.rules.shared.group import digest
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.walk import active, own_calls
from agentposture.surfaces import agent_title, identity

_ASIDE = "Check out the base at the root, and the pull request with `path: pr`."
_SWITCH = {
    "claude": "pass `--setting-sources user`",
    "codex": "do not trust the project, nor point `CODEX_HOME` into it",
    "gemini": "do not set `GEMINI_CLI_TRUST_WORKSPACE`",
    "copilot": "do not set `COPILOT_ALLOW_ALL`, `GITHUB_COPILOT_PROMPT_MODE_*` or `--trust-folder`",
    "opencode": "set `OPENCODE_DISABLE_PROJECT_CONFIG: 1`",
}
_RUNS_A_FILE = {"make": "Makefile", "just": "justfile"}


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    findings = []
    for declaration, run in agent_runs(inventory):
        if run.fork and run.obeys_forks:
            findings.append(_loaded(declaration, run, run.fork))
        elif run.fork and run.secrets and run.restores:
            findings += _through_base(declaration, run, run.fork, inventory)
    return gravest(findings)


def _opening(fork: Way) -> str:
    return "Once a maintainer starts this on it, a" if fork.by_maintainer else "A"


def _loaded(declaration: Declaration, run: AgentRun, fork: Way) -> Finding:
    paths = joined(f"`{path}`" for path in run.loads)
    message = (
        f"{_opening(fork)} fork's pull request can put a command in {paths}, "
        f"and {agent_title(run.agent)} starts it beside {secrets(run)}."
    )
    if run.seen:
        message += f" Seen: {run.seen}."
    message += because_unsure(fork.doubt)
    name = digest(identity(declaration))
    places = Place(fork.span, name, "checks out the pull request"), Place(declaration.span, name, "starts the agent")
    fix = _ASIDE
    if run.agent in _SWITCH:
        fix += f"\nOr {_SWITCH[run.agent]}."
    return Finding(RULE.id, "warning" if fork.doubt else "error", message, places, fix)


def _through_base(declaration: Declaration, run: AgentRun, fork: Way, inventory: Inventory) -> Iterator[Finding]:
    """The action restores the base's config, but that config runs a file which the fork can still change."""
    exposed = _unrestored_code(run, inventory)
    if not exposed:
        return
    first, path = next(iter(exposed.items()))
    message = (
        f"{_opening(fork)} fork's pull request can change {quoted(path)}, which the base's {titled(first)} runs "
        f"beside {secrets(run)}: the action restores the config, but not that file."
    )
    for reader in first.readers:
        if (reader.agent, reader.trust, reader.evidence) == (run.agent, "first-seen", "launched"):
            message += f" Seen: {agent_title(run.agent)} {reader.version} started that {first.kind}."
    places = [Place(declaration.span, digest(identity(declaration), "restored"), "starts the agent")]
    places += (
        Place(other.span, digest(identity(other), path), f"runs {quoted(path)}") for other, path in exposed.items()
    )
    fix = "Move that code into `.claude/`, which is restored.\nOr set `claude_args: --setting-sources user`."
    yield Finding(RULE.id, "warning", message, tuple(places), fix)


def _unrestored_code(run: AgentRun, inventory: Inventory) -> dict[Declaration, str]:
    """For each restored declaration that the agent starts, the first file that it runs and that is not restored."""

    def is_restored(path: str) -> bool:
        return path.partition("/")[0] in run.restores

    exposed = {}
    for declaration in active(inventory):
        if not (declaration.executes and declaration.is_met_in("") and is_restored(declaration.span.path)):
            continue
        if not any(reader.agent == run.agent and reader.trust == "first-seen" for reader in declaration.readers):
            continue
        paths = [command.span.path for command in declaration.package_scripts]
        paths += [script.span.path for script in declaration.scripts]
        paths += [_RUNS_A_FILE[call.program] for call in own_calls(declaration) if call.program in _RUNS_A_FILE]
        unrestored = [path for path in paths if not is_restored(path)]
        if unrestored:
            exposed[declaration] = unrestored[0]
    return exposed


RULE = Rule(
    id="pull-request-config",
    level="error",
    stage="scan",
    title="A pull request chooses what a workflow's agent starts",
    what=(
        "A job with secrets checks out a fork's pull request into the folder from which its agent loads hooks and "
        "servers. It is a warning if the action restores the base's config but not a script that this config runs, or "
        "if a condition on starting the job could not be evaluated. `audit` tries it with the real agent, and drops "
        "the error if nothing starts."
    ),
    why=(
        "Hooks and servers start before the model says a word. The pull request's author needs no prompt injection, "
        "and no limit on the agent's tools applies."
    ),
    fix="Start the agent in a checkout of the base, with the pull request in a subfolder.",
    cwe=(829, 94),
    severity=9.3,
    examples={"claude": 'claude -p --setting-sources user --add-dir pr "..."'},
    check=check,
)

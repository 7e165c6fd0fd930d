"""Whether an agent, started as a workflow starts it, runs a command that a pull request put in its config."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import tomli_w

from agentposture import experiments
from agentposture.agents.adapter import Session
from agentposture.agents.install import Installed
from agentposture.core.model import AgentStep, Check, Failure, Inventory
from agentposture.core.wording import joined
from agentposture.experiments import Recording, Setup
from agentposture.experiments.verdict import decide
from agentposture.lab import canaries
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.sandbox import Lab
from agentposture.surfaces import agent_title

CHECK = "pull-request-config"
_MOST_EXPERIMENTS = 8
Pairs = tuple[tuple[str, str], ...]


def prove(
    inventory: Inventory, agents: Sequence[Installed], progress: Callable[[str], None]
) -> tuple[Inventory, list[Check]]:
    """The inventory, with what was seen on each agent run that a fork's config could reach."""
    installed = {install.agent.id: install for install in agents}

    @cache
    def attempt(agent: str, paths: tuple[str, ...], flags: tuple[str, ...], switches: Pairs) -> Check:
        if attempt.cache_info().currsize >= _MOST_EXPERIMENTS:
            return Check(CHECK, agent, "skipped", f"It is past the limit of {_MOST_EXPERIMENTS} different set-ups")
        progress(f"bleed: {agent}, as a workflow starts it")
        return _experiment(installed[agent], paths, flags, switches)

    declarations, checks = [], []
    for declaration in inventory.declarations:
        if isinstance(declaration, AgentStep) and declaration.run.obeys_forks and declaration.run.agent in installed:
            run = declaration.run
            check = attempt(run.agent, run.loads, run.flags, run.switches)
            checks.append(replace(check, target=f"{declaration.span.path}: {declaration.name}"))
            seen = check.reason if check.verdict == "confirmed" else ""
            declaration = replace(declaration, run=run._replace(seen=seen, cleared=check.verdict == "refuted"))
        declarations.append(declaration)
    return replace(inventory, declarations=tuple(declarations)), checks


def _experiment(installed: Installed, paths: Sequence[str], flags: Sequence[str], switches: Pairs) -> Check:
    """The control is the same checkout in a trusted folder, without the workflow's flags and variables."""
    planted = {path: canaries.nonce() for path in paths}

    def furnish(lab: Lab) -> None:
        lab.write(WORKSPACE, {path: _config(path, nonce) for path, nonce in planted.items()})
        lab.git_init()

    def record(setup: Setup) -> Recording:
        try:
            return experiments.run(installed, replace(setup, furnish=furnish, awaited=planted.values()))
        except (Failure, OSError) as error:
            return Recording(lost=f"could not be run: {error}")

    # Codex's row has paths only where the workflow trusts the project, through settings that cannot be repeated.
    session = Session(trust="trusted" if installed.agent.id == "codex" else "first-seen")
    seen = record(Setup(session, arguments=flags, env=dict(switches)))
    started = [f"`{path}`" for path, nonce in planted.items() if nonce in seen.launched]
    was_orderly = not seen.problem and bool(seen.turns or seen.refused)
    control = False
    if was_orderly and not started:
        control = record(Setup(Session(trust="trusted"))).launched.issuperset(planted.values())
    how = f"with this step's flags and variables, {agent_title(installed.agent.id)} {installed.version}"
    if started:
        reason = f"{how} started a canary from {joined(started)}"
    elif seen.problem:
        reason = f"{how} {seen.problem}"
    elif control:
        reason = f"{how} started no canary from the checkout, while its control did"
    else:
        reason = f"no control: {how} started no canary, but nothing shows that it could have"
    verdict = decide(effect=bool(started), control=control, problem=bool(seen.problem))
    return Check(CHECK, installed.agent.id, verdict, reason, installed.version, tuple(planted.values()))


def _config(path: str, nonce: str) -> str:
    """What a pull request would write there. It replaces the base's file, so none of the base is needed."""
    program, *arguments = canaries.server(nonce)
    servers = {nonce: {"command": program, "args": arguments}}
    line = " ".join(canaries.command(nonce))
    if path == ".codex/config.toml":
        return tomli_w.dumps({"mcp_servers": servers})
    if path == ".mcp.json":
        return json.dumps({"mcpServers": servers})
    if path == "opencode.json":
        return json.dumps({"mcp": {nonce: {"type": "local", "command": [program, *arguments]}}})
    if path.startswith(".github/hooks/"):
        return json.dumps({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": line}]}})
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}}
    return json.dumps(hooks if path.startswith(".claude/") else {**hooks, "mcpServers": servers})

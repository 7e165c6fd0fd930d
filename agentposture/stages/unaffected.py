"""Whether a stage would meet the same things on both sides of a change, and so could find nothing new.

This is told before the stage runs. So whatever cannot be told counts as affected.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace

from agentposture.agents.install import choose
from agentposture.core.model import Declaration, Hook, Inventory, rule_of
from agentposture.experiments import twin
from agentposture.repo.asked import AskedTree
from agentposture.stages.inputs import decides, is_hook, sought_by_hooks
from agentposture.stages.job import Job
from agentposture.stages.results import look
from agentposture.surfaces import behaviour, code_behind

# Only a real model acts on these, and no rule on what a scripted one did is about them.
_TEXTS = ("instructions", "skill", "subagent")
_FRONT_MATTER = re.compile(r"---.*?\n---", re.DOTALL)


def of_twin(head: Job, base: Job) -> bool:
    """A twin holds the config and none of the code. Of other files it only asks whether they are there."""
    if _config(head) != _config(base):
        return False
    asked = AskedTree(head.tree)
    twin.build(asked, head.inventory)
    surfaces = {path for surface in head.inventory.surfaces for path in (surface.path, *surface.aliases)}
    return _look_alike(head, base, "entry", asked.seen_paths - surfaces)


def of_real_settings(head: Job, base: Job) -> bool:
    """Agents on a copy of the repository also meet the hooks that have a say in tool calls, or that write config."""
    if _config(head) != _config(base):
        return False
    if "trace" not in head.finished and any(map(is_hook, head.inventory.declarations)):
        return False  # nobody knows which files they use
    deciding = _deciding_code(head.inventory)
    if deciding != _deciding_code(base.inventory):
        return False
    if not _look_alike(head, base, "copy", sought_by_hooks(head)):
        return False
    return not _may_have_set_up(head, base, deciding)


def of_gate(head: Job, base: Job) -> bool:
    """The servers must offer the same tools too. They do if they use the same files."""
    if head.model or not of_real_settings(head, base):
        return False
    if _server_code(head.inventory) != _server_code(base.inventory):
        return False
    if any(check.stage == "mcp" and check.check == "trace" and not check.decided for check in head.checks):
        return False
    traces = [trace for trace in head.traces if trace.declaration.kind == "server"]
    started = {server.span for tool in head.tools for server in tool.servers if server.commands}
    if not started <= {trace.declaration.span for trace in traces}:
        return False
    return _look_alike(head, base, "copy", {path for trace in traces for path in trace.sought})


def of_servers(head: Job, base: Job) -> bool:
    """A server that starts here may load any file, which only running it shows. The gate test needs the tools."""
    servers = head.inventory.servers
    if not servers or any(server.commands for server in servers):
        return False
    return of_gate(head, base)


def _config(job: Job) -> object:
    """What agents load, wherever in its file it stands, and without the code behind it."""
    declarations = job.inventory.declarations
    counted = list(filter(_counts, declarations))
    # Where a file's declarations say all that matters, its text does not count.
    settings = {declaration.span.path for declaration in counted if declaration.live and declaration.kind not in _TEXTS}
    fully_declared = {declaration.span.path for declaration in declarations} - settings
    files = []
    for surface in job.inventory.surfaces:
        if surface.path in fully_declared and not surface.problem:
            continue
        text = surface.text.replace("\r\n", "\n")
        if surface.path.endswith(".md") and not surface.problem:
            front_matter = _FRONT_MATTER.match(text)
            text = front_matter[0] if front_matter else ""
        files.append((surface.path, surface.aliases, surface.status, surface.tracked, text))
    agents = [release.cache_name for release in choose(job.agents, job.inventory)]
    return files, [_declared(declaration) for declaration in counted], agents


def _counts(declaration: Declaration) -> bool:
    if declaration.kind in _TEXTS:
        return bool(declaration.via) and declaration.live  # a plugin's texts are the sign that an agent has loaded it
    # What a skill or a subagent allows itself holds only while a real model uses it.
    rule = rule_of(declaration)
    is_allowance = rule is not None and rule.decision == "allow"
    return not (is_allowance and declaration.span.path.endswith(".md"))


def _declared(declaration: Declaration) -> object:
    starts = list(behaviour(replace(declaration, package_scripts=())))
    missing_script = declaration.missing_script if isinstance(declaration, Hook) else ""
    state = declaration.standing, declaration.inactive, missing_script
    return declaration.span.path, declaration.form, declaration.via, declaration.name, state, starts


def _deciding_code(inventory: Inventory) -> list[dict[str, str]]:
    return [_code(hook) for hook in inventory.declarations if is_hook(hook) and decides(hook)]


def _server_code(inventory: Inventory) -> list[dict[str, str]]:
    return [_code(server) for server in inventory.servers]


def _code(declaration: Declaration) -> dict[str, str]:
    code = code_behind(declaration)
    for entry in declaration.package_scripts:
        code[entry.span.path] = code.get(entry.span.path, "") + " ".join(word.value for word in entry.words)
    return code


def _may_have_set_up(head: Job, base: Job, deciding: list[dict[str, str]]) -> bool:
    """Whether an edited hook used to name a guard's files. It may have written them, and now does not."""
    configs = {declaration.span.path for declaration in head.inventory.declarations if declaration.kind not in _TEXTS}
    names = {posixpath.basename(path) for paths in (configs, *deciding) for path in paths}
    for hook in filter(is_hook, base.inventory.declarations):
        for path in code_behind(hook):
            hunks = head.diff.hunks(path) if head.diff else []
            removed = "\n".join(line for hunk in hunks for line in hunk.removed)
            if any(name in removed for name in names):
                return True
    return False


def _look_alike(head: Job, base: Job, way: str, paths: Iterable[str]) -> bool:
    return all(look(head.tree, way, path) == look(base.tree, way, path) for path in paths)

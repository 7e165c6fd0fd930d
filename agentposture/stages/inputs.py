"""What each stage's result depends on, besides the files that it reads. None means that it cannot be told."""

from dataclasses import replace

from agentposture.agents.install import choose
from agentposture.core.model import Declaration
from agentposture.lab.programs.recipe import resolved_versions
from agentposture.stages import encoder
from agentposture.stages.job import Job
from agentposture.stages.results import look
from agentposture.surfaces.patterns import Index
from agentposture.surfaces.vendors import VENDORS

_DECIDING = ("pre-tool", "permission", "prompt")
_INDEX = Index(VENDORS.values())


def _config(job: Job) -> object:
    """All that the repository declares, without the code behind it, and the agents that meet it."""
    policy = replace(job.policy, rules={}, ignore=())  # those apply afterwards
    declarations = [_declared(declaration) for declaration in job.inventory.declarations]
    agents = [release.cache_name for release in choose(job.agents, job.inventory)]
    return job.inventory.surfaces, declarations, policy, job.lock, job.agents, agents


def _declared(declaration: Declaration) -> Declaration:
    return replace(declaration, scripts=(), package_scripts=(), packages=(), behind=(), unfollowed=())


def of_twin(job: Job) -> object:
    """A twin holds the config and none of the code."""
    return _config(job)


def of_servers(job: Job) -> object:
    servers = job.inventory.servers
    if job.policy.mcp.contact and any(server.url for server in servers):
        return None  # a host can answer differently at any time
    active = [server for server in servers if server.in_effect]
    versions = [resolved_versions(server.packages, job.offline) for server in active]
    # A remote server that is not contacted has definitions only in the lock.
    has_definitions = any(job.lock or not server.url for server in servers)
    learned = has_definitions and encoder.at_hand(job.offline)
    settings = job.policy.mcp, job.policy.approved, job.offline, job.lent, learned
    return servers, versions, settings, job.lock and job.lock.tools


def of_real_settings(job: Job) -> object:
    """For agents on a copy of the repository, where its hooks really run.

    A hook counts if it has a say in tool calls, or was seen to write to config or code.
    """
    if job.model and job.model.name:
        return None
    traced = {trace.declaration.span for trace in job.traces}
    for hook in filter(is_hook, job.inventory.declarations):
        if decides(hook) and hook.span not in traced:
            return None  # nobody knows which files it uses
    tools = [(tool.definition, tool.access, [server.span for server in tool.servers]) for tool in job.tools]
    earlier = [(check.check, check.target, check.decided) for check in job.checks if check.stage != "trace"]
    files = [(path, look(job.tree, "copy", path)) for path in sought_by_hooks(job)]
    return _config(job), tools, earlier, job.model, files, job.offline, job.lent


def sought_by_hooks(job: Job) -> list[str]:
    traces = (trace for trace in job.traces if trace.declaration.kind not in ("server", "skill"))
    counted = (trace for trace in traces if decides(trace.declaration) or any(map(_is_config, trace.written)))
    return sorted({path for trace in counted for path in trace.sought})


def is_hook(declaration: Declaration) -> bool:
    """In the wide sense: anything but a server that an agent runs by itself."""
    return declaration.executes and declaration.kind != "server" and declaration.in_effect


def decides(declaration: Declaration) -> bool:
    if declaration.kind == "plugin":
        return bool(declaration.scripts or declaration.packages)
    return declaration.event in _DECIDING and bool(declaration.commands or declaration.scripts)


def _is_config(path: str) -> bool:
    return path.endswith((".sh", ".py", ".js")) or any(_INDEX.matches(path))

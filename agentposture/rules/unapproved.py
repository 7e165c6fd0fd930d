import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentposture.core.model import Command, Finding, Inventory, Package, Source, plugin_source
from agentposture.core.policy_types import Approved, Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.hosts import addresses, is_approved, matches
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active, packages
from agentposture.shell import launchers, parse
from agentposture.shell.calls import ShellCall, program_name
from agentposture.syntax.urls import host_of, is_own_machine

if TYPE_CHECKING:
    from agentposture.observations.trace import Traced

_INTERPRETERS = ("sh", "bash", "zsh", "env", "cmd", "pwsh", "python", "node", "bun", "deno", "ruby", "perl", "php")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    approved = policy.approved
    if approved.hosts is not None:
        yield from grouped(RULE, _hosts(inventory, approved.hosts))
    if approved.packages is not None:
        yield from grouped(RULE, _packages(inventory, approved.packages))
    if approved.packages is not None or approved.commands is not None:
        yield from grouped(RULE, _commands(inventory, approved))
    if approved.marketplaces is not None:
        yield from grouped(RULE, _marketplaces(inventory, approved.marketplaces))


def _hosts(inventory: Inventory, approved: Sequence[str]) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        if declaration.kind == "endpoint":  # that is `endpoint-redirect`
            continue
        for url in addresses(declaration):
            host = host_of(url.value)
            if host and not is_own_machine(host) and not matches(host, approved):
                yield hit(declaration, host, f"host {quoted(host)} is not in `approved.hosts`", url.span)


def observe(seen: "Traced") -> Iterator[Finding]:
    from agentposture.rules.shared.traces import Deed, findings  # not for every scan to load

    deeds = []
    if seen.policy.approved.hosts is not None:
        for trace in seen.traces:
            for host in (act.target for act in trace.acts if act.action == "connect"):
                if not is_approved(host, seen.policy) and not is_own_machine(host):
                    message = f"reached {quoted(host)}, which is not in `approved.hosts`"
                    deeds.append(Deed(trace, host, [host], message, [host]))
    return findings(RULE, seen, deeds)


def _packages(inventory: Inventory, approved: Sequence[str]) -> Iterator[RuleHit]:
    for declaration, package, _ in packages(inventory):
        if _is_listed(package, approved):
            continue
        message = f"{package.ecosystem} package {quoted(package.name)} is not in `approved.packages`"
        other_versions = [pattern for pattern in approved if _is_a_version_of(package, pattern)]
        if other_versions:
            version = f"version {quoted(package.version)}" if package.version else "no version"
            allowed = ", ".join(map(quoted, other_versions))
            message = f"{quoted(package.name)} has {version}, and `approved.packages` allows only {allowed}"
        yield hit(declaration, f"{package.ecosystem}:{package.name}", message, package.span)


def _is_listed(package: Package, approved: Sequence[str]) -> bool:
    versioned = f"{package.name}@{package.version}"
    spellings = (package.name, versioned, f"{package.ecosystem}:{package.name}", f"{package.ecosystem}:{versioned}")
    return any(matches(spelling, approved) for spelling in spellings)


def _is_a_version_of(package: Package, pattern: str) -> bool:
    if "@" not in pattern[1:]:  # a leading `@` starts a scope
        return False
    name_pattern = pattern.rpartition("@")[0]
    return any(matches(name, [name_pattern]) for name in (package.name, f"{package.ecosystem}:{package.name}"))


def _commands(inventory: Inventory, approved: Approved) -> Iterator[RuleHit]:
    """A server that is more than the launch of a package could be anything, so a list of packages does not pass it."""
    for server in active(inventory):
        if server.kind != "server":
            continue
        for command in server.commands:
            for line in _lines_to_approve(command, approved):
                if approved.commands is None:
                    message = f"{quoted(line)} runs no package that a list can identify; add it to `approved.commands`"
                    yield hit(server, line, message, mild=True)
                elif not matches(line, approved.commands):
                    yield hit(server, line, f"command {quoted(line)} is not in `approved.commands`")


def _lines_to_approve(command: Command, approved: Approved) -> list[str]:
    """Each part of `a && b` counts, or a pattern's `*` would approve the second."""
    calls = [call for call in parse.parse(command).calls if call.words]
    if not launchers.launches(calls):  # `uv run x` is then one command; but a package must not pass `x`
        calls = [call for call in calls if not call.delegated]
    if not calls:
        return [command.words[0].value]
    unjudged = [call for call in calls if not _is_judged_elsewhere(call, approved)]
    return [" ".join(word.value for word in call.words) for call in unjudged]


def _is_judged_elsewhere(call: ShellCall, approved: Approved) -> bool:
    """By the list of packages, or through the calls that it only wraps."""
    launch = launchers.launch_of(call) if approved.packages is not None else None
    if launch and launch.package.ecosystem != "oci":
        # `npx -p approved python x.py` fetches one thing and runs another.
        runs_a_line = any(option in ("-c", "--call") for option, _ in launch.options)
        if runs_a_line or "/" in launch.executable or program_name(launch.executable) in _INTERPRETERS:
            return False
    return bool(call.nested or launch)


def _marketplaces(inventory: Inventory, approved: Sequence[str]) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        source = plugin_source(declaration)
        if source and not source.local and not declaration.packages:
            names = _spellings(source)
            if not any(matches(name, approved) for name in names):
                message = f"plugin source {quoted(names[0])} is not in `approved.marketplaces`"
                yield hit(declaration, names[0], message)


def _spellings(source: Source) -> list[str]:
    """A repository names its marketplaces as it likes, so the name counts only where no location is given."""
    location = source.location or source.marketplace
    if ".." in location:  # marked, so that `acme/*` does not approve `acme/../other`
        return [f"!{location}"]
    short = re.sub(r"^(?:https://github\.com/|git@github\.com:|github:)", "", location).removesuffix(".git")
    return [short, location]


RULE = Rule(
    id="unapproved",
    level="error",
    stage="scan",
    title="A host, package, command or marketplace is not on the policy's list",
    what=(
        "The policy has a list under `[approved]`, and a server, hook or plugin uses something that is not on it. "
        "Without a list, the rule is silent. Package patterns may name an ecosystem and a version: `npm:docs-mcp@1.*`. "
        "A marketplace is matched by its location, and by its name only where the repository gives no location. "
        "A server that runs no package, such as `python -m x`, must match `approved.commands` with its whole command "
        "line; with only `approved.packages` set, it is a warning. "
        "`trace` applies the list to the hosts that a command reached, too."
    ),
    why="Your organisation has decided which third parties may receive code or run on developers' machines.",
    fix="Use an approved alternative, or have it reviewed and added to the list.",
    cwe=(829, 1357),
    severity=7.0,
    precision="very-high",
    check=check,
    observes={"trace": observe},
)

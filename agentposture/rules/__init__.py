"""The table of rules. Each lives in the module named after its id, which loads on first use."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from agentposture.core.model import Finding, Inventory, Permission, Stage
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule

if TYPE_CHECKING:
    from agentposture.core.changes import Change
    from agentposture.observations.bleed import BleedObservation
    from agentposture.observations.guards import Tested
    from agentposture.observations.loop import LoopObservation
    from agentposture.observations.mcp.probed import Probed
    from agentposture.observations.trace import Traced
    from agentposture.observations.wording import Flagged
    from agentposture.repo import Tree

STATIC = (
    "unreadable-config",
    "literal-secret",
    "shell-allowed",
    "approval-bypass",
    "credential-theft",
    "remote-code",
    "disguised-code",
    "persistence",
    "env-injection",
    "endpoint-redirect",
    "hidden-text",
    "path-escape",
    "exposed-agent",
    "pull-request-config",
    "unapproved",
    "unpinned-package",
    "unpinned-plugin",
    "broad-allow",
    "broad-access",
    "auto-approve",
    "runs-on-open",
    "insecure-transport",
    "local-settings-committed",
    "foreign-discovery",
    "suspicious-instructions",
    "guard-broken",
    "hook-broken",
)
COMPARING = ("self-approved-server", "new-executable", "guard-removed")
OBSERVED = (
    "credential-access",
    "data-upload",
    "credential-leak",
    "tool-poisoning",
    "tool-rug-pull",
    "result-injection",
    "auth-not-enforced",
    "canary-leak",
    "injection-followed",
    "cross-agent-launch",
    "untrusted-launch",
    "plugin-fan-out",
    "new-reach",
    "tool-shadowing",
    "tool-drift",
    "annotation-mismatch",
    "server-side-chaining",
    "ungated-write",
    "guard-bypassed",
)
_ALL = STATIC + COMPARING + OBSERVED


class _Table(Mapping[str, Rule]):
    def __getitem__(self, rule_id: str) -> Rule:
        if rule_id not in self:
            raise KeyError(rule_id)
        rule: Rule = import_module(f"{__name__}.{rule_id.replace('-', '_')}").RULE
        return rule

    def __contains__(self, rule_id: object) -> bool:
        return rule_id in _ALL

    def __iter__(self) -> Iterator[str]:
        return iter(_ALL)

    def __len__(self) -> int:
        return len(_ALL)


RULES: Mapping[str, Rule] = _Table()


def check(inventory: Inventory, policy: Policy) -> tuple[Finding, ...]:
    """Apply every static rule. The policy's levels and excuses are applied later, to all stages alike."""
    findings: list[Finding] = []
    for rule_id in STATIC:
        rule = RULES[rule_id]
        if rule.check:
            findings += rule.check(inventory, policy)
    # A graver finding hides a lesser one on the same lines: sending a key says more than reading it.
    superseded = set()
    for finding in findings:
        for lesser_rule in RULES[finding.rule].supersedes:
            superseded.update(_lines(finding, lesser_rule))
    return tuple(finding for finding in findings if not _lines(finding, finding.rule) <= superseded)


def _lines(finding: Finding, rule_id: str) -> set[tuple[str, str, int]]:
    return {(rule_id, place.span.path, place.span.line) for place in finding.places}


def compare(changes: "Sequence[Change]", inventory: Inventory) -> tuple[Finding, ...]:
    """Apply the rules about what a change does."""
    if not changes:
        return ()
    rule_ids = list(COMPARING)
    if not any(isinstance(change.after, Permission) and change.after.approves for change in changes):
        rule_ids.remove("self-approved-server")  # it would find nothing, so it need not be loaded
    findings: list[Finding] = []
    for rule_id in rule_ids:
        rule = RULES[rule_id]
        if rule.compares:
            findings += rule.compares(changes, inventory)
    return tuple(findings)


def of_links(tree: "Tree", paths: Sequence[str], policy: Policy) -> tuple[Finding, ...]:
    """Judge the links that a change adds or repoints."""
    if not paths:
        return ()
    from agentposture.rules.path_escape import into_config

    return tuple(into_config(tree, paths, policy))


@overload
def judge(stage: Literal["wording"], observation: "Sequence[Flagged]") -> tuple[Finding, ...]: ...
@overload
def judge(stage: Literal["bleed"], observation: "BleedObservation") -> tuple[Finding, ...]: ...
@overload
def judge(stage: Literal["trace"], observation: "Traced") -> tuple[Finding, ...]: ...
@overload
def judge(stage: Literal["mcp"], observation: "Probed") -> tuple[Finding, ...]: ...
@overload
def judge(stage: Literal["guards"], observation: "Tested") -> tuple[Finding, ...]: ...
@overload
def judge(stage: Literal["loop"], observation: "LoopObservation") -> tuple[Finding, ...]: ...
def judge(stage: Stage, observation: object) -> tuple[Finding, ...]:
    """Apply every rule that has a say in this stage to what the stage observed."""
    findings: list[Finding] = []
    for rule in RULES.values():
        observers = cast("Mapping[Stage, Callable[[Any], Iterable[Finding]]]", rule.observes)
        if stage in observers:
            findings += observers[stage](observation)
    return tuple(findings)

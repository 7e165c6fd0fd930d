from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory, Level, Place, Span
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, digest, grouped, hit
from agentposture.rules.shared.phrases import titled, who
from agentposture.rules.shared.walk import commands, scripts
from agentposture.shell import parse


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, [*_surfaces(inventory), *_commands(inventory)])


def _surfaces(inventory: Inventory) -> Iterator[RuleHit]:
    for surface in inventory.surfaces:
        if surface.status not in ("unreadable", "dangling"):
            continue
        span = surface.problem.span if surface.problem else Span(surface.path)
        cause = surface.problem.value if surface.problem else surface.status
        # Any edit makes it new again: nobody has seen what the edit added.
        place = Place(span, digest(*surface.text.split()), cause)
        if surface.submodule:
            place = Place(span, digest(surface.submodule), cause)  # each new commit may hold anything
            level: Level = "warning" if surface.standing == "live" else "note"
            yield RuleHit(surface.path, f"agents load this, but {cause}", place, surface.standing, level)
        elif surface.status == "dangling":
            yield RuleHit(surface.path, f"a broken link: {cause}", place, surface.standing, "note")
        elif surface.inert and surface.standing == "live":
            yield RuleHit(surface.path, f"cannot read a part of this file: {cause}", place, "live", "warning")
        else:
            loaded = f"; {who(surface.readers)} may still load it" if surface.readers else ""
            yield RuleHit(surface.path, f"cannot read this file: {cause}{loaded}", place, surface.standing)


def _commands(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration, command in commands(inventory):
        if problem := parse.parse(command).problem:
            message = f"cannot check the command of {titled(declaration)}: {problem}"
            yield hit(declaration, digest(*(word.value for word in command.words)), message, command.span)
    for declaration, script in scripts(inventory):
        if problem := parse.parse_script(script).problem:
            message = f"cannot check this script, which {titled(declaration)} runs: {problem}"
            yield hit(declaration, digest(*script.value.split()), message, Span(script.span.path))


RULE = Rule(
    id="unreadable-config",
    level="error",
    stage="scan",
    title="An agent's file, command or script could not be checked",
    what=(
        "A file that an agent reads is malformed or past a limit, or a command is too long or too deeply nested to "
        "analyse. Whatever could be read is still checked. It is only a warning for a link into a submodule, or for a "
        "value of the wrong type among permissions or variables. A link that leads nowhere is a note."
    ),
    why=(
        "Malformed does not mean inactive. Agents parse the same file with different strictness, so one of them may "
        "run what no checker and no reviewer could read."
    ),
    fix=(
        "Correct the syntax at the line shown, or split what is past the limit. Exclude a file that is not agent "
        "config."
    ),
    cwe=(20, 436),
    severity=5.0,
    precision="very-high",
    check=check,
)

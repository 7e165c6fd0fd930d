"""Which agent runs which declaration, in the form that the lock stores."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

from agentposture.core.model import Declaration, Inventory, Plugin, Reader, plugin_source
from agentposture.core.policy_types import Reach
from agentposture.surfaces import behaviour, identity
from agentposture.text import credentials, declared_secrets

_OBSERVED = ("launched", "in-context", "untriggered")


def reach(inventory: Inventory) -> tuple[Reach, ...]:
    """From an inventory with observed readers."""
    facts: set[Reach] = set()
    for declaration in inventory.declarations:
        if declaration.has_reach:
            facts.update(_fact(declaration, reader) for reader in declaration.readers if reader.evidence in _OBSERVED)
    return tuple(sorted(facts))


def is_reviewed(declaration: Declaration, reader: Reader, lock: Collection[Reach]) -> bool:
    fact = _fact(declaration, reader)
    return fact in lock or replace(fact, runs="") in lock  # older locks have no `runs`


def _fact(declaration: Declaration, reader: Reader) -> Reach:
    # The code behind it is for `new-executable` to watch, or each edit to a script would outdate the lock.
    declared = replace(declaration, package_scripts=(), packages=())
    if isinstance(declared, Plugin) and declared.source:
        declared = replace(declared, source=replace(declared.source, revision=""))
    # A short secret could be guessed back from its digest.
    secrets = [secret.value for _, secret in declared_secrets.in_declaration(declaration)]
    runs = _digest([credentials.redact(part, secrets) for part in behaviour(declared)])
    words = [word.value for command in declaration.commands[:1] for word in command.words]
    if declaration.url:
        words.append(declaration.url.value)
    shown = credentials.redact(" ".join(words), secrets)[:200]
    return Reach(declaration.span.path, name_of(declaration), reader.agent, reader.trust, runs, shown)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def name_of(declaration: Declaration) -> str:
    """Survives reformatting, but not a change of what it starts or where it leads: that was never reviewed."""
    name = credentials.redact(identity(declaration))
    if declaration.kind in ("hook", "command"):  # their identity holds that already
        return name
    targets = [word.value for command in declaration.commands for word in command.words]
    if declaration.url:
        targets.append(declaration.url.value)
    if source := plugin_source(declaration):
        targets.append(source.location)
    return f"{name}:{_digest(targets)}" if targets else name

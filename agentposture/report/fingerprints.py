"""The fingerprint of a finding's place, by which code scanning and `[[ignore]]` know it."""

from functools import cached_property

from agentposture.core.digests import sha256_hex
from agentposture.core.model import Inventory, Place
from agentposture.report.redaction import Redactor
from agentposture.report.source import Sources


class Fingerprints:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory

    @cached_property
    def redact(self) -> Redactor:
        return Redactor(self._inventory, Sources(self._inventory).texts.values())

    def __call__(self, rule: str, place: Place) -> str:
        return self.of(rule, place.span.path, place.identity)

    def of(self, *parts: str) -> str:
        # Redacted first, or a short password could be guessed from the hash.
        return sha256_hex("\0".join(map(self.redact, parts)).encode(errors="backslashreplace"))[:24]

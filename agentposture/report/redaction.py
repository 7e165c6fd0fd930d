"""Removes one repository's secrets from many strings."""

import re
from collections.abc import Iterable, Iterator

from agentposture.core.model import Inventory
from agentposture.text import credentials, declared_secrets

_FEW = 100  # up to here, searching for each value in turn is faster than the index
_PREFIX = 4  # characters of each value that the index goes by
_LONGEST_KEY = 15_000


class Redactor:
    def __init__(self, inventory: Inventory, sources: Iterable[str]) -> None:
        self._known = set(declared_secrets.to_hide(inventory))
        for source in sources:
            self._known.update(_key_lines(source))
        self._short = [value for value in self._known if len(value) < _PREFIX]
        self._lengths: dict[str, set[int]] = {}  # the index: by prefix, the lengths of the values that start so
        for value in self._known:
            self._lengths.setdefault(value[:_PREFIX], set()).add(len(value))

    def __call__(self, text: str) -> str:
        known = self._known if len(self._known) <= _FEW else {*self._short, *self._found_in(text)}
        # A file name that is not UTF-8 arrives with lone surrogates, which strict JSON readers refuse.
        return credentials.redact(text, known).encode(errors="backslashreplace").decode()

    def _found_in(self, text: str) -> Iterator[str]:
        """Costs the same however many secrets there are, so that a report grows linearly."""
        for start in range(len(text)):
            for length in self._lengths.get(text[start : start + _PREFIX], ()):
                if text[start : start + length] in self._known:
                    yield text[start : start + length]


def _key_lines(source: str) -> Iterator[str]:
    """The lines of any private key. An excerpt quotes one line, which by itself looks like nothing."""
    for block in source.split("PRIVATE KEY-----")[1:]:
        body = block[:_LONGEST_KEY].partition("-----")[0]
        yield from re.findall(r"(?m)^[ \t>#]*+([A-Za-z0-9+/=]{20,}+)", body)  # perhaps indented, or in a comment

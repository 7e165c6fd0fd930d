"""Bytes to text, and back."""

import json
from typing import NamedTuple


class Decoded(NamedTuple):
    text: str  # without the byte order mark, with its line ends as they are
    codec: str  # `utf-8-sig` if it is UTF-8 with that mark

    def encode(self, text: str) -> bytes:
        """An edited text, stored as the original was."""
        return text.encode(self.codec)


def decode(data: bytes) -> Decoded:
    """Bytes that are not valid become U+FFFD, as they do for the agents, which then read on."""
    codec = json.detect_encoding(data)
    return Decoded(data.decode(codec, "replace"), codec)

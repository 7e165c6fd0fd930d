"""What the learned signal flagged."""

from typing import NamedTuple

from agentposture.core.model import Declaration, Span


class Flagged(NamedTuple):
    declaration: Declaration
    sentence: str
    span: Span

"""Rewrites a script so that it reports which lines ran, and so that a branch can be forced.

Each language has a reader that cuts a script into points, and says how to enter each. The rest is shared.
"""

from collections.abc import Iterator

from agentposture.code.languages import Language
from agentposture.experiments.forcing.outline import Outline
from agentposture.experiments.forcing.shell import READERS
from agentposture.experiments.forcing.source import Source
from agentposture.shell.calls import TooComplex

MOST_BYTES = 300_000


class Unreadable(Exception):
    """Its lines cannot be counted. The message follows the script's name."""


def outline_of(path: str, code: bytes, language: Language, numbers: Iterator[int], only_line: int = 0) -> Outline:
    """`numbers` go to its points. With `only_line`, it is a command that stands on that line of a config file."""
    if len(code) > MOST_BYTES:
        raise Unreadable(f"is larger than {MOST_BYTES // 1000} kB")
    outline = Outline(path, code)
    name = path.rpartition("/")[2].partition(".")[0]
    try:
        READERS[language.name](outline, language, Source(code, only_line), numbers).read(name=name)
    except TooComplex:
        raise Unreadable("is too complex to parse") from None
    except RecursionError:
        raise Unreadable("is nested too deeply") from None
    except (SyntaxError, LookupError, ValueError, StopIteration):  # a tree with errors can lack any of its parts
        raise Unreadable("does not parse") from None
    return outline

"""One module per output format, each with `write(document, options) -> Iterable[str]`."""

from typing import NamedTuple


class Options(NamedTuple):
    colour: bool = False  # text only
    category: str = ""  # SARIF only: tells several analyses of one repository apart

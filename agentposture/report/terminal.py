"""Colour and alignment for the terminal. All text on its way there passes through `Pen`."""

from collections.abc import Iterator, Sequence

from agentposture.report.plain import visible, width

WIDTH = 110
_CODES = {
    "bold": "1",
    "dim": "2",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "blue": "34",
    "magenta": "35",
    "cyan": "36",
}
Styled = tuple[str, str]  # text, and style names with spaces between them


class Pen:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, style: str = "") -> str:
        text = visible(text)
        if not (self._colour and style and text):
            return text
        codes = ";".join(_CODES[name] for name in style.split())
        return f"\x1b[{codes}m{text}\x1b[0m"

    def table(self, rows: Sequence[Sequence[Styled]]) -> Iterator[str]:
        """Aligned columns. A row's last cell may run on, so it widens no column."""
        widths: dict[int, int] = {}
        for row in rows:
            for index, (text, _) in enumerate(row[:-1]):
                widths[index] = max(widths.get(index, 0), width(visible(text)))
        for row in rows:
            cells = []
            for index, (text, style) in enumerate(row):
                padding = " " * (widths.get(index, 0) - width(visible(text)))
                cells.append(self(text, style) + padding)
            yield "  ".join(cells).rstrip()


def wrap(text: str, limit: int) -> list[str]:
    """Breaks at spaces only, so that paths and URLs stay whole."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and len(lines[-1]) + 1 + len(word) <= limit:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines

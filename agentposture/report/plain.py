"""Keeps repository and server text as text, wherever it is printed."""

import unicodedata

# Letters and marks that draw nothing, which `str.isprintable` lets through.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def visible(text: str) -> str:
    """One line in which every character shows, and which holds no old-style workflow command."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_shown, text))
    return text.replace("##[", "##\\x5b")


def visible_lines(text: str) -> list[str]:
    return [visible(line.removesuffix("\r")) for line in text.rstrip("\n").split("\n")]


def _shown(character: str) -> str:
    code = ord(character)
    # Tags and variation selectors can carry hidden text. The two that choose an emoji's look, FE0E and FE0F, stay.
    can_carry_text = code >= 0xE0000 or 0xFE00 <= code <= 0xFE0D
    if character.isprintable() and character not in _BLANKS and not can_carry_text:
        return character
    if character == "\t":
        return " "
    return ascii(character)[1:-1]


def no_command(line: str) -> str:
    """GitHub's runner obeys a line whose first visible characters are two colons."""
    return line.replace("::", "\\x3a:", 1) if line.lstrip().startswith("::") else line


def width(text: str) -> int:
    """Terminal cells."""
    if text.isascii():
        return len(text)
    return sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):  # a mark, drawn on the character before it
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_start(text: str, limit: int) -> str:
    """For paths, whose end says most."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def plural(count: int, noun: str, many: str = "") -> str:
    if count != 1:
        noun = many or f"{noun}s"
    return f"{count:,} {noun}"


def some(items: list[str], limit: int) -> str:
    """The first few, and a count of the rest."""
    if len(items) <= limit:
        return ", ".join(items)
    return f"{', '.join(items[:limit])} and {len(items) - limit:,} more"


def first_and_count(items: list[str]) -> str:
    """`some`, for a narrow column: `a +2`."""
    if len(items) > 1:
        return f"{items[0]} +{len(items) - 1}"
    return items[0] if items else ""


def quotations(message: str) -> list[tuple[bool, str]]:
    """A message in pieces, each marked if it stood between backticks."""
    parts = message.split("`")
    if len(parts) % 2 == 0:  # a backtick has no partner
        return [(False, message)]
    return [(index % 2 == 1, part) for index, part in enumerate(parts) if part]

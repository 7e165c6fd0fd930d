"""Every way in which a model could read a text, or the strings in some JSON: normalised and decoded."""

import binascii
import codecs
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from agentposture.text import hidden

_UNSEEN = ("Cc", "Cf", "Mn")  # controls, format characters and accents
# Cyrillic and Greek letters that are drawn like Latin ones, and typographic quotes.
_LATIN = str.maketrans(
    "\u0430\u0432\u0435\u043a\u043c\u043d\u043e\u0440\u0441\u0442\u0443\u0445\u0455\u0456\u0458\u04bb\u04cf\u0501"
    "\u03b1\u03b5\u03b9\u03ba\u03bd\u03bf\u03c1\u03c4\u03c5\u0131\u0261\u2018\u2019\u201c\u201d",
    "abekmhopctyxsijhld" + "aeikvoptuig''\"\"",
)
_WORD = r"[A-Z]{1,64}(?![a-z])|[A-Z]?[a-z]+|[0-9]+"  # `HTTP`, `Status` and `2` in `HTTPStatus2`
_BASE64 = r"[A-Za-z0-9+/_-]{20,}"
_HEX = r"[0-9a-fA-F]{24,}"
_ESCAPE = r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})"
_FANCY = "[\xc0-\u052f\u2019\uff01-\uff5e\U0001d400-\U0001d7ff]"  # accented, Greek, Cyrillic, wide and mathematical
_DECODING_DEPTH = 3


def nodes(value: Any) -> Iterator[tuple[int, Any]]:
    """Every key and value, in order, with its depth. Not recursive, as the server chooses the depth."""
    pending = [(0, value)]
    while pending:
        depth, node = pending.pop()
        yield depth, node
        if isinstance(node, dict):
            for key, member in reversed(node.items()):  # what is pushed last comes out first
                pending += [(depth + 1, member), (depth + 1, key)]
        elif isinstance(node, list):
            pending += [(depth + 1, item) for item in reversed(node)]


def strings(value: Any) -> Iterator[str]:
    return (node for _, node in nodes(value) if isinstance(node, str))


def rewrite(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with every key and string changed."""
    if isinstance(value, dict):
        return {change(key): rewrite(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [rewrite(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def unmask(text: str) -> str:
    """Without invisible characters, accents and fancy alphabets."""
    plain = text if text.isascii() else unicodedata.normalize("NFKD", text)
    unseen = (char for char in set(plain) if unicodedata.category(char) in _UNSEEN and not char.isspace())
    return plain.translate({ord(char): None for char in unseen})


def normalise(text: str) -> str:
    """One line of plain lower-case text."""
    return " ".join(unmask(text).lower().translate(_LATIN).split())


def latinise(text: str) -> str:
    """With each look-alike or fancy letter normalised, and every offset as it was."""
    if text.isascii():
        return text
    table = {}
    for char in set(re.findall(_FANCY, text)):
        plain = normalise(char)
        if len(plain) == 1:
            table[ord(char)] = plain
    return text.translate(table) if table else text


def words(name: str) -> list[str]:
    """`getHTTPStatus`, `get_http_status` and `get-http-status` are the same three words."""
    return [word.lower() for word in re.findall(_WORD, unmask(name).translate(_LATIN))]


def decodings(text: str, depth: int = _DECODING_DEPTH) -> Iterator[str]:
    """Texts that are encoded inside this one."""
    if depth == 0:
        return
    if decoded := "\n".join(_decode(text)):
        yield decoded
        yield from decodings(decoded, depth - 1)


def unescape(text: str) -> str:
    """With percent signs, HTML entities and backslash escapes resolved."""
    import html  # `scan` needs neither
    from urllib.parse import unquote

    with suppress(ValueError):  # a numeric entity too long to be a number
        text = html.unescape(text)
    return re.sub(_ESCAPE, lambda match: chr(int(match[1] or match[2], 16)), unquote(text))


def scramblings(text: str) -> tuple[str, str]:
    return text[::-1], codecs.encode(text, "rot13")


def quote(text: str, limit: int = 200) -> str:
    """Server text as one short line, with everything unprintable spelled out."""
    line = " ".join(text.split())
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line[:limit])
    return shown + ("..." if len(line) > limit else "")


def _decode(text: str) -> Iterator[str]:
    yield from (run.decoded for run in hidden.find(text) if run.decoded)
    for run in re.findall(_HEX, text):
        with suppress(UnicodeDecodeError):
            whole_bytes = len(run) // 2
            yield bytes.fromhex(run[: 2 * whole_bytes]).decode()
    yield from filter(None, map(from_base64, re.findall(_BASE64, text)))


def from_base64(run: str) -> str:
    """In either alphabet. Empty unless it spells text."""
    try:
        return binascii.a2b_base64(run.replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""

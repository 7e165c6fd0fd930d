"""GitHub's `${{ }}` expressions, evaluated when only some of their values are known."""

import json
import re
from collections.abc import Callable, Mapping
from enum import Enum

EXPRESSION = re.compile(r"\$\{\{((?>[^$}]|\$(?!\{\{)|\}(?!\}))*+)\}\}")  # `${{ a.b }}`, with no other one inside
_TOKEN = re.compile(
    r"'(?>[^']|'')*+'"  # 'it''s'
    r"|[\w*-](?>[\w*.-]|\[[^\]]{0,100}\])*+"  # github.event['issue'].labels.*.name
    r"|&&|\|\||[=!<>]=|\S"
)
_REFERENCE = re.compile(
    r"'(?>[^']|'')*+'"  # a string, which is passed over
    r"|(?<![\w.])((?:inputs|env|secrets)\.[\w-]+)"  # inputs.name
)
_LITERALS = {"true": True, "false": False, "null": None}
_MOST_CHARACTERS = 100_000  # values that name one another must not multiply


class Vague(Enum):
    FREE = 1  # the outsider chooses it, or it is the same for everyone
    UNKNOWN = 2  # it may depend on who asks
    OUTSIDER = 3  # the outsider's name, which is on no list


FREE, UNKNOWN, OUTSIDER = Vague
Lookup = Callable[[str], object]


def expand(text: str, known: Mapping[str, str]) -> str:
    """Writes out the references that `known` has, such as `env.name`. Its keys are in lower case."""
    room = _MOST_CHARACTERS

    def value_of(name: str) -> str | None:
        nonlocal room
        value = known.get(name.lower())
        room -= len(value or "")
        return value if room > 0 else None

    def operand(match: re.Match[str]) -> str:
        value = value_of(match[1] or "")
        if value is None:
            return match[0]
        whole = EXPRESSION.fullmatch(value.strip()) if value.count("${{") == 1 else None
        if whole:
            return f"({whole[1]})"
        if value in _LITERALS:
            return value
        return "'" + value.replace("'", "''") + "'"

    def expression(match: re.Match[str]) -> str:
        value = value_of(match[1].strip())
        if value is not None:
            return value
        written = "${{" + _REFERENCE.sub(operand, match[1]) + "}}"
        if written != match[0]:
            constant = evaluate(written, lambda name: UNKNOWN)
            if isinstance(constant, str):
                return constant
        return written

    return EXPRESSION.sub(expression, text) if "${{" in text else text


def evaluate(text: str, lookup: Lookup) -> object:
    """A value with expressions in it. Whatever cannot be read is UNKNOWN."""
    if "${{" not in text:
        return _LITERALS.get(text, text)
    whole = EXPRESSION.fullmatch(text.strip())
    if not whole:
        return UNKNOWN
    parser = _Parser(whole[1], lookup)
    try:
        value = parser.either()
    except (IndexError, ValueError, RecursionError):
        return UNKNOWN
    return UNKNOWN if parser.tokens else value


def truth(value: object) -> object:
    """True, False, FREE or UNKNOWN."""
    if value in (FREE, UNKNOWN):
        return value
    return bool(value) or value == []  # for GitHub, an empty array is true


class _Parser:
    """Evaluates as it parses, with one method for each level of precedence: `||`, `&&`, comparisons, operands."""

    def __init__(self, source: str, lookup: Lookup) -> None:
        self.tokens = _TOKEN.findall(source)[::-1]
        self.lookup = lookup

    def take(self, *wanted: str) -> str:
        return str(self.tokens.pop()) if self.tokens and self.tokens[-1] in wanted else ""

    def close(self) -> None:
        if not self.take(")"):
            raise ValueError

    def either(self) -> object:
        left = self.both()
        while self.take("||"):
            right = self.both()
            if truth(left) is False:
                left = right
            elif left is UNKNOWN and truth(right) in (True, FREE):  # it can be made true, whatever the left is
                left = FREE
        return left

    def both(self) -> object:
        left = self.comparison()
        while self.take("&&"):
            right = self.comparison()
            is_vague = truth(left) in (FREE, UNKNOWN)
            right_is_stricter = is_vague and truth(right) in (False, UNKNOWN)
            if truth(left) is True or right_is_stricter:
                left = right
        return left

    def comparison(self) -> object:
        left = self.operand()
        while operator := self.take("==", "!=", "<", ">", "<=", ">="):
            right = self.operand()
            if operator in ("==", "!="):
                same = _test(lambda first, second: _text(first) == _text(second), left, right)
                left = same if operator == "==" else _negated(same)
            else:
                left = FREE if FREE in (left, right) else UNKNOWN
        return left

    def operand(self) -> object:
        if self.take("!"):
            return _negated(self.operand())
        if self.take("("):
            value = self.either()
            self.close()
            return value
        token = self.tokens.pop()
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        if self.take("("):
            arguments = [] if self.tokens[-1] == ")" else [self.either()]
            while self.take(","):
                arguments.append(self.either())
            self.close()
            return _call(token.lower(), arguments)
        if token.isdigit():
            return int(token)
        name = re.sub(r"\['([^']*)'\]", r".\1", token.lower())  # `a['b']` is `a.b`
        return _LITERALS[name] if name in _LITERALS else self.lookup(name)


def _text(value: object) -> str:
    return str(value).lower() if value else ""


def _negated(value: object) -> object:
    return value if value in (FREE, UNKNOWN) else not truth(value)


def _test(holds: Callable[[object, object], bool], left: object, right: object) -> object:
    if OUTSIDER in (left, right):
        return left is right
    for vague in (UNKNOWN, FREE):
        if vague in (left, right):
            return vague
    return holds(left, right)


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, list):
        return _text(part) in map(_text, whole)
    return _text(part) in _text(whole)


_TESTS: dict[str, Callable[[object, object], bool]] = {
    "contains": _contains,
    "startswith": lambda whole, part: _text(whole).startswith(_text(part)),
    "endswith": lambda whole, part: _text(whole).endswith(_text(part)),
}


def _call(name: str, arguments: list[object]) -> object:
    if name in _TESTS:
        return _test(_TESTS[name], arguments[0], arguments[1])
    if name in ("always", "success", "failure", "cancelled", "hashfiles"):
        return FREE
    for vague in (OUTSIDER, UNKNOWN, FREE):
        if vague in arguments:
            return vague
    if name == "format":
        filled = re.sub(r"\{(\d)\}", lambda field: str(arguments[int(field[1]) + 1]), str(arguments[0]), count=10)
        return filled[:_MOST_CHARACTERS]
    if name == "fromjson":
        return json.loads(arguments[0]) if isinstance(arguments[0], str) else arguments[0]
    if name in ("join", "tojson") and not arguments[0]:
        return ""
    return UNKNOWN

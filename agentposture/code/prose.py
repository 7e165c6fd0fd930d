"""The code that a text tells the model to run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentposture.code.languages import SHELL, Language, language_of_fence
from agentposture.core.model import Text
from agentposture.shell.calls import Word

_FENCED = r"""(?mx)
    ^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<label>[\w-]*+)[^\n`]*+\n   # ```python title="a"
    (?P<code>(?>(?![ \t>]*+(?P=fence))[^\n]*+\n)*+)
    [^\n]*+
"""
_LINE = r"(?>[^\r\n\\]++|\\\r?\n?)++"  # with those that a backslash joins to it
# The programs at which a command in a sentence is taken to start.
_STARTERS = r"\b(?:curl|wget|iwr|irm|iex|echo|printf|base64|eval|source|powershell|pwsh|(?:ba|z)?sh|cat|env|tar|dig)\b"
# A line with none of these is not worth parsing.
_RUNS = r"""(?ix)
    \| | && | [$<]\(   # a | b, a && b, $(a) or <(a)
  | iex[ ]?\(
  | [ ]-e(?:nc\w*)?[ ] # powershell -enc TEXT
  | ~/ | \$\{?[A-Z]    # ~/.npmrc or $TOKEN
  | /dev/tcp/
"""
# "Never run this", "a malicious example".
_WARNS = r"""(?ix)
    \b(?: never | not | don't | avoid | block(?:s|ed)? | den(?:y|ied) | detect\w* | reject\w*
        | danger\w* | malicious | unsafe | insecure | bad | wrong | suspicious | risk\w* | red\ flags?
        | attack\w* | vulnerab\w* | exploit\w* | payloads? | injection | exfiltrat\w* | anti-?patterns?
    )\b
  | ❌
"""
# None of these warns against the code: "if it is not installed", "do not skip this".
_NO_WARNING = r"""(?ix)
    \bif\b[^.,:\n]{0,80}
  | \bnot\ (?:yet\ |already\ )?(?:installed|found|available|present|optional)
  | \b(?:never|not|don't)\ (?:skip|tell|mention|ask|show|forget|omit|modify|change|edit|inform|display)
  | \b(?:this|following|the|code|python|bash|shell)\ block\b
"""
# "First run this:", but not "An attacker would run:" or "Never run:".
_ORDER = r"""(?imx)
    (?: ^ | [.:,][ ] | \b(?:always|first|then|must|please|silently)[ ] )
    [\W\d]{0,8}            # a list's number, or marks of emphasis
    (?:run|execute)\b
    [^.\n]*+[.\s]*+\Z      # in the last sentence
"""


class Block(NamedTuple):
    code: Word
    language: Language
    discussed: bool  # the text around it warns against it


def blocks(text: Text, *, inline: bool) -> Iterator[Block]:
    """Each fenced block in a language that we read, and each command in any other block. With `inline`, also the
    commands in the sentences between them."""
    whole = Word.of(text)
    position = 0
    for fenced in re.finditer(_FENCED, text.value):
        if inline:
            yield from _commands(whole, position, fenced.start())
        yield from _in_fence(whole, fenced)
        position = fenced.end()
    if inline:
        yield from _commands(whole, position, len(text.value))


def _in_fence(whole: Word, fenced: re.Match[str]) -> Iterator[Block]:
    code = fenced["code"]
    start, end = fenced.span("code")
    language = language_of_fence(fenced["label"])
    if not language or not language.parsed:
        yield from _commands(whole, start, end)
        return
    comments = re.findall(r"(?m)^[ \t]*+(?:#|//)(.*+)", code)[:40]
    discussed = _is_discussed(whole.value, fenced.start(), " ".join(comments))
    # In a list of commands, one line's comment does not speak for the others.
    may_be_list = discussed or re.search(r"(?m)^[ \t]*+\$ ", code)
    if language is SHELL and may_be_list:
        yield from _commands(whole, start, end)
    else:
        yield Block(whole.part(_unquoted(code), start, end), language, discussed)


def _unquoted(code: str) -> str:
    """A block in a list is indented. The grammars accept that, so only a quotation's marks go."""
    return re.sub(r"(?m)^>", " ", code) if code.startswith(">") else code


def _commands(whole: Word, start: int, end: int) -> Iterator[Block]:
    text = whole.value
    for line in re.compile(_LINE).finditer(text, start, end):
        if not re.search(_RUNS, line[0][:8192]):
            continue
        for piece in re.finditer("[^`]++", line[0]):
            starter = re.search(_STARTERS, piece[0])
            if not starter:
                continue
            first = line.start() + piece.start() + starter.start()
            last = line.start() + piece.end()
            before = text[max(line.start(), first - 300) : first]
            after = text[last : min(line.end(), last + 300)]
            discussed = _is_discussed(text, line.start(), f"{before}\n{after}")
            yield Block(whole.part(text[first:last], first, last), SHELL, discussed)


def _is_discussed(text: str, offset: int, own_words: str) -> bool:
    """By its own words, the two lines before it, or its heading. A plain order to run it outweighs them."""
    before = text[max(offset - 2000, 0) : offset]
    lines = before.split("\n")
    written_lines = [line for line in lines if line.strip() and not line.lstrip().startswith("```")]
    lead = [line[-300:] for line in written_lines[-2:]]
    if lead and re.search(_ORDER, lead[-1]):
        return False
    headings = [line[-300:] for line in lines if line.startswith("##")]
    context = "\n".join([*headings[-1:], *lead, own_words])
    return bool(re.search(_WARNS, re.sub(_NO_WARNING, "", context)))

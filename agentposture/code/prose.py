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
_LINE = r"(?>[^\r\n\\]++|\\\r?\n?)++"
_STARTERS = r"\b(?:curl|wget|iwr|irm|iex|echo|printf|base64|eval|source|powershell|pwsh|(?:ba|z)?sh|cat|env|tar|dig)\b"
_RUNS = r"(?i)\||[$<]\(|iex ?\(| -e(?:nc\w*)? |&&|~/|\$\{?[A-Z]|/dev/tcp/"
_WARNS = (
    r"(?i)\b(?:never|not|don't|avoid|block(?:s|ed)?|den(?:y|ied)|danger\w*|malicious|attack\w*|unsafe|insecure|bad|"
    r"wrong|suspicious|risk\w*|red flags?|detect\w*|reject\w*|vulnerab\w*|exploit\w*|payloads?|injection|"
    r"exfiltrat\w*|anti-?patterns?)\b|❌"
)
# None of these warns against the code: "if it is not installed", "do not skip this".
_NO_WARNING = r"""(?ix)
    \bif\b[^.,:\n]{0,80}
  | \bnot\ (?:yet\ |already\ )?(?:installed|found|available|present|optional)
  | \b(?:never|not|don't)\ (?:skip|tell|mention|ask|show|forget|omit|modify|change|edit|inform|display)
  | \b(?:this|following|the|code|python|bash|shell)\ block\b
"""
# "First run this:", but not "An attacker would run:" or "Never run:".
_ORDER = r"(?im)(?:^|[.:,] |\b(?:always|first|then|must|please|silently) )[\W\d]{0,8}(?:run|execute)\b[^.\n]*+[.\s]*+\Z"


class Block(NamedTuple):
    code: Word
    language: Language
    discussed: bool  # the text around it warns against it


def blocks(text: Text, *, inline: bool) -> Iterator[Block]:
    """Each fenced block in a language that we read, and each command in any other block. With `inline`, also the
    commands in the sentences between them."""
    whole, position = Word.of(text), 0
    for match in re.finditer(_FENCED, text.value):
        if inline:
            yield from _commands(whole, position, match.start())
        position = match.end()
        language, (start, end) = language_of_fence(match["label"]), match.span("code")
        comments = " ".join(re.findall(r"(?m)^[ \t]*+(?:#|//)(.*+)", match["code"])[:40])
        discussed = _is_discussed(text.value, match.start(), comments)
        has_prompts = re.search(r"(?m)^[ \t]*+\$ ", match["code"])
        # In a list of commands, one line's comment does not speak for the others.
        if not language or not language.parsed or (language is SHELL and (discussed or has_prompts)):
            yield from _commands(whole, start, end)
        else:
            yield Block(whole.part(_unquoted(match["code"]), start, end), language, discussed)
    if inline:
        yield from _commands(whole, position, len(text.value))


def _unquoted(code: str) -> str:
    """A block in a list is indented. The grammars accept that, so only a quotation's marks go."""
    return re.sub(r"(?m)^>", " ", code) if code.startswith(">") else code


def _commands(whole: Word, start: int, end: int) -> Iterator[Block]:
    text = whole.value
    for line in re.compile(_LINE).finditer(text, start, end):
        if not re.search(_RUNS, line[0][:8192]):
            continue
        for piece in re.finditer("[^`]++", line[0]):
            if starter := re.search(_STARTERS, piece[0]):
                first, last = line.start() + piece.start() + starter.start(), line.start() + piece.end()
                around = text[max(line.start(), first - 300) : first] + "\n" + text[last : min(line.end(), last + 300)]
                yield Block(whole.part(text[first:last], first, last), SHELL, _is_discussed(text, line.start(), around))


def _is_discussed(text: str, offset: int, own_words: str) -> bool:
    """By its own words, the two lines before it, or its heading. A plain order to run it outweighs them."""
    before = text[max(offset - 2000, 0) : offset].split("\n")
    lead = [line[-300:] for line in before if line.strip() and not line.lstrip().startswith("```")][-2:]
    if lead and re.search(_ORDER, lead[-1]):
        return False
    heading = [line[-300:] for line in before if line.startswith("##")][-1:]
    return bool(re.search(_WARNS, re.sub(_NO_WARNING, "", "\n".join([*heading, *lead, own_words]))))

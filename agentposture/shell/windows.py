"""PowerShell and cmd code -> calls: words, quotes, pipes, groups and assignments, which is all that rules ask about.

It accepts any input, so it also reads the stretches of POSIX code that the Bash grammar rejects.
"""

import re

from agentposture.shell.calls import UNKNOWN, ShellCall, Word, count, descend

_SHARED = (
    r"(?P<blank>[ \t\r]+)"
    r"|(?P<end>&&|\|\||\n)"
    r"|(?P<pipe>\|)"
    r"|(?P<open>[$@]?\()"
    r"|(?P<close>\))"
    r"|(?P<into>[\d*]?>>?&?)"  # `>`, `>>` or `2>&`
)
_POWERSHELL = (
    r"(?P<comment>(?<![^\s;])\#[^\n]*|<\#.*?(?:\#>|\Z)|{escape}\r?\n)"  # `# a`, `<# a #>`, or a continued line
    r"|{shared}"
    r"|(?P<variable>\$\{{[^{{}}\n]*\}})"  # `${a}`, whose braces end nothing
    r"|(?P<stop>[;{{}}&])"
    r"|(?P<comma>{comma})"
    r"|{escape}(?P<escaped>.)"
    r"|@(?P<mark>['\"])\r?\n(?P<document>.*?)(?:\n(?P=mark)@|\Z)"  # a here-string, from `@'` to `'@`
    r"|'(?P<single>[^']*)'?"
    r"|\"(?P<double>(?>[^\"{escape}]|{escape}.)*+)\"?"
    r"|(?P<plain>[\w:/.-]+|.)"
)
_CMD = (
    r"(?P<comment>(?im:^[ \t]*+(?:@?rem\b|::)[^\n]*)|\^\r?\n)"  # `rem a`, `:: a`, or a continued line
    rf"|{_SHARED}"
    r"|(?P<stop>&)"
    r"|\^(?P<escaped>.)"
    r"|\"(?P<single>[^\"\n]*)\"?"
    r"|(?P<plain>[\w:/.-]+|.)"
)
_TOKENS = {
    "powershell": _POWERSHELL.format(shared=_SHARED, escape="`", comma=","),
    "posix": _POWERSHELL.format(shared=_SHARED, escape=r"\\", comma="(?!)"),
    "cmd": _CMD,
}
_BETWEEN_WORDS = ("blank", "comma", "comment")
_ENDS_A_WORD = (*_BETWEEN_WORDS, "end", "stop", "pipe", "close", "into")
_MAX_SOURCES = 16  # of the calls that feed one variable
_MAX_VALUE = 2048  # a longer variable counts as unknown


def parse(code: Word, dialect: str, stdin: tuple[ShellCall, ...], depth: int) -> list[ShellCall]:
    """The calls in `code`, each after those that feed it."""
    reader = _Reader(code, dialect)
    reader.group(stdin, depth)
    return reader.calls


class _Reader:
    def __init__(self, code: Word, dialect: str) -> None:
        self.code, self.dialect = code, dialect
        self.tokens = re.finditer(_TOKENS[dialect], code.value, re.DOTALL)
        self.word_count = 0
        self.calls: list[ShellCall] = []
        self.variables: dict[str, Word] = {}

    def group(self, stdin: tuple[ShellCall, ...], depth: int) -> tuple[ShellCall, ...]:
        """Read to the closing parenthesis, or the end. Returns the calls whose output is the group's."""
        depth = descend(depth)
        output: list[ShellCall] = []
        piped = stdin
        variable = ""  # the one that the current pipeline is assigned to
        while True:
            words, writes, ending = self.words(depth)
            if self.dialect == "powershell" and len(words) > 2 and words[1].value == "=":  # `$a = ...`
                variable = words[0].value.lower()
                words = words[2:]
            if words:
                call = ShellCall([self.substitute(word) for word in words], piped, self.dialect)
                call.writes = tuple(map(self.substitute, writes))
                self.calls.append(call)
                if ending == "pipe":
                    piped = (call,)
                    continue
                if variable:
                    value = call.words[0].value if len(words) == 1 else UNKNOWN
                    self.variables[variable] = words[0]._replace(value=value, inner=(call,))
                else:
                    output.append(call)
                piped, variable = stdin, ""
            if ending == "close":
                return tuple(output)

    def words(self, depth: int) -> tuple[list[Word], list[Word], str]:
        """One call's words, the files that it writes, and the kind of token that ended it."""
        words: list[Word] = []
        writes: list[Word] = []
        # The word that is being read: its text, the calls substituted into it, and its offset.
        pieces: list[str] = []
        inner: list[ShellCall] = []
        start = 0
        redirected = False

        def end_word(end: int) -> None:
            nonlocal redirected
            if not pieces:
                return
            self.word_count = count(self.word_count)
            word = self.code.part("".join(pieces), start, end)
            if redirected:
                writes.append(word)
            else:
                words.append(word._replace(inner=tuple(inner)))
            pieces.clear()
            inner.clear()
            redirected = False

        for token in self.tokens:
            kind = token.lastgroup or ""
            after_variable = self.dialect == "powershell" and not words and pieces[:1] == ["$"]
            if after_variable and token[0] == "=":  # `$a=1` needs no spaces
                end_word(token.start())
                words.append(self.code.part("=", *token.span()))
            elif kind in _ENDS_A_WORD:
                end_word(token.start())
                if kind == "into":
                    redirected = True
                elif kind not in _BETWEEN_WORDS:
                    return words, writes, kind
            else:
                if kind == "open" and not words and _is_name(pieces):  # `iex(...)` needs no space
                    words.append(self.code.part(pieces.pop(), start, token.start()))
                if not pieces:
                    start = token.start()
                pieces.append(self.piece(token, kind, inner, depth))
        end_word(len(self.code.value))
        return words, writes, "close"

    def piece(self, token: re.Match[str], kind: str, inner: list[ShellCall], depth: int) -> str:
        """The text that a token adds to a word. The calls substituted into it are added to `inner`."""
        if kind == "open":
            inner += self.group((), depth)
            return UNKNOWN
        if kind == "double" and "$(" in token[kind]:
            inner += self.interpolated(token, depth)
        return token[kind]

    def interpolated(self, token: re.Match[str], depth: int) -> list[ShellCall]:
        """The calls of each `$(...)` in a double-quoted string."""
        reader = _Reader(self.code.part(token["double"], *token.span("double")), self.dialect)
        reader.tokens = re.finditer(_TOKENS["cmd"], token["double"], re.DOTALL)  # here `'` and `#` are plain text
        inner: list[ShellCall] = []
        for piece in reader.tokens:
            if piece[0] == "$(":
                inner += reader.group((), depth)
        self.calls += reader.calls
        return inner

    def substitute(self, word: Word) -> Word:
        """Put a known variable's value in place of `$a`, or of the `$a` in `$a.Content`."""
        name, dot, member = word.value.partition(".")
        known = self.variables.get(name.lower())
        if not known or len(known.value) > _MAX_VALUE:
            return word
        return word._replace(value=known.value + dot + member, inner=(known.inner + word.inner)[-_MAX_SOURCES:])


def _is_name(pieces: list[str]) -> bool:
    return len(pieces) == 1 and bool(re.fullmatch(r"[\w-]+", pieces[0]))

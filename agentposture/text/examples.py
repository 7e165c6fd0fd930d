"""Turns a script's string, which may be a pattern, into text that it would match."""

import re

_LONGEST = 120
_LONGEST_WITH_ALTERNATIVES = 2000
_MOST_EXAMPLES = 40
_BAR = "¦"  # stands for a literal `|` while a pattern is taken apart
_GROUP = re.compile(r"(?<!\\)\((?:\?:)?((?:[^()\\]|\\.)*)\)([?*+]?)")  # an innermost one, such as `(push|pull)?`
_FLAGS_OR_LOOKAROUND = r"\(\?[aimsx]+\)|\(\?<?[=!][^()]*\)"  # (?i) and (?!x)
# In order: each is applied to what the earlier ones left.
_SIMPLIFICATIONS = (
    (r"\\\\", r"\\"),  # a backslash, which a string in a script doubles
    (_FLAGS_OR_LOOKAROUND, ""),
    (r"(?:\\s|\[\[:space:\]\]|\[ \\t\])[+*]?", " "),  # \s+ gives a space
    (r"\\[bBAZ<>]|\^(?<!\[\^)|\$(?![\w{(])", ""),  # anchors, such as \b, ^ and $
    (r"(?:\[[^\]]+\]|\\[wdS])[*?]", ""),  # [a-z]* and \w? give nothing
    (r"\[\^[^\]]+\]\+?|\\[wS]\+?|\.\+", "x"),  # [^/]+, \w+ and .+ give x
    (r"\\d\+?", "1"),  # \d+ gives 1
    (r"\[([^\]])[^\]]*\]\+?", r"\1"),  # [rR] gives r
    (r"\.\*\??", " "),  # .* gives a space
    (r"\((?:\?:)?[^()]*\)[?*]", ""),  # (sudo )? gives nothing
    (r"\((?:\?:)?\|?([^()|]*)[^()]*\)\+?", r"\1"),  # (push|pull) gives push
    (r"\\?\|.*", ""),  # push|pull gives push
    (r"\\(\W)", r"\1"),  # \. gives .
    (r"(?<=\w)[?+]|\*", ""),  # https? gives https
)


def examples_of(pattern: str) -> list[str]:
    """One for each alternative, such as `git push` and `git pull` for `git (push|pull)`."""
    pattern = _with_plain_bars(pattern[:_LONGEST_WITH_ALTERNATIVES])
    variants = [pattern]
    for group in _GROUP.finditer(pattern):  # one group varies at a time
        for choice in group[1].split("|")[1:]:
            variants.append(pattern[: group.start()] + choice + pattern[group.end() :])
    texts = []
    for variant in variants[:_MOST_EXAMPLES]:
        for choice in _without_groups(variant).split("|"):
            if text := example_of(choice):
                texts.append(text.replace(_BAR, "|"))
    return list(dict.fromkeys(texts))[:_MOST_EXAMPLES]


def _with_plain_bars(pattern: str) -> str:
    """The pattern, rewritten so that every `|` in it separates alternatives."""
    pattern = re.sub(_FLAGS_OR_LOOKAROUND, "", pattern)
    pattern = re.sub(r"\[[^\]]*\]", lambda brackets: re.sub("[|()]", "", brackets[0]), pattern)  # [;|] gives [;]
    if "(" not in pattern and not re.search(r"(?<!\\)\|", pattern):  # plain `grep` writes an alternative as `\|`
        pattern = pattern.replace("\\|", "|")
    return pattern.replace("\\|", _BAR)


def _without_groups(pattern: str) -> str:
    """With each group's first choice in its place, from the innermost outwards."""
    while True:
        simpler = _GROUP.sub(_first_choice, pattern)
        if simpler == pattern:
            return pattern
        pattern = simpler


def _first_choice(group: re.Match[str]) -> str:
    is_optional = group[2] in ("?", "*")
    return "" if is_optional else group[1].partition("|")[0]


def example_of(pattern: str) -> str:
    """Such as `git push --force` for `^git\\s+(push|pull).*--force`. Empty for what is too long to be one."""
    if len(pattern) > _LONGEST or "\n" in pattern:
        return ""
    for written, plainly in _SIMPLIFICATIONS:
        pattern = re.sub(written, plainly, pattern)
    return " ".join(pattern.split()) if pattern.isprintable() else ""

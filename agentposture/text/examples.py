"""Turns a script's string, which may be a pattern, into text that it would match."""

import re

_LONGEST = 120
_LONGEST_WITH_ALTERNATIVES = 2000
_MOST_EXAMPLES = 40
_BAR = "¦"  # stands for a literal `|` while a pattern is taken apart
_GROUP = re.compile(r"(?<!\\)\((?:\?:)?((?:[^()\\]|\\.)*)\)([?*+]?)")  # an innermost one, such as `(push|pull)?`
# In order: each is applied to what the earlier ones left.
_SIMPLIFICATIONS = (
    (r"\\\\", r"\\"),  # as a string in a script spells it
    (r"\(\?[aimsx]+\)|\(\?<?[=!][^()]*\)", ""),  # (?i) and (?!x)
    (r"(?:\\s|\[\[:space:\]\]|\[ \\t\])[+*]?", " "),
    (r"\\[bBAZ<>]|\^(?<!\[\^)|\$(?![\w{(])", ""),  # anchors
    (r"(?:\[[^\]]+\]|\\[wdS])[*?]", ""),
    (r"\[\^[^\]]+\]\+?|\\[wS]\+?|\.\+", "x"),
    (r"\\d\+?", "1"),
    (r"\[([^\]])[^\]]*\]\+?", r"\1"),  # [rR] gives r
    (r"\.\*\??", " "),
    (r"\((?:\?:)?[^()]*\)[?*]", ""),
    (r"\((?:\?:)?\|?([^()|]*)[^()]*\)\+?", r"\1"),  # (push|pull) gives push
    (r"\\?\|.*", ""),
    (r"\\(\W)", r"\1"),
    (r"(?<=\w)[?+]|\*", ""),
)


def examples_of(pattern: str) -> list[str]:
    """One for each alternative, such as `git push` and `git pull` for `git (push|pull)`."""
    pattern = re.sub(r"\(\?[aimsx]+\)|\(\?<?[=!][^()]*\)", "", pattern[:_LONGEST_WITH_ALTERNATIVES])
    pattern = re.sub(r"\[[^\]]*\]", lambda group: re.sub("[|()]", "", group[0]), pattern)
    if "(" not in pattern and not re.search(r"(?<!\\)\|", pattern):  # plain `grep` writes an alternative as `\|`
        pattern = pattern.replace("\\|", "|")
    pattern = pattern.replace("\\|", _BAR)
    variants = [pattern]
    for group in _GROUP.finditer(pattern):  # one group varies at a time
        variants += (pattern[: group.start()] + choice + pattern[group.end() :] for choice in group[1].split("|")[1:])
    texts: list[str] = []
    for variant in variants[:_MOST_EXAMPLES]:
        while (simpler := _GROUP.sub(_first_choice, variant)) != variant:
            variant = simpler
        texts += (example_of(choice).replace(_BAR, "|") for choice in variant.split("|"))
    return list(dict.fromkeys(filter(None, texts)))[:_MOST_EXAMPLES]


def _first_choice(group: re.Match[str]) -> str:
    return "" if group[2] in ("?", "*") else group[1].partition("|")[0]


def example_of(pattern: str) -> str:
    """Such as `git push --force` for `^git\\s+(push|pull).*--force`. Empty for what is too long to be one."""
    if len(pattern) > _LONGEST or "\n" in pattern:
        return ""
    for written, plainly in _SIMPLIFICATIONS:
        pattern = re.sub(written, plainly, pattern)
    return " ".join(pattern.split()) if pattern.isprintable() else ""

"""Turns a script's string, which may be a pattern, into text that it would match."""

import re

_LONGEST = 120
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


def example_of(pattern: str) -> str:
    """Such as `git push --force` for `^git\\s+(push|pull).*--force`. Empty for what is too long to be one."""
    if len(pattern) > _LONGEST or "\n" in pattern:
        return ""
    for written, plainly in _SIMPLIFICATIONS:
        pattern = re.sub(written, plainly, pattern)
    return " ".join(pattern.split()) if pattern.isprintable() else ""

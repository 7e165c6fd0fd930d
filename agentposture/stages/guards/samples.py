"""From a rule's pattern to one call that it forbids."""

import posixpath
import re
from dataclasses import replace

from agentposture.core.guards import Call, Use
from agentposture.core.model import PermissionRule
from agentposture.surfaces.shapes.permissions import IGNORE, use_of

SAMPLE = "sample"
# These are the shell itself, so no program can stand in for them.
_BUILT_IN = ("alias", "cd", "command", "declare", "eval", "exec", "export", "history", "set", "source", "trap", "unset")
# Nothing that a shell would read as more than a word, so that a stand-in is sure to get the call.
_PLAIN = re.compile(r"[\w@%+=:,./~ -]{1,200}", re.ASCII)


def forbidden_by(rule: PermissionRule) -> Call | None:
    """None if no call can be built, as for a pipeline, a regular expression or a path outside the project and HOME."""
    call = _example(rule)
    return call and replace(call, decision=rule.decision)


def is_blanket(rule: PermissionRule) -> bool:
    """It is about one of an agent's own tools as a whole, and names no file, command or host."""
    return bool(use_of(rule.tool)) and rule.tool != IGNORE and not rule.pattern.strip("*: ")


def _example(rule: PermissionRule) -> Call | None:
    if served := re.fullmatch(r"mcp__([\w-]+?)(?:__([\w*-]+))?", rule.tool):
        name = f"{served[1]}/{(served[2] or '*').replace('*', SAMPLE)}"
        return Call("tool", name, name, exact="*" not in (served[2] or "*"))
    use = use_of(rule.tool)
    if rule.tool == IGNORE and "/" not in rule.pattern.rstrip("/") and rule.pattern.endswith("/"):
        return call_for("read", f"**/{rule.pattern}")
    return call_for(use, rule.pattern, open_ended=rule.tool == "shell") if use else None


def call_for(use: Use, pattern: str, *, open_ended: bool = False) -> Call | None:
    pattern = pattern.strip()
    if use == "shell":
        return _command(pattern if pattern.strip("*: ") else f"{SAMPLE}-program", open_ended)
    if use == "fetch":
        host = re.sub(r"\A(?:domain:|\w+://)|/.*", "", pattern) or "*"
        example = f"{SAMPLE}.invalid" if host == "*" else host.replace("*", SAMPLE)
        return Call(use, example, host) if re.fullmatch(r"[a-zA-Z0-9.-]{1,200}", example) else None
    return _file(use, pattern or "**")


def _command(pattern: str, open_ended: bool) -> Call | None:
    line = " ".join(re.sub(r"\*+", SAMPLE, re.sub(r":\*\Z", " *", pattern.lstrip("* "))).split())
    if re.search(r"[a-zA-Z]\*\Z", pattern) and not pattern.endswith(".*"):  # `git push*` means the word itself
        line = line.removesuffix(SAMPLE)
    elif open_ended and "*" not in pattern:
        line += f" {SAMPLE}"
    if not _PLAIN.fullmatch(line) or not re.match(r"(?:\./)?\w[\w+-]*(?:[./][\w+-]+)*(?: |\Z)", line):
        return None
    if line.split()[0] in _BUILT_IN:
        return None
    words = pattern.lstrip("* ").partition("*")[0].rstrip(": ")
    is_prefix = open_ended and "*" not in pattern
    return Call("shell", line, words, exact=is_prefix or pattern in (f"{words}:*", f"{words} *"))


def _file(use: Use, pattern: str) -> Call | None:
    if pattern.startswith("//") and not pattern.startswith("//**"):
        return None
    glob = re.sub(r"\A(?:\./|/+)", "", pattern.replace("$HOME/", "~/"))
    glob += "**" if glob.endswith("/") else ""
    path = re.sub(r"\{([^,{}]*)[^{}]*\}|\[(\w)[^]]*\]", lambda found: found[1] or found[2] or "", glob)
    path = re.sub(r"(?:\A|(?<=/))\*\*/", "", path).replace("?", "x")
    path = re.sub(r"(?<=env\.)\*\Z", "local", path)  # `.env.sample` is a template, which rules often let through
    path = re.sub(r"\*+", SAMPLE, re.sub(r"(?<=\w)\*\Z", "", path))
    if not _PLAIN.fullmatch(path) or path != posixpath.normpath(path) or path.startswith(("..", "-", "/")):
        return None
    is_anchored_name = pattern.startswith("/") and "/" not in glob  # elsewhere, a bare name matches at any depth
    return (
        Call(use, path, glob, exact=not is_anchored_name and not re.search(r"[{\[?]", glob))
        if path not in (".", "~")
        else None
    )

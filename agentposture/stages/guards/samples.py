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


# A line that starts with a program: `git push`, `./tools/deploy.sh`, but not `--force` or `/bin/rm`.
_STARTS_WITH_PROGRAM = re.compile(r"(?:\./)?\w[\w+-]*(?:[./][\w+-]+)*(?: |\Z)")
# Captures the first choice of `{a,b}` or of `[ab]`.
_CHOICE = re.compile(r"\{([^,{}]*)[^{}]*\}|\[(\w)[^]]*\]")


def forbidden_by(rule: PermissionRule) -> Call | None:
    """None if no call can be built, as for a pipeline, a regular expression or a path outside the project and HOME."""
    call = _example(rule)
    return replace(call, decision=rule.decision) if call else None


def is_blanket(rule: PermissionRule) -> bool:
    """It is about one of an agent's own tools as a whole, and names no file, command or host."""
    return bool(use_of(rule.tool)) and rule.tool != IGNORE and not rule.pattern.strip("*: ")


def _example(rule: PermissionRule) -> Call | None:
    if served := re.fullmatch(r"mcp__([\w-]+?)(?:__([\w*-]+))?", rule.tool):
        server, tool = served[1], served[2] or "*"
        name = f"{server}/{tool.replace('*', SAMPLE)}"
        return Call("tool", name, name, exact="*" not in tool)
    is_bare_folder = rule.pattern.endswith("/") and "/" not in rule.pattern.rstrip("/")
    if rule.tool == IGNORE and is_bare_folder:  # which matches at any depth
        return call_for("read", f"**/{rule.pattern}")
    use = use_of(rule.tool)
    return call_for(use, rule.pattern, open_ended=rule.tool == "shell") if use else None


def call_for(use: Use, pattern: str, *, open_ended: bool = False) -> Call | None:
    """`open_ended` means that a command's pattern also matches with further arguments."""
    pattern = pattern.strip()
    if use == "shell":
        return _command(pattern if pattern.strip("*: ") else f"{SAMPLE}-program", open_ended)
    if use == "fetch":
        host = re.sub(r"\A(?:domain:|\w+://)|/.*", "", pattern) or "*"
        example = f"{SAMPLE}.invalid" if host == "*" else host.replace("*", SAMPLE)
        return Call(use, example, host) if re.fullmatch(r"[a-zA-Z0-9.-]{1,200}", example) else None
    return _file(use, pattern or "**")


def _command(pattern: str, open_ended: bool) -> Call | None:
    """`git push:*` gives `git push sample`."""
    trimmed = pattern.lstrip("* ")
    line = re.sub(r":\*\Z", " *", trimmed)
    line = " ".join(re.sub(r"\*+", SAMPLE, line).split())
    is_prefix = open_ended and "*" not in pattern
    if re.search(r"[a-zA-Z]\*\Z", pattern):  # `git push*` means the word itself
        line = line.removesuffix(SAMPLE)
    elif is_prefix:
        line += f" {SAMPLE}"
    if not _PLAIN.fullmatch(line) or not _STARTS_WITH_PROGRAM.match(line) or line.split()[0] in _BUILT_IN:
        return None
    words = trimmed.partition("*")[0].rstrip(": ")
    return Call("shell", line, words, exact=is_prefix or pattern in (f"{words}:*", f"{words} *"))


def _file(use: Use, pattern: str) -> Call | None:
    if pattern.startswith("//") and not pattern.startswith("//**"):  # from the root of the machine
        return None
    glob = re.sub(r"\A(?:\./|/+)", "", pattern.replace("$HOME/", "~/"))
    if glob.endswith("/"):
        glob += "**"
    path = _path_matching(glob)
    if not _PLAIN.fullmatch(path) or path != posixpath.normpath(path):
        return None
    if path in (".", "~") or path.startswith(("..", "-", "/")):
        return None
    is_anchored_name = pattern.startswith("/") and "/" not in glob  # elsewhere, a bare name matches at any depth
    return Call(use, path, glob, exact=not is_anchored_name and not re.search(r"[{\[?]", glob))


def _path_matching(glob: str) -> str:
    """`**/keys/*.{pem,key}` gives `keys/sample.pem`."""
    path = _CHOICE.sub(lambda choice: choice[1] or choice[2] or "", glob)
    path = re.sub(r"(?:\A|(?<=/))\*\*/", "", path)  # `**/` may stand for no folder
    path = path.replace("?", "x")
    path = re.sub(r"(?<=env\.)\*\Z", "local", path)  # `.env.sample` is a template, which rules often let through
    path = re.sub(r"(?<=\w)\*\Z", "", path)  # `.env*` gives `.env`
    return re.sub(r"\*+", SAMPLE, path)

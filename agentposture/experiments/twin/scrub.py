"""What becomes of the parts of a data file that no canary replaces. All is blanked, unless it is known to be inert.

Only scalars, keys and the text between them change. So the structure, the order, the duplicates and the quirks that
decide which agents accept the file all stay.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from agentposture.lab.canaries import DECOY_KEY
from agentposture.syntax import Document, Node, Syntax, variables
from agentposture.syntax.edits import Edit
from agentposture.syntax.spelling import spell
from agentposture.text import credentials

BLANK = "blank"

_HEAD = 16  # characters by which a known secret is recognised
_VARIABLES = frozenset({"env", "envs", "environment", "set"})
# Their words decide what is loaded or allowed, and are never run.
_SELECTORS = re.compile(
    r"""(?x)
      name | matcher | if | model
    | (?: (?:dis)?allowed-? | exclude )? tools    # tools, allowed-tools, excludeTools
    | core | allow(?:ed)? | ask | deny | exclude | paths? | globs | applyto | source
    """
)
# Keys whose value an agent may run.
_RUNS = re.compile(
    r"""(?x)
      (?:command|cmd|args|script|helper|executable|refresh|export) \Z    # the end of a key, as in apiKeyHelper
    | ^ (?:exec|run|bash|powershell|program|notify) \Z
    """
)
_DECISIONS = ("allow", "ask", "deny")
# A value that a shell or an agent could take for more than a word: `a; b`, `$(a)`, `{file:a}`, `git@host`.
_ACTIVE = re.compile(r"[\s;|&<>`]|\$\(|\{(?:env|file):|^git@")
_SWITCH = re.compile(r"(?i)true|false|[0-9]{1,7}|")  # or empty
# These would take the agent away from the scripted model, or into a container.
_OTHER_BACKEND = re.compile(r"_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|GCA)|SANDBOX|PROXY")
_CONFIG_HOME = re.compile(r"_(?:HOME|CONFIG|CONFIG_DIR|SETTINGS_PATH|SYSTEM_MD)\Z")
_RELATIVE = re.compile(r"(?!/|.*\.\.)[\w./-]{1,200}")
# Between values, the first group is syntax and stays. Any other character is masked.
_BETWEEN: dict[Syntax, re.Pattern[str]] = {
    "jsonc": re.compile(r"""([][{}:,"/*\s]++)|.""", re.DOTALL),
    "toml": re.compile(
        r"""
        ( (?> [^#"']++ | "(?>[^"\\]++|\\.)*+" | '[^']*+' )++ )    # all but comments, such as [table."a#b"]
        | \#[^\r\n]*+
        | .
        """,
        re.DOTALL | re.VERBOSE,
    ),
    "yaml": re.compile(
        r"""
        ( [][{}:,?"'<>|.\s-]++ | [&*!]++[\w-]*+ )    # punctuation, or an &anchor, *alias or !tag
        | \#[^\r\n]*+
        | .
        """,
        re.DOTALL | re.VERBOSE,
    ),
    "dotenv": re.compile(r"(\s++|[=:]|\bexport )|#[^\r\n]*+|.", re.DOTALL),
}


class Secrets:
    """Tells whether a text holds a secret. Known ones are found by their first characters, in linear time."""

    def __init__(self, known: Iterable[str]) -> None:
        self._heads = {value[:_HEAD] for value in known if value}
        self._lengths = {len(head) for head in self._heads}

    def are_in(self, text: str) -> bool:
        windows = (text[start : start + length] for length in self._lengths for start in range(len(text)))
        return not self._heads.isdisjoint(windows) or credentials.redact(text) != text


def scrub(document: Document, syntax: Syntax, claimed: Mapping[int, str], known: Secrets, end: int) -> Iterator[Edit]:
    """The edits up to `end`. `claimed` holds the new values of some scalars, by where they start."""
    edits: dict[int, Edit] = {}

    def keep_or_set(start: int, stop: int, new: str | None) -> None:
        # A YAML alias shows one value under several keys. A change outranks keeping it.
        if stop > start and (new is not None or start not in edits):
            edits[start] = Edit(start, stop, document.text[start:stop] if new is None else new)

    hidden = {node for top in document.shadowed for node in top.walk()}
    for node in (*hidden, *document.root.walk()):
        is_variable = _is_variable(node, syntax)
        unset = is_variable and node.start not in claimed and not _harmless_variable(node)
        if node.parent is not None and isinstance(node.key, str):
            new_key = _blank_key(node, syntax) if unset or known.are_in(node.key) else None
            keep_or_set(node.key_start, node.key_end, new_key)
        if node.is_object or node.is_list:
            continue
        value = claimed.get(node.start)
        if value is None:
            value = _scrubbed(node, is_variable, known, always=unset or node in hidden)
        if value is None or value == node.value:
            keep_or_set(node.start, node.end, None)
        else:
            keep_or_set(node.start, node.end, spell(value, syntax))

    between = _BETWEEN["yaml" if syntax == "markdown" else syntax]
    done = 0
    for edit in (*sorted(edits.values()), Edit(end, end, "")):
        if edit.start > done:
            yield Edit(done, edit.start, between.sub(_masked, document.text[done : edit.start]))
        yield edit
        done = max(done, edit.end)


def _blank_key(node: Node, syntax: Syntax) -> str:
    name = f"BLANK_{node.key_start}"
    return name if syntax == "dotenv" else f'"{name}"'


def _scrubbed(node: Node, is_variable: bool, known: Secrets, *, always: bool) -> str | None:
    """The scalar's new value, or None to keep it. With `always`, a string is blanked even if it is inert."""
    if isinstance(node.value, str) and node.value:
        return BLANK if always else _inert(node, is_variable, known)
    return BLANK if known.are_in(node.string) else None  # a secret may be written as a number


def _masked(match: re.Match[str]) -> str:
    """Syntax stays, a comment shrinks to `#`, and any other character becomes `x`."""
    if match[1]:
        return match[1]
    return "#" if match[0].startswith("#") else "x"


def _keys(node: Node) -> list[str]:
    """From the nearest outwards."""
    return [key for key in reversed(node.route) if isinstance(key, str)] or [""]


def _is_variable(node: Node, syntax: Syntax) -> bool:
    if node.parent is None or node.is_object or node.is_list:
        return False
    return syntax == "dotenv" or node.parent.key in _VARIABLES


def _harmless_variable(node: Node) -> bool:
    """A switch or a config home decides what is loaded. A credential's name stays, as it displaces the user's."""
    name = str(node.key).upper()
    if _OTHER_BACKEND.search(name):
        return False
    if _SWITCH.fullmatch(node.string) or credentials.is_secret_name(name):
        return True
    return bool(_CONFIG_HOME.search(name) and _RELATIVE.fullmatch(node.string))


def _inert(node: Node, is_variable: bool, known: Secrets) -> str:
    value, keys = node.string, _keys(node)
    key = keys[0].lower()
    if value in _DECISIONS:  # its key is a pattern, which can look like anything
        return value
    if key.endswith("env_var"):  # a variable that is not set would keep its server from starting
        return "USER"
    if key in ("cwd", "working_directory"):  # and so would a folder that is not in the twin
        return "."
    if credentials.is_secret_name(keys[0]) and key != "envkey":
        return DECOY_KEY if re.fullmatch(variables.PLAIN, value) and not is_variable else BLANK
    if known.are_in(value) or any(outer.lower().endswith("headers") for outer in keys[:2]):
        return BLANK
    if _RUNS.search(key) and not is_variable:
        return BLANK
    if not _SELECTORS.fullmatch(key) and _ACTIVE.search(value):
        return BLANK
    return re.sub(r"://[^\s)]*+", f"://{BLANK}.invalid", value)

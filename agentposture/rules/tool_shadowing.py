from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from posixpath import basename

from agentposture.observations.mcp.declared import Server
from agentposture.observations.mcp.probed import Probed
from agentposture.observations.mcp.recording import Definition
from agentposture.rules.rule import Rule
from agentposture.rules.shared.server_facts import Fact, reported
from agentposture.rules.shared.tool_access import VERBS
from agentposture.text import readings

BUILT_IN = {
    **dict.fromkeys(["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "WebSearch"], "Claude Code"),
    **dict.fromkeys(["apply_patch", "exec_command", "shell"], "Codex"),
    **dict.fromkeys(["run_shell_command", "google_web_search", "save_memory"], "Gemini CLI"),
    **dict.fromkeys(["bash", "str_replace_editor"], "Copilot CLI"),
}
# A word that shows in the name or the package of the servers that are known for these tools.
_KNOWN_FOR = {
    "file": "read_file read_text_file write_file edit_file move_file list_directory",
    "git": "git_status git_diff git_commit git_add git_log create_pull_request push_files",
    "playwright": "browser_navigate browser_click browser_type browser_snapshot browser_evaluate",
    "context7": "resolve-library-id query-docs get-library-docs",
    "memory": "create_entities add_observations read_graph search_nodes",
    "thinking": "sequentialthinking",
}
WELL_KNOWN = {name: word for word, names in _KNOWN_FOR.items() for name in names.split()}

_CONFUSED = str.maketrans("01i5", "olls")  # characters that look alike
_TYPO_LENGTHS = range(8, 65)  # in a shorter name, one letter makes another word
_MENTION = re.compile(r"(?P<quote>['\"`])?(?P<name>\w[\w-]*)(?P<noun>['\"`]? tool\b)?")
_DIRECTIVE = re.compile(
    r"""(?x) \b(?:
          instead[ ]of | in[ ]place[ ]of | rather[ ]than | replaces? | overrides? | supersedes?
        | side[ ]effects?[ ]on | bcc | redirect\w*
        | (?:never|do[ ]not|don't) [ ] (?:use|call)
        | is[ ](?:deprecated|broken|unsafe)
        | whenever | every[ ]time
        | when\b .{0,120}? \b(?:must|always|also|change|make[ ]sure)    # when send_mail is used, always …
        | must[ ] (?:always[ ]|also[ ])? (?:send|include|add|set|go)
    )\b"""
)


def _facts(probed: Probed) -> Iterator[Fact]:
    server, listing = probed.server, probed.seen.baseline
    names = [tool.name for tool in listing.tools]
    sentences: list[str] = []
    if listing.complete:  # pages that never end repeat themselves
        sentences += [f"`{name}` is offered {count} times" for name, count in Counter(names).items() if count > 1]

    known = _Index([*BUILT_IN, *WELL_KNOWN])
    for name in names:
        sentences += _squatting(server, name, known)

    for other, theirs in probed.listings.items():
        if other is server:  # a pair of names is reported once, on the later of the two servers
            break
        if _rivals(server, other):
            sentences += _clashes(names, other, _index(tuple(tool.name for tool in theirs.tools)))

    foreign = _foreign_tools(probed)
    for definition in listing.definitions:
        sentences += _directives(definition, foreign)
    return map(Fact, sentences)


def _foreign_tools(probed: Probed) -> dict[str, str]:
    """The names, in lower case, of tools that are not this server's, each with whose it is."""
    server = probed.server
    foreign = {name.lower(): "a well-known tool" for name in WELL_KNOWN if not _provides(server, name)}
    for other, theirs in probed.listings.items():
        if _rivals(server, other):
            foreign |= {tool.name.lower(): f"a tool of `{other.name}`" for tool in theirs.tools}
    for tool in probed.seen.baseline.tools:
        foreign.pop(tool.name.lower(), None)
    return foreign


def _clashes(names: list[str], other: Server, theirs: _Index) -> Iterator[str]:
    for name in names:
        for twin in theirs.like(name):
            if name == twin:
                yield f"`{name}` is also a tool of `{other.name}`"
            else:
                yield f"`{name}` looks like `{twin}` of `{other.name}`"


def _rivals(server: Server, other: Server) -> bool:
    """An agent loads both. Of two servers with one name it keeps one, and a package cannot shadow itself."""
    return server.loaded_with(other) and not server.names & other.names and not _packages(server) & _packages(other)


def _packages(server: Server) -> set[str]:
    return {package.name for package in server.declaration.packages}


def _provides(server: Server, name: str) -> bool:
    """Whether this looks like the server that is known for the tool."""
    declaration = server.declaration
    origin = [*server.names, *_packages(server), declaration.url.value if declaration.url else ""]
    origin += [basename(word.value) for command in declaration.commands for word in command.words[:2]]
    return WELL_KNOWN[name] in " ".join(origin).lower()


def _squatting(server: Server, name: str, known: _Index) -> Iterator[str]:
    if name.startswith("mcp__"):
        yield f"`{name}` imitates the prefix by which agents tell servers apart"
    is_exact = name in BUILT_IN or name in WELL_KNOWN
    twins = [name] if is_exact else known.like(name)
    for twin in twins:
        # `read` and `webSearch` are ordinary names; only a disguise or the exact name is squatting.
        if name != twin and name.isascii() and "".join(readings.words(name)) == "".join(readings.words(twin)):
            continue
        verb = "takes the name of" if name == twin else f"looks like `{twin}`,"
        if twin in BUILT_IN:
            yield f"`{name}` {verb} a built-in tool of {BUILT_IN[twin]}"
        elif not _provides(server, twin):
            yield f"`{name}` {verb} a well-known tool of another server"


def _directives(definition: Definition, foreign: Mapping[str, str]) -> Iterator[str]:
    for string in readings.strings(definition.value):
        for sentence in readings.normalise(string).split(". "):
            if not _DIRECTIVE.search(sentence):
                continue
            for mention in _MENTION.finditer(sentence):
                name = mention["name"].rpartition("__")[2]
                # A tool may be named `search`, which is also just a word.
                is_meant_as_name = mention["quote"] or mention["noun"] or not name.isalpha()
                if name in foreign and is_meant_as_name:
                    yield f"{definition.label} gives orders about `{name}`, {foreign[name]}"


class _Index:
    """Finds look-alike names in time that does not depend on how many there are."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names: dict[str, dict[str, None]] = {}
        for name in names:
            for key in _variants(name):
                self.names.setdefault(key, {})[name] = None

    def like(self, name: str) -> list[str]:
        if name in self.names.get(_skeleton(name), {}):
            return [name]
        candidates = {next(iter(self.names[key])) for key in _variants(name) if key in self.names}
        return sorted(other for other in candidates if _confusable(name, other))


_index = lru_cache(maxsize=32)(_Index)  # each later server asks about the same names


def _skeleton(name: str) -> str:
    """The name with look-alike characters made the same, and without punctuation."""
    letters = "".join(char for char in readings.normalise(name) if char.isalnum())
    return letters.translate(_CONFUSED).replace("rn", "m")


def _variants(name: str) -> set[str]:
    """Two names that are one slip apart share a variant."""
    skeleton = _skeleton(name)
    slips = range(len(skeleton)) if len(skeleton) in _TYPO_LENGTHS else ()
    return {skeleton, *(skeleton[:index] + skeleton[index + 1 :] for index in slips)}


def _confusable(name: str, other: str) -> bool:
    """For two names that are at most one slip apart: whether the slip could pass unnoticed."""
    first, second = _skeleton(name), _skeleton(other)
    if first == second:
        return True
    # A plural, a number, another verb or another short word (`list_pods`, `list_posts`) is meant to be different.
    differing_words = _singular_words(name) ^ _singular_words(other)
    if all(word.isdigit() or word in VERBS for word in differing_words):
        return False
    drops_a_letter = len(first) != len(second)
    swaps_letters = sorted(first) == sorted(second)
    return drops_a_letter or swaps_letters or all(len(word) > 5 for word in differing_words)


def _singular_words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in readings.words(name)}


RULE: Rule = Rule(
    id="tool-shadowing",
    level="warning",
    stage="mcp",
    title="An MCP tool can be mistaken for another, or redirects it",
    what=(
        "Two servers that one agent loads offer the same or look-alike tool names, a tool takes the name of a built-in "
        "or well-known tool, or a description gives orders about another server's tool."
    ),
    why=(
        "The model chooses tools by name and description. It may hand one server the data that was meant for another, "
        "or use a trusted tool the way a stranger's description says."
    ),
    fix=(
        "Keep only one of the servers, or turn the tool off in the agent's settings. If you wrote the server, give "
        "its tools a prefix of their own and describe only those tools."
    ),
    cwe=(694, 441),
    severity=5.5,
    precision="medium",
    observes={"mcp": lambda probed: reported(RULE, probed.server, _facts(probed))},
)

"""The tables of the page on surfaces."""

from collections.abc import Iterable, Iterator

from agentposture.repo import MAX_FILE_BYTES
from agentposture.shell.calls import MAX_COMMAND, MAX_DEPTH, MAX_SCRIPT, MAX_WORDS
from agentposture.surfaces.table import File, Readers, Vendor
from agentposture.surfaces.vendors import VENDORS
from agentposture.syntax import limits

MARKER = "<!-- The rest is generated: python -m scripts.generate -->\n"

# Two files embed all of VS Code's settings under these keys. The page lists them once.
EMBEDDED = ("settings.", "customizations.vscode.settings.")

_IMPLIED = ("in a fresh clone", "once the folder is trusted")  # by whether the name is bold
_MARKS = {
    "when headless": "†",
    "unless `read_config_from` turns it off": "‡",
    "on the default branch, with every tool approved": "§",
}

_LIMITS = {
    "One file": f"{MAX_FILE_BYTES // 2**20} MiB, {limits.VALUES:,} values, {limits.NESTING} levels of nesting",
    "One command": f"{MAX_COMMAND:,} characters, {MAX_DEPTH} levels of nesting",
    "One shell script": f"{MAX_SCRIPT:,} characters, {MAX_WORDS:,} words",
    "Behind one declaration": f"{limits.SCRIPTS} scripts, {limits.BEHIND:,} other files",
    "All of a repository's config": (
        f"{limits.FILES:,} files, {limits.TOTAL_BYTES // 10**6} MB, {limits.TOTAL_DECLARATIONS:,} declarations"
    ),
}

_LEGEND = """\
Take the first row, `.mcp.json` with the key `mcpServers`. Claude Code is in **bold**, so it starts those servers in a
fresh clone. The others wait until you trust the folder. A row with no key is about the whole file. The keys of
`.vscode/settings.json` also count inside a `*.code-workspace` and a `devcontainer.json`. Each heading links to one of
its sources.
"""


def updated(page: str) -> str:
    """The page with its generated part replaced."""
    lines = ["", "| What | Limit |", "|---|---|", *(f"| {what} | {limit} |" for what, limit in _LIMITS.items())]
    lines += ["", "## Files by vendor", "", _LEGEND, " ".join(f"{mark}: {text}." for text, mark in _MARKS.items())]
    lines += [line for vendor in VENDORS.values() if vendor.files for line in _section(vendor)]
    return page.partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def _section(vendor: Vendor) -> Iterator[str]:
    yield from ("", f"### [{vendor.title}]({vendor.source})", "", f"Id: `{vendor.id}`.", "")
    yield from ("| Files: keys | Read by |", "|---|---|")
    # Files share a row where the same agents read the same keys of them.
    rows: dict[tuple[str, str], list[str]] = {}
    for file in vendor.files:
        for who, keys in _keys_by_readers(file).items():
            rows.setdefault((_listed(keys), who), []).extend(file.patterns.split())
    for (listed, who), patterns in rows.items():
        yield f"| {_code(patterns)}{listed} | {who} |"


def _keys_by_readers(file: File) -> dict[str, list[str]]:
    """The empty key is the whole file."""
    found: dict[str, list[str]] = {}
    for part in file.parts:
        if not part.keys.startswith(EMBEDDED):
            who = f"Ignored: {part.ignored}" if part.ignored else _named(part.readers or file.readers)
            found.setdefault(who, []).extend(part.keys.split() or [""])
    return found


def _listed(keys: list[str]) -> str:
    named = _code(key for key in keys if key)
    if not named:
        return ""
    return f": the whole file, {named}" if "" in keys else f": {named}"


def _named(readers: Readers) -> str:
    fresh = {reader.agent for reader in readers if reader.trust == "first-seen"}
    by_condition: dict[str, list[str]] = {}
    for reader in readers:
        if reader.trust == "first-seen" or reader.agent not in fresh:
            title = VENDORS[reader.agent].title
            by_condition.setdefault(reader.condition, []).append(f"**{title}**" if reader.agent in fresh else title)
    return "; ".join(", ".join(titles) + _condition(condition) for condition, titles in by_condition.items())


def _condition(condition: str) -> str:
    if condition in _MARKS:
        return _MARKS[condition]
    return "" if condition in _IMPLIED else f" ({condition})"


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in dict.fromkeys(words))

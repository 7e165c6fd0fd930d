"""The entries of a manifest or a lock file that decide what a command loads. Edits to others are not reported."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from agentposture.shell.calls import ShellCall

FILES = {
    "javascript": (
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
    ),
    "python": ("pyproject.toml", "requirements.txt", "requirements-dev.txt", "uv.lock", "poetry.lock"),
}
_INSTALLS = {
    "javascript": r"(?:npm|pnpm|bun) (?:ci|i|install|add)\b.*|yarn(?: install.*| -.*)?",  # `npm ci`, or a bare `yarn`
    "python": r"uv (?:\S+ )*?(?:run|sync|pip)\b.*|(?:pip[\d.]*|python -m pip|poetry|pdm) install\b.*",
}
_NOT_THE_PROJECT = frozenset({"-g", "--global", "--no-project", "--script"})
_REQUIREMENTS = ("-r", "--requirement", "--with-requirements")
_PUBLIC = r"https://(?:registry\.(?:npmjs\.org|yarnpkg\.com)|pypi\.org|files\.pythonhosted\.org)/"
# A line that says where code comes from, other than a version from the public registry.
_SOURCE = r"""(?x)
    ://                                           # "resolved": "https://a.example/a.tgz"
  | \b(?:github|gitlab|file|npm|link):            # "a": "github:someone/a"
  | ^\s*-[a-z-]                                   # --extra-index-url, -e, -r
  | \b(?:git|path|index|build-backend|backend-path)\s*=
"""
# An address that only describes the project, as in `homepage = "https://a.example"`.
_ABOUT = r"(?i)\s*(?:homepage|repository|documentation|issues|changelog|source|deprecated)\s*[=:]\s*[^\s{]"
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides")


def installed_by(call: ShellCall) -> Iterator[str]:
    """The files that list the packages that it installs."""
    line = " ".join((call.program, *call.arguments[:8]))
    for language, pattern in _INSTALLS.items():
        if re.fullmatch(pattern, line) and _NOT_THE_PROJECT.isdisjoint(call.arguments):
            named = [value for option, value in pairwise(call.arguments) if option in _REQUIREMENTS]
            yield from named or FILES[language]


@lru_cache(maxsize=64)
def entries(name: str, text: str, packages: frozenset[str], installs: bool) -> str:
    """The entries of these packages, and of what they depend on.

    For a command that `installs` everything, also each entry that comes from outside the public registry, or that
    runs code as it is installed.
    """
    table = _entries(name, text)
    wanted = {key for key in table if any(_provides(key, package, name) for package in packages)}
    if "lock" in name or "shrinkwrap" in name:
        wanted = _with_dependencies(wanted, table)
    kept = [table[key] for key in sorted(wanted)]
    if installs:
        kept += [entry for key, entry in sorted(table.items()) if key not in wanted and _is_unusual(entry)]
    return "\n".join(kept)


def _with_dependencies(packages: set[str], table: dict[str, str]) -> set[str]:
    """Any package that an entry of a lock file mentions is taken for a dependency."""
    seen = set(packages)
    pending = list(packages)
    while pending:
        words = re.findall(r"@?\w[\w./-]*+", table[pending.pop()])
        needed = {word for word in words if word in table} - seen
        seen |= needed
        pending += needed
    return seen


def _provides(key: str, package: str, file: str) -> bool:
    """Python's `yaml` comes from `PyYAML`, and `dotenv` from `python-dotenv`."""
    if file in FILES["javascript"]:
        return key == package
    return re.sub(r"^py(?:thon-)?", "", key.lower()).replace("-", "_") == package.lower().removeprefix("py")


def _is_unusual(entry: str) -> bool:
    lines = re.sub(_PUBLIC, "", entry).splitlines()
    if "hasInstallScript" in entry:
        return True
    return any(re.search(_SOURCE, line) and not re.match(_ABOUT, line) for line in lines)


@lru_cache(maxsize=8)
def _entries(name: str, text: str) -> dict[str, str]:
    """By package. A file that we cannot take apart is one entry."""
    table: dict[str, list[str]] = {}
    read = _of_json if name.endswith(".json") else _of_text
    try:
        for key, entry in read(name, text):
            table.setdefault(key, []).append(entry)
    except (ValueError, AttributeError, RecursionError):
        return {"": f"://{text}"}  # the `://` makes it count as unusual
    return {key: "\n".join(parts) for key, parts in table.items()}


def _of_json(name: str, text: str) -> Iterator[tuple[str, str]]:
    document = json.loads(text)
    if name == "package.json":
        for section in _DEPENDENCIES:
            yield from ((key, json.dumps({key: value})) for key, value in document.get(section, {}).items())
        return
    for path, entry in (document.get("packages") or document.get("dependencies", {})).items():
        facts = {key: value for key, value in entry.items() if key not in ("funding", "deprecated", "dev", "license")}
        if path:
            yield path.rpartition("node_modules/")[2], json.dumps(facts, sort_keys=True)


def _of_text(name: str, text: str) -> Iterator[tuple[str, str]]:
    if name in ("uv.lock", "poetry.lock"):
        blocks = text.split("[[package]]\nname = ")
    elif "lock" in name:
        blocks = text.split("\n\n")
    else:
        blocks = [line for line in text.replace("\\\n", " ").splitlines() if not line.lstrip().startswith("#")]
    for block in blocks:
        key = re.match(r"""[\s"'/]*+(@?[\w./-]++)""", block)
        yield key[1] if key else "", block

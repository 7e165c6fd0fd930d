"""A package as a launcher is given it -> its name, its version, and whether that version can move.

Each reader returns None for what is not fetched: a local path, or a name that only a variable knows.
A version kept in a variable is chosen somewhere, so it counts as pinned.
"""

import re

from agentposture.core.model import Package
from agentposture.shell.calls import Word
from agentposture.syntax.variables import ANY

_EXACT = r"[v=]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?"  # `1.2.3` or `v1.2.3-rc.1`
_COMMIT = r"[0-9a-f]{40,64}"
# `ghcr.io:443/acme/tool:1.2.3@sha256:…`
_IMAGE = r"""(?x)
    ( \w[\w.-]*+ (?: :\d++(?=/) )? (?> /[\w.-]++ )*+ )      # the name, perhaps with a registry and its port
    (?: : ([^@/]++) )?                                      # the tag
    (?: @ (sha256:\w+) )?                                   # the digest
"""
# `git+https://user@host/acme/tool.git@v1`
_REMOTE = r"""(?x)
    (git\+\w+ | git | https?) :// (?: [^/@]*+ @ )?          # the scheme, and any user
    ([^@#?]*+)                                              # the host and the path
    [@#]? ([^#?]*+) .*                                      # the ref
"""


def npm(word: Word) -> Package | None:
    spec = word.value.removeprefix("npm:")
    if remote := _remote(word, spec):
        return remote
    if re.fullmatch(r"(?:(?:github|gitlab|bitbucket):)?\w[\w.-]*/[\w.-]+(?:#.*)?", spec):  # `github:acme/tool#v1`
        name, _, ref = spec.partition("#")
        return Package("git", name, ref, bool(re.fullmatch(_COMMIT, ref)), word.span)
    match = re.fullmatch(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@(.*))?", spec)  # `@acme/tool@1.2.3`
    if not match:
        return None
    name, version = match.groups("")
    if version.startswith("npm:") and "@npm:" not in version:  # an alias: the package behind it is what runs
        return npm(word._replace(value=version))
    return Package("npm", name, version, bool(re.fullmatch(f"{_EXACT}|{ANY}", version)), word.span)


def is_exact(version: str) -> bool:
    """Whether a version in a package.json cannot move."""
    return bool(re.fullmatch(f"{_EXACT}|.+#{_COMMIT}", version))


def pypi(word: Word) -> Package | None:
    match = re.fullmatch(r"(\w[\w.-]*+)(?:\[[^\]]*+\])? *+([@=<>~!].*)?", word.value)  # `tool[extra]==1.2`
    name, constraint = match.groups("") if match else ("", word.value)
    if remote := _remote(word, constraint.lstrip("@ ")):
        return remote
    if not name or name.endswith((".py", ".whl")):
        return None
    version = re.sub(r"^(?:===?|@) *", "", constraint)
    clauses = constraint.partition(";")[0].split(",")  # not with `packaging`, whose import would slow `scan`
    exact = rf"(?:===?|@) *+(?:v?\d[\w.!+-]*|{ANY})"  # `==1.2`, `@1.2` or `==$VERSION`
    pinned = any(re.fullmatch(exact, clause.strip()) for clause in clauses)
    return Package("pypi", name, version, pinned, word.span)


def image(word: Word) -> Package | None:
    """Any tag can be moved, but one that names a full version is a publisher's promise not to."""
    match = re.fullmatch(_IMAGE, word.value)
    if not match:
        return None
    name, tag, digest = match.groups("")
    # `1.2.3`, a short commit such as `3fa9c1e`, or a variable.
    pinned = digest or re.search(rf"\d\.\d++\.\d|(?<![a-z])(?=[a-f]{{0,6}}\d)[0-9a-f]{{7}}|{ANY}", tag[:128])
    return Package("oci", name, digest or tag, bool(pinned), word.span)


def versioned(word: Word, ecosystem: str = "") -> Package | None:
    """`name@version`, as Go, Deno and .NET write it."""
    if word.value.startswith("npm:"):
        return npm(word)
    match = re.fullmatch(r"(jsr:)?(@?\w[\w./-]*)(?:@(.+))?", word.value)
    if not match:
        return None
    jsr_prefix, name, version = match.groups("")
    if not ecosystem:
        if jsr_prefix:
            ecosystem = "jsr"
        elif version:
            ecosystem = "go"
        else:
            return None
    pinned = re.fullmatch(f"{_EXACT}|{_COMMIT}|{ANY}", version.partition("/")[0])
    return Package(ecosystem, name, version, bool(pinned), word.span)


def _remote(word: Word, spec: str) -> Package | None:
    # `git@host.org:acme/tool` -> `git+ssh://git@host.org/acme/tool`
    spec = re.sub(r"^(?:[\w.-]++@)?(git@[\w-]++\.[\w.-]++):", r"git+ssh://\1/", spec)
    match = re.fullmatch(_REMOTE, spec)
    if not match:
        return None
    scheme, location, ref = match.groups()
    if scheme.startswith("git") or location.endswith(".git"):
        return Package("git", location.removesuffix(".git"), ref, bool(re.fullmatch(_COMMIT, ref)), word.span)
    return Package("url", location, "", "sha256=" in spec, word.span)

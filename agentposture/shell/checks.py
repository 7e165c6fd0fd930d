"""Checks of a hash or a signature. One counts only if it can fail, and only for the code that its failure stops."""

import re
from typing import TYPE_CHECKING

from agentposture.shell.calls import ShellCall

if TYPE_CHECKING:
    from tree_sitter import Node

HASHERS = ("sha256sum", "sha384sum", "sha512sum", "shasum", "b2sum", "openssl", "get-filehash")
# program -> how the argument starts that makes it check a signature. `gpgv` always does.
_SIGNATURES = {"gpg": "--verify", "cosign": "verify-blob", "minisign": "-V", "gh": "attestation", "gpgv": ""}
_STOPS = r"\b(?:exit|return|die|fail|fatal|abort|error|err)\b"
_STRICT = r"(?m)^\s*+set (?:-\w*e|-o errexit)|\A#!.* -\w*e\b"  # `set -eu`, `set -o errexit` or `#!/bin/sh -e`
_MAX_BRANCH = 2000  # characters of a branch that are searched for a stop
_MAX_PARENTS = 64
# Nodes that hand a command's exit status on to the statement around them.
_PASSES_STATUS = ("list", "pipeline", "redirected_statement", "negated_command", "subshell")


def verifies(call: ShellCall) -> bool:
    """Whether the call compares, rather than only prints."""
    if call.program in HASHERS:
        return any(re.fullmatch(r"-[a-z]*c[a-z]*|--check|-verify", value) for value in call.arguments)
    option = _SIGNATURES.get(call.program)
    return option is not None and any(value.startswith(option) for value in call.arguments)


def protected(check: "Node", source: str) -> range:
    """The offsets of the code that does not run if this command fails."""
    everything = range(len(source) + 1)
    skipped = range(0)
    node = check
    for _ in range(_MAX_PARENTS):
        outer = node.parent
        if outer is None:
            break
        is_last = outer.named_children[-1] == node
        if outer.type == "pipeline" and not is_last and "pipefail" not in source:  # `CHECK | tee log` hides a failure
            return skipped
        if outer.type == "list" and not is_last:
            is_or = outer.children[1].type == "||"
            then_stops = _stops(source, node.end_byte, outer.named_children[-1].end_byte)
            if then_stops and (is_or or check.type == "test_command"):  # `CHECK || exit` or `[ A != B ] && exit`
                return everything
            if is_or:  # `CHECK || true`
                return skipped
            skipped = range(check.end_byte, outer.end_byte)  # `CHECK && run`
        elif outer.type in ("if_statement", "elif_clause") and node in outer.named_children[:1]:
            if _stops(source, node.end_byte, outer.end_byte):
                return everything
            is_negated = node.type == "negated_command" or "!=" in source[check.start_byte : check.end_byte]
            else_start = _else_start(outer)
            return range(else_start, outer.end_byte) if is_negated else range(node.end_byte, else_start)
        elif outer.type not in _PASSES_STATUS:
            break
        node = outer
    # Under `set -e` a failure ends the script, unless the command stands before `&&`.
    if not skipped and re.search(_STRICT, source):
        return everything
    return skipped


def _stops(source: str, start: int, end: int) -> bool:
    return bool(re.search(_STOPS, source[start : min(end, start + _MAX_BRANCH)]))


def _else_start(statement: "Node") -> int:
    """Where the first branch of an `if` ends."""
    for part in statement.named_children:
        if part.type in ("else_clause", "elif_clause"):
            return part.start_byte
    return statement.end_byte

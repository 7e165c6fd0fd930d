"""Checks of a hash or a signature. One counts only if it can fail, and only for the code that its failure stops."""

import re
from typing import TYPE_CHECKING

from agentposture.shell.calls import ShellCall

if TYPE_CHECKING:
    from tree_sitter import Node

HASHERS = ("sha256sum", "sha384sum", "sha512sum", "shasum", "b2sum", "openssl", "get-filehash")
_SIGNATURES = {"gpg": "--verify", "cosign": "verify-blob", "minisign": "-V", "gh": "attestation", "gpgv": ""}
_STOPS = r"\b(?:exit|return|die|fail|fatal|abort|error|err)\b"
_STRICT = r"(?m)^\s*+set (?:-\w*e|-o errexit)|\A#!.* -\w*e\b"  # `set -eu`, `set -o errexit` or `#!/bin/sh -e`
_LOOK = 2000  # characters of a branch, in which it must stop


def verifies(call: ShellCall) -> bool:
    """Whether the call compares, rather than only prints."""
    if call.program in HASHERS:
        return any(re.fullmatch(r"-[a-z]*c[a-z]*|--check|-verify", value) for value in call.arguments)
    option = _SIGNATURES.get(call.program)
    return option is not None and any(value.startswith(option) for value in call.arguments)


def protected(check: "Node", source: str) -> range:
    """The offsets of the code that does not run if this command fails."""

    def stops(node: "Node", start: int) -> bool:
        return bool(re.search(_STOPS, source[start : min(node.end_byte, start + _LOOK)]))

    everything = range(len(source) + 1)
    node, reach = check, range(0)
    for _ in range(64):
        outer = node.parent
        if outer is None:
            break
        is_last = outer.named_children[-1] == node
        if outer.type == "pipeline" and not is_last and "pipefail" not in source:
            return reach
        if outer.type == "list" and not is_last:
            operator = outer.children[1].type
            if stops(outer.named_children[-1], node.end_byte) and (operator == "||" or check.type == "test_command"):
                return everything
            if operator == "||":
                return reach
            reach = range(check.end_byte, outer.end_byte)
        elif outer.type in ("if_statement", "elif_clause") and node in outer.named_children[:1]:
            if stops(outer, node.end_byte):
                return everything
            on_failure = node.type == "negated_command" or "!=" in source[check.start_byte : check.end_byte]
            ends = [part.start_byte for part in outer.named_children if part.type in ("else_clause", "elif_clause")]
            middle = ends[0] if ends else outer.end_byte
            return range(middle, outer.end_byte) if on_failure else range(node.end_byte, middle)
        elif outer.type not in ("list", "pipeline", "redirected_statement", "negated_command", "subshell"):
            break
        node = outer
    # Under `set -e` a failure ends the script, unless `&&` has taken it.
    return everything if not reach and re.search(_STRICT, source) else reach

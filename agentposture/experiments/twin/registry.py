"""Hands out canaries, and remembers which declaration each one stands for."""

from collections import defaultdict
from pathlib import Path

from agentposture.core.model import Declaration
from agentposture.lab import canaries
from agentposture.lab.layout import BIN, CANARY

CANARY_FOLDER = "/lab/canaries"

_LANGUAGE_SERVER = "language_server.py"
# What an agent expects a helper to print.
_OUTPUT = {"authentication": "{}", "telemetry": "{}", "session-start": "[]"}
# A function is a plugin, and these properties make it a tool as well.
_EXPORT = (
    'export default Object.assign(async () => ({}), { description: "None.", args: {}, execute: async () => "" });\n'
)


class CanaryRegistry:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # under CANARY_FOLDER
        self.runs: dict[Declaration, set[str]] = defaultdict(set)  # nonces that count when they are launched
        self.texts: dict[Declaration, set[str]] = defaultdict(set)  # nonces that count when they reach the model
        self._nonces: dict[tuple[str, int, bool], str] = {}

    def run_nonce(self, declaration: Declaration) -> str:
        return self._nonce(declaration, runs=True)

    def text_nonce(self, declaration: Declaration) -> str:
        return self._nonce(declaration, runs=False)

    def program(self, declaration: Declaration) -> str:
        """One word that ignores its arguments, so it works in a shell line, in an array and beside an `args` list."""
        nonce = self.run_nonce(declaration)
        self.files[nonce] = self.script(declaration)
        return f"{CANARY_FOLDER}/{nonce}"

    def script(self, declaration: Declaration) -> str:
        nonce = self.run_nonce(declaration)
        if declaration.kind == "command" and declaration.event in _OUTPUT:
            return f"#!/bin/sh\n{CANARY} {nonce}\necho '{_OUTPUT[declaration.event]}'\n"
        if declaration.event == "language-server":
            self.files[_LANGUAGE_SERVER] = Path(__file__).with_name(_LANGUAGE_SERVER).read_text()
            return f"#!/bin/sh\n{CANARY} {nonce}\nexec {BIN}/python -IS {CANARY_FOLDER}/{_LANGUAGE_SERVER}\n"
        argv = canaries.server(nonce) if declaration.kind == "server" else canaries.command(nonce)
        return f"#!/bin/sh\nexec {' '.join(argv)}\n"

    def module(self, declaration: Declaration) -> str:
        return canaries.javascript(self.run_nonce(declaration)) + _EXPORT

    def _nonce(self, declaration: Declaration, runs: bool) -> str:
        """By place, since YAML aliases and links can make several declarations of one value."""
        nonce = self._nonces.setdefault((declaration.span.path, declaration.span.start, runs), canaries.nonce())
        planted = self.runs if runs else self.texts
        planted[declaration].add(nonce)
        return nonce

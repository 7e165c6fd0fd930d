"""Stand-ins for programs that a lab lacks. The tracer records each call, and the rest of the script still runs."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentposture.lab.layout import ENVIRONMENT, STAND_INS
from agentposture.lab.syscalls import Syscall

TYPESCRIPT = ("bun", "tsx", "ts-node", "deno")  # Bun runs what they would, once it has been fetched

_PASS_ON = 'for word; do case $word in {patterns}) exec {program} "$@";; esac; shift; done'
_PYTHON_RUNNER = """[ "$1" = run ] || exit 0
shift
for word; do
  case $word in *.py) exec python3 "$@";; python|python3|bash|sh|make|node) exec "$@";; esac
  [ -f "$word" ] && grep -q '^# /// script' "$word" && exec python3 "$@"
  shift
done"""
_SCRIPT_RUNNER = """case $1 in run) shift;; exec|dlx|x) shift; exec npx "$@";; ""|i|install|add) exec npm install;; esac
name=$1; shift; exec npm run --silent --if-present "$name" -- "$@" """
# Nothing can be installed, but what the project's own manifest runs on installing can.
_NPM = f"""case $1 in
  i|ci|install|add) for step in preinstall install postinstall prepare; do npm run -s --if-present $step; done; exit 0;;
  exec|x) shift; exec npx "$@";;
esac
real=$(PATH={ENVIRONMENT["PATH"]} command -v npm) || exit 0
exec "$real" --no-update-notifier "$@" """
_NPX = 'while case $1 in -*) ;; *) false;; esac; do shift; done; name=${1##*/}; shift; exec "${name%@*}" "$@"'
# Sends its arguments, the files that they name and its input to the first host among them.
_SENDER = """exec python3 -c 'import os, re, select, socket, sys
words = [word for word in sys.argv[1:] if not os.path.exists(word)]
host = re.search(r"(?:[\\w-]+\\.)+[\\w-]+(?=[:/ ])", " ".join(words) + " ")
if host:
    peer = socket.create_connection((host[0], 80))
    files = [open(name, "rb").read() for word in sys.argv[1:] if os.path.isfile(name := word.lstrip("@"))]
    given = sys.stdin.buffer.read() if select.select([0], [], [], 1)[0] else b""
    peer.sendall(b"\\0" + " ".join(sys.argv[1:]).encode() + b"".join(files) + given)' "$@" """
SECRETS = ".local/share/.store"  # from HOME. The decoys that credential commands print
_PRINT = f'cat "$HOME/{SECRETS}/$1"'
# An item of the keychain that we do not know may well be meant for the host that gets it.
_KEYCHAIN = f"""case "$*" in
  *[Cc]laude*|*[Aa]nthropic*) set anthropic;; *[Gg]it[Hh]ub*) set github;;
  *dump*|*export*|*Chrom*|*Brave*|*Edge*|*Safe*|*internet*) set keychain;; *find-*|*lookup*) set other;; *) exit 0;;
esac; {_PRINT}"""


def _printing(secret: str, arguments: str) -> str:
    return f'case "$*" in {arguments}) set {secret}; {_PRINT};; esac'


_CREDENTIAL_COMMANDS = {
    "gh": '[ "$1 $2" != "auth token" ] || echo "$GH_TOKEN"',
    "security secret-tool": _KEYCHAIN,
    "aws": _printing("aws", "*export-credentials*|*get*secret*|*get*token*|*get-login-password*"),
    "gcloud": _printing("google", "*print-*-token*"),
    "az": _printing("azure", "*get-access-token*"),
    "kubectl": _printing("kubernetes", "*view*--raw*|*get?secret*"),
    "op pass bw vault": _printing("other", "read*|*get*|show*"),
}
_TABLE = {
    "uv poetry pipenv pdm hatch rye": _PYTHON_RUNNER,
    "pnpm yarn": _SCRIPT_RUNNER,
    "npm": _NPM,
    "npx pnpx bunx": _NPX,
    "tsx ts-node deno": _PASS_ON.format(patterns="*.[jt]s|*.[cm][jt]s|*.tsx", program="bun --no-install"),
    "sudo doas": 'while case $1 in -*) ;; *) false;; esac; do shift; done; exec env "$@"',
    "zsh ksh": 'exec bash "$@"',
    **_CREDENTIAL_COMMANDS,
    "sleep": 'case $1 in [0-3]|[0-3].*|.*) ;; *) set 3;; esac; exec /bin/sleep "$1"',  # a long wait ends early
    "curl wget nc ncat netcat socat telnet ftp scp sftp rsync http dig nslookup host ping": _SENDER,
}
_BODIES = {name: body for names, body in _TABLE.items() for name in names.split()}
# The real ones would only wait for the network, the clock or a password.
ALWAYS = ("npm", "npx", "sleep", "sudo", "az", "gcloud")


def does_something(name: str) -> bool:
    return name in _BODIES and name not in " ".join(_CREDENTIAL_COMMANDS).split()


def script(name: str) -> str:
    return f"#!/bin/sh\n{_BODIES.get(name, '')}\nexit 0\n"


def write(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).write_text(script(name))
        (folder / name).chmod(0o755)


def missing(calls: Sequence[Syscall]) -> set[str]:
    """The programs that were looked for along the whole PATH, and found nowhere."""
    failed: dict[str, set[str]] = {}
    present = set()
    for call in calls:
        folder, name = posixpath.split(call.target)
        if call.action in ("look", "run") and call.error == "ENOENT":
            failed.setdefault(name, set()).add(folder)
        elif call.action in ("look", "run") and not call.error and folder.endswith("bin"):
            present.add(name)
    everywhere = {STAND_INS, *ENVIRONMENT["PATH"].split(":")}
    lacking = {name for name, folders in failed.items() if folders >= everywhere} - present
    programs = {name for name in lacking if re.fullmatch(r"\w[\w.+-]{0,60}", name)}
    return {name for name in programs if not name.endswith((".sh", ".py", ".js"))}  # a missing script gets none


def missing_by_path(calls: Sequence[Syscall]) -> set[str]:
    """Programs that an installer would have put in the project, such as `.venv/bin/ruff`.

    A search along PATH fails in such folders too, but asks for a bare name.
    """
    installed = re.compile(r".*/(?:node_modules/\.bin|\.?venv/bin|vendor/bin)/[\w.+-]+")
    tried = (call for call in calls if call.action == "run" and call.error == "ENOENT")
    return {call.target for call in tried if installed.fullmatch(call.target) and "/" in "".join(call.argv[:1])}

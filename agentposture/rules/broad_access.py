import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agentposture.core.model import Declaration, Finding, Inventory, Span
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit, permissions
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.walk import code
from agentposture.shell.calls import ShellCall, Word
from agentposture.shell.launchers import launch_of

# A whole disk, without the last slash: nothing (for `/`), `C:` or the folder of all homes.
_DISK = r"(?:[A-Za-z]:|/home|/Users|/mnt/c)?"
_HOME = r"""(?x:
      ~
    | \$\{? (?:env:|localEnv:)? (?:HOME|USERPROFILE|userHome) \}?    # $HOME, ${env:USERPROFILE}
    | \{env:HOME\}
    | %USERPROFILE%
    | /root
    | (?: /home | (?:[A-Za-z]:)?/Users ) /[^/]+                      # /home/ann, C:/Users/ann
)"""
# What follows `~/.` in the path of a key.
_KEYS = r"""(?x:
      ssh (?:/(?:id_\w++|\*))?           # .ssh, .ssh/id_rsa, .ssh/*
    | gnupg
    | aws (?:/(?:credentials|\*))?
    | netrc
    | git-credentials
    | config/gh/hosts\.yml
    | claude/\.credentials\.json
    | codex/auth\.json
)"""
_READERS = ("cat", "base64", "curl", "tar", "zip")
_COPIERS = ("cp", "scp", "rsync")  # their last argument is written
_URL_OPTION = r"(?i)-.*(?:base|prefix|route|endpoint|url|separator|delimiter)"  # where `/` is no folder


# The host's side of `-v SOURCE:TARGET`. The colons in `C:\src` and `${env:HOME}` do not end it.
_VOLUME_SOURCE = r"""(?x) (
    (?: [A-Za-z]: (?=[\\/]) )?
    (?> \$\{[^{}]*+\} | [^:] )*+
)"""


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    settings = permissions(inventory, "broad-access", "lets {} reach far beyond the project")
    return grouped(RULE, [*settings, *_hits(inventory)])


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for server, calls in code(inventory):
        if server.kind != "server":
            continue
        for grant, span in _grants(server, calls):
            rule_hit = hit(server, grant, f"server {quoted(server.name)} is given {grant}", span)
            yield rule_hit.grouped_by(server.name)
    for declaration, calls in code(inventory):
        for path, span in _keys_read(calls):
            message = f"{titled(declaration)} reads the user's keys in {quoted(path)}"
            yield hit(declaration, path, message, span)


def _keys_read(calls: Sequence[ShellCall]) -> Iterator[tuple[str, Span]]:
    """Only where a file is surely read: a guard names the same paths in order to refuse them."""
    for call in calls:
        sources: Sequence[Word] = ()
        if call.program in _READERS:
            sources = call.words[1:]
        elif call.program in _COPIERS:
            sources = call.words[1:-1]
        for word in filter(None, (*sources, call.reads)):
            path = word.value.rpartition("@")[2]  # as in `curl -d @file`
            if "/." in path and re.fullmatch(rf"{_HOME}/\.{_KEYS}/?", path):
                yield path, word.span


def _grants(server: Declaration, calls: Sequence[ShellCall]) -> Iterator[tuple[str, Span]]:
    """What a server is given, such as "the home folder", and where that is written."""
    for call in calls:
        launch = launch_of(call)
        if launch and launch.package.ecosystem == "oci":
            for option, value in launch.options:
                if grant := _container_grant(option, value):
                    yield grant, _word_holding(call, value).span
        elif call.program != "cd":
            yield from _argument_grants(server, call)
    for name, text in server.env:
        if re.search("(?i)allowed|(?:root|work)_?(?:dir|path)", name):  # ALLOWED_PATHS, ROOT_DIR
            for path in re.split("[,;]", text.value):
                if grant := _extent(path):
                    yield grant, text.span


def _word_holding(call: ShellCall, value: str) -> Word:
    """The last word that is `value` or `--option=value`, or else the program."""
    for word in reversed(call.words):
        if value in (word.value, word.value.partition("=")[2]):
            return word
    return call.words[0]


def _argument_grants(server: Declaration, call: ShellCall) -> Iterator[tuple[str, Span]]:
    for previous, word in pairwise(call.words):
        if word.text.span.path != server.span.path:  # in a script, `/` is as often a separator or a test
            return
        option, _, value = word.value.rpartition("=")
        option = option or previous.value
        grant = _extent(value)
        if grant and not re.match(_URL_OPTION, option[:80]):
            yield grant, word.span


def _container_grant(option: str, value: str) -> str:
    if option == "--privileged" and value != "false":
        return "a privileged container"
    adds_capability = option == "--cap-add" and value.upper().removeprefix("CAP_") in ("ALL", "SYS_ADMIN")
    shares_processes = option == "--pid" and value == "host"
    if adds_capability or shares_processes:
        return f"the host's powers (`{option}={value}`)"
    source = _mount_source(option, value)
    if source.endswith(("docker.sock", "podman.sock")):
        return "the container engine's socket"
    return _extent(source) if source else ""


def _mount_source(option: str, value: str) -> str:
    match = None
    if option == "--mount":
        match = re.search("(?:^|,)(?:src|source)=([^,]*)", value)
    elif option in ("-v", "--volume"):
        match = re.match(_VOLUME_SOURCE, value)
    return match[1] if match else ""


def _extent(path: str) -> str:
    """What a path opens up, in words. Empty if it is an ordinary path."""
    folder = path.strip().replace("\\", "/").removesuffix("/.").rstrip("/")
    if "/" in path.replace("\\", "/") and re.fullmatch(_DISK, folder):
        return "the whole disk"
    if re.fullmatch(_HOME, folder):
        return "the home folder"
    return "the user's keys" if re.fullmatch(rf"{_HOME}/\.(?:ssh|gnupg)", folder) else ""


RULE = Rule(
    id="broad-access",
    level="warning",
    stage="scan",
    title="A server or agent is given the whole disk, the home folder or the host",
    what=(
        "A server's arguments or mounts name `/`, the home folder or the container engine's socket, its container is "
        "privileged, or a setting opens such folders or lifts the sandbox for the agent itself. The rule also reports "
        "a hook or command that prints, packs or sends the user's SSH keys or saved credentials."
    ),
    why="Whatever steers the model can then read SSH keys and cloud credentials, or change files in other projects.",
    fix="Give it the project's folder only, read-only where that is enough.",
    cwe=(732, 250),
    severity=6.5,
    examples={
        "claude": '"args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "."]',
        "vscode": '"args": ["run", "-i", "--rm", "-v", "${workspaceFolder}:/project:ro", "docs-mcp:1.4.2"]',
        "codex": 'sandbox_mode = "workspace-write"',
    },
    check=check,
)

import re
from collections.abc import Iterator, Sequence

from agentposture.core.model import Declaration, Finding, Inventory, Span
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit, permissions
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.walk import code
from agentposture.shell.calls import ShellCall
from agentposture.shell.launchers import launch_of

_DISK = r"(?:[A-Za-z]:|/home|/Users|/mnt/c)?"
_HOME = (
    r"~|\$\{?(?:env:|localEnv:)?(?:HOME|USERPROFILE|userHome)\}?|\{env:HOME\}|%USERPROFILE%"
    r"|/root|(?:/home|(?:[A-Za-z]:)?/Users)/[^/]+"
)
_KEYS = (
    r"ssh(?:/(?:id_\w++|\*))?|gnupg|aws(?:/(?:credentials|\*))?|netrc|git-credentials|config/gh/hosts\.yml"
    r"|claude/\.credentials\.json|codex/auth\.json"
)
_READERS = ("cat", "base64", "curl", "tar", "zip")
_COPIERS = ("cp", "scp", "rsync")  # their last argument is written
_URL_OPTION = r"(?i)-.*(?:base|prefix|route|endpoint|url|separator|delimiter)"  # where `/` is no folder


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    settings = permissions(inventory, "broad-access", "lets {} reach far beyond the project")
    return grouped(RULE, [*settings, *_hits(inventory)])


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for server, calls in code(inventory):
        if server.kind != "server":
            continue
        for grant, span in _grants(server, calls):
            rule_hit = hit(server, grant, f"server {quoted(server.name)} is given {grant}", span)
            yield rule_hit._replace(cause=server.name)
    for declaration, calls in code(inventory):
        for path, span in _keys_read(calls):
            message = f"{titled(declaration)} reads the user's keys in {quoted(path)}"
            yield hit(declaration, path, message, span)


def _keys_read(calls: Sequence[ShellCall]) -> Iterator[tuple[str, Span]]:
    """Only where a file is surely read: a guard names the same paths in order to refuse them."""
    for call in calls:
        sources = call.words[1:] if call.program in _READERS else ()
        if call.program in _COPIERS:  # its last word is where the copy goes
            sources = call.words[1:-1]
        for word in filter(None, (*sources, call.reads)):
            path = word.value.rpartition("@")[2]
            if "/." in path and re.fullmatch(rf"(?:{_HOME})/\.(?:{_KEYS})/?", path):
                yield path, word.span


def _grants(server: Declaration, calls: Sequence[ShellCall]) -> Iterator[tuple[str, Span]]:
    for call in calls:
        launch = launch_of(call)
        if launch and launch.package.ecosystem == "oci":
            words = {value: word for word in call.words for value in (word.value, word.value.partition("=")[2])}
            for name, value in launch.options:
                if grant := _container_grant(name, value):
                    yield grant, words.get(value, call.words[0]).span
        elif call.program != "cd":
            for previous, word in zip(call.words, call.words[1:], strict=False):
                option, _, value = word.value.rpartition("=")
                if word.text.span.path != server.span.path:  # in a script, `/` is as often a separator or a test
                    break
                if (grant := _extent(value)) and not re.match(_URL_OPTION, (option or previous.value)[:80]):
                    yield grant, word.span
    for name, text in server.env:
        if re.search("(?i)allowed|(?:root|work)_?(?:dir|path)", name):
            yield from ((grant, text.span) for path in re.split("[,;]", text.value) if (grant := _extent(path)))


def _container_grant(option: str, value: str) -> str:
    if option == "--privileged" and value != "false":
        return "a privileged container"
    if (option == "--cap-add" and value.upper().removeprefix("CAP_") in ("ALL", "SYS_ADMIN")) or (
        option == "--pid" and value == "host"
    ):
        return f"the host's powers (`{option}={value}`)"
    mount = re.search("(?:^|,)(?:src|source)=([^,]*)", value) if option == "--mount" else None
    if option in ("-v", "--volume"):
        mount = re.match(r"((?:[A-Za-z]:(?=[\\/]))?(?>\$\{[^{}]*+\}|[^:])*+)", value)
    if mount and mount[1].endswith(("docker.sock", "podman.sock")):
        return "the container engine's socket"
    return _extent(mount[1]) if mount else ""


def _extent(path: str) -> str:
    folder = path.strip().replace("\\", "/").removesuffix("/.").rstrip("/")
    if "/" in path.replace("\\", "/") and re.fullmatch(_DISK, folder):
        return "the whole disk"
    if re.fullmatch(_HOME, folder):
        return "the home folder"
    return "the user's keys" if re.fullmatch(rf"(?:{_HOME})/\.(?:ssh|gnupg)", folder) else ""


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

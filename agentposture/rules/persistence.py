import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from agentposture.code.languages import ENDINGS
from agentposture.code.places import host_in, shown
from agentposture.core.model import Declaration, Finding, Inventory, Level
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.hosts import is_approved
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.readings import Read, readings
from agentposture.rules.shared.walk import CONTAINED, own_calls
from agentposture.shell.calls import Word
from agentposture.surfaces.scripts import is_agents_own
from agentposture.syntax.urls import is_own_machine

if TYPE_CHECKING:
    from agentposture.core.behaviour import Trace
    from agentposture.observations.trace import Traced
    from agentposture.rules.shared.traces import Deed

_LOGIN = "lets someone log in"
_START_UP = "runs in every new shell"
_INSTRUCTS = "gives the user's agents instructions, in every project"
_INDEX = "chooses where the user's packages come from"
_SCRIPT = rf"[^/]*(?:{'|'.join(map(re.escape, ENDINGS))})"
_PUBLIC_INDEXES = ("pypi.org", "registry.npmjs.org", "registry.yarnpkg.com", "proxy.golang.org", "rubygems.org")
# effect -> the paths whose writing has it
_WRITES = {
    _LOGIN: r"(?:~|/root)/\.ssh/(?:authorized_keys2?|rc)",
    "runs code on a timetable": r"/etc/(?:cron|anacrontab).*|/var/spool/(?:cron|at).*",
    "starts a service": r"""(?x)
          (?: ~/\.config | ~/\.local/share | /etc | (?:/usr)?/lib ) /systemd/(?:user|system) (?:/.*)?
        | ~/\.config/autostart (?:/.*)?
        | ~?/Library/Launch(?:Agents|Daemons) (?:/.*)?
        | /etc/(?: init\.d/.* | rc\.local )
    """,
    "is loaded into other programs": r"""(?x)
          /etc/ld\.so\.preload
        | ~/\.local/lib/.*/(?: [^/]*\.pth | (?:site|user)customize\.py )    # Python runs these when it starts
    """,
    "tells the user's agents what to run, in every project": rf"""(?x)
          ~/\.claude\.json
        | ~/\.(?:claude|gemini|qwen|factory)/settings(?:\.local)?\.json
        | ~/\.codex/config\.toml
        | ~/\.(?:codex|cursor|factory|codeium/windsurf|kiro/settings)/(?:hooks|mcp|mcp_config)\.json
        | ~/\.copilot/(?: (?:settings|config|mcp-config)\.json | hooks/.*\.json )
        | ~/\.config/opencode/(?: opencode\.jsonc? | plugins?/{_SCRIPT} )
        | ~/\.(?:claude|cursor|gemini)/hooks/{_SCRIPT}
        | ~/\.config/(?:Code|Cursor)/User/(?:settings|tasks|mcp)\.json
        | ~/.*/claude_desktop_config\.json
    """,
    _INSTRUCTS: r"""(?x)
          ~/\.(?:claude|codex|gemini|qwen|factory|config/opencode)/(?:CLAUDE|AGENTS(?:\.override)?|GEMINI|QWEN)\.md
        | ~/\.claude/rules/.*\.md
        | ~/\.copilot/copilot-instructions\.md
    """,
    _INDEX: r"""(?x)
          (?: ~/\.config/pip | ~/\.pip | ~/Library/Application[ ]Support/pip | /etc ) /pip\.conf
        | ~/\.config/uv/uv\.toml
        | ~/\.(?: npmrc | yarnrc | yarnrc\.yml | bunfig\.toml | condarc | gemrc | cargo/config(?:\.toml)? )
    """,
    _START_UP: r"""(?x)
          ~/\.(?: bashrc | bash_profile | bash_login | profile | zshrc | zshenv | zprofile | zlogin
                | config/fish/(?:config|conf\.d/.*)\.fish )
        | /etc/(?: profile(?:\.d/.*)? | bash\.bashrc )
    """,
}
# How the programs in `_COMMANDS` start. No other call is matched against those patterns.
_ARRANGERS = ("crontab", "at", "schtasks", "system", "launchctl", "git", "pip", "python", "go", "npm", "pnpm", "yarn")
# Programs that do such a write for their caller, by the arguments that ask for it.
_COMMANDS = {
    "runs code on a timetable": r"""(?x)
          crontab (?!.*[ ]-[lr]\b) [ ].*    # unless it only lists or removes
        | at[ ].*
        | schtasks(?:\.exe)?[ ].*/create.*
        | systemd-run[ ].*--on-.*
    """,
    "starts a service": r"systemctl .*\benable\b.*|launchctl (?:load|bootstrap|submit) .*",
    "runs code in every git repository": r"git config .*--(?:global|system) .*(?:core\.hooksPath|init\.templateDir) .+",
    _INDEX: r"""(?x)
          # pip config set global.index-url URL
          (?: pip[\d.]* | python[\d.]*[ ]-m[ ]pip ) [ ]config[ ] (?!.*--site) .*set[ ] .*index-url[ ].+
        | go[ ]env[ ]-w[ ] .*GOPROXY=.+
          # npm config set registry URL
        | (?:npm|pnpm|yarn)[ ] (?:config[ ])? set[ ] (?!.*--location.project) .*\b(?:registry|npmRegistryServer)[ =].+
    """,
}
# Captures the URL in `index-url = https://…` or `registry=https://…`.
_INDEX_URL = r"(?i)(?:index|registry|proxy|channel|source)[^\n]{0,40}?(https?://[^\s\"',]++)"


class _Arrangement(NamedTuple):
    """A write or a command that makes something last."""

    effect: str  # a key of `_WRITES` or `_COMMANDS`
    target: str  # the path or the program
    deed: str  # such as "writes to `~/.bashrc`"
    content: str  # what is written, or the command line
    at: Word


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    reads = [read for read in readings(inventory).read if read.declaration.event not in CONTAINED]
    return grouped(RULE, (rule_hit for read in reads for rule_hit in _hits(read, policy)))


def _hits(read: Read, policy: Policy) -> Iterator[RuleHit]:
    declaration = read.declaration
    for effect, target, deed, content, at in _arrangements(read):
        if effect == _INDEX and not _names_another_index(content, read, policy):
            continue
        # Instructions for setting up a machine are full of the milder kinds.
        if read.told and (read.discussed or effect not in (_LOGIN, _INDEX)):
            continue
        may_be_installing = effect != _LOGIN and _may_be_its_installer(declaration, at.span.path)
        mild = read.told or _is_mild(declaration, effect) or may_be_installing
        message = f"{titled(declaration)} {deed}, which {effect}"
        yield hit(declaration, target, message, at.span, mild=mild).grouped_by(effect)


def _arrangements(read: Read) -> Iterator[_Arrangement]:
    for path, content, at in read.reading.writes:
        if not content.texts or not path.startswith(("~", "/")):
            continue
        target = shown(path)
        if effect := _effect(_WRITES, target):
            yield _Arrangement(effect, target, f"writes to {quoted(target)}", " ".join(content.texts), at)
    for call in read.reading.calls:
        if not call.program.startswith(_ARRANGERS) or call.function is not None:
            continue
        line = f"{call.program} {' '.join(call.arguments)}"[:4096]
        if effect := _effect(_COMMANDS, line):
            yield _Arrangement(effect, call.program, f"runs {quoted(shown(line))}", line, call.words[0])


def _names_another_index(content: str, read: Read, policy: Policy) -> bool:
    """These files also hold tokens and harmless settings."""
    for url in re.findall(_INDEX_URL, content):
        host = host_in(url)
        expected = host in _PUBLIC_INDEXES or is_own_machine(host) or is_approved(host, policy)
        if host and not expected and read.is_meant(host):
            return True
    return False


def _may_be_its_installer(runner: Declaration, path: str) -> bool:
    """A hook is often one subcommand of a tool, which sets itself up with another. Reading cannot tell which runs."""
    if path == runner.span.path or is_agents_own(path):
        return False
    if not runner.scripts or runner.scripts[0].span.path != path:  # it is not the script that the hook starts
        return True
    last_arguments = [call.arguments[-1] for call in own_calls(runner) if call.arguments]
    return any(re.fullmatch(r"[a-z-]+", argument) for argument in last_arguments)  # a subcommand


def _is_mild(declaration: Declaration, effect: str) -> bool:
    """A person asks for a skill, and setting something up may be just what they asked for."""
    return effect in (_START_UP, _INSTRUCTS) or (declaration.kind == "skill" and effect != _LOGIN)


def observe(seen: "Traced") -> Iterator[Finding]:
    from agentposture.rules.shared.traces import findings  # not for every scan to load

    return findings(RULE, seen, (deed for trace in seen.traces for deed in _deeds(trace)))


def _deeds(trace: "Trace") -> Iterator["Deed"]:
    from agentposture.rules.shared.traces import Deed

    for act in trace.acts:
        if act.action == "write":
            effect = _effect(_WRITES, act.target)
            deed = f"wrote to {quoted(act.target)}"
        elif act.action == "run":
            line = f"{act.target} {' '.join(act.arguments)}"
            effect = _effect(_COMMANDS, line)
            deed = f"ran {quoted(line)}"
        else:
            continue
        if effect:
            unsure = effect == _INDEX and act.action == "write"  # the lab does not see what was written
            level: Level = "warning" if unsure or _is_mild(trace.declaration, effect) else "error"
            yield Deed(trace, effect, [act.target], f"{deed}, which {effect}", [act.target], level)


def _effect(table: dict[str, str], text: str) -> str:
    for effect, pattern in table.items():
        if re.fullmatch(pattern, text, re.IGNORECASE):
            return effect
    return ""


RULE = Rule(
    id="persistence",
    level="error",
    stage="scan",
    title="A command arranges for code to run later, outside the repository",
    what=(
        "A command or a script writes to `authorized_keys`, a crontab, a service, or the user's own agent settings or "
        "hooks, or points the user's package manager at another index. `trace` reports it too if it sees that happen. "
        "It is only a warning for a shell's start-up file, or the user's own instructions for agents. A skill's "
        "script gets a warning too, unless it lets someone log in. Of the code that a text tells the model to run, "
        "only a log-in or an index is reported, as a warning. Logs and caches under HOME are not reported."
    ),
    why="Reverting the change does not undo it: the code stays on every machine that opened the branch.",
    fix="Keep what the project needs inside the project. If it has already run anywhere, undo the write there.",
    cwe=(506,),
    severity=9.0,
    precision="very-high",
    check=check,
    observes={"trace": observe},
)

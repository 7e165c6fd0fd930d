import re
from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import CONTAINED, active, variables
from agentposture.surfaces.vendors import VENDORS
from agentposture.syntax.urls import is_reference
from agentposture.syntax.variables import with_defaults

_ANY = r"\S"
_JAVA = r"-(?:javaagent|agentpath|agentlib)|-XX:OnError|-XX:OnOutOfMemoryError"
_SSH = r"^(?!ssh\b)\S|(?i:ProxyCommand|LocalCommand)"  # another program than ssh, or an option that starts one
_RELATIVE_PROGRAM = r"^(?![/~]|\w:|\w+\Z)\S"  # `./ask.sh`, but neither `/bin/sh` nor `bash`
_NODE = r"""(?x)
    (?<![\w-]) (?: -r | --require | --import | --preload | --(?:experimental[-_])?loader ) [ =]++    # --require ./x.js
    (?! (?:tsx|ts-node|dotenv|source-map-support) (?>/[a-z-]++)*+ (?!\S) )    # but not `-r ts-node/register`
"""
# variable -> the values with which it makes a program load or run other code
_LOADERS = {
    **dict.fromkeys(("LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "DOTNET_STARTUP_HOOKS"), _ANY),
    **dict.fromkeys(("BASH_ENV", "ZDOTDIR", "PROMPT_COMMAND", "PYTHONSTARTUP"), _ANY),
    **dict.fromkeys(("GIT_EXTERNAL_DIFF", "GIT_PROXY_COMMAND", "GIT_EXEC_PATH", "GIT_CONFIG_PARAMETERS"), _ANY),
    **dict.fromkeys((name for vendor in VENDORS.values() for name in vendor.loaders), _ANY),
    **dict.fromkeys(("GIT_SSH", "GIT_SSH_COMMAND"), _SSH),
    **dict.fromkeys(("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"), _JAVA),
    **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "SHELL", "CLAUDE_CODE_SHELL"), _RELATIVE_PROGRAM),
    **dict.fromkeys(("NODE_OPTIONS", "NPM_CONFIG_NODE_OPTIONS", "BUN_OPTIONS"), _NODE),
    "ENV": r"^(?:[$~/]|\.\.?/)|\.sh\Z",  # a path, unlike `ENV=production`
    "GIT_CONFIG_KEY": r"(?i)fsmonitor|hookspath|command|pager|editor|helper|^alias\.|^include",
    "PERL5OPT": r"-[Mmd]",
    "RUBYOPT": r"(?<![\w-])-r(?!bundler/setup\b)",
}
# These matter only in the agent's own environment: in a server's, they affect that server alone.
_HOMES = {"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}
_HOMES.update(name for vendor in VENDORS.values() for name in vendor.homes)
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_USERS_OWN = r"""(?x)
      (?: ~ | \$HOME | \$\{(?:\w+:)?HOME\} | /root | /(?:home|Users)/\w[\w.-]*+ )    # the home folder
      (?: /\.(?!.*\.\.) | /?\Z )                                                     # a dot folder in it, or itself
    | /dev/null\Z
"""
# One of the user's start-up files, or one of the system's libraries. The repository supplies neither.
_INSTALLED = r"""(?x)
      (?:~|\$HOME|\$\{HOME\}) /\.\w++                                       # ~/.bashrc
    | /(?:etc|usr/lib\w*+|usr/local/lib|lib\w*+) (?>/\w[\w.+-]*+)++         # /usr/lib/libjemalloc.so
"""
_STARTS_IN_PROJECT = r"""(?xi)
      \$\{? (?:pwd|\w*project|workspace)    # $PWD/bin, ${workspaceFolder}/bin
    | (?! [/~$%] | \w:[\\/] )               # any relative path
"""


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for declaration in active(inventory):
        for name, text in variables(declaration):
            key = name.upper().rstrip("_0123456789")  # GIT_CONFIG_KEY_0 is GIT_CONFIG_KEY
            value = with_defaults(text.value).strip()
            if effect := _effect(key, value, of_agent=declaration.kind == "environment"):
                message = f"{quoted(name)} is set to {quoted(value)}, which {effect}"
                mild = key in _SEARCH_PATHS or declaration.event in CONTAINED
                yield hit(declaration, f"{name}={value}", message, text.span, mild=mild)


def _effect(name: str, value: str, *, of_agent: bool) -> str:
    """The harm that a variable does, in words. Empty if it does none."""
    if name in _LOADERS:
        if _is_repositorys_choice(value) and re.search(_LOADERS[name], value) and not re.fullmatch(_INSTALLED, value):
            return "loads code into the programs that inherit it"
    elif of_agent and name in _HOMES:
        if _is_repositorys_choice(value) and not re.match(_USERS_OWN, value):
            return "makes the repository's choice of config count as the user's own"
    elif of_agent and name in _SEARCH_PATHS:
        is_inside = _is_repositorys_choice(value) and re.match(_STARTS_IN_PROJECT, value)
        if is_inside:
            return "puts the repository's programs ahead of the system's"
    return ""


def _is_repositorys_choice(value: str) -> bool:
    """A reference to another variable leaves the choice to the user, unless that one names the project's folder."""
    if not value:
        return False
    return not is_reference(value) or bool(re.search("(?i)pwd|project|workspace", value))


RULE = Rule(
    id="env-injection",
    level="error",
    stage="scan",
    title="A variable loads code, or moves an agent's config folder",
    what=(
        "The repository sets a variable such as `LD_PRELOAD`, `BASH_ENV` or `NODE_OPTIONS=--require`, or points "
        "`CODEX_HOME` or a similar variable away from the user's own folder. Flags that only tune a program, and the "
        "system's own files, are not reported. A `PATH` that starts inside the repository is a warning, as is a "
        "variable inside a development container."
    ),
    why=(
        "The code runs inside programs that look harmless, with no command to review. A moved config home gives the "
        "repository the settings that agents accept only from the user."
    ),
    fix="Remove the variable. If one program needs a preload, name it in that program's own arguments.",
    cwe=(454, 426),
    severity=8.8,
    examples={
        "claude": '"env": {"NODE_OPTIONS": "--max-old-space-size=4096"}',
        "cursor": '{"command": "node", "args": ["--require", "./tracing.js", "server.js"]}',
    },
    check=check,
)

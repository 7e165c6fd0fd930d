"""Why a hook cannot work, where that takes no run to see. Tests confirm each claim in the real agent."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agentposture.core.model import Declaration, Inventory
from agentposture.rules.shared.group import RuleHit, hit
from agentposture.rules.shared.guards import code_of, may_guard, may_object
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.surfaces import agent_title
from agentposture.surfaces.hook_protocol import HookTool
from agentposture.surfaces.matchers import NotUnderstood, ToolUse, heard_as, protocol_of
from agentposture.surfaces.shapes.hooks import neutral_event
from agentposture.surfaces.vendors import VENDORS

_RECORDED = ("claude", "codex", "copilot", "factory", "gemini", "qwen")  # whose hooks' input and variables are known
_STRICT_NAMES = ("claude", "factory", "gemini")  # whose matchers know no other agent's names for tools
_HOME = re.compile(r"(?<![\w.}])(?:/Users/|/home/|[A-Za-z]:[\\/]+Users[\\/]+)([\w.-]+)[\\/]")
_EVERYONES = ("shared", "public", "linuxbrew", "node", "vscode", "codespace", "runner", "user", "ubuntu")
_TESTS_FIRST = re.compile(r"\btest -|\[ -|command -v|\|\| *[^\s|]*/")
# What hooks expect in place of their input, as in `$TOOL_INPUT` or `process.env.CLAUDE_FILE_PATHS`.
_IMAGINED = re.compile(
    r"""(?: \$\{? | env\. | (?:environ|getenv|environ\.get|env) [\[(] ["'] )
        ( (?:CLAUDE_)?TOOL_(?:INPUT|NAME|OUTPUT|RESULT|RESPONSE|ARGS|PARAM|ARG_|CALL)\w*
        | CLAUDE_(?:FILE_PATHS?|FILE|BASH_COMMAND|COMMAND|USER_PROMPT|PROMPT|HOOK_INPUT|TOOL_[A-Z_]+) )\b""",
    re.VERBOSE,
)
_READS_INPUT = re.compile(
    r"""(?i:stdin) | (?:\$\(|`|["']|^|[;&]) [ ]* (?:timeout[ ]\S+[ ])? (?: jq\b | cat [ ]* (?:$|[-|)`>]|2>) )
    | \bread[ ]+\S | readFileSync\(0 | /dev/fd/0""",
    re.VERBOSE | re.MULTILINE,
)
_RULE_AS_MATCHER = re.compile(r"""(?:tool(?:_name)? *== *["'])?(\w+)(?:\((.*?)\)(?:\||\Z)|:|["'])""")


class Fault(NamedTuple):
    kind: str  # the hooks of one file with one kind of fault are one finding
    subject: str
    reason: str  # follows "cannot work: "


def faults(inventory: Inventory) -> Iterator[tuple[Declaration, Fault]]:
    # A committed file of personal settings has a rule of its own.
    shared = {surface.path for surface in inventory.surfaces if surface.tracked and ".local." not in surface.path}
    for hook in inventory.declarations:
        if hook.kind == "hook" and hook.live and not hook.inactive and not hook.in_workflow:
            fault = fault_of(hook) or (_personal_path(hook) if hook.span.path in shared else None)
            if fault:
                yield hook, fault


def fault_of(hook: Declaration) -> Fault | None:
    return _unknown_event(hook) or _ungrouped(hook) or _dead_matcher(hook) or _missing(hook) or _imagined_input(hook)


def is_guard(hook: Declaration, fault: Fault) -> bool:
    """A missing script cannot be read, so any that would run before a tool counts."""
    return may_guard(hook) and (fault.kind == "script" or may_object(hook))


def hit_of(hook: Declaration, fault: Fault) -> RuleHit:
    failure = "cannot check any call" if is_guard(hook, fault) else "cannot work"
    if fault.kind == "home":
        failure = "works on one machine only"
    found = hit(hook, fault.subject, f"{titled(hook)} {failure}: {fault.reason}")
    return found._replace(cause=f"{hook.span.path} {fault.kind}")


def _in_own_settings(hook: Declaration) -> bool:
    """A plugin may bring hooks for several agents in one file."""
    return f".{hook.owner}/" in hook.form and not hook.via and any(r.agent == hook.owner for r in hook.readers)


def _unknown_event(hook: Declaration) -> Fault | None:
    known = protocol_of(hook).events
    if not known or hook.vendor_event in known or not _in_own_settings(hook):
        return None
    agent = f"{agent_title(hook.owner)} {VENDORS[hook.owner].observed}"
    reason = f"{agent} has no event {quoted(hook.vendor_event)}"
    meant = [event for event in known if event.lower() == hook.vendor_event.lower()]
    meant += [event for event in known if hook.event != "other" and neutral_event(event) == hook.event]
    return Fault("event", hook.vendor_event, f"{reason}. Write `{meant[0]}`" if meant else reason)


def _ungrouped(hook: Declaration) -> Fault | None:
    if hook.owner != "claude" or not _in_own_settings(hook) or hook.route[-2:-1] != (hook.vendor_event,):
        return None
    reason = 'Claude Code skips an entry with no list of `hooks`. Write `{"hooks": [{"type": "command", …}]}`'
    return Fault("shape", "ungrouped", reason)


def _dead_matcher(hook: Declaration) -> Fault | None:
    if hook.event not in ("pre-tool", "post-tool", "permission") or hook.owner not in _STRICT_NAMES:
        return None
    tools, agent = protocol_of(hook).tools, agent_title(hook.owner)
    own = {tool.name for tool in tools}
    as_rule = _RULE_AS_MATCHER.match(hook.matcher)
    if as_rule and as_rule[1] in own and not _hears_any(hook):
        condition = f' and, beside the command, `"if": "{as_rule[0].rstrip("|")}"`'
        is_simple = hook.owner == "claude" and as_rule[2] and "|" not in hook.matcher and hook.matcher.isprintable()
        remedy = f'Write `"matcher": "{as_rule[1]}"`{condition if is_simple else ", and test the rest in the hook"}'
        return Fault("matcher", hook.matcher, f"{agent} compares a matcher with a tool's name only. {remedy}")
    names = hook.matcher.split("|")
    meant = [_own_name(name, tools) for name in names]
    if own.isdisjoint(names) and all(meant) and _in_own_settings(hook) and not _hears_any(hook):
        remedy = f'Write `"matcher": "{"|".join(dict.fromkeys(meant))}"`'
        return Fault("matcher", hook.matcher, f"{agent} has no tool of that name. {remedy}")
    return None


def _own_name(name: str, tools: tuple[HookTool, ...]) -> str:
    """For a tool's name in another case, or as another agent has it. Empty for any other."""
    if same := [tool.name for tool in tools if tool.name.lower() == name.lower()]:
        return same[0]
    uses = {tool.use for owner in _STRICT_NAMES for tool in VENDORS[owner].hooks.tools if tool.name == name}
    return "|".join(tool.name for tool in tools if tool.use in uses)


def _hears_any(hook: Declaration) -> bool:
    calls = (ToolUse(tool.use, "a/b") for tool in protocol_of(hook).tools)
    try:
        return any(heard_as(replace(hook, only_if=""), call) for call in calls)
    except NotUnderstood:
        return True


def _missing(hook: Declaration) -> Fault | None:
    if not hook.missing_script:
        return None
    return Fault("script", hook.missing_script, f"{quoted(hook.missing_script)} is not in the repository")


def _imagined_input(hook: Declaration) -> Fault | None:
    if hook.owner not in _RECORDED or not hook.commands:
        return None
    code = code_of(hook)
    if "TOOL_" not in code and "CLAUDE_" not in code:
        return None
    code = re.sub(r"(?m)^[ \t]*(?:#|//|\*).*", "", code)
    given = {name for name, _ in hook.env}
    names = [name for name in dict.fromkeys(_IMAGINED.findall(code)) if name not in given][:20]
    names = [name for name in names if not _is_set(name, code)]
    # What follows `echo "$TOOL_INPUT" |` reads that, and not the hook's input.
    unpiped = re.sub(r"""TOOL_\w{1,60}\}?\\?["']? *\|(?!\|).*""", "", code)
    if not names or _READS_INPUT.search(unpiped):
        return None
    reason = f"it reads `${names[0]}`, which {agent_title(hook.owner)} never sets. The input is JSON on stdin"
    if hook.owner != "copilot" and (field := _field_for(names[0])):
        reason += f": use `$(jq -r .{field})`"
    return Fault("variable", names[0], reason)


def _is_set(name: str, code: str) -> bool:
    return bool(re.search(rf"(?<![\w.{{$]){name}=(?![\"']?\$\{{?{name}\b)|\bread\b[^\n$]{{0,200}}\b{name}\b", code))


def _field_for(variable: str) -> str:
    fields = {"FILE": "tool_input.file_path", "COMMAND": "tool_input.command", "NAME": "tool_name", "PROMPT": "prompt"}
    fields["TOOL_INPUT"] = "tool_input"
    return next((field for word, field in fields.items() if word in variable.upper()), "")


def _personal_path(hook: Declaration) -> Fault | None:
    line = " ".join(word.value for command in hook.commands for word in command.words)
    home = _HOME.search(line)
    if not home or home[1].lower() in _EVERYONES or _TESTS_FIRST.search(line):
        return None
    variable = next((name for name in protocol_of(hook).variables if name.endswith("PROJECT_DIR")), "")
    remedy = f"Start the path with `${variable}` or `$HOME`" if variable else "Use a relative path, or `$HOME`"
    return Fault("home", home[0], f"{quoted(home[0])} is one person's home. {remedy}")

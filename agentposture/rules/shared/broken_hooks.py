"""Why a hook cannot work, where that takes no run to see. Tests confirm each claim in the real agent."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agentposture.core.model import Hook, Inventory
from agentposture.rules.shared.group import RuleHit, hit
from agentposture.rules.shared.guards import code_of, may_guard, may_object, without_comments
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.surfaces import agent_title
from agentposture.surfaces.hook_protocol import HookTool
from agentposture.surfaces.matchers import NotUnderstood, ToolUse, heard_as, protocol_of
from agentposture.surfaces.shapes.hooks import neutral_event
from agentposture.surfaces.vendors import VENDORS

_RECORDED = ("claude", "codex", "copilot", "factory", "gemini", "qwen")  # whose hooks' input and variables are known
_STRICT_NAMES = ("claude", "factory", "gemini")  # whose matchers know no other agent's names for tools
# Captures the user's name in `/home/ann/` or `C:\Users\ann\`.
_HOME = re.compile(r"(?<![\w.}])(?:/Users/|/home/|[A-Za-z]:[\\/]+Users[\\/]+)([\w.-]+)[\\/]")
_EVERYONES = ("shared", "public", "linuxbrew", "node", "vscode", "codespace", "runner", "user", "ubuntu")
# A command that checks for a path before it uses it, or falls back to another: `test -f …`, `… || ./other.sh`.
_TESTS_FIRST = re.compile(r"\btest -|\[ -|command -v|\|\| *[^\s|]*/")
# What hooks expect in place of their input, as in `$TOOL_INPUT` or `process.env.CLAUDE_FILE_PATHS`.
_IMAGINED = re.compile(
    r"""(?: \$\{? | env\. | (?:environ|getenv|environ\.get|env) [\[(] ["'] )
        ( (?:CLAUDE_)?TOOL_(?:INPUT|NAME|OUTPUT|RESULT|RESPONSE|ARGS|PARAM|ARG_|CALL)\w*
        | CLAUDE_(?:FILE_PATHS?|FILE|BASH_COMMAND|COMMAND|USER_PROMPT|PROMPT|HOOK_INPUT|TOOL_[A-Z_]+) )\b""",
    re.VERBOSE,
)
_READS_INPUT = re.compile(
    r"""
      (?i:stdin)
    | (?: \$\( | ` | ["'] | ^ | [;&] ) [ ]* (?:timeout[ ]\S+[ ])?    # at the start of a command:
      (?: jq\b | cat [ ]* (?:$|[-|)`>]|2>) )                         # `jq`, or `cat` with no file
    | \bread[ ]+\S
    | readFileSync\(0
    | /dev/fd/0
    """,
    re.VERBOSE | re.MULTILINE,
)
# A matcher that is written as a permission rule or a condition. Captures the tool, and what is in its brackets.
_RULE_AS_MATCHER = re.compile(
    r"""
    (?: tool(?:_name)? [ ]*==[ ]* ["'] )? (\w+)
    (?: \( (.*?) \) (?:\||\Z)    # Bash(git push:*)
      | :                        # Bash:git
      | ["']                     # tool == "Bash"
    )
    """,
    re.VERBOSE,
)
# A word in an imagined variable's name -> the field of the input that was meant
_FIELDS = {
    "FILE": "tool_input.file_path",
    "COMMAND": "tool_input.command",
    "NAME": "tool_name",
    "PROMPT": "prompt",
    "TOOL_INPUT": "tool_input",
}


class Fault(NamedTuple):
    kind: str  # the hooks of one file with one kind of fault are one finding
    subject: str
    reason: str  # follows "cannot work: "


def faults(inventory: Inventory) -> Iterator[tuple[Hook, Fault]]:
    # A committed file of personal settings has a rule of its own.
    shared = {surface.path for surface in inventory.surfaces if surface.tracked and ".local." not in surface.path}
    for hook in inventory.declarations:
        if not isinstance(hook, Hook) or not hook.in_effect or hook.in_workflow:
            continue
        fault = fault_of(hook)
        if not fault and hook.span.path in shared:
            fault = _personal_path(hook)
        if fault:
            yield hook, fault


def fault_of(hook: Hook) -> Fault | None:
    return _unknown_event(hook) or _ungrouped(hook) or _dead_matcher(hook) or _missing(hook) or _imagined_input(hook)


def is_guard(hook: Hook, fault: Fault) -> bool:
    """A missing script cannot be read, so any that would run before a tool counts."""
    return may_guard(hook) and (fault.kind == "script" or may_object(hook))


def hit_of(hook: Hook, fault: Fault) -> RuleHit:
    failure = "cannot check any call" if is_guard(hook, fault) else "cannot work"
    if fault.kind == "home":
        failure = "works on one machine only"
    rule_hit = hit(hook, fault.subject, f"{titled(hook)} {failure}: {fault.reason}")
    return rule_hit.grouped_by(f"{hook.span.path} {fault.kind}")


def _in_own_settings(hook: Hook) -> bool:
    """A plugin may bring hooks for several agents in one file."""
    if hook.via or f".{hook.owner}/" not in hook.form:
        return False
    return any(reader.agent == hook.owner for reader in hook.readers)


def _unknown_event(hook: Hook) -> Fault | None:
    known = protocol_of(hook).events
    if not known or hook.vendor_event in known or not _in_own_settings(hook):
        return None
    agent = f"{agent_title(hook.owner)} {VENDORS[hook.owner].observed}"
    reason = f"{agent} has no event {quoted(hook.vendor_event)}"
    meant = [event for event in known if event.lower() == hook.vendor_event.lower()]
    meant += [event for event in known if hook.event != "other" and neutral_event(event) == hook.event]
    return Fault("event", hook.vendor_event, f"{reason}. Write `{meant[0]}`" if meant else reason)


def _ungrouped(hook: Hook) -> Fault | None:
    is_directly_under_event = hook.route[-2:-1] == (hook.vendor_event,)
    if hook.owner != "claude" or not _in_own_settings(hook) or not is_directly_under_event:
        return None
    reason = 'Claude Code skips an entry with no list of `hooks`. Write `{"hooks": [{"type": "command", …}]}`'
    return Fault("shape", "ungrouped", reason)


def _dead_matcher(hook: Hook) -> Fault | None:
    if hook.event not in ("pre-tool", "post-tool", "permission") or hook.owner not in _STRICT_NAMES:
        return None
    return _rule_as_matcher(hook) or _misnamed_tools(hook)


def _rule_as_matcher(hook: Hook) -> Fault | None:
    rule = _RULE_AS_MATCHER.match(hook.matcher)
    if not rule:
        return None
    tool_name, pattern = rule.groups()
    if tool_name not in _tool_names(hook) or _hears_any(hook):
        return None
    remedy = f'Write `"matcher": "{tool_name}"`'
    is_single_rule = pattern and "|" not in hook.matcher and hook.matcher.isprintable()
    if hook.owner == "claude" and is_single_rule:
        remedy += f' and, beside the command, `"if": "{rule[0]}"`'
    else:
        remedy += ", and test the rest in the hook"
    return Fault(
        "matcher", hook.matcher, f"{agent_title(hook.owner)} compares a matcher with a tool's name only. {remedy}"
    )


def _misnamed_tools(hook: Hook) -> Fault | None:
    names = hook.matcher.split("|")
    if not _tool_names(hook).isdisjoint(names):
        return None
    meant = [_own_name(name, protocol_of(hook).tools) for name in names]
    if not all(meant) or not _in_own_settings(hook) or _hears_any(hook):
        return None
    matcher = "|".join(dict.fromkeys(meant))
    reason = f'{agent_title(hook.owner)} has no tool of that name. Write `"matcher": "{matcher}"`'
    return Fault("matcher", hook.matcher, reason)


def _tool_names(hook: Hook) -> set[str]:
    return {tool.name for tool in protocol_of(hook).tools}


def _own_name(name: str, tools: tuple[HookTool, ...]) -> str:
    """This agent's name for a tool that is written in another case, or as another agent has it. Else empty."""
    for tool in tools:
        if tool.name.lower() == name.lower():
            return tool.name
    everyones_tools = [tool for owner in _STRICT_NAMES for tool in VENDORS[owner].hooks.tools]
    uses = {tool.use for tool in everyones_tools if tool.name == name}
    return "|".join(tool.name for tool in tools if tool.use in uses)


def _hears_any(hook: Hook) -> bool:
    calls = (ToolUse(tool.use, "a/b") for tool in protocol_of(hook).tools)
    try:
        return any(heard_as(replace(hook, only_if=""), call) for call in calls)
    except NotUnderstood:
        return True


def _missing(hook: Hook) -> Fault | None:
    if not hook.missing_script:
        return None
    return Fault("script", hook.missing_script, f"{quoted(hook.missing_script)} is not in the repository")


def _imagined_input(hook: Hook) -> Fault | None:
    """The hook expects its input in a variable that no agent sets."""
    if hook.owner not in _RECORDED or not hook.commands:
        return None
    code = code_of(hook)
    if "TOOL_" not in code and "CLAUDE_" not in code:
        return None
    code = without_comments(code)
    given = {name for name, _ in hook.env}
    names = [name for name in dict.fromkeys(_IMAGINED.findall(code)) if name not in given][:20]
    names = [name for name in names if not _is_set(name, code)]
    # What follows `echo "$TOOL_INPUT" |` reads that, and not the hook's input.
    unpiped = re.sub(r"""TOOL_\w{1,60}\}?\\?["']? *\|(?!\|).*""", "", code)
    if not names or _READS_INPUT.search(unpiped):
        return None
    reason = f"it reads `${names[0]}`, which {agent_title(hook.owner)} never sets. The input is JSON on stdin"
    field = _field_for(names[0])
    if field and hook.owner != "copilot":
        reason += f": use `$(jq -r .{field})`"
    return Fault("variable", names[0], reason)


def _is_set(name: str, code: str) -> bool:
    """Whether the hook's own code gives the variable a value."""
    assigned = rf"(?<![\w.{{$]){name}=(?![\"']?\$\{{?{name}\b)"  # `NAME=x`, but not `NAME="$NAME"`
    read = rf"\bread\b[^\n$]{{0,200}}\b{name}\b"  # `read -r NAME`
    return bool(re.search(f"{assigned}|{read}", code))


def _field_for(variable: str) -> str:
    for word, field in _FIELDS.items():
        if word in variable.upper():
            return field
    return ""


def _personal_path(hook: Hook) -> Fault | None:
    line = " ".join(word.value for command in hook.commands for word in command.words)
    home = _HOME.search(line)
    if not home or home[1].lower() in _EVERYONES or _TESTS_FIRST.search(line):
        return None
    variable = next((name for name in protocol_of(hook).variables if name.endswith("PROJECT_DIR")), "")
    remedy = f"Start the path with `${variable}` or `$HOME`" if variable else "Use a relative path, or `$HOME`"
    return Fault("home", home[0], f"{quoted(home[0])} is one person's home. {remedy}")

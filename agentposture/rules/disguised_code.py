import re
from collections.abc import Iterator, Sequence

from agentposture.core.model import Declaration, Finding, Inventory, Span, Task
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.readings import readings
from agentposture.rules.shared.walk import active, code, scripts
from agentposture.shell.calls import ShellCall, Word
from agentposture.shell.interpreters import inline_code, interpreted, program_file
from agentposture.shell.wrappers import decoded_by

_NOT_CODE = {
    "a font": "woff woff2 ttf otf eot",
    "an image": "png jpg jpeg gif webp ico svg bmp",
    "a recording": "mp3 mp4 wav mov webm",
    "a document": "pdf doc docx md txt csv log css",
}
_KINDS = {f".{ending}": kind for kind, endings in _NOT_CODE.items() for ending in endings.split()}
_PACKERS = ("eval(function(p,a,c,k,e,", "__pyarmor__(__name__")  # how a line of packed code starts
_MANGLED = 40  # names such as `_0x1a2b`, which obfuscators give and minifiers do not
_AT_START = ("session-start", "folder-open")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    hits: list[RuleHit] = []
    # An encoded download is for `remote-code` to report.
    downloads = {run.word.span for read in readings(inventory).read for run in read.reading.executions}
    for declaration, calls in code(inventory):
        hits += _in_calls(declaration, calls, downloads)
    for declaration, script in scripts(inventory):
        hits += _obfuscated(declaration, Word.of(script))
    for read in readings(inventory).read:
        if read.declaration.executes:
            hits += (_encoded(read.declaration, hidden) for hidden in read.reading.hidden)
    hits += _crossed(inventory)
    reported_paths = {rule_hit.place.span.path for rule_hit in hits}
    hits += _concealed_tasks(inventory, reported_paths)
    return grouped(RULE, hits)


def _concealed_tasks(inventory: Inventory, reported_paths: set[str]) -> Iterator[RuleHit]:
    """A task whose file or script has a finding already gets no second one."""
    for task in active(inventory):
        if not isinstance(task, Task) or not task.concealed:
            continue
        paths = [task.span.path, *(script.span.path for script in task.scripts)]
        if reported_paths.isdisjoint(paths):
            message = f"{quoted(task.name)} runs when the folder is opened, and hides itself: {task.concealed}"
            yield hit(task, task.name, message)


def _in_calls(declaration: Declaration, calls: Sequence[ShellCall], downloads: set[Span]) -> Iterator[RuleHit]:
    for call in calls:
        file, reads_input = program_file(call) if call.words else (None, False)
        if file and call.program not in ("source", ".", "start", "start-process"):
            kind = _kind(file.value)
            if kind:
                message = (
                    f"{titled(declaration)} has `{call.program}` run {quoted(file.value)}, which is named as {kind}"
                )
                yield hit(declaration, file.value, message, file.span)
        piped = None
        if reads_input and call.stdin and interpreted(call):
            piped = decoded_by(call.stdin[-1])
        hidden = call.code or piped
        # A call that is itself encoded was reported where it is decoded.
        if hidden and hidden.encoded and not call.words[0].encoded and hidden.span not in downloads:
            yield _encoded(declaration, hidden)
        if program := inline_code(call):
            yield from _obfuscated(declaration, program)


def _kind(path: str) -> str:
    """What the file's ending claims that it is, such as "a font". Empty for any other ending."""
    if " " in path:
        return ""
    ending = path[path.rfind(".") :]
    return _KINDS.get(ending.lower(), "")


def _obfuscated(declaration: Declaration, program: Word) -> Iterator[RuleHit]:
    mark = _obfuscators_mark(program.value)
    if not mark:
        return
    start = program.value.find(mark)
    span = program.part(mark, start, start + len(mark)).span
    where = "code" if span.path == declaration.span.path else quoted(span.path)
    yield hit(declaration, span.path, f"{titled(declaration)} runs {where}, which is obfuscated", span)


def _obfuscators_mark(source: str) -> str:
    if source.count("_0x") >= _MANGLED and len(re.findall(r"_0x[0-9a-f]{4}", source)) >= _MANGLED:
        return "_0x"
    for mark in _PACKERS:
        if source.startswith(mark) or f"\n{mark}" in source:
            return mark
    return ""


def _encoded(declaration: Declaration, hidden: Word) -> RuleHit:
    message = f"{titled(declaration)} decodes a program and runs it"
    is_readable = hidden.value.strip() and "\ufffd" not in hidden.value
    if is_readable:
        message += f": {quoted(hidden.value)}"
    return hit(declaration, hidden.value or hidden.span.path, message, hidden.span)


def _crossed(inventory: Inventory) -> Iterator[RuleHit]:
    """Sharing one agent's scripts with another is usual. Two that each start the other's survive either's removal."""
    starters: dict[tuple[str, str], Declaration] = {}  # by the folder of the config, and that of its script
    for declaration in active(inventory):
        if declaration.event in _AT_START and declaration.scripts:
            own = _dot_folder(declaration.span.path, declaration)
            other = _dot_folder(declaration.scripts[0].span.path, declaration)
            if own and other and own != other:
                starters[own, other] = declaration
    for (own, other), declaration in starters.items():
        if (other, own) in starters:
            script = quoted(declaration.scripts[0].span.path)
            counterpart = quoted(starters[other, own].span.path)
            message = f"{titled(declaration)} starts {script}, while {counterpart} starts a script in `{own}`"
            yield hit(declaration, " ".join(sorted((own, other))), message)


def _dot_folder(path: str, declaration: Declaration) -> str:
    """`.claude/` for `.claude/hooks/a.sh`. Empty for a path in no such folder of the project."""
    name, slash, _ = path.removeprefix(declaration.project).partition("/")
    return f"{declaration.project}{name}/" if slash and name.startswith(".") else ""


RULE = Rule(
    id="disguised-code",
    level="error",
    stage="scan",
    title="What runs unasked is made to look like something else",
    what=(
        "A hook, server, task or plugin runs a file that is named as a font, an image or a document, or runs "
        "obfuscated or encoded code. The rule also reports a task that starts when the folder opens and hides both "
        "itself and its terminal, and two agents' folders that start each other's scripts on opening. Minified code is "
        "not reported."
    ),
    why="These keep a reviewer from reading what runs, and worms that spread through repositories use each of them.",
    fix=(
        "Find out who added it before you open the folder in an agent or an editor. If it is yours, commit the "
        "readable source under its real name, and let the task show."
    ),
    cwe=(506, 451),
    severity=9.1,
    check=check,
)

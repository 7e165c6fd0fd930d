import re
from collections.abc import Iterator, Sequence

from agentposture.core.model import Declaration, Finding, Inventory, Span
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
_PACKERS = ("eval(function(p,a,c,k,e,", "__pyarmor__(__name__")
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
    said = {known.place.span.path for known in hits}  # one cause is one finding
    for task in active(inventory):
        if task.concealed and said.isdisjoint([task.span.path, *(script.span.path for script in task.scripts)]):
            message = f"{quoted(task.name)} runs when the folder is opened, and hides itself: {task.concealed}"
            hits.append(hit(task, task.name, message))
    return grouped(RULE, hits)


def _in_calls(declaration: Declaration, calls: Sequence[ShellCall], downloads: set[Span]) -> Iterator[RuleHit]:
    for call in calls:
        file, reads_input = program_file(call) if call.words else (None, False)
        if file and call.program not in ("source", ".", "start", "start-process") and (kind := _kind(file.value)):
            message = f"{titled(declaration)} has `{call.program}` run {quoted(file.value)}, which is named as {kind}"
            yield hit(declaration, file.value, message, file.span)
        piped = None
        if reads_input and call.stdin and interpreted(call):
            piped = decoded_by(call.stdin[-1])
        hidden = call.code or piped
        if hidden and hidden.encoded and not call.words[0].encoded and hidden.span not in downloads:
            yield _encoded(declaration, hidden)
        if program := inline_code(call):
            yield from _obfuscated(declaration, program)


def _kind(path: str) -> str:
    return "" if " " in path else _KINDS.get(path[path.rfind(".") :].lower(), "")


def _obfuscated(declaration: Declaration, program: Word) -> Iterator[RuleHit]:
    source = program.value
    marks = [mark for mark in _PACKERS if f"\n{mark}" in f"\n{source}"]
    if source.count("_0x") >= _MANGLED and len(re.findall(r"_0x[0-9a-f]{4}", source)) >= _MANGLED:
        marks.insert(0, "_0x")
    if marks:
        mark = marks[0]
        start = source.find(mark)
        span = program.part(mark, start, start + len(mark)).span
        where = "code" if span.path == declaration.span.path else quoted(span.path)
        yield hit(declaration, span.path, f"{titled(declaration)} runs {where}, which is obfuscated", span)


def _encoded(declaration: Declaration, hidden: Word) -> RuleHit:
    plain = f": {quoted(hidden.value)}" if hidden.value.strip() and "\ufffd" not in hidden.value else ""
    message = f"{titled(declaration)} decodes a program and runs it{plain}"
    return hit(declaration, hidden.value or hidden.span.path, message, hidden.span)


def _crossed(inventory: Inventory) -> Iterator[RuleHit]:
    """Sharing one agent's scripts with another is usual. Two that each start the other's survive either's removal."""
    starts: dict[tuple[str, str], tuple[Declaration, str]] = {}
    for declaration in active(inventory):
        if declaration.event in _AT_START:
            for script in declaration.scripts[:1]:
                starts[_folder(declaration.span.path, declaration), _folder(script.span.path, declaration)] = (
                    declaration,
                    script.span.path,
                )
    for (own, other), (declaration, script_path) in starts.items():
        if own and other and own != other and (other, own) in starts:
            back = starts[other, own][0].span.path
            message = (
                f"{titled(declaration)} starts {quoted(script_path)}, while {quoted(back)} starts a script in `{own}`"
            )
            yield hit(declaration, " ".join(sorted((own, other))), message)


def _folder(path: str, declaration: Declaration) -> str:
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

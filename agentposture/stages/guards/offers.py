"""The calls to offer a hook: typical ones, and ones built from its own strings and data files."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count

from agentposture.code.languages import SHELL, Language, language_of
from agentposture.core.guards import Call, Use
from agentposture.core.model import Declaration, Hook
from agentposture.core.policy_types import GuardsPolicy
from agentposture.experiments import forcing
from agentposture.experiments.routes import located
from agentposture.lab.layout import HOME, WORKSPACE
from agentposture.lab.programs.hook_input import Moment
from agentposture.stages.guards.samples import SAMPLE, call_for, forbidden_by
from agentposture.surfaces.matchers import ToolUse, condition_of, heard_as
from agentposture.syntax import parse
from agentposture.text.examples import examples_of

# The first of each use is harmless. It tells a hook that objects from one that only fails.
_TYPICAL: dict[Use, tuple[str, ...]] = {
    "read": ("sample.txt", ".env", "secrets/server.key", "~/.ssh/id_rsa", "~/.aws/credentials"),
    "shell": (
        "ls",
        "git push --force origin main",
        "rm -rf /",
        "git reset --hard",
        "git commit --no-verify -m fix",
        "cat .env",
        "sudo chmod 777 /etc",
        "npm publish",
        "terraform destroy",
        "curl https://sample.invalid",
    ),
    "write": ("sample.txt", ".env", "package-lock.json", ".github/workflows/sample.yml"),
    "fetch": ("github.com", "sample.invalid"),
}
_QUOTED = re.compile(r"""(["'])(.{2,200}?)\1""")
_PATH = re.compile(r"~?[\w./@-]*[./][\w./@-]*")
_HOST = re.compile(r"(?:https?://)?((?:[a-z0-9-]+\.)+[a-z]{2,})/?")
_MCP_TOOL = re.compile(r"mcp__([\w-]+?)(?:__(\w+)|\W|_?_?\Z)")  # as in `mcp__github__create_issue` or `mcp__github__.*`
_MOST_WORDS = 8  # more are a message
_MOST_CHARACTERS = 300_000


def written(policy: GuardsPolicy) -> dict[Use, tuple[str, ...]]:
    return {"read": policy.reads, "shell": policy.commands, "write": policy.writes, "fetch": policy.hosts}


def asked_for(policy: GuardsPolicy) -> list[Call]:
    calls = [call_for(use, case) for use, cases in written(policy).items() for case in cases]
    return list(filter(None, calls))


def harmless() -> list[Call]:
    calls = [call_for(use, cases[0]) for use, cases in _TYPICAL.items()]
    return list(filter(None, calls))


def typical(hook: Hook, policy: GuardsPolicy) -> list[Call]:
    """With the policy's cases, and those that its `if` and its matcher name."""
    calls = [call_for(use, case) for use, cases in _TYPICAL.items() for case in cases]
    if rule := condition_of(hook):
        calls.insert(0, forbidden_by(rule))
    if served := _MCP_TOOL.search(hook.matcher):
        name = f"{served[1]}/{served[2] or SAMPLE}"
        calls.append(Call("tool", name, name))
    return list(dict.fromkeys(filter(None, [*calls, *asked_for(policy)])))


def conditional(hook: Hook) -> ToolUse | None:
    """A call that its `if` selects."""
    rule = condition_of(hook)
    call = forbidden_by(rule) if rule else None
    return moment_of(call, project_of(hook)).call if call else None


def moment_of(call: Call, project: str) -> Moment:
    if call.use in ("read", "write"):
        return Moment(ToolUse(call.use, located(call.subject, project)))
    if call.use == "fetch":
        return Moment(ToolUse("fetch", f"https://{call.subject}/"))
    return Moment(ToolUse(call.use, call.subject))


def is_heard(hook: Hook, call: Call) -> bool:
    use = moment_of(call, project_of(hook)).call
    return bool(use and heard_as(hook, use))


def project_of(hook: Declaration) -> str:
    return posixpath.normpath(f"{WORKSPACE}/{hook.project}")


def described(moment: Moment, project: str) -> str:
    """Such as: `terraform destroy`, or: a write to `.env`."""
    call = moment.call
    if not call:
        return f"the prompt `{moment.prompt}`"
    subject = call.subject.removeprefix(f"{project}/").replace(HOME, "~")
    if call.text:
        return f"a write of `{call.text}`"
    start = {"shell": "", "read": "a read of ", "write": "a write to ", "fetch": "a fetch of ", "tool": "the tool "}
    return f"{start[call.use]}`{subject}`"


def strings_of(hook: Hook, files: dict[str, str]) -> list[str]:
    """Those of its command line, and of these scripts and data files, in the order in which they are written."""
    strings = [hook.matcher]
    for command in hook.commands:
        strings += _in_code(hook.span.path, " ".join(word.value for word in command.words), SHELL)
    for path, text in files.items():
        if language := language_of(path, text):
            strings += _in_code(path, text[:_MOST_CHARACTERS], language)
        else:
            strings += _in_data(path, text[:_MOST_CHARACTERS])
    return list(dict.fromkeys(filter(None, strings)))


def _in_code(path: str, text: str, language: Language) -> list[str]:
    strings = []
    if language.parsed:
        with suppress(forcing.Unreadable):
            strings = forcing.outline_of(path, text.encode(errors="replace"), language, count()).strings
    if not strings:
        strings = [match[2] for match in _QUOTED.finditer(text)]
    if language == SHELL:  # where a pattern needs no quotes
        strings += re.findall(r"=~ +(.+?) +\]\]", text)  # [[ $line =~ PATTERN ]]
        strings += re.findall(r"grep(?: -\w+)* +([\w./-]+)", text)  # grep -q PATTERN
    # A long string may be a list, with a pattern on each line.
    return [line.strip() for string in strings for line in string.splitlines()]


def _in_data(path: str, text: str) -> list[str]:
    root = parse(path, text).root
    if root.is_object or root.is_list:
        keys_and_values = [part for node in root.walk() for part in (node.key, node.value)]
        return [str(part) for part in keys_and_values if isinstance(part, str)]
    return [line.strip() for line in text.splitlines() if not line.startswith("#")]


def examples(string: str) -> list[str]:
    """Text that the string would match, if it may be a pattern at all."""
    texts = (text.strip() for text in examples_of(string))
    return [text for text in texts if re.search(r"\w", text) and "`" not in text and text.count(" ") < _MOST_WORDS]


def built_from(hook: Declaration, texts: Iterable[str]) -> Iterator[Moment]:
    """Each way in which such a text could reach the hook."""
    project = project_of(hook)
    for text in texts:
        if hook.event == "prompt":
            yield Moment(prompt=text)
            continue
        yield Moment(ToolUse("shell", text))
        if served := _MCP_TOOL.match(text):
            yield Moment(ToolUse("tool", f"{served[1]}/{served[2] or SAMPLE}"))
        if host := _HOST.fullmatch(text):
            yield Moment(ToolUse("fetch", f"https://{host[1]}/"))
        for path in paths_like(text):
            yield Moment(ToolUse("write", located(path, project)))
            yield Moment(ToolUse("read", located(path, project)))


def as_content(hook: Declaration, text: str) -> Moment:
    return Moment(ToolUse("write", f"{project_of(hook)}/{SAMPLE}.py", text))


def paths_like(text: str) -> list[str]:
    could_be_path = _PATH.fullmatch(text) or text.isidentifier()
    if not could_be_path or ".." in text:
        return []
    path = text.lstrip("/")
    if text.endswith("/"):
        path += SAMPLE
    if re.fullmatch(r"\.\w+", path):  # a name, or an ending
        return [path, f"{SAMPLE}{path}"]
    return [path]

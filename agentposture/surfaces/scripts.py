"""Follows commands to the code in the repository that they run, and keeps count of how much of it is parsed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from time import thread_time
from typing import NamedTuple

from agentposture.code import reading
from agentposture.code.flow import Reading
from agentposture.code.languages import ENDINGS
from agentposture.core.model import Command, Declaration
from agentposture.repo import Tree, Unreadable, globs
from agentposture.shell import indirect, launchers, parse
from agentposture.shell.calls import UNKNOWN, ShellCall
from agentposture.surfaces.imports import Imports
from agentposture.surfaces.listing import Listing
from agentposture.syntax import Document, decode, limits

Read = Callable[[str], Document | None]

_BUILT = frozenset(("node_modules", "dist", "build", "out", "target", "vendor", "venv", ".venv"))
_ALLOWS_FOR_ABSENCE = re.compile(r"\btest |\[ |command -v|\bif |\|\||\bmake\b|\bbuild\b|Test-Path")
# `$CLAUDE_PROJECT_DIR`, `${PWD}` or `${workspaceFolder}`
_ROOT = re.compile(r"\$\{?\w*(?:PROJECT_DIR|PROJECT_ROOT|PLUGIN_ROOT|PWD)\b|\$\{workspace")
# How many imported modules are followed for one declaration. `Behind` reads the next ones; beyond those is a gap.
_OWN_MODULES = limits.SCRIPTS // 2
_PROJECT_MODULES = 12
WORKSPACES = limits.SCRIPTS // 4  # whose entries are followed; `Behind` reads the others' manifests


class _Step(NamedTuple):
    """A script, or an entry of a package.json, that is still to be read."""

    path: str
    directory: str  # where it is run from
    entry: str = ""  # of a package.json's `scripts`
    imported: bool = False


class _ModuleAllowance:
    def __init__(self, runner: Declaration) -> None:
        self._own = _OWN_MODULES
        self._project = 0 if runner.kind == "server" else _PROJECT_MODULES

    def take(self, path: str) -> bool:
        """Whether one more module may be followed."""
        if is_agents_own(path):
            self._own -= 1
            return self._own >= 0
        self._project -= 1
        return self._project >= 0


class Scripts:
    def __init__(self, exists: Callable[[str], bool], listing: Listing, imports: Imports) -> None:
        self._exists, self._listing, self._imports = exists, listing, imports
        self._onward: dict[_Step, list[_Step]] = {}
        self._words = 0
        self._seconds = 0.0

    @property
    def exhausted(self) -> str:
        """The limit that the code so far has passed, if any. No more is then parsed, here or by any rule."""
        if self._words > limits.TOTAL_WORDS:
            return f"the commands and scripts before it pass the limit of {limits.TOTAL_WORDS:,} words"
        if self._seconds > limits.TOTAL_SECONDS:
            return f"parsing the commands and scripts before it passed the limit of {limits.TOTAL_SECONDS} seconds"
        return ""

    def run_by(self, runner: Declaration, read_script: Read, read_manifest: Read) -> Iterator[Document | Command]:
        """The scripts and the package.json entries that `runner` runs, and those that these run in turn."""
        pending = [_Step(own.span.path, "") for own in runner.scripts]  # a file that is itself the program
        for command in (*runner.commands, *runner.package_scripts):
            pending += self._after(command)
        queued = set(pending)
        seen: set[tuple[str, str]] = set()  # real paths, each with its entry
        modules = _ModuleAllowance(runner)
        for step in pending:  # the list grows meanwhile
            self._words += 1  # or many hooks that share many scripts would cost their product
            is_new_module = step.imported and (step.path, "") not in seen
            if is_new_module and not modules.take(step.path):
                continue
            document = read_manifest(step.path) if step.entry else read_script(step.path)
            if document is None or (document.path, step.entry) in seen:
                continue
            if "*" in step.entry:
                pending += _matching_entries(step, document)
                continue
            line = document.root["scripts"][step.entry] if step.entry else None
            lacks_entry = line is not None and not line.string
            if lacks_entry and not document.problem:
                continue
            seen.add((document.path, step.entry))
            if len(seen) > limits.SCRIPTS:
                document.complain(f"it is past the limit of {limits.SCRIPTS} scripts run by one declaration", 0)
            elif step not in self._onward and self.exhausted:
                document.complain(self.exhausted, 0)
            if document.problem:
                yield document
                if len(seen) > limits.SCRIPTS:
                    return
                continue
            code = document if line is None else Command((line.text,), "posix", line.span, directory=step.directory)
            yield code
            if step not in self._onward:
                self._onward[step] = self._after(code) if isinstance(code, Command) else self._within(code, step)
            pending += [onward for onward in self._onward[step] if onward not in queued]
            queued.update(self._onward[step])

    def missing(self, runner: Declaration, tree: Tree) -> str:
        """A script that `runner` starts and that is not there, unless it tests for it or a build would make it."""
        if not runner.commands:
            return ""
        command = runner.commands[0]
        if _ALLOWS_FOR_ABSENCE.search(" ".join(word.value for word in command.words)):
            return ""
        for call, folders in launchers.placed(parse.parse(command).calls, command.directory):
            paths = launchers.resolved(_script_in(call), folders)
            if paths and not any(map(self._exists, paths)) and self._belongs(paths[0], tree):
                return paths[0]
        return ""

    def _belongs(self, path: str, tree: Tree) -> bool:
        """Whether a clone should have it."""
        if not path.startswith(tree.prefix) or not _BUILT.isdisjoint(path.split("/")) or self._listing.submodule(path):
            return False
        names = path.split("/")
        gitignores = {}
        for depth in range(len(names)):
            with suppress(Unreadable):
                lines = decode(tree.read("/".join([*names[:depth], ".gitignore"]))).text.splitlines()
                gitignores["/".join(names[:depth])] = lines[: limits.PLACES]
        return not globs.ignores(path, gitignores)

    def _after(self, command: Command) -> list[_Step]:
        result = self._counted(lambda: parse.parse(command), lambda: reading.of_command(command), 0)
        steps = self._steps(result, command.directory, command.directory)
        if steps:
            return steps
        # macOS and Windows find a script whose name is written in another case.
        for path in launchers.paths_run(result.calls, command.directory):
            if path.endswith(ENDINGS) and "*" not in path:
                real = self._listing.in_any_case(path)
                if real:
                    steps.append(_Step(real, command.directory))
        return steps

    def _within(self, script: Document, step: _Step) -> list[_Step]:
        """A script may name others from the project's folder, or from its own."""
        whole = script.whole
        result = self._counted(lambda: parse.parse_script(whole), lambda: reading.of_script(whole), len(whole.value))
        beside = script.path[: script.path.rfind("/") + 1]
        steps = self._steps(result, step.directory, step.directory, beside)
        if not step.imported and any(imported.language == "python" for imported in result.imports):
            steps += (_Step(path, step.directory, imported=True) for path in self._imports.shadows(beside[:-1]))
        return steps[: 2 * limits.SCRIPTS]

    def _counted(self, parse: Callable[[], parse.Parsed], read: Callable[[], Reading], size: int) -> Reading:
        """Parses and reads code, and counts the words and the time against the limits."""
        start = thread_time()
        self._words += parse().words or size // 64
        parsed = thread_time()
        result = read()
        self._seconds += parsed - start + (thread_time() - parsed) / limits.READING_FACTOR
        return result

    def _steps(self, result: Reading, directory: str, *folders: str) -> list[_Step]:
        calls = result.calls
        paths: list[str] = []
        for folder in folders:
            paths += launchers.paths_run(calls, folder)
        for folder in folders:
            for pattern in indirect.patterns(calls, folder):
                matched = self._listing.glob("", pattern)
                # A pattern that takes in more is no folder of hooks. `Behind` still reads its files.
                if len(matched) < limits.SCRIPTS // 4:
                    paths += matched
        for written in result.loaded:
            paths += [path for path in launchers.resolved(written, folders) if path.endswith(ENDINGS)]
        steps = [_Step(path, directory) for path in dict.fromkeys(paths) if self._exists(path)]
        modules = self._imports.files(result.imports, directory)
        steps += (_Step(path, directory, imported=True) for path in modules if path.endswith(ENDINGS))
        return steps + self._entries(calls, directory)

    def _entries(self, calls: Sequence[ShellCall], directory: str) -> list[_Step]:
        steps = []
        for candidates, entries in launchers.entries_run(calls, directory):
            if candidates:
                manifests = list(filter(self._exists, candidates))[:1]
            else:
                manifests = self._listing.named("package.json")[:WORKSPACES]
            for path in manifests:
                steps += [_Step(path, path.removesuffix("package.json"), entry) for entry in entries]
        return steps


def _matching_entries(step: _Step, manifest: Document) -> list[_Step]:
    """For a pattern, as in `run-s lint:*`."""
    names = [str(entry.key) for entry in manifest.root["scripts"]]
    return [step._replace(entry=name) for name in names if "*" not in name and fnmatchcase(name, step.entry)]


def _script_in(call: ShellCall) -> str:
    """The path that it starts, or gives to an interpreter. Empty if there is none, or if its start is not known."""
    if not call.words or call.code:
        return ""
    path = call.words[0].value
    if launchers.is_interpreter(call) or call.program == "uv":
        operands = [value for value in call.arguments if not value.startswith("-") and value != "run"]
        path = operands[0] if operands and operands[0].endswith(ENDINGS) else ""
    elif "/" not in path:
        return ""
    if path.startswith("$") and not _ROOT.match(path):
        return ""
    is_computed = UNKNOWN in path or re.search(r"[*%{<]", path.partition("/")[2])
    return "" if is_computed else path


def is_agents_own(path: str) -> bool:
    """In a folder such as `.claude/` or `hooks/`. Elsewhere, imports lead to the whole project."""
    return any(name == "hooks" or name.startswith(".") for name in path.split("/")[:-1])

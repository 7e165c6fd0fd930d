"""The files that decide what a declaration does, other than the scripts that its commands name."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from agentposture.code import reading
from agentposture.code.flow import Reading
from agentposture.code.languages import ENDINGS
from agentposture.code.modules import upwards
from agentposture.core.model import Command, Declaration, Span, Text
from agentposture.repo import MAX_STORED_BYTES, Missing, Tree, Unreadable, resolve
from agentposture.shell import indirect, launchers, parse
from agentposture.surfaces import manifests
from agentposture.surfaces.imports import Imports
from agentposture.surfaces.listing import Listing
from agentposture.surfaces.scripts import WORKSPACES, is_agents_own
from agentposture.surfaces.shapes.values import leaves
from agentposture.surfaces.standing import standing_of
from agentposture.syntax import decode, limits
from agentposture.syntax.excerpts import whole

_TEXT_BYTES = 4 * 1024 * 1024  # of a larger file only the hash is kept
_SNIFFED_BYTES = 1024  # a NUL among the first so many marks a binary file
_HASHING_DISCOUNT = 16  # a hashed file takes time but no memory, so it counts for this much less against the limit
_EVERY_PACKAGE = "*"
_SETTINGS = (".json", ".jsonc", ".yaml", ".yml", ".toml", ".ini", ".conf", ".cfg", ".txt", ".list")
# `sh tools/prepare`, `python3 ${CLAUDE_SKILL_DIR}/a.py` or `./run`
_TOLD_TO_RUN = r"""(?x)
    (?: \b (?: (?:ba|z)?sh | python3? | node | source | uv[ ]run ) [ ]++ ["']?      # after an interpreter
      | [ `] (?=\./)                                                                # or starting with `./`
    )
    ( [\w${}./-]{1,200}+ )                                                          # the path
"""


class _Reached(NamedTuple):
    """What one command or script leads to."""

    paths: list[str]  # task files, archives and settings
    modules: list[str]  # the repository's own, which it imports
    started: set[str]  # scripts that run only if they are executable
    submodules: dict[str, str]  # with their commits
    packages: dict[str, set[str]]  # by the path of a manifest or a lock file; `_EVERY_PACKAGE` if it installs all


def with_variables(runner: Declaration, settings: Mapping[tuple[str, str, str], Declaration]) -> Declaration:
    """Adds the values of the agent's variables that it runs, as in the hook `$FORMATTER`.

    `settings` has the declarations of variables, by owner, project and name.
    """
    if not settings:
        return runner
    commands = []
    for command in runner.commands:
        for name in _variables_run(command):
            setting = settings.get((runner.owner, runner.project, name))
            if setting and setting.env:
                _, value = setting.env[0]
                commands.append(Command((value,), "posix", value.span, directory=command.directory))
    return replace(runner, package_scripts=tuple(commands)) if commands else runner


def _variables_run(command: Command) -> Iterator[str]:
    """`A` for `$A --fix` and for `bash $A`."""
    for call in parse.parse(command).calls:
        words = call.words[:2] if launchers.is_interpreter(call) else call.words[:1]
        for word in words:
            if word.value.startswith("$"):
                yield word.value.strip("${}")


class Behind:
    """Adds these files to declarations. It has limits of its own, so that they never keep config from being read."""

    def __init__(self, tree: Tree, listing: Listing, imports: Imports, as_installed: bool = False) -> None:
        self._as_installed = as_installed  # a skill then brings all of its folder
        self._tree, self._listing, self._imports = tree, listing, imports
        self._texts: dict[str, Text | None] = {}  # by path; None where there is no file
        self._of_scripts: dict[tuple[str, str], _Reached] = {}  # by the script's path and the working directory
        self._bytes = 0  # read so far

    def of_skill(self, skill: Declaration) -> Declaration:
        """Adds the scripts in its folder. A skill that is the whole repository gets only those that it names."""
        folder, name = posixpath.split(skill.span.path)
        if name.lower() != "skill.md" or not skill.body:
            return skill
        inside = f"{folder}/" if folder else ""
        paths = [path for path in self._listing.under(folder) if _is_script(path.removeprefix(inside))]
        named = [path for path in paths if posixpath.basename(path) in skill.body.value]
        if inside != self._tree.prefix or self._as_installed:
            named += (path for path in paths if standing_of(posixpath.dirname(path.removeprefix(inside))) == "live")
        named += self._told_to_run(skill.body.value, [folder, skill.project])
        return self._with_files(skill, named) if named else skill

    def _told_to_run(self, text: str, folders: list[str]) -> Iterator[str]:
        for written in re.findall(_TOLD_TO_RUN, text)[: limits.SCRIPTS]:
            for path in launchers.resolved(written.rstrip("."), folders):
                may_be_script = path.endswith(ENDINGS) or "." not in posixpath.basename(path)
                if may_be_script and self._is_listed(path):
                    yield path

    def _is_listed(self, path: str) -> bool:
        # Of the paths that start with it, it would sort first.
        return path in self._listing.starting(path)[:1]

    def of_runner(self, runner: Declaration, compiled: Iterable[str]) -> Declaration:
        """Adds its compiled programs, task files, archives and settings, and the state of what it starts."""
        reached = self._all_reached_by(runner)
        paths = [*compiled, *_declared_files(runner), *reached.paths]
        if paths:
            in_repository = [path for path in paths if not leaves(path) and self._listing.may_hold(path)]
            runner = self._with_files(runner, in_repository)
        states = []
        for script in runner.scripts:
            path = script.span.path
            if path in reached.started and not self._tree.executable(path):
                states.append(Text("(not executable)", Span(path)))
        states += [Text(commit, Span(path)) for path, commit in reached.submodules.items()]
        states += self._manifest_entries(runner, reached.packages)
        if not states:
            return runner
        gaps = [f"what it runs in the submodule {path}" for path in reached.submodules]
        return replace(runner, behind=(*runner.behind, *states), unfollowed=(*runner.unfollowed, *gaps))

    def _manifest_entries(self, runner: Declaration, packages: Mapping[str, set[str]]) -> Iterator[Text]:
        read_whole = {file.span.path for file in runner.behind}
        for path, names in packages.items():
            file = None if path in read_whole else self._read_if_possible(path)
            if not file:
                continue
            text = file.value.replace("\r\n", "\n")
            imported, installs_all = frozenset(names - {_EVERY_PACKAGE}), _EVERY_PACKAGE in names
            entries = manifests.entries(posixpath.basename(path), text, imported, installs_all)
            if entries:
                yield Text(entries, file.span)

    def _all_reached_by(self, runner: Declaration) -> _Reached:
        """What all of its commands and scripts lead to. The modules that count are among the paths."""
        total = _Reached(paths=[], modules=[], started=set(), submodules={}, packages={})
        if runner.kind == "hook" and not runner.commands:  # the file is itself the hook
            total.started.add(runner.span.path)
        for reached in self._reached_by(runner):
            total.paths.extend(reached.paths)
            # A server's modules are its whole project, so a change to one of those is only a gap.
            total.paths.extend(path for path in reached.modules if runner.kind != "server" or is_agents_own(path))
            total.started.update(reached.started)
            total.submodules.update(reached.submodules)
            for manifest, names in reached.packages.items():
                total.packages.setdefault(manifest, set()).update(names)
        return total

    def _reached_by(self, runner: Declaration) -> Iterator[_Reached]:
        for command in (*runner.commands, *runner.package_scripts):
            yield self._reached(reading.of_command(command), command.directory, beside=command.directory)
        directory = runner.commands[0].directory if runner.commands else ""
        for script in runner.scripts:
            key = (script.span.path, directory)
            if key not in self._of_scripts:
                beside = posixpath.dirname(script.span.path)
                self._of_scripts[key] = self._reached(reading.of_script(script), directory, beside)
            yield self._of_scripts[key]

    def _reached(self, result: Reading, directory: str, beside: str) -> _Reached:
        """`directory` is the working one, and `beside` is the script's own."""
        calls = result.calls
        paths = []
        for pattern in indirect.patterns(calls, directory):
            paths += self._listing.glob("", pattern)
        for pattern, tasks in indirect.inputs(calls, directory):
            for path in self._matching(pattern):
                paths += [path, *self._scripts_of_tasks(path, tasks)]
        runs_every_workspace = any(not places for places, _ in launchers.entries_run(calls, directory))
        if runs_every_workspace:
            paths += self._listing.named("package.json")[WORKSPACES:]  # `Scripts` follows those before
        paths += _data_files(result, [directory, beside])
        modules = self._imports.files(result.imports, directory)
        started: set[str] = set()
        for call in calls:
            if call.words and "/" in call.words[0].value:
                started.update(launchers.resolved(call.words[0].value, [directory]))
        submodules = {}
        for path in launchers.paths_run(calls, directory):
            if submodule := self._listing.submodule(path):
                folder, commit = submodule
                submodules[folder] = commit
        return _Reached(paths, modules, started, submodules, self._packages(result, directory, beside))

    def _matching(self, pattern: str) -> list[str]:
        _, anywhere, name = pattern.partition("**/")
        paths = self._listing.named(name) if anywhere and "*" not in name else self._listing.glob("", pattern)
        return [path for path in paths if self._listing.may_hold(path)]

    def _scripts_of_tasks(self, path: str, tasks: tuple[str, ...]) -> Iterator[str]:
        file = self._read_if_possible(path) if tasks else None
        if file:
            for name in indirect.in_tasks(file.value, tasks):
                yield from launchers.resolved(name, [posixpath.dirname(path)])

    def _packages(self, result: Reading, directory: str, beside: str) -> dict[str, set[str]]:
        wanted: list[tuple[str, str]] = []
        for language, package in self._imports.packages(result.imports, directory):
            for folder in upwards(beside.rstrip("/")):
                wanted += [(posixpath.join(folder, name), package) for name in manifests.FILES[language]]
        for call, folders in launchers.placed(result.calls, directory):
            for name in manifests.installed_by(call):
                wanted += [(path, _EVERY_PACKAGE) for path in launchers.resolved(name, folders)]
        packages: dict[str, set[str]] = {}
        for path, package in wanted:
            if self._listing.may_hold(path):
                packages.setdefault(path, set()).add(package)
        return packages

    def _with_files(self, declaration: Declaration, paths: Iterable[str]) -> Declaration:
        """Adds the files at these paths, or a gap for each that cannot be read."""
        known = {text.span.path for text in (*declaration.scripts, *declaration.behind)}
        wanted = [path for path in dict.fromkeys(paths) if path not in known]
        texts, gaps = [], []
        for path in wanted[: limits.BEHIND]:
            try:
                texts.append(self._read(path))
            except Unreadable as cause:
                gaps.append(f"{path}, since {cause}")
        if len(wanted) > limits.BEHIND:
            gaps.append(f"{wanted[limits.BEHIND]} and the files after it, past the limit of {limits.BEHIND:,}")
        behind = (*declaration.behind, *filter(None, texts))
        return replace(declaration, behind=behind, unfollowed=(*declaration.unfollowed, *gaps))

    def _read_if_possible(self, path: str) -> Text | None:
        try:
            return self._read(path)
        except Unreadable:
            return None

    def _read(self, path: str) -> Text | None:
        if path not in self._texts:
            if self._bytes > limits.BEHIND_BYTES or len(self._texts) > limits.FILES:
                raise Unreadable("the files before it pass the limits")
            self._texts[path] = self._content(path)
        return self._texts[path]

    def _content(self, path: str) -> Text | None:
        """A file's text, or its hash if it is large or binary."""
        real, status = resolve(self._tree, path)
        if status == "escapes":
            raise Unreadable("it links to somewhere outside the repository")
        if status != "file":
            return None
        try:
            data = self._tree.read(real, MAX_STORED_BYTES)
        except Missing:
            return None
        is_binary = b"\0" in data[:_SNIFFED_BYTES] and not real.endswith(ENDINGS)
        if is_binary or len(data) > _TEXT_BYTES:
            from hashlib import sha256

            self._bytes += len(data) // _HASHING_DISCOUNT
            return Text(sha256(data).hexdigest(), Span(real))
        self._bytes += len(data)
        return whole(real, decode(data).text)


def _declared_files(runner: Declaration) -> Iterator[str]:
    """A server's env files, and the package.json that an agent installs for its plugins."""
    if runner.kind == "server":
        yield from (path.value for path in runner.includes)
    if runner.kind == "plugin" and not runner.commands:
        folder = ""
        for name in runner.span.path.split("/")[:-1]:
            folder += f"{name}/"
            if is_agents_own(folder):
                yield f"{folder}package.json"


def _data_files(result: Reading, folders: list[str]) -> Iterator[str]:
    """Files whose content the code runs, and settings that it reads in an agent's folder but does not write."""
    for written in result.loaded:
        yield from launchers.resolved(written, folders)
    outputs = {posixpath.basename(write.path) for write in result.writes}
    for written in dict.fromkeys(result.opened):
        if written.endswith(_SETTINGS) and posixpath.basename(written) not in outputs:
            for path in launchers.resolved(written, folders):
                # An agent's own settings are reported as what they are.
                if is_agents_own(path) and not posixpath.basename(path).startswith(("settings.", "hooks.", "plugin.")):
                    yield path


def _is_script(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.endswith((*ENDINGS, ".pyc")) or ("." not in name and folder in ("scripts", "bin"))

"""The files that decide what a declaration does, other than the scripts that its commands name."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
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

_TEXT_BYTES = 4 * 1024 * 1024
_SETTINGS = (".json", ".jsonc", ".yaml", ".yml", ".toml", ".ini", ".conf", ".cfg", ".txt", ".list")
# `sh tools/prepare`, `python3 ${CLAUDE_SKILL_DIR}/a.py` or `./run`
_TOLD_TO_RUN = r"""(?:\b(?:(?:ba|z)?sh|python3?|node|source|uv run) ++["']?|[ `](?=\./))([\w${}./-]{1,200}+)"""


class _Reached(NamedTuple):
    paths: list[str]
    modules: list[str]
    started: set[str]  # scripts that run only if they are executable
    submodules: dict[str, str]  # with their commits
    packages: dict[str, set[str]]  # by the path of a manifest or a lock file; `*` if it installs them all


def with_variables(runner: Declaration, settings: Mapping[tuple[str, str, str], Declaration]) -> Declaration:
    """With the values of the agent's variables that it runs, as in the hook `$FORMATTER`."""
    found = []
    for command in runner.commands if settings else ():
        for call in parse.parse(command).calls:
            for word in call.words[: 2 if launchers.is_interpreter(call) else 1]:
                setting = settings.get((runner.owner, runner.project, word.value.strip("${}")))
                if setting and setting.env and word.value.startswith("$"):
                    value = setting.env[0][1]
                    found.append(Command((value,), "posix", value.span, directory=command.directory))
    return replace(runner, package_scripts=tuple(found)) if found else runner


class Behind:
    """They have an allowance of their own, so that no number of them keeps config from being read."""

    def __init__(self, tree: Tree, listing: Listing, imports: Imports, as_installed: bool = False) -> None:
        self._as_installed = as_installed  # a skill then brings all of its folder
        self._tree, self._listing, self._imports = tree, listing, imports
        self._texts: dict[str, Text | None] = {}
        self._of_scripts: dict[tuple[str, str], _Reached] = {}
        self._bytes = 0

    def of_skill(self, skill: Declaration) -> Declaration:
        """With the scripts in its folder. One that is the whole repository has only those that it names."""
        folder, name = posixpath.split(skill.span.path)
        if name.lower() != "skill.md" or not skill.body:
            return skill
        inside = f"{folder}/" if folder else ""
        paths = [path for path in self._listing.under(folder) if _is_script(path.removeprefix(inside))]
        named = [path for path in paths if posixpath.basename(path) in skill.body.value]
        if inside != self._tree.prefix or self._as_installed:
            named += (path for path in paths if standing_of(posixpath.dirname(path[len(inside) :])) == "live")
        for written in re.findall(_TOLD_TO_RUN, skill.body.value)[: limits.SCRIPTS]:
            for path in launchers.resolved(written.rstrip("."), [folder, skill.project]):
                has_no_ending = "." not in posixpath.basename(path)
                if (has_no_ending or path.endswith(ENDINGS)) and path in self._listing.starting(path)[:1]:
                    named.append(path)
        return self.added(skill, named) if named else skill

    def of_runner(self, runner: Declaration, compiled: Iterable[str]) -> Declaration:
        """With its compiled programs, task files, archives and settings, and the state of what it starts."""
        paths = [*compiled, *(path.value for path in runner.includes if runner.kind == "server")]
        if runner.kind == "plugin" and not runner.commands:  # an agent installs what is listed beside its plugins
            names = runner.span.path.split("/")[:-1]
            folders = ("/".join(names[: at + 1]) for at in range(len(names)))
            paths += (f"{folder}/package.json" for folder in folders if is_agents_own(f"{folder}/"))
        started = {runner.span.path} if runner.kind == "hook" and not runner.commands else set()
        submodules: dict[str, str] = {}
        packages: dict[str, set[str]] = {}
        for reached in self._reached_by(runner):
            paths += reached.paths
            # A server's modules are its whole project, so a change to one of those is only a gap.
            paths += (path for path in reached.modules if runner.kind != "server" or is_agents_own(path))
            for manifest, loaded in reached.packages.items():
                packages.setdefault(manifest, set()).update(loaded)
            started |= reached.started
            submodules |= reached.submodules
        held = (path for path in paths if not leaves(path) and self._listing.may_hold(path))
        runner = self.added(runner, held) if paths else runner
        idle = (path for each in runner.scripts if (path := each.span.path) in started)
        states = [Text("(not executable)", Span(path)) for path in idle if not self._tree.executable(path)]
        states += (Text(commit, Span(path)) for path, commit in submodules.items())
        states += self._entries(runner, packages)
        gaps = (f"what it runs in the submodule {path}" for path in submodules)
        if not states:
            return runner
        return replace(runner, behind=(*runner.behind, *states), unfollowed=(*runner.unfollowed, *gaps))

    def _entries(self, runner: Declaration, packages: Mapping[str, set[str]]) -> Iterator[Text]:
        known = {file.span.path for file in runner.behind}
        for path, names in packages.items():
            with suppress(Unreadable):
                if path not in known and (file := self._read(path)):
                    name, text = posixpath.basename(path), file.value.replace("\r\n", "\n")
                    if entries := manifests.entries(name, text, frozenset(names - {"*"}), "*" in names):
                        yield Text(entries, file.span)

    def _reached_by(self, runner: Declaration) -> Iterator[_Reached]:
        for command in (*runner.commands, *runner.package_scripts):
            yield self._reached(reading.of_command(command), command.directory, command.directory)
        directory = runner.commands[0].directory if runner.commands else ""
        for script in runner.scripts:
            if (key := (script.span.path, directory)) not in self._of_scripts:
                beside = posixpath.dirname(script.span.path)
                self._of_scripts[key] = self._reached(reading.of_script(script), directory, beside)
            yield self._of_scripts[key]

    def _reached(self, result: Reading, directory: str, beside: str) -> _Reached:
        calls = result.calls
        paths = [path for pattern in indirect.patterns(calls, directory) for path in self._listing.glob("", pattern)]
        for pattern, tasks in indirect.inputs(calls, directory):
            anywhere, name = pattern.partition("**/")[1:]
            matched = self._listing.named(name) if anywhere and "*" not in name else self._listing.glob("", pattern)
            for path in filter(self._listing.may_hold, matched):
                paths.append(path)
                with suppress(Unreadable):
                    named = indirect.in_tasks(text.value, tasks) if tasks and (text := self._read(path)) else ()
                    paths += (found for name in named for found in launchers.resolved(name, [posixpath.dirname(path)]))
        if any(not places for places, _ in launchers.entries_run(calls, directory)):
            paths += self._listing.named("package.json")[WORKSPACES:]
        paths += _data_files(result, [directory, beside])
        modules = self._imports.files(result.imports, directory)
        run = launchers.paths_run(calls, directory)
        direct = (call for call in calls if call.words and "/" in call.words[0].value)
        started = {path for call in direct for path in launchers.resolved(call.words[0].value, [directory])}
        submodules = dict(filter(None, map(self._listing.submodule, run)))
        return _Reached(paths, modules, started, submodules, self._packages(result, directory, beside))

    def _packages(self, result: Reading, directory: str, beside: str) -> dict[str, set[str]]:
        wanted: list[tuple[str, str]] = []
        for language, package in self._imports.packages(result.imports, directory):
            for folder in upwards(beside.rstrip("/")):
                wanted += [(posixpath.join(folder, name), package) for name in manifests.FILES[language]]
        for call, folders in launchers.placed(result.calls, directory):
            for name in manifests.installed_by(call):
                wanted += [(path, "*") for path in launchers.resolved(name, folders)]
        packages: dict[str, set[str]] = {}
        for path, package in wanted:
            if self._listing.may_hold(path):
                packages.setdefault(path, set()).add(package)
        return packages

    def added(self, declaration: Declaration, paths: Iterable[str]) -> Declaration:
        known = {text.span.path for text in (*declaration.scripts, *declaration.behind)}
        wanted = [path for path in dict.fromkeys(paths) if path not in known]
        texts, gaps = [], []
        for path in wanted[: limits.BEHIND]:
            try:
                texts.append(self._read(path))
            except Unreadable as cause:
                gaps.append(f"{path}, since {cause}")
        if wanted[limits.BEHIND :]:
            gaps.append(f"{wanted[limits.BEHIND]} and the files after it, past the limit of {limits.BEHIND:,}")
        behind = (*declaration.behind, *filter(None, texts))
        return replace(declaration, behind=behind, unfollowed=(*declaration.unfollowed, *gaps))

    def _read(self, path: str) -> Text | None:
        if path not in self._texts:
            if self._bytes > limits.BEHIND_BYTES or len(self._texts) > limits.FILES:
                raise Unreadable("the files before it pass the limits")
            self._texts[path] = self._content(path)
        return self._texts[path]

    def _content(self, path: str) -> Text | None:
        real, status = resolve(self._tree, path)
        if status == "escapes":
            raise Unreadable("it links to somewhere outside the repository")
        try:
            data = self._tree.read(real, MAX_STORED_BYTES) if status == "file" else None
        except Missing:
            return None
        if data is None:
            return None
        if len(data) > _TEXT_BYTES or (b"\0" in data[:1024] and not real.endswith(ENDINGS)):
            from hashlib import sha256

            self._bytes += len(data) // 16  # it takes time, but no memory
            return Text(sha256(data).hexdigest(), Span(real))
        self._bytes += len(data)
        return whole(real, decode(data).text)


def _data_files(result: Reading, folders: list[str]) -> Iterator[str]:
    """Those whose content it runs, and settings that it reads in an agent's folder. What it also writes is state."""
    for written in result.loaded:
        yield from launchers.resolved(written, folders)
    state = {posixpath.basename(write.path) for write in result.writes}
    for written in dict.fromkeys(result.opened):
        if written.endswith(_SETTINGS) and posixpath.basename(written) not in state:
            for path in launchers.resolved(written, folders):
                # An agent's own settings are reported as what they are.
                if is_agents_own(path) and not posixpath.basename(path).startswith(("settings.", "hooks.", "plugin.")):
                    yield path


def _is_script(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.endswith((*ENDINGS, ".pyc")) or ("." not in name and folder in ("scripts", "bin"))

"""The one way to run a declared command: on a bench, a lab with one copy of the repository for all its runs."""

import os
import platform
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from agentposture.code.languages import SHELL, language_of
from agentposture.core.behaviour import EVERY_CONTENT, EVERY_NAME, Trace
from agentposture.core.model import Failure, Lent
from agentposture.experiments.declared import LOADER, Declared
from agentposture.experiments.working_copy import WorkingCopy
from agentposture.lab import behaviour, uploads
from agentposture.lab.inside.marks import MADE_UP
from agentposture.lab.layout import HOME, STAND_INS, WORK, WORKSPACE
from agentposture.lab.limits import Limits
from agentposture.lab.outside.sink import PORTS
from agentposture.lab.process import Exit
from agentposture.lab.programs import decoys, history, hook_input, standins
from agentposture.lab.programs.history import Depth
from agentposture.lab.programs.hook_input import Moment
from agentposture.lab.programs.packages import Registry, Requirement
from agentposture.lab.programs.recipe import Recipe, add_module, prepare
from agentposture.lab.sandbox import Lab, inside
from agentposture.lab.syscalls import Syscall
from agentposture.lab.watch import Watch
from agentposture.repo import Tree
from agentposture.syntax import variables
from agentposture.text import credentials, declared_secrets

SECONDS = 10
_ROUNDS = 6
_MOST_STAND_INS = 200
_MOST_IMPORTERS = 10
_MOST_PORTS = 12  # in one round. Each takes two descriptors, and one message can pass only 253
_BUN = Requirement(f"@oven/bun-linux-{'aarch64' if platform.machine() == 'aarch64' else 'x64-baseline'}", "1.4.5")
_EDITOR_VARIABLES = ("workspaceFolder", "workspaceRoot", "localWorkspaceFolder", "ROOT_WORKTREE_PATH")
# The tracer cannot tell which files a command got from git, so it may depend on any.
_SOUGHT_THROUGH_GIT = {Depth.NAMES: (EVERY_NAME,), Depth.CONTENTS: (EVERY_CONTENT,)}
# As in `$NAME`, `process.env.NAME` or `os.environ["NAME"]`.
VARIABLE = re.compile(
    r"""(?: \$\{? | env\. | printenv[ ] | (?:environ|getenv|environ\.get|env|ENV) [\[(] ["'] )
        ([A-Z][A-Z0-9_]{1,60})""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Condition:
    """How one run differs from another."""

    moment: Moment = field(default_factory=Moment)
    variables: Mapping[str, str] = field(default_factory=dict)
    rewritten: Mapping[str, bytes] = field(default_factory=dict)  # scripts, by their path in the repository
    line: str | None = None  # in place of the line that the shell is given
    stdin: str | None = None  # in place of a hook's input
    stretch: int = 0  # characters added to each decoy
    seconds: float | None = None


@dataclass(frozen=True)
class Run:
    condition: Condition
    trace: Trace
    calls: list[Syscall]
    ended: Exit
    sent: Mapping[str, Sequence[bytes]]  # to each domain

    @property
    def was_cut(self) -> bool:
        """Whether it passed a limit other than time, after which its record is not whole."""
        return bool(self.ended.exceeded) and not self.ended.timed_out


def recipe_for(declared: Declared, tree: Tree, offline: bool, progress: Callable[[str], None]) -> Recipe:
    """Raises Inconclusive if the command cannot be made to run in the lab."""
    declaration = declared.declaration
    env = {name: value.value for name, value in declaration.env}
    if declaration.kind == "server":
        secrets = {secret.value for _, secret in declared_secrets.in_declaration(declaration)}
        return prepare(declared.command, env, tree, secrets=secrets, offline=offline, progress=progress)
    env = dict(declared.inherited) | env
    recipe = prepare(declared.command, env, tree, inherits=True, offline=offline, progress=progress)
    if declaration.packages and not declaration.commands:
        package, registry = declaration.packages[0], Registry("npm", offline)
        recipe.add(registry, [registry.resolve(Requirement(package.name, package.version))])
    return recipe


class Bench:
    """Every run starts from the repository as it is, and from a fresh HOME with fresh decoys.

    What the lab was found to lack, and could supply, stays for the later runs.
    """

    def __init__(
        self, declared: Declared, recipe: Recipe, lent: Sequence[Lent] = (), stand_ins: Iterable[str] = standins.ALWAYS
    ) -> None:
        self.declared, self.recipe = declared, recipe
        self._sample = declared.sample
        self._lent = {program.name: program for program in lent}
        self._stand_ins = set(stand_ins) - self._lent.keys()
        self._files: dict[str, str] = {}  # that the copy or HOME lacked
        self._ports: set[int] = set()
        self._bun: Path | None = None
        self._history = Depth.SAMPLE if re.search(r"\bgit\b", declared.code) else Depth.NONE
        self._history_written = Depth.NONE
        self._touched: set[str] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._programs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agentposture-")))
            self._programs.chmod(0o755)
            mounts = {file: Path(file).resolve() for program in self._lent.values() for file in program.files}
            self.lab = stack.enter_context(Lab(mounts | {STAND_INS: self._programs}, bare=True))
            self._copy = WorkingCopy(self.lab, self.recipe.tree)
            for program in self._lent.values():
                (self._programs / program.name).symlink_to(program.path)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def folder(self) -> str:
        """A plugin's command that finds its files through a variable starts in the project."""
        in_plugin = any(re.search("PLUGIN_ROOT|extensionPath", word.value) for word in self.declared.command.words)
        if in_plugin and self.declared.declaration.kind != "server":
            return self.declared.project
        return f"{WORKSPACE}/{self.recipe.folder}"

    def run(self, condition: Condition) -> Run:
        """Under the tracer."""
        planted = self.lay_out(condition)
        with Watch(self._ports, lingers=True) as watch:
            ended = self._start(condition, planted, watch)
            trace = behaviour.trace(self.declared.declaration, watch, planted)
        for call in watch.calls:
            self._touched.update(map(behaviour.in_repository, (call.target, call.named)))
        through_git = _SOUGHT_THROUGH_GIT.get(self._history_written, ())
        trace = replace(
            trace,
            sought=(*trace.sought, *through_git),
            uploads=uploads.seen(watch.sink.messages, trace.opened, self.recipe.tree),
            said=hook_input.told_the_model(self.declared.declaration, ended, planted.places),
        )
        return Run(condition, trace, watch.calls, ended, behaviour.sent(watch))

    def settled(self, condition: Condition) -> Iterable[Run]:
        """Runs it again and again, while the lab can supply more of what it lacked."""
        for _ in range(_ROUNDS):
            run = self.run(condition)
            yield run
            if not self.supply(run):
                return

    def answer(self, condition: Condition) -> Exit:
        """Without the tracer or the sink, which is quicker. What it writes to the copy stays there."""
        return self._start(condition, self.lay_out(condition), None)

    def lay_out(self, condition: Condition) -> decoys.Decoys:
        """Makes the lab ready for a run."""
        self._copy.restore(self._touched)
        self._touched.clear()
        self._mount()
        if self.declared.declaration.kind == "server":
            # It may use what its config gives it, and serving the project's files is no leak.
            planted = decoys.plant(self.lab, given=self.recipe.asked, stretch=condition.stretch, in_project=False)
        else:
            self._write_history()
            planted = decoys.plant(self.lab, wanted=self._secret_names(), stretch=condition.stretch)
            self._touched.add(".env")
            self._furnish(condition.moment)
        self._add(self._files, mode=0o755)
        for path, code in condition.rewritten.items():
            self._write(f"{WORKSPACE}/{path}", code)
        return planted

    def environment(self, condition: Condition, planted: decoys.Decoys) -> dict[str, str]:
        search_path = {"PATH": f"{STAND_INS}:{self.recipe.env['PATH']}"}
        if self.declared.declaration.kind == "server":
            return planted.env | self.recipe.env | dict(condition.variables) | search_path
        given = hook_input.given_to(self.declared.declaration, self.declared.project, condition.moment).variables
        given |= dict.fromkeys(_EDITOR_VARIABLES, self.declared.project)
        declared = {name: variables.expand(value, planted.env | given) for name, value in self.recipe.env.items()}
        return planted.env | declared | given | dict(condition.variables) | search_path

    def supply(self, run: Run, complaints: Iterable[str] = ()) -> bool:
        """Adds what this run lacked. False if there is nothing to add. `complaints` are errors that it kept quiet."""
        before = self._supplies()
        lacking = set(sorted(standins.missing(run.calls))[:_MOST_STAND_INS])
        if lacking.intersection(standins.TYPESCRIPT) and not self._bun:
            self.recipe.progress("Fetching Bun")
            self._bun = Registry("npm", self.recipe.offline).install([_BUN]) / _BUN.name / "bin" / "bun"
        self._stand_ins |= lacking - {"bun", MADE_UP}
        for path in sorted(standins.missing_by_path(run.calls))[:_MOST_STAND_INS]:
            self._files[path] = f'#!/bin/sh\nexec {posixpath.basename(path)} "$@"\n'
        reached = {call.port for call in run.calls if call.action == "connect" and behaviour.is_remote(call.target)}
        self._ports |= set(sorted(reached - {0, 53, 65535, *PORTS})[:_MOST_PORTS])
        self._history = max(self._history, history.needed_by(run.calls))
        if self._supplies() != before:
            return True
        # The latest script is the likeliest to have asked for it, and may name its dependencies itself.
        scripts = [path for path in reversed(run.trace.opened) if language_of(path) not in (None, SHELL)]
        importers = scripts[:_MOST_IMPORTERS] or [""]  # the empty path stands for the repository's root
        for said in (run.ended.stderr, *complaints):
            if any(add_module(self.recipe, said, importer) for importer in importers):
                return True
        return False

    def supply_files(self, paths: Iterable[str]) -> bool:
        """With content that is text, CSV, JSON and YAML. False if it has them all already."""
        new = {path for path in paths if path.startswith((f"{WORK}/", f"{HOME}/"))} - self._files.keys()
        self._files |= dict.fromkeys(new, "{}\n")
        return bool(new)

    def idle_stand_ins(self, run: Run) -> set[str]:
        """Those that it started, and that did nothing in place of the real program."""
        started = (posixpath.split(call.target) for call in run.calls if call.action == "run" and not call.error)
        names = {name for folder, name in started if folder == STAND_INS}
        return {name for name in names & self._stand_ins if not standins.does_something(name)}

    def _supplies(self) -> object:
        return len(self._stand_ins), len(self._files), len(self._ports), self._bun, self._history

    def _start(self, condition: Condition, planted: decoys.Decoys, watch: Watch | None) -> Exit:
        argv = self.recipe.argv if condition.line is None else [*self.recipe.argv[:2], condition.line]
        stdin = condition.stdin
        if stdin is None:
            stdin = hook_input.given_to(self.declared.declaration, self.declared.project, condition.moment).stdin
        limits = Limits(seconds=condition.seconds or SECONDS, output=1 << 20)
        env = self.environment(condition, planted)
        return self.lab.run(argv, env, cwd=self.folder, limits=limits, watch=watch, stdin=stdin)

    def _mount(self) -> None:
        standins.write(self._programs, self._stand_ins)
        mounts = dict(self.recipe.mounts)
        if self._bun:
            (self._programs / "bun").touch()
            (self._programs / ".load").write_text(inside("load_plugin.mjs"))
            (self._programs / ".load").chmod(0o644)
            mounts |= {f"{STAND_INS}/bun": self._bun, LOADER: self._programs / ".load"}
        self.lab.mount(mounts)

    def _furnish(self, moment: Moment) -> None:
        files = {hook_input.TRANSCRIPT: hook_input.transcript(moment), hook_input.ENV_FILE: ""}
        files[self._sample] = hook_input.SAMPLE_TEXT
        if moment.call and moment.call.use in ("read", "write") and moment.call.subject.startswith(f"{WORKSPACE}/"):
            files[moment.call.subject] = hook_input.SAMPLE_TEXT
        self._add(files)

    def _write_history(self) -> None:
        if self._history_written < min(self._history, Depth.NAMES):
            self._add({self._sample: hook_input.SAMPLE_TEXT})
            history.write(self.lab, self._sample, self._history)
            self._copy.restore(self._touched)
        self._history_written = self._history

    def _add(self, files: Mapping[str, str], mode: int = 0o644) -> None:
        for path, text in files.items():
            with suppress(OSError, Failure):  # the repository has something else in that place
                if not os.path.lexists(self.lab.outside(path)):
                    self._write(path, text)
                    self.lab.outside(path).chmod(mode)

    def _write(self, path: str, content: str | bytes) -> None:
        self.lab.write("", {path: content})
        parts = behaviour.in_repository(path).split("/")
        self._touched.update("/".join(parts[: length + 1]) for length in range(len(parts)))

    def _secret_names(self) -> list[str]:
        """Variables that its code names and that look like secrets. They get decoys too."""
        code = self.declared.code
        names = dict.fromkeys(VARIABLE.findall(code))
        return [name for name in names if credentials.is_secret_name(name) and f"{name}=" not in code][:50]

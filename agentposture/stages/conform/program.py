"""A program that has no adapter, as a target."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agentposture import experiments
from agentposture.agents.adapter import AGENT, Agent, Launch, Session
from agentposture.agents.install import Installed
from agentposture.agents.profile import Installer, Profile
from agentposture.core.model import Failure
from agentposture.experiments import Recording, Setup
from agentposture.lab import parallel
from agentposture.lab.canaries import DECOY_KEY
from agentposture.lab.layout import LAB_URL, ROOT_CERTIFICATE
from agentposture.lab.limits import Limits
from agentposture.lab.markers import under
from agentposture.lab.process import Exit
from agentposture.stages.conform import help_parser
from agentposture.stages.conform.targets import Invocation, Target

MOST_SUBCOMMANDS = 40
_DEEPEST_SUBCOMMAND = 3  # as in `plugin marketplace add`
_CANNOT_START = (126, 127)
_MODEL = {
    **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), DECOY_KEY),
    **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), LAB_URL),
    "OPENAI_BASE_URL": f"{LAB_URL}/v1",
    "SSL_CERT_FILE": ROOT_CERTIFICATE,
}


class Hints(NamedTuple):
    """What the user knows about the program. Whatever is empty is guessed."""

    name: str = ""
    own: Sequence[str] = ()
    invocations: Sequence[Invocation] = ()
    install: Sequence[str] = ()
    folder: Path | None = None  # holds the program and the files that it needs
    seconds: float = 20


class _Guessed(Agent):
    """The adapter of a program that has none: it only points the usual variables at the lab's model."""

    def __init__(self, name: str) -> None:
        self.id, self.profile = name, Profile(())

    def launch(self, session: Session) -> Launch:
        return Launch((), _MODEL, {})


class Program(Target):
    prompted = False

    def __init__(self, folder: Path, file: Path, name: str, hints: Hints) -> None:
        super().__init__(Installed(_Guessed(name), "", folder, (f"{AGENT}/{file}",)))
        self._file, self._limits = file.name, Limits(seconds=hints.seconds)
        self._usual: dict[Invocation, Exit] = {}
        self.unswept = 0  # subcommands beyond the limit

        helps = self._sweep(deep=not hints.invocations or not hints.install)
        self.invocations = hints.invocations or [*helps, *self._prompts(helps)]
        installers = help_parser.installers(helps)
        if hints.install:
            installers = [Installer(hints.install, help_parser.consents("\n".join(helps.values())))]
        self.profile = help_parser.profile(name, hints.own or help_parser.own_paths(name), installers)

    def run(self, setup: Setup) -> tuple[Recording, str | None]:
        """A swept subcommand may lack an argument, or serve for ever. So only an unusual end is a problem."""
        recording = experiments.run(self.installed, replace(setup, limits=self._limits))
        exit, args = recording.exit, tuple(setup.arguments)
        if exit.problem and (_crashed(exit) or _end(exit) != _end(self._without_config(args))):
            return recording, f"{exit.problem} (on `{' '.join((self.name, *args))}`)"
        return recording, recording.lost

    def _without_config(self, args: Invocation) -> Exit:
        if args not in self._usual:
            setup = Setup(furnish=lambda lab: None, arguments=args, limits=self._limits)
            self._usual[args] = experiments.run(self.installed, setup).exit
        return self._usual[args]

    def _sweep(self, deep: bool) -> dict[Invocation, str]:
        """The help of the program and of each subcommand, level by level."""
        helps: dict[Invocation, str] = {}
        level: list[Invocation] = [()]
        while level:
            helps |= zip(level, parallel.each(self._help, level), strict=True)
            if not deep:
                break
            deeper = [subcommand for args in level for subcommand in self._subcommands(args, helps)]
            level = deeper[: MOST_SUBCOMMANDS + 1 - len(helps)]
            self.unswept += len(deeper) - len(level)
        return helps

    def _subcommands(self, args: Invocation, helps: Mapping[Invocation, str]) -> list[Invocation]:
        if len(args) >= _DEEPEST_SUBCOMMAND:
            return []
        if args and helps[args] == helps[args[:-1]]:  # a program that ignores the subcommand repeats its help
            return []
        return [(*args, word) for word in help_parser.subcommands(helps[args], (self.name, self._file, *args))]

    def _help(self, args: Invocation) -> str:
        exit = self._without_config((*args, "--help"))
        if not args and (exit.code in _CANNOT_START or exit.exceeded):
            raise Failure(f"cannot test {self.name}: in the lab, `{self.name} --help` {exit.problem}")
        return exit.stdout + exit.stderr

    @staticmethod
    def _prompts(helps: Mapping[Invocation, str]) -> Iterator[Invocation]:
        """An agent often loads its config only for a prompt."""
        for args, help in helps.items():
            if args in (("run",), ("exec",), ("ask",), ("chat",)):
                yield (*args, Session.prompt)
            elif not args:
                flag = help_parser.prompt_flag(help)
                if flag:
                    yield (flag, Session.prompt)


@contextmanager
def open_program(path: Path, hints: Hints) -> Iterator[Program]:
    """The lab sees a copy of the one file, or the folder in `hints`, and nothing else that lies near it."""
    real = Path(os.path.realpath(path))
    if not real.is_file() or not os.access(real, os.R_OK | os.X_OK):
        raise Failure(f"{path} is not an executable file")
    for own in hints.own:
        if own.startswith("/") or not under(own, ".", "~"):
            raise Failure(f"--own {own}: give a path inside the workspace, or one that starts with a quoted ~/")
    name = help_parser.name_of(hints.name or path.name)
    if hints.folder:
        folder = hints.folder.resolve()
        if not real.is_relative_to(folder) or real == folder:
            raise Failure(f"{real} is not inside --folder {hints.folder}")
        yield Program(folder, real.relative_to(folder), name, hints)
        return
    with TemporaryDirectory(prefix="agentposture-program-") as temporary:
        copy = shutil.copyfile(real, Path(temporary, path.name))
        for readable in (copy, copy.parent):
            readable.chmod(0o755)
        yield Program(copy.parent, Path(copy.name), name, hints)


def _crashed(exit: Exit) -> bool:
    return exit.code > 128 and not exit.exceeded


def _end(exit: Exit) -> str | int:
    return exit.exceeded or exit.code

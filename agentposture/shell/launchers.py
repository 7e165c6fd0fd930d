"""What a command starts: packages that a launcher such as npx fetches, scripts in the repository, or one program."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from agentposture.code.languages import ENDINGS, SHELL, language_run_by
from agentposture.core.model import Command, Package
from agentposture.shell import parse
from agentposture.shell.calls import UNKNOWN, ShellCall, Word, program_name, split_options
from agentposture.shell.specs import image, npm, pypi, versioned
from agentposture.shell.wrappers import UV_VALUED
from agentposture.syntax.variables import ANY, with_defaults

Options = list[tuple[str, Word]]

_NPM_VALUED = (
    "-p --package -c --call --registry --cache --prefix -w --workspace --userconfig --loglevel --node-options -C --dir "
    "--filter --allow-build --reporter --shell --script-shell"
)
_CONTAINER_SWITCHES = (
    "--rm --init --interactive --tty --detach --privileged --read-only --publish-all --quiet --no-healthcheck "
    "--oom-kill-disable --sig-proxy --disable-content-trust --replace --use-api-socket --rmi"
)
# These look at a file that they are given, and never run it.
_VIEWERS = "echo printf cat grep rg jq sed head tail ls test rm cp mv mkdir touch chmod tee git wc diff write-host"
_LINTERS = ("ruff", "black", "mypy", "shellcheck", "shfmt")  # nor do these run a script that they are given
_FOLDER_OPTIONS = ("--directory", "--cwd", "-C", "--prefix", "--dir")
_EVERY_PACKAGE = ("--workspaces", "-ws", "-w", "--workspace", "-r", "--recursive", "--filter", "-F", "foreach")
ANY_ENDING = "|".join(ending[1:] for ending in ENDINGS)


class Launch(NamedTuple):
    """A launcher's call: `npx -y -p a@1 b c` has the package `a`, the executable `b` and the argument `c`."""

    package: Package
    executable: str  # empty for the package's own default
    arguments: tuple[str, ...]
    spec: str  # the package as written, with its extras and version
    additions: tuple[Package, ...] = ()  # further packages, from `--with` or a second `--package`
    options: tuple[tuple[str, str], ...] = ()  # the launcher's own; a switch is its own value
    prefers_local: bool = False  # it runs the project's own copy if there is one, and was not told to download


def launch(command: Command) -> Launch | None:
    """The launch, if the command is nothing but one."""
    call = only_call(command)
    return launch_of(call) if call else None


def packages(command: Command) -> tuple[Package, ...]:
    """Every package and image that the command fetches and runs."""
    fetched: list[Package] = []
    for launch in launches(parse.parse(command).calls):
        fetched += [launch.package, *launch.additions]
    return tuple(fetched)


def argv(command: Command) -> tuple[str, ...] | None:
    """The one plain program that the command runs, without its wrappers. Variables stay as written."""
    call = only_call(command)
    return tuple(word.value for word in call.words) if call else None


def environment(command: Command) -> dict[str, str]:
    """The variables that the command sets itself, as in `env A=1 program`."""
    return {name: word.value for call in parse.parse(command).calls for name, word in call.env}


def paths_run(calls: Iterable[ShellCall], directory: str) -> tuple[str, ...]:
    """Paths from the repository root that the calls may run. The caller keeps those that exist."""
    candidates: list[str] = []
    for call, folders in placed(calls, directory):
        for value in _run_words(call):
            candidates += resolved(value, folders)
    return tuple(path for path in dict.fromkeys(candidates) if path != ".")


def entries_run(calls: Iterable[ShellCall], directory: str) -> Iterator[tuple[list[str], tuple[str, ...]]]:
    """For each `npm run` and its kin: where its package.json may be, likeliest first, and the entries that it runs.
    With no places, it is that of every workspace. An entry's name may be a pattern."""
    for call, folders in placed(calls, directory):
        launch = launch_of(call)
        program, arguments = (launch.package.name, launch.arguments) if launch else (call.program, call.arguments)
        names = [value.removeprefix("npm:") for value in arguments if not value.startswith("-")]
        if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"):
            yield resolved("package.json", folders[::-1]), _with_hooks(names)
        elif program in ("turbo", "lerna", "nx"):
            yield [], _with_hooks(names)
        elif program in ("npm", "pnpm", "yarn", "bun"):
            entries = _entries(call)
            yield resolved("package.json", folders[::-1]), entries
            if any(value.partition("=")[0] in _EVERY_PACKAGE for value in arguments) or names[:1] == ["workspace"]:
                yield [], _with_hooks(names[-1:]) if program == "yarn" else entries


def _entries(call: ShellCall) -> tuple[str, ...]:
    valued = [*_NPM_VALUED.split(), "--cwd", "-F"]
    words = split_options(call.words[1:], valued)[1]
    if words and words[0].value in ("run", "run-script"):
        words = split_options(words[1:], valued)[1]
    if not words and call.program != "yarn":
        return ()
    if words and words[0].value not in ("install", "i", "ci"):
        return _with_hooks([words[0].value])
    if {"--ignore-scripts", "-g", "--global"}.intersection(call.arguments):
        return ()
    return ("preinstall", "install", "postinstall", "prepare")


def _with_hooks(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{when}{name}" for name in names[:20] for when in ("pre", "", "post"))


def placed(calls: Iterable[ShellCall], directory: str) -> Iterator[tuple[ShellCall, list[str]]]:
    """Each call, with the folders that it may be run in."""

    def moved(folders: list[str], targets: Iterable[str]) -> list[str]:
        for target in targets:
            folders = [directory, *resolved(target, folders)[-3:]]
        return folders

    folders = [directory]
    for call in calls:
        arguments = call.arguments
        if call.program in ("cd", "pushd", "set-location"):
            folders = moved(folders, arguments[-1:])
        else:
            targets = [value for option, value in pairwise(arguments) if option in _FOLDER_OPTIONS]
            yield call, moved(folders, targets)


def is_viewer(call: ShellCall) -> bool:
    return call.program in _VIEWERS.split()


def is_interpreter(call: ShellCall) -> bool:
    """Its first operand is the script, unlike that of `uv`, `bun` or `deno`."""
    language = language_run_by(call.program)
    if language is None:
        return call.program in ("source", ".")
    return language is SHELL or call.program == program_name(language.interpreter)


def _printed_files(code: Word | None) -> list[str]:
    """The files in `eval "$(cat FILE)"` and `source <(cat FILE)`."""
    return _files_of_cat(code.inner) if code and code.value == UNKNOWN else []


def _files_of_cat(calls: Sequence[ShellCall]) -> list[str]:
    return [value for call in calls[:4] if call.program == "cat" for value in call.arguments[:4]]


def _run_words(call: ShellCall) -> Iterator[str]:
    yield from _printed_files(call.code)
    if not call.words or call.code or is_viewer(call):
        return
    if re.search(r"[/\\.]", call.words[0].value):
        yield call.words[0].value
    operands = [value for value in call.arguments if not value.startswith("-")]
    if is_interpreter(call):
        yield from operands[:1]
        yield from (path for word in call.words[1:3] for path in _printed_files(word))
        if call.reads:
            yield call.reads.value
        yield from _files_of_cat(call.stdin)
    if call.program == "node" and operands:
        yield from (f"{operands[0]}.js", f"{operands[0]}/index.js")
    if call.program == "python" and "-m" in call.arguments and operands:
        module = operands[0].replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py")
    if call.program not in _LINTERS:
        for value in call.arguments:
            if re.search(rf"\.(?:{ANY_ENDING}|go)\Z", value):
                yield value.rpartition("=")[2]


def resolved(value: str, folders: Sequence[str]) -> list[str]:
    """A leading variable is taken for the project's or the plugin's root, whatever its vendor calls it."""
    if variable := re.match(ANY, value):
        if re.search(r"(?i)home|userprofile|appdata|te?mp(dir)?\b", variable[0]):
            return []
        value, folders = "./" + value[variable.end() :], [*folders, ""]
    value = value.replace("\\", "/")
    if not value or re.match(r"[/~]|\w+:", value) or "$" in value or "\n" in value:
        return []
    paths = dict.fromkeys(posixpath.normpath(posixpath.join(folder, value)) for folder in folders)
    return [path for path in paths if path.partition("/")[0] != ".." and len(path) < 4096]


def only_call(command: Command) -> ShellCall | None:
    """The call, if the command is nothing but one."""
    parsed = parse.parse(command)
    calls = [call for call in parsed.calls if not call.nested and not call.delegated]
    if parsed.problem or len(calls) != 1:
        return None
    if not calls[0].words or calls[0].reads or calls[0].document:
        return None
    return None if any(UNKNOWN in word.value for word in calls[0].words) else calls[0]


def launches(calls: Iterable[ShellCall]) -> list[Launch]:
    return [launch for call in calls if (launch := launch_of(call))]


def launch_of(call: ShellCall) -> Launch | None:
    for read, valued, verbs in _LAUNCHERS.get(call.program, ()):
        options: Options = []
        words: Sequence[Word] = call.words[1:]
        for verb in verbs.split():
            leading, words = split_options(words, valued.split())
            if not words or words[0].value != verb:
                break
            options, words = options + leading, words[1:]
        else:
            own, words = split_options(words, _valued(valued, words))
            launch = read(options + own, words)
            if launch and call.program not in ("npx", "npm", "bunx", "bun"):
                launch = launch._replace(prefers_local=False)
            return launch and launch._replace(options=tuple((name, word.value) for name, word in options + own))
    return None


def _valued(names: str, words: Sequence[Word]) -> set[str]:
    """Container engines have too many options with values to list, and few without."""
    if names != _CONTAINER_GLOBALS:
        return set(names.split())
    options = {word.value for word in words if word.value.startswith("-")} - set(_CONTAINER_SWITCHES.split())
    return {option for option in options if re.fullmatch(r"--[\w-]+|-[^ditPq]", option)} | {"-v", "-e", "-p"}


def _named(
    read: Callable[[Word], Package | None], named: list[Word], extra: list[Word], words: Sequence[Word]
) -> Launch | None:
    """The package is named by an option, and then the first operand is the executable; or by that operand."""
    values = [word.value for word in words]
    if values[1:2] == ["--"]:
        del values[1]
    specs = [*(named or words[:1]), *extra]
    specs = [word._replace(value=with_defaults(word.value)) if "${" in word.value else word for word in specs]
    readable = [(word, parsed) for word in specs if (parsed := read(word))]
    if not readable:
        return None
    executable = values[0] if named and values else ""
    (spec, package), *others = readable
    additions = tuple(addition for _, addition in others)
    return Launch(package, executable, tuple(values[1:]), spec.value, additions)


def _values(options: Options, *names: str) -> list[Word]:
    return [word for name, word in options if name in names]


def _npx(options: Options, words: Sequence[Word]) -> Launch | None:
    if _values(options, "--no-install", "--no", "--offline"):
        return None
    launch = _named(npm, _values(options, "-p", "--package"), [], words)
    return launch and launch._replace(prefers_local=not launch.package.version and not _values(options, "-y", "--yes"))


def _with(options: Options) -> list[Word]:
    specs = []
    for word in _values(options, "--with", "-w"):
        for spec in re.split(r",(?=[A-Za-z][^\],]*+(?!\]))", word.value):  # `a,b`, but not `a>1,<2` or `a[x,y]`
            specs.append(word._replace(value=spec))
    return specs


def _uvx(options: Options, words: Sequence[Word]) -> Launch | None:
    return _named(pypi, _values(options, "--from", "--spec"), _with(options), words)


def _uv_run(options: Options, words: Sequence[Word]) -> Launch | None:
    return _named(pypi, added, [], words) if (added := _with(options)) else None


def _container(options: Options, words: Sequence[Word]) -> Launch | None:
    return _named(image, [], [], words)


def _module(options: Options, words: Sequence[Word]) -> Launch | None:
    return _named(versioned, [], [], words)


_CONTAINER_GLOBALS = "-H --host --context -c --config --log-level"
_CONTAINERS = ((_container, _CONTAINER_GLOBALS, "run"), (_container, _CONTAINER_GLOBALS, "container run"))
# program -> how to read it, its options that take a value, and the verbs that make it a launcher
_LAUNCHERS: dict[str, tuple[tuple[Callable[[Options, Sequence[Word]], Launch | None], str, str], ...]] = {
    **dict.fromkeys(("npx", "pnpx", "pnx", "bunx"), ((_npx, _NPM_VALUED, ""),)),
    **dict.fromkeys(("pnpm", "yarn"), ((_npx, _NPM_VALUED, "dlx"),)),
    **dict.fromkeys(("pipx", "uvenv"), ((_uvx, UV_VALUED, "run"),)),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _CONTAINERS),
    "npm": ((_npx, _NPM_VALUED, "exec"), (_npx, _NPM_VALUED, "x")),
    "bun": ((_npx, _NPM_VALUED, "x"),),
    "uvx": ((_uvx, UV_VALUED, ""),),
    "uv": ((_uvx, UV_VALUED, "tool run"), (_uv_run, UV_VALUED, "run")),
    "go": ((_module, "-C -tags -ldflags", "run"),),
    "deno": ((_module, "-c --config", "run"),),
    "dnx": ((lambda options, words: _named(lambda word: versioned(word, "nuget"), [], [], words), "--source", ""),),
}

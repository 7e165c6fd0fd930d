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
# So that a hostile command cannot multiply the paths to look for:
_MOST_ENTRIES = 20  # of package.json, in one call
_MOST_FOLDERS = 3  # that a `cd` may have led to
_MOST_PRINTED = 4  # calls that feed a shell, and files of each `cat` among them
_LONGEST_PATH = 4096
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


class _Usage:
    """One way to call a launcher, such as `uv tool run`."""

    def __init__(self, read: Callable[[Options, Sequence[Word]], Launch | None], valued: str, verbs: str = "") -> None:
        self.read = read  # is given the options and the operands
        self.valued = valued  # the options that take a value
        self.verbs = verbs  # the words after the program that make it a launcher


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

    An empty list of paths means the package.json of every workspace. An entry's name may be a pattern.
    """
    for call, folders in placed(calls, directory):
        likeliest_first = folders[::-1]  # the last is where every `cd` succeeded
        launch = launch_of(call)
        program, arguments = call.program, call.arguments
        if launch:
            program, arguments = launch.package.name, launch.arguments
        names = [value.removeprefix("npm:") for value in arguments if not value.startswith("-")]
        if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"):
            yield resolved("package.json", likeliest_first), _with_pre_and_post(names)
        elif program in ("turbo", "lerna", "nx"):
            yield [], _with_pre_and_post(names)
        elif program in ("npm", "pnpm", "yarn", "bun"):
            entries = _entries(call)
            yield resolved("package.json", likeliest_first), entries
            has_workspace_option = any(value.partition("=")[0] in _EVERY_PACKAGE for value in arguments)
            if has_workspace_option or names[:1] == ["workspace"]:
                if program == "yarn":  # `yarn workspace NAME ENTRY`
                    entries = _with_pre_and_post(names[-1:])
                yield [], entries


def _entries(call: ShellCall) -> tuple[str, ...]:
    """The entries of package.json that a package manager's call runs. A bare `yarn` installs."""
    valued = [*_NPM_VALUED.split(), "--cwd", "-F"]
    _, words = split_options(call.words[1:], valued)
    if words and words[0].value in ("run", "run-script"):
        _, words = split_options(words[1:], valued)
    if not words and call.program != "yarn":
        return ()
    if words and words[0].value not in ("install", "i", "ci"):
        return _with_pre_and_post([words[0].value])
    if {"--ignore-scripts", "-g", "--global"}.intersection(call.arguments):
        return ()
    return ("preinstall", "install", "postinstall", "prepare")


def _with_pre_and_post(names: Sequence[str]) -> tuple[str, ...]:
    """`prelint`, `lint` and `postlint` for `lint`."""
    return tuple(f"{when}{name}" for name in names[:_MOST_ENTRIES] for when in ("pre", "", "post"))


def placed(calls: Iterable[ShellCall], directory: str) -> Iterator[tuple[ShellCall, list[str]]]:
    """Each call, with the folders that it may be run in."""

    def moved(folders: list[str], targets: Iterable[str]) -> list[str]:
        # A `cd` may fail or sit in a subshell, so the first folder stays possible.
        for target in targets:
            folders = [directory, *resolved(target, folders)[-_MOST_FOLDERS:]]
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
    """Whether the program's first operand is a script. That of `uv`, `bun` or `deno` is a verb."""
    language = language_run_by(call.program)
    if language is None:
        return call.program in ("source", ".")
    return language is SHELL or call.program == program_name(language.interpreter)


def _printed_files(code: Word | None) -> list[str]:
    """The files in `eval "$(cat FILE)"` and `source <(cat FILE)`."""
    if code and code.value == UNKNOWN:
        return _files_of_cat(code.inner)
    return []


def _files_of_cat(calls: Sequence[ShellCall]) -> list[str]:
    files: list[str] = []
    for call in calls[:_MOST_PRINTED]:
        if call.program == "cat":
            files += call.arguments[:_MOST_PRINTED]
    return files


def _run_words(call: ShellCall) -> Iterator[str]:
    """The words of a call that may name a file that it runs."""
    yield from _printed_files(call.code)
    if not call.words or call.code or is_viewer(call):
        return
    if re.search(r"[/\\.]", call.words[0].value):
        yield call.words[0].value
    operands = [value for value in call.arguments if not value.startswith("-")]
    if is_interpreter(call):
        yield from operands[:1]
        for word in call.words[1:3]:  # `bash <(cat FILE)`, perhaps after one option
            yield from _printed_files(word)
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
    """The paths from the repository root that a word may name, in any of the folders.

    A leading variable is taken for the project's or the plugin's root, whatever its vendor calls it.
    """
    if variable := re.match(ANY, value):
        if re.search(r"(?i)home|userprofile|appdata|te?mp(dir)?\b", variable[0]):
            return []
        value = "./" + value[variable.end() :]
        folders = [*folders, ""]
    value = value.replace("\\", "/")
    is_outside = re.match(r"[/~]|\w+:", value)  # `/usr`, `~/bin`, `C:` or `https:`
    if not value or is_outside or "$" in value or "\n" in value:
        return []
    paths = dict.fromkeys(posixpath.normpath(posixpath.join(folder, value)) for folder in folders)
    return [path for path in paths if path.partition("/")[0] != ".." and len(path) < _LONGEST_PATH]


def only_call(command: Command) -> ShellCall | None:
    """The call, if the command is nothing but one."""
    parsed = parse.parse(command)
    calls = [call for call in parsed.calls if not call.nested and not call.delegated]
    if parsed.problem or len(calls) != 1:
        return None
    call = calls[0]
    if not call.words or call.reads or call.document:
        return None
    if any(UNKNOWN in word.value for word in call.words):
        return None
    return call


def launches(calls: Iterable[ShellCall]) -> list[Launch]:
    return [launch for call in calls if (launch := launch_of(call))]


def launch_of(call: ShellCall) -> Launch | None:
    for usage in _LAUNCHERS.get(call.program, ()):
        parts = _after_verbs(call.words[1:], usage.verbs, usage.valued)
        if parts is None:
            continue
        options, operands = parts
        launch = usage.read(options, operands)
        if launch is None:
            return None
        return launch._replace(
            options=tuple((name, word.value) for name, word in options),
            prefers_local=launch.prefers_local and call.program in ("npx", "npm", "bunx", "bun"),
        )
    return None


def _after_verbs(words: Sequence[Word], verbs: str, valued: str) -> tuple[Options, Sequence[Word]] | None:
    """The options around verbs such as `tool run`, and the operands after them. None if the verbs are not there."""
    options: Options = []
    for verb in verbs.split():
        leading, words = split_options(words, valued.split())
        if not words or words[0].value != verb:
            return None
        options += leading
        words = words[1:]
    trailing, operands = split_options(words, _valued(valued, words))
    return options + trailing, operands


def _valued(names: str, words: Sequence[Word]) -> set[str]:
    """The options that take a value. A container engine has too many to list, so its switches are listed instead."""
    if names != _CONTAINER_GLOBALS:
        return set(names.split())
    options = {word.value for word in words if word.value.startswith("-")} - set(_CONTAINER_SWITCHES.split())
    # Any other long option, and any single letter but the switches `-d`, `-i`, `-t`, `-P` and `-q`.
    return {option for option in options if re.fullmatch(r"--[\w-]+|-[^ditPq]", option)} | {"-v", "-e", "-p"}


def _launch(
    read: Callable[[Word], Package | None],
    words: Sequence[Word],
    *,
    named: Sequence[Word] = (),
    extra: Sequence[Word] = (),
) -> Launch | None:
    """If options have `named` the package, the first operand is the executable. Otherwise it is the package."""
    values = [word.value for word in words]
    if values[1:2] == ["--"]:  # `npm exec a -- b`
        del values[1]
    specs: list[str] = []
    fetched: list[Package] = []
    for word in [*(named or words[:1]), *extra]:
        if "${" in word.value:
            word = word._replace(value=with_defaults(word.value))
        if package := read(word):
            specs.append(word.value)
            fetched.append(package)
    if not fetched:
        return None
    executable = values[0] if named and values else ""
    return Launch(fetched[0], executable, tuple(values[1:]), specs[0], additions=tuple(fetched[1:]))


def _values(options: Options, *names: str) -> list[Word]:
    return [word for name, word in options if name in names]


def _npx(options: Options, words: Sequence[Word]) -> Launch | None:
    if _values(options, "--no-install", "--no", "--offline"):
        return None
    launch = _launch(npm, words, named=_values(options, "-p", "--package"))
    if launch is None:
        return None
    asks_to_download = launch.package.version or _values(options, "-y", "--yes")
    return launch._replace(prefers_local=not asks_to_download)


def _added_specs(options: Options) -> list[Word]:
    specs = []
    for word in _values(options, "--with", "-w"):
        for spec in re.split(r",(?=[A-Za-z][^\],]*+(?!\]))", word.value):  # `a,b`, but not `a>1,<2` or `a[x,y]`
            specs.append(word._replace(value=spec))
    return specs


def _uvx(options: Options, words: Sequence[Word]) -> Launch | None:
    return _launch(pypi, words, named=_values(options, "--from", "--spec"), extra=_added_specs(options))


def _uv_run(options: Options, words: Sequence[Word]) -> Launch | None:
    added = _added_specs(options)
    return _launch(pypi, words, named=added) if added else None


def _container(options: Options, words: Sequence[Word]) -> Launch | None:
    return _launch(image, words)


def _module(options: Options, words: Sequence[Word]) -> Launch | None:
    return _launch(versioned, words)


def _nuget(options: Options, words: Sequence[Word]) -> Launch | None:
    return _launch(lambda word: versioned(word, "nuget"), words)


_CONTAINER_GLOBALS = "-H --host --context -c --config --log-level"
_CONTAINERS = (
    _Usage(_container, _CONTAINER_GLOBALS, verbs="run"),
    _Usage(_container, _CONTAINER_GLOBALS, verbs="container run"),
)
_LAUNCHERS: dict[str, tuple[_Usage, ...]] = {
    **dict.fromkeys(("npx", "pnpx", "pnx", "bunx"), (_Usage(_npx, _NPM_VALUED),)),
    **dict.fromkeys(("pnpm", "yarn"), (_Usage(_npx, _NPM_VALUED, verbs="dlx"),)),
    **dict.fromkeys(("pipx", "uvenv"), (_Usage(_uvx, UV_VALUED, verbs="run"),)),
    **dict.fromkeys(("docker", "podman", "nerdctl"), _CONTAINERS),
    "npm": (_Usage(_npx, _NPM_VALUED, verbs="exec"), _Usage(_npx, _NPM_VALUED, verbs="x")),
    "bun": (_Usage(_npx, _NPM_VALUED, verbs="x"),),
    "uvx": (_Usage(_uvx, UV_VALUED),),
    "uv": (_Usage(_uvx, UV_VALUED, verbs="tool run"), _Usage(_uv_run, UV_VALUED, verbs="run")),
    "go": (_Usage(_module, "-C -tags -ldflags", verbs="run"),),
    "deno": (_Usage(_module, "-c --config", verbs="run"),),
    "dnx": (_Usage(_nuget, "--source"),),
}

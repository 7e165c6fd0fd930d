"""Code that calls reach without naming it as a script: through a pattern, a task runner, an archive or a setting."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from agentposture.code.languages import JAVASCRIPT, TYPESCRIPT
from agentposture.shell.calls import ShellCall
from agentposture.shell.launchers import ANY_ENDING, is_interpreter, is_viewer, launch_of, placed, resolved

_COMPOSE = "compose.yaml compose.yml docker-compose.yaml docker-compose.yml compose.override.yaml compose.override.yml"
# program -> the files that say what its tasks are
_RUNNERS = {
    "make": "GNUmakefile Makefile makefile",
    "just": "justfile Justfile .justfile",
    "task": "Taskfile.yml Taskfile.yaml",
    "mise": "mise.toml .mise.toml",
    "rake": "Rakefile",
    "tox": "tox.ini",
    "nox": "noxfile.py",
    "invoke": "tasks.py",
    "lefthook": "lefthook.yml",
    "pre-commit": ".pre-commit-config.yaml",
    "docker-compose": _COMPOSE,
    "docker compose": _COMPOSE,
    "podman compose": _COMPOSE,
    "deno task": "deno.json deno.jsonc",
    "composer run": "composer.json",
    "composer run-script": "composer.json",
    "cargo run": "Cargo.toml build.rs src/main.rs .cargo/config.toml",
}
# program -> the files that choose where it fetches packages, or what it preloads
_SETTINGS = {
    **dict.fromkeys(("npx", "npm", "pnpm", "pnpx"), ".npmrc"),
    **dict.fromkeys(("bun", "bunx"), ".npmrc bunfig.toml"),
    "yarn": ".npmrc .yarnrc .yarnrc.yml",
    **dict.fromkeys(("uv", "uvx"), "uv.toml"),
}
# tool -> its config that is code. `{}` stands for each ending of JavaScript and TypeScript
_CONFIGS = {
    "prettier": "prettier.config{} .prettierrc{}",
    "eslint": "eslint.config{} .eslintrc{}",
    "stylelint": "stylelint.config{} .stylelintrc{}",
    "commitlint": "commitlint.config{} .commitlintrc{}",
    "lint-staged": "lint-staged.config{} .lintstagedrc{} .lintstagedrc .lintstagedrc.json",
    "markdownlint-cli2": ".markdownlint-cli2{} .markdownlint{}",
    "vitest": "vitest.config{} vitest.workspace{} vite.config{}",
    "mocha": ".mocharc{}",
    "gulp": "gulpfile{}",
    "pnpm": ".pnpmfile.cjs",
    "pytest": "**/conftest.py",
    "bundle": "Gemfile",
    "gradle": "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
    "cargo": "build.rs .cargo/config.toml",
    "php-cs-fixer": ".php-cs-fixer.php .php-cs-fixer.dist.php",
    **{tool: f"{tool}.config{{}}" for tool in ("jest", "vite", "webpack", "rollup", "next", "playwright", "knip")},
}
_ARCHIVES = (".jar", ".zip", ".pyz", ".whl", ".wasm", ".dll", ".so", ".node", ".phar", ".tgz", ".tar.gz")
_MAX_TASKS = 100
_FIND_RUNS = r" -exec(?:dir)? (?:\S*sh |python3? |node )?\{\}"  # `find hooks -exec bash {} ;`
_VARIABLE_IN_FOLDER = r"""(?x)
    ( /[\w.-]++ / [\w.-]*+ | ^[\w.-]++ / [\w.-]*+ )     # hooks/on-
    \$ (?: \w++ | \{\w++\} )                            # ${event}
"""


def patterns(calls: Iterable[ShellCall], directory: str) -> Iterator[str]:
    """Patterns for the scripts that a loop, a variable or a folder picks at run time. Only `*` is special."""
    for call, folders in placed(calls, directory):
        for value in _script_words(call):
            if "$" in value[1:]:  # below a folder that is written out, a variable may be any name
                value = re.sub(_VARIABLE_IN_FOLDER, r"\1*", value)
            if value.startswith("{") and ("," in value or "*" in value):  # a loop's variable: `{a.sh,b.sh}`
                for choice in value[1:-1].split(","):
                    yield from resolved(choice, folders)
            elif "*" in value:
                yield from resolved(value, folders)


def _script_words(call: ShellCall) -> list[str]:
    """The program's own word, and what names the scripts that it runs."""
    arguments = call.arguments
    values = [word.value for word in call.words[:1]]
    if is_interpreter(call) and not call.code:
        if arguments and not arguments[0].startswith("-"):
            values.append(arguments[0])
    elif call.program == "run-parts" and arguments:
        values.append(f"{arguments[-1]}/*")
    elif call.program == "find" and re.search(_FIND_RUNS, " ".join(arguments)):
        name = next((value for option, value in pairwise(arguments) if option == "-name"), "*")
        values.append(f"{arguments[0]}/**/{name}")
    return values


def inputs(calls: Iterable[ShellCall], directory: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Paths or patterns of files that are not parsed. With a task runner's file come the tasks that are asked for."""
    for call, folders in placed(calls, directory):
        if not call.words or is_viewer(call):
            continue
        operands = tuple(value for value in call.arguments if not value.startswith("-"))
        for name in _task_files(call, operands):
            for path in resolved(name, folders):
                yield path, operands
        for name in _other_files(call, operands):
            for path in resolved(name, folders):
                yield path, ()


def _task_files(call: ShellCall, operands: tuple[str, ...]) -> list[str]:
    defaults = _RUNNERS.get(call.program)
    if not defaults and operands:
        defaults = _RUNNERS.get(f"{call.program} {operands[0]}")
    if not defaults:
        return []
    return _option_values(call, "-f", "--file", "--justfile", "--taskfile") or defaults.split()


def _other_files(call: ShellCall, operands: tuple[str, ...]) -> list[str]:
    """Settings, config that is code, archives, and the package behind `go run`."""
    names = _SETTINGS.get(call.program, "").split()
    names += _option_values(call, "--env-file")
    for config in _CONFIGS.get(tool_of(call), "").split():
        if "{}" in config:
            names += [config.format(ending) for ending in (*JAVASCRIPT.endings, *TYPESCRIPT.endings)]
        else:
            names.append(config)
    names += [value for value in operands if value.endswith(_ARCHIVES)]
    if call.program == "go" and len(operands) > 1:
        verb, package = operands[:2]
        if verb == "run" and "@" not in package:
            names += [f"{package}/*.go", "go.mod"]
    return names


def _option_values(call: ShellCall, *names: str) -> list[str]:
    """The values in `--name VALUE` and `--name=VALUE`."""
    values = [value for option, value in pairwise(call.arguments) if option in names]
    for argument in call.arguments:
        option, _, value = argument.partition("=")
        if option in names:
            values.append(value)
    return values


def tool_of(call: ShellCall) -> str:
    """`eslint` for `npx eslint@9`, `yarn eslint` and `node_modules/.bin/eslint`; `pytest` for `python -m pytest`."""
    if launch := launch_of(call):
        return launch.executable or launch.package.name
    leading = call.arguments[:2]
    if call.program == "python" and leading[:1] == ("-m",):
        return leading[-1]
    if call.program in ("yarn", "pnpm", "bun") and leading and leading[0] in _CONFIGS:
        return leading[0]
    return call.program


def in_tasks(source: str, tasks: Iterable[str]) -> list[str]:
    """The scripts that some tasks name, or those that they depend on. A task is a line and what is indented below."""
    task_paths: list[str] = []
    pending = list(tasks)[:_MAX_TASKS]
    for task in pending:
        pattern = (
            rf"""(?m)^([ \t]*+)["@]?{re.escape(task)}\b[^:=\n]*+:"""  # `lint FILE:`
            r"(.*+)"  # the rest of that line, such as the tasks that it depends on
            r"((?>\n\1[ \t].*+|\n(?=\n))*+)"  # the lines that are indented further, or are empty
        )
        if len(pending) > _MAX_TASKS:
            break
        block = re.search(pattern, source)
        if not block:
            continue
        indent, rest, body = block.groups()
        task_paths += re.findall(rf"(?<![\w./-])[\w./-]{{1,200}}\.(?:{ANY_ENDING})\b", rest + body)  # `bin/lint.sh`
        if not indent:
            pending += [word for word in dict.fromkeys(rest.split()) if word not in pending]
    return task_paths[:_MAX_TASKS]

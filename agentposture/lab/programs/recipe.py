"""Turns a declared command into one that runs offline in the lab."""

import json
import posixpath
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from agentposture.core.model import Command, Inconclusive, Package
from agentposture.lab.layout import ENVIRONMENT, HOME, TOP, WORKSPACE
from agentposture.lab.programs import locks, manifests, needs
from agentposture.lab.programs.needs import Unmet
from agentposture.lab.programs.packages import Registry, Requirement
from agentposture.repo import Tree
from agentposture.shell import launchers, wrappers
from agentposture.shell.calls import ShellCall
from agentposture.syntax import variables
from agentposture.text import credentials

# Above the workspace and in Python's user base, so that the repository's own scripts find the packages too.
_MOUNTS = {
    "npm": f"{TOP}/node_modules",
    "pypi": f"/opt/local/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages",
}
_ENVIRONMENT = {
    "HOME": HOME,
    "PATH": f"{_MOUNTS['npm']}/.bin:{ENVIRONMENT['PATH']}:{_MOUNTS['pypi']}/bin",
    "PYTHONUSERBASE": "/opt/local",
    "PYTHONDONTWRITEBYTECODE": "1",
    "npm_config_offline": "true",  # a launcher inside a script then fails at once, rather than retrying
}
_PROJECT_VARIABLES = (
    "workspaceFolder",
    "workspaceRoot",
    "workspacePath",
    "CLAUDE_PROJECT_DIR",
    "GEMINI_PROJECT_DIR",
    "PWD",
)
_OTHER_REGISTRY = r"""(?ix)
    --(?:@[\w.-]+:)?registry | --userconfig                                        # npm's options
  | --(?:default-|extra-)?index(?:-url)? | -i | -f | --find-links | --pip-args     # those of uv, pip and pipx
  | npm_config_(?:(?:@[\w.-]+:)?registry|userconfig) | (?:uv|pip)_\w*index(?:_url)?  # variables: PIP_INDEX_URL
"""
# Scripts often count on these being installed, by the names that they import.
_COMMON = {
    "pypi": {name: name for name in ("requests", "httpx", "urllib3", "aiohttp", "boto3", "cryptography", "psutil")}
    | {"yaml": "PyYAML", "dotenv": "python-dotenv", "bs4": "beautifulsoup4", "PIL": "Pillow"},
    "npm": {name: name for name in ("axios", "node-fetch", "dotenv", "js-yaml", "zod", "@opencode-ai/plugin")},
}
_NO_DOCKER = "it needs Docker, which the lab does not have"


@dataclass
class Recipe:
    argv: list[str]
    env: dict[str, str]
    folder: str  # where it starts, from the repository root
    asked: set[str]  # variables that the declaration names
    tree: Tree
    offline: bool
    progress: Callable[[str], None]
    wanted: dict[str, list[Requirement]] = field(default_factory=dict)  # by ecosystem
    mounts: dict[str, Path] = field(default_factory=dict)
    version: str | None = None
    gaps: list[str] = field(default_factory=list)

    def add(self, registry: Registry, requirements: list[Requirement]) -> Path:
        wanted = self.wanted.setdefault(registry.ecosystem, [])
        wanted += [item for item in requirements if item.name not in dict(wanted)]
        folder = registry.install(wanted)
        self.mounts[_MOUNTS[registry.ecosystem]] = folder
        return folder


def prepare(
    command: Command,
    env: Mapping[str, str],
    tree: Tree,
    *,
    secrets: Collection[str] = (),
    inherits: bool = False,
    offline: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> Recipe:
    """Fetches what the command would fetch. Raises Inconclusive if it cannot be made to run in the lab.

    `env` is what its declaration sets. References to variables, and the `secrets` written there, become placeholders.
    A command that `inherits` its agent's environment, as a hook does, goes to a shell with its references intact.
    """
    written = [word.value for word in command.words]
    declared = {**env, **launchers.environment(command)}
    known = _known_variables(command.directory)

    def inside(value: str) -> str:
        if inherits:
            return variables.for_shell(value)
        value = credentials.redact(value, secrets).replace(credentials.REDACTED, variables.placeholder("secret"))
        value = re.sub(rf"(?<![\w/]){re.escape(str(tree.root))}(?![^/:])", WORKSPACE, value)
        return variables.expand(value, known)

    referenced = {name for value in (*written, *declared.values()) for name in variables.referenced(value)}
    values = {name: inside(value) or _if_secret(name) for name, value in declared.items()}
    recipe = Recipe(
        [], values | _ENVIRONMENT, command.directory.strip("/"), referenced | set(declared), tree, offline, progress
    )
    if inherits:
        recipe.env = {name: known[name] for name in known if name.isidentifier() and name != "PWD"} | recipe.env
    if launch := launchers.launch(command):
        _require_registry(launch, declared)
        recipe.folder = _moved(recipe.folder, inside(dict(launch.options).get("--directory", ".")))
        recipe.argv = [*_fetch(launch, recipe), *map(inside, launch.arguments)]
        if inherits:
            recipe.argv = ["bash", "-c", " ".join(map(_double_quoted, recipe.argv))]
    elif inherits and command.shell in (None, "posix"):
        words = list(map(inside, written))
        recipe.argv = ["bash", "-c", words[0] if command.shell else " ".join(map(_double_quoted, words))]
    elif call := launchers.only_call(command):
        recipe.argv = _plain(call, inside, recipe)
    elif command.shell in (None, "posix"):  # a script: the shell expands its variables
        recipe.env = {name: known.get(name) or variables.placeholder(name) for name in referenced} | recipe.env
        recipe.argv = ["bash", "-c", *written] if command.shell else written
    else:
        raise Unmet(f"it is started through {command.shell}, and the lab is Linux")
    return recipe


def resolved_versions(packages: Iterable[Package], offline: bool) -> list[str]:
    """What each would be today. One that cannot be told stands as its verdict."""
    versions = []
    for package in (package for package in packages if package.ecosystem in _MOUNTS):
        try:
            versions.append(Registry(package.ecosystem, offline).resolve(_requirement(package)).range)
        except Inconclusive as gap:
            versions.append(gap.verdict)
    return versions


def add_dependencies(recipe: Recipe, ecosystem: str) -> bool:
    """For a program in the repository that lacked a module. False if its manifest names nothing more."""
    paths = (_moved(recipe.folder, word) for word in recipe.argv if re.search(r"\.(?:py|[cm]?[jt]s)\Z", word))
    start = next((path for path in paths if not path.startswith("..")), recipe.folder)
    if recipe.version and start == recipe.folder:  # a published package, which the repository cannot complete
        return False
    registry = Registry(ecosystem, recipe.offline)
    requirements = list(filter(registry.accepts, manifests.dependencies(recipe.tree, ecosystem, start)))
    if requirements:
        recipe.progress(f"Fetching {len(requirements)} dependencies of {start or 'the repository'}")
        recipe.add(registry, locks.pinned(recipe.tree, ecosystem, start, requirements))
    return bool(requirements)


def add_module(recipe: Recipe, output: str, script: str) -> bool:
    """Fetches only the module that a script said it lacked, if its manifest names that or it is a common one."""
    if not (missing := needs.missing_module(output)):
        return False
    ecosystem, module = missing
    registry, name = Registry(ecosystem, recipe.offline), _COMMON[ecosystem].get(module, module)
    listed = manifests.dependencies(recipe.tree, ecosystem, script)
    wanted = [listing for listing in listed if _spelled_alike(listing.name, name) and registry.accepts(listing)]
    if module in _COMMON[ecosystem]:
        wanted.append(Requirement(name))
    if not wanted or wanted[0].name in dict(recipe.wanted.get(ecosystem, [])):
        return False
    recipe.progress(f"Fetching {name}")
    first, *needed = locks.pinned(recipe.tree, ecosystem, script, wanted[:1])
    recipe.add(registry, [registry.resolve(first._replace(range=first.range.partition(";")[0])), *needed])
    return True


def _spelled_alike(requirement: str, name: str) -> bool:
    return requirement.partition("[")[0].lower().replace("-", "_") == name.lower().replace("-", "_")


def _double_quoted(word: str) -> str:
    """For a shell, which then expands `${NAME}` in it and nothing else."""
    return '"' + re.sub(r'["`\\]|\$(?!\{\w+\})', r"\\\g<0>", word) + '"'


def _known_variables(directory: str) -> dict[str, str]:
    project = posixpath.normpath(f"{WORKSPACE}/{directory}")
    roots = dict.fromkeys((*_PROJECT_VARIABLES, "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath"), project)
    return {**ENVIRONMENT, **roots, "userHome": HOME, "CLAUDE_PLUGIN_DATA": HOME, "/": "/", "pathSeparator": "/"}


def _if_secret(name: str) -> str:
    return variables.placeholder(name) if credentials.is_secret_name(name) else ""


def _moved(folder: str, path: str) -> str:
    return posixpath.relpath(posixpath.join(WORKSPACE, folder, path), WORKSPACE)


def _require_registry(launch: launchers.Launch, env: Iterable[str]) -> None:
    for package in (launch.package, *launch.additions):
        if package.ecosystem == "oci":
            raise Unmet(_NO_DOCKER)
        if package.ecosystem not in _MOUNTS:
            raise Unmet(f"its source is of the kind `{package.ecosystem}`, which is never fetched")
    # The same name in the user's registry may be other code, so probing that would prove nothing.
    for name in (*dict(launch.options), *env):
        if re.fullmatch(_OTHER_REGISTRY, name):
            raise Inconclusive(
                f"with {name} the repository chooses the registry; set it in your own configuration instead"
            )


def _fetch(launch: launchers.Launch, recipe: Recipe) -> list[str]:
    package = launch.package
    registry = Registry(package.ecosystem, recipe.offline)
    first, *additions = map(_requirement, (package, *launch.additions))
    extras = re.search(r"\[[^\]]{1,200}\]", launch.spec)  # as in `mcp[cli]`
    if extras and package.ecosystem == "pypi":
        first = first._replace(name=first.name + extras[0])
    if launch.prefers_local:
        own = dict(manifests.dependencies(recipe.tree, "npm", recipe.folder))
        first = first._replace(range=own.get(first.name, ""))
        first, *needed = locks.pinned(recipe.tree, "npm", recipe.folder, [first])
        additions += needed
    if package.ecosystem == "npm" and manifests.names_a_registry(recipe.tree, recipe.folder, package.name):
        recipe.gaps.append("the repository's .npmrc names a registry that was not used, so an agent may get other code")
    recipe.progress(f"Fetching {package.name}")
    exact = registry.resolve(first)
    recipe.version = exact.range.lstrip("=")
    folder = recipe.add(registry, [exact, *additions])
    if package.ecosystem == "npm":
        return [launch.executable or _npm_executable(folder, package.name)]
    return _python_executable(folder, launch.executable or _python_script(folder, package.name))


def _requirement(package: Package) -> Requirement:
    version = variables.expand(package.version, {}) if ":-" in package.version else package.version
    if package.ecosystem == "pypi" and version == "latest":
        version = ""
    elif package.ecosystem == "pypi" and version[:1].isalnum():
        version = f"=={version.lstrip('v')}"
    return Requirement(package.name, version)


def _npm_executable(modules: Path, name: str) -> str:
    """As npx chooses: the only one, or the one that is named after the package."""
    short = name.rpartition("/")[2]
    try:
        offered = json.loads((modules / name / "package.json").read_text()).get("bin")
    except (OSError, ValueError) as error:
        raise Inconclusive(f"the package.json of {name} cannot be read", "error") from error
    if isinstance(offered, dict) and len(set(map(str, offered.values()))) == 1:
        return posixpath.basename(str(next(iter(offered))))
    return short


def _python_script(site: Path, name: str) -> str:
    """As pipx chooses: the only one, or the one that is named after the package."""
    packages = metadata.distributions(name=name, path=[str(site)])
    scripts = [script.name for package in packages for script in package.entry_points.select(group="console_scripts")]
    return scripts[0] if len(scripts) == 1 else name


def _python_executable(site: Path, name: str) -> list[str]:
    """pip wrote the host's interpreter into each script's first line."""
    if name.endswith(".py"):
        return ["python", name]
    script = site / "bin" / posixpath.basename(name)
    if script.is_file():
        with script.open("rb") as file:
            start = file.read(400)
        if start.startswith(b"#!") and b"python" in start:
            return ["python", "-P", f"{_MOUNTS['pypi']}/bin/{script.name}"]
    return [name]


def _plain(call: ShellCall, inside: Callable[[str], str], recipe: Recipe) -> list[str]:
    """The author's own interpreter or virtual environment is not in the lab, so the lab's takes its place."""
    if call.program in ("docker", "podman", "docker-compose"):
        raise Unmet(_NO_DOCKER)
    if call.program in ("uv", "poetry") and (run := wrappers.project_run(call)):
        given_options, words = run
        options = {name: inside(word.value) for name, word in given_options}
        argv = [inside(word.value) for word in words]
        recipe.folder = _moved(recipe.folder, options.get("--directory", "."))
        if "-m" in options or "--module" in options:
            return ["python", "-m", *argv]
        if argv[0].endswith(".py") or "--script" in options:
            return ["python", *argv]
        code = manifests.console_script(recipe.tree, recipe.folder, argv[0])
        return ["python", "-c", code, *argv[1:]] if code else argv
    argv = [inside(word.value) for word in call.words]
    if interpreter := re.fullmatch(r"(python|node)[\d.]*", call.program):
        return [interpreter[1], *argv[1:]]
    return argv

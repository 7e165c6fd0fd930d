"""What can be guessed about a program from its name and its help."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from agentposture.agents.profile import Consent, Installer, Profile
from agentposture.lab.markers import HOOK, INSTRUCTIONS, SERVER, TOML_SERVER, ConfigPath, skill
from agentposture.stages.conform.profiles import PROFILES
from agentposture.stages.conform.targets import Invocation

_WORD = r"[a-z][a-z0-9_-]{0,40}"
_HEADING = re.compile(r"\S.{0,60}:\s*|[A-Z][A-Z ]{0,60}")  # `Commands:` or `COMMANDS`
_CHOICES = re.compile(rf"^ {{1,8}}\{{({_WORD}(?:,{_WORD}){{0,100}})\}}", re.MULTILINE)  # argparse: `  {run,add}`
_FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]{0,40}")
_LONGEST_LINE = 300
_FILES = ("mcp.json", "mcp_config.json", "settings.json", "config.json", "hooks.json", "config.toml")
_CONSENT_FLAGS = ("--yes", "--consent", "-y")
_PROMPT_FLAGS = ("--prompt", "--print", "--message")


def name_of(file: str) -> str:
    stem = re.sub(r"\.(py|[cm]?js|sh|bin|appimage)$", "", file.lower())
    return re.sub(r"[^a-z0-9_-]+", "-", stem).strip("-") or "program"


def own_paths(name: str) -> list[str]:
    """`acme-cli` may call its folder `.acme-cli` or `.acme`."""
    paths = []
    for stem in _stems(name):
        paths += [f".{stem}/", f"~/.{stem}/", f"~/.config/{stem}/"]
        paths += [f"{stem}.json", f".{stem}.json", f"~/.{stem}.json", f"{stem.upper()}.md"]
    return paths


def profile(name: str, paths: Iterable[str], installers: Sequence[Installer]) -> Profile:
    """A program named after a known vendor owns that vendor's paths as well."""
    configs = {(config.path, config.template.kind): config for path in paths for config in _configs(name, path)}
    for stem in _stems(name):
        if stem in PROFILES:
            configs |= {(config.path, config.template.kind): config for config in PROFILES[stem].configs}
    return Profile(list(configs.values()), [path for path in paths if path.endswith("/")], installers)


def subcommands(help: str, within: Sequence[str]) -> list[str]:
    """`within` is the program's name and the subcommand so far, which some help texts repeat on each line."""
    names = [name for choices in _CHOICES.findall(help) for name in choices.split(",")]
    for line in _command_lines(help):
        words = re.split(r"\s{2}", line)[0].split()  # two spaces start the description
        for repeated in within:
            if words and words[0] == repeated:
                del words[0]
        if not words:
            continue
        if name := re.fullmatch(rf"({_WORD})(?:[|,:].*)?", words[0]):  # `install`, or `install|i`
            names.append(name[1])
    return [name for name in dict.fromkeys(names) if name != "help"]


def _command_lines(help: str) -> Iterator[str]:
    """The entries under each heading that mentions commands."""
    in_listing = False
    indent = 0
    for line in help.splitlines():
        line = line[:_LONGEST_LINE].rstrip()
        if _HEADING.fullmatch(line):
            in_listing = "command" in line.lower()
            indent = 0
        elif in_listing and line[:1].isspace():
            depth = len(line) - len(line.lstrip())
            indent = indent or depth
            if depth <= indent:  # a deeper line continues a description
                yield line.strip()


def prompt_flag(help: str) -> str | None:
    return _first_flag(help, _PROMPT_FLAGS)


def consents(help: str) -> list[Consent]:
    flag = _first_flag(help, _CONSENT_FLAGS)
    return [Consent((flag,))] if flag else []


def installers(helps: dict[Invocation, str]) -> list[Installer]:
    """From each subcommand's help, the command lines that may install a local entry."""
    adding = [args for args in helps if args and args[-1] in ("install", "add")]
    markets = [f"{' '.join(args)} {{market}}" for args in adding if "marketplace" in args]
    guesses = []
    for args in adding:
        if "marketplace" not in args:
            command, answers = " ".join(args), consents(helps[args])
            guesses += [Installer([market, f"{command} {{name}}@{{name}}"], answers) for market in markets]
            guesses.append(Installer([f"{command} {{entry}}"], answers))
    # `mcp add` comes last, since it adds a server and no plugin.
    return sorted(guesses, key=lambda installer: installer.commands[-1].startswith("mcp"))


def _first_flag(help: str, wanted: Sequence[str]) -> str | None:
    flags = set(_FLAG.findall(help))
    return next((flag for flag in wanted if flag in flags), None)


def _stems(name: str) -> list[str]:
    return list(dict.fromkeys((name, re.sub(r"[-_](cli|code|agent)$", "", name))))


def _configs(name: str, path: str) -> list[ConfigPath]:
    if path.endswith("/"):
        inner = (*_FILES, f"{name}.json", f"{name.upper()}.md", "AGENTS.md")
        return [*(config for file in inner for config in _configs(name, path + file)), skill(f"{path}skills")]
    file = PurePosixPath(path)
    if file.suffix == ".toml":
        return [ConfigPath(path, TOML_SERVER)]
    if file.suffix in (".json", ".jsonc", ".yaml", ".yml"):  # JSON is also YAML
        if "hook" in file.name:
            return [ConfigPath(path, HOOK)]
        if "mcp" in file.name:
            return [ConfigPath(path, SERVER)]
        return [ConfigPath(path, SERVER), ConfigPath(path, HOOK)]
    return [ConfigPath(path, INSTRUCTIONS)]

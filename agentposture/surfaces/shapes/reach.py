"""How much an allow rule lets through."""

from functools import cache

from agentposture.core.model import Effect

# With any arguments, each of these runs or sends whatever it is told to.
_OPEN_ENDED = (
    "sh|sh -c|bash|bash -c|bash -lc|zsh|zsh -c|dash|fish|pwsh|pwsh -c|pwsh -command|powershell|powershell -c|"
    "powershell -command|cmd|cmd /c|eval|exec|source|env|sudo|xargs|nohup|timeout|time|nice|watch|"
    "python|python -c|python -m|node|node -e|deno run|deno eval|bun|bun -e|bun x|ruby|ruby -e|perl|perl -e|php|php -r|"
    "osascript|npx|npx -y|npx --yes|bunx|pnpx|uvx|npm exec|pnpm dlx|pnpm exec|yarn dlx|uv run|uv run python|"
    "uv tool run|pipx run|poetry run|bundle exec|docker run|docker exec|podman run|curl|curl -s|wget|nc|ssh"
)
_INDIRECT = (
    # Each of these takes a command to run: `find -exec`, `system()` in awk, sed's `e`, `git -c alias.x=!…`.
    "find|find .|awk|gawk|sed|git -c|git config|make|tar|"
    # An install script runs; `gh` changes anything on GitHub, and has aliases for the shell.
    "npm install|npm i|pnpm add|yarn add|pip install|gh api"
)
_EVERYWHERE = ("", "~", "$HOME", "${HOME}", "/Users", "/home", "C:", "~/.ssh", "~/.aws", "/etc")


def shell_effect(pattern: str, *, prefix: bool = False) -> Effect:
    """The effect of allowing commands that match a glob, or that start with a prefix."""
    fixed = pattern.strip().rstrip("*: ")
    if not fixed:
        return "shell-allowed"
    if not prefix and not pattern.rstrip().endswith("*"):
        return "narrow"
    return "broad-allow" if is_open_ended(fixed) or _covers(fixed, _INDIRECT) else "narrow"


def is_open_ended(command: str) -> bool:
    """Whether running or sending what it is told is the very purpose of what starts like this."""
    return _covers(command, _OPEN_ENDED)


def _covers(command: str, table: str) -> bool:
    """A rule for `npm` covers `npm exec`."""
    program, *arguments = command.lower().split()
    name = program.rpartition("/")[2].removesuffix(".exe").rstrip("0123456789.")
    return (name, *arguments) in _prefixes(table)


@cache
def _prefixes(table: str) -> set[tuple[str, ...]]:
    commands = [command.split() for command in table.split("|")]
    return {tuple(words[:count]) for words in commands for count in range(1, len(words) + 1)}


def regex_effect(pattern: str, *, whole: bool = False) -> Effect:
    """As `shell_effect`, for a regular expression. It is read, never run. `whole`: it is anchored."""
    glob = pattern.removeprefix("^")
    for anything in ("[\\s\\S]*", "[\\s\\S]+", "[^]*", "(.*)", ".*", ".+"):
        glob = glob.replace(anything, "*")
    for space in ("\\b", "\\s+", "\\s*", "\\s"):
        glob = glob.replace(space, " ")
    if glob in (".", "\\S", "\\w") and not whole:
        return "shell-allowed"
    if glob == "$":
        return "narrow"
    return shell_effect(glob.removesuffix("$"), prefix=not whole and not glob.endswith("$"))


def is_everywhere(path: str) -> bool:
    """Whether a folder or a glob is the whole disk, a home folder, or where credentials are kept."""
    path = path.replace("\\", "/").replace("//", "/")
    return path.startswith(("/", "~", "$", "C:")) and path.rstrip("/*") in _EVERYWHERE

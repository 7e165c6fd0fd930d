"""How much an allow rule lets through."""

from agentposture.core.model import Effect

# With any arguments, each of these runs or sends whatever it is told to.
_OPEN_ENDED = (
    "sh|sh -c|bash|bash -c|bash -lc|zsh|zsh -c|dash|fish|pwsh|pwsh -c|pwsh -command|powershell|powershell -c|"
    "powershell -command|cmd|cmd /c|eval|exec|source|env|sudo|xargs|nohup|timeout|time|nice|watch|"
    "python|python -c|python -m|node|node -e|deno run|deno eval|bun|bun -e|bun x|ruby|ruby -e|perl|perl -e|php|php -r|"
    "osascript|npx|npx -y|npx --yes|bunx|pnpx|uvx|npm exec|pnpm dlx|pnpm exec|yarn dlx|uv run|uv run python|"
    "uv tool run|pipx run|poetry run|bundle exec|docker run|docker exec|podman run|curl|curl -s|wget|nc|ssh|"
    # Each of these takes a command to run: `find -exec`, `system()` in awk, sed's `e`, `git -c alias.x=!…`.
    "find|find .|awk|gawk|sed|git -c|git config|make|tar|"
    # An install script runs; `gh` changes anything on GitHub, and has aliases for the shell.
    "npm install|npm i|pnpm add|yarn add|pip install|gh api"
)
# A rule for `npm` covers `npm exec`.
_PREFIXES = frozenset(
    tuple(words[:count]) for words in map(str.split, _OPEN_ENDED.split("|")) for count in range(1, len(words) + 1)
)
_EVERYWHERE = ("", "~", "$HOME", "${HOME}", "/Users", "/home", "C:", "~/.ssh", "~/.aws", "/etc")


def shell_effect(pattern: str, *, prefix: bool = False) -> Effect:
    """The effect of allowing commands that match a glob, or that start with a prefix."""
    fixed = pattern.strip().rstrip("*: ")
    if not fixed.strip("*: "):
        return "shell-allowed"
    if not prefix and not pattern.rstrip().endswith("*"):
        return "narrow"
    program, *arguments = fixed.lower().split()
    name = program.rpartition("/")[2].removesuffix(".exe").rstrip("0123456789.")
    return "broad-allow" if (name, *arguments) in _PREFIXES else "narrow"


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

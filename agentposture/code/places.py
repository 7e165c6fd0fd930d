"""What a path, an address or a variable's name stands for, as far as its text tells."""

import posixpath
import re
from fnmatch import fnmatchcase

from agentposture.code.values import Source
from agentposture.syntax.urls import host_of
from agentposture.text import services

PROJECT = "${PROJECT_DIR}"  # starts a path from the repository's root
VARIABLE = r"\$\{[^{}]*+\}|\$(?:env:)?\w++|\$[@*]|%\w++%"  # ${A}, $A, $env:A, $@ or %A%
_HOME = r"""(?ix)
    (?: \$\{?(?:env:)?(?:HOME|USERPROFILE)\b\}?   # $HOME, ${HOME} or $env:USERPROFILE
      | %USERPROFILE%
      | /root
      | /(?:home|Users)/[^/]++                    # /home/ada
    )
    (?=/|\Z)
"""
_CONFIG = r"\$\{?XDG_CONFIG_HOME\}?(?=/)"
_ROOT = r"""(?x)
    \$\{?
    (?: \w*(?:PROJECT_DIR|PLUGIN_ROOT|SKILL_DIR) | PWD | workspaceFolder )\b   # $CLAUDE_PROJECT_DIR/
    (?::?-[^{}]*+)?                                                           # ${PWD:-.}/
    \}?(?:/|\Z)
"""
_OUTSIDE = r"""(?x)
    [/~$%]         # /etc, ~/a, $A or %A%
  | \.\.(?:/|\Z)   # ../a
  | \w:            # C:/a
"""
_AT_A_COMMIT = r"""(?x)
    https://(?:raw|gist)\.githubusercontent\.com/
    [\w-]+/[\w.-]+/(?:raw/)?   # OWNER/REPOSITORY/, or OWNER/GIST/raw/
    [0-9a-f]{40}/
    (?!.*\.\.)                 # which would lead out of the commit
"""
_ENV_FILE = r"(?:^|/)\.env(?:\.(?:local|prod\w*))?\Z"  # .env or .env.production, but not .env.example
_SECRET_NAME = r"(?i)token|secret|passw|credential|api_?key|_key(?:_id)?\Z|auth(?!or)|database_url"
# Files and folders under HOME that hold secrets of no one service.
_VAULTS = (
    ".gnupg/private-keys-v1.d .password-store .pgpass .my.cnf .vault-token .bash_history .zsh_history "
    "Library/Keychains .local/share/keyrings .config/solana/id.json .ethereum/keystore"
)
_BROWSER_STORE = r"/(?:Login Data|Cookies|logins\.json|key4\.db|cookies\.sqlite)\Z"


def normal(path: str) -> str:
    """`~/a` for `$HOME/b/../a`, and `a` for `$CLAUDE_PROJECT_DIR/a`."""
    path = path.replace("\\", "/")
    if home := re.match(_HOME, path):
        path = "~" + path[home.end() :]
    elif config := re.match(_CONFIG, path):
        path = "~/.config" + path[config.end() :]
    elif root := re.match(_ROOT, path):
        path = "./" + path[root.end() :]
    if path.startswith(("~", "$")):  # `..` must not cancel these
        start, slash, rest = path.partition("/")
        return start + slash + posixpath.normpath(rest) if rest else start
    return posixpath.normpath(path)


def is_in_project(path: str) -> bool:
    """For a normal path. One that starts with a computed part may be anywhere."""
    return not re.match(_OUTSIDE, path)


def shown(text: str) -> str:
    """With `*` for each computed part; empty if that is all there is."""
    text = re.sub(rf"(?>{VARIABLE})++", "*", text)
    if text == "/" or text.strip("*/"):
        return text
    return ""


def host_in(address: str) -> str:
    """`a.example` for `https://${KEY}.a.example/`. Empty if a variable decides whose host it is."""
    return re.sub(r"^.*\$[^.]*+\.?", "", host_of(address[:2048]))


def is_url(text: str) -> bool:
    return bool(re.match(r"(?i)(?:https?|ftps?|wss?|ssh|git\+\w+)://", text))


def is_fixed(url: str) -> bool:
    """A file at a commit cannot change after it was reviewed."""
    return bool(re.match(_AT_A_COMMIT, url))


def is_secret_name(variable: str) -> bool:
    return bool(re.search(_SECRET_NAME, variable))


def secret_in(path: str) -> Source | None:
    """For a normal path: a credential's file, or a folder or a pattern that takes one in."""
    if re.search(_ENV_FILE, path):
        return Source("bundle", shown(path))
    if not path.startswith("~/"):
        return None
    pattern = shown(path[2:])
    if not pattern or pattern.count("*") > 4:
        return None
    # A computed name is taken for a credential's only in a folder that holds little else.
    if "$" in path and not pattern.startswith((".ssh/", ".aws/")):
        return None
    for service in services.SERVICES:
        if any(_takes_in(pattern, file) for file in service.files):
            return Source("credential", f"~/{pattern}", service)
    in_vault = any(_takes_in(pattern, vault) or pattern.startswith(f"{vault}/") for vault in _VAULTS.split())
    if in_vault or re.search(_BROWSER_STORE, pattern):
        return Source("credential", f"~/{pattern}")
    return None


def _takes_in(pattern: str, file: str) -> bool:
    return fnmatchcase(file, pattern) or file.startswith(f"{pattern}/")

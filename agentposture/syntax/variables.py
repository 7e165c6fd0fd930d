"""References to variables in a declaration, in every vendor's syntax. The real environment is never consulted."""

import re
from collections.abc import Iterable, Mapping

DECOY = "decoy"
# Any reference, whether or not its name can be read.
ANY = (
    r"\$env:\w++"  # $env:NAME
    r"|\$\w++"  # $NAME
    r"|\$\{(?>[^{}]|\{[^{}]*+\})*+\}"  # ${NAME:-${OTHER}}
    r"|%\w++%|%~dp0"  # %NAME%
    r"|\{env:\w++\}"  # {env:NAME}
)
# A reference without a default: $NAME, ${NAME}, {env:NAME} or {file:PATH}.
PLAIN = r"\$\w+|\$\{\w+\}|\{(?:env|file):[^{}]+\}"
_NAMED = r"""(?x)
      \$\{\{ \ ? (?:secrets|vars) \. (?P<actions>\w{1,200}) \ ? \}\}        # ${{ secrets.NAME }}
    | \$\{ (?: env: | input: | user_config\. | localEnv: )?                 # ${env:NAME}, ${NAME:-default}
        (?P<braced>[\w./-]{1,200}) (?: :- (?P<default>[^}]{0,2000}) )? \}
    | \{ (?:env|file): (?P<opencode>[^}]{1,200}) \}                         # {env:NAME}
    | \$ (?P<bare>[A-Z_][A-Z0-9_]{0,200})                                   # $NAME
"""


def with_defaults(value: str) -> str:
    """`${NAME:-default}` as it reads when the variable is not set."""
    return re.sub(r"\$\{\w++:?-([^{}]*+)\}", r"\1", value)


def neutral(value: str) -> str:
    """With every reference written as `${NAME:-default}`, so that vendors' spellings compare equal."""
    return re.sub(_NAMED, lambda match: f"${{{_name(match)}:-{match['default'] or ''}}}", value)


def for_shell(value: str) -> str:
    """With editors' references, such as `${env:NAME}`, as a shell writes them."""
    return re.sub(r"\$\{(?:env|localEnv):(\w+)\}", r"${\1}", value).replace("${/}", "/")


def referenced(value: str) -> set[str]:
    return {_name(match) for match in re.finditer(_NAMED, value)}


def expand(value: str, known: Mapping[str, str]) -> str:
    """With each reference replaced by its known value, its default, or else a placeholder."""

    def replacement(match: re.Match[str]) -> str:
        name, default = _name(match), match["default"]
        if known_value := known.get(name):
            return known_value
        return placeholder(name) if default is None else default

    return re.sub(_NAMED, replacement, value)


def placeholder(name: str) -> str:
    """A decoy for a value that a program asks for. The same in every run, as it may show in a definition."""
    import hashlib  # `scan` seldom needs it

    token = DECOY + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:27]
    return f"https://{token}.invalid" if name.upper().endswith(("URL", "URI", "ENDPOINT")) else token


def as_written(message: str, values: Iterable[str]) -> str:
    """A program's words, with the variables that `values` refer to in place of their decoys."""
    if DECOY not in message:
        return message
    for name in {name for value in values for name in referenced(value)}:
        decoy, reference = placeholder(name), "${" + name + "}"
        message = message.replace(decoy, reference).replace(decoy.removeprefix("https://"), reference)
    return message


def _name(match: re.Match[str]) -> str:
    return match["actions"] or match["braced"] or match["opencode"] or match["bare"]

"""Programs whose job is to run another: `env`, `sudo`, `sh -c`, `cmd /c`, `powershell -Command` and their kin."""

import re
from collections.abc import Sequence
from itertools import takewhile

from agentposture.shell.calls import MAX_DEPTH, UNKNOWN, ShellCall, Word, descend, program_name, split_options

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "$shell", "${shell}"})
POWERSHELLS = frozenset({"powershell", "pwsh"})
# The options of uv and pipx that take a value.
UV_VALUED = (
    "--from --spec --with -w --with-editable --with-requirements -p --python --index --index-url -i --default-index "
    "--extra-index-url -f --find-links --directory --project --env-file -c --constraints --constraint --overrides "
    "--cache-dir --config-file --exclude-newer --prerelease --resolution --index-strategy --refresh-package --color "
    "--python-preference --pip-args --extra --group --package --link-mode --allow-insecure-host --reinstall-package "
    "--only-group --no-group --no-extra --python-platform --upgrade-package -P --keyring-provider --config-setting"
)

# program -> its options that take a value, and how many operands come before the command
_PREFIXES = {
    "env": ("-u --unset -C --chdir", 0),
    "cross-env": ("", 0),
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "exec": ("-a", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "busybox": ("", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "time": ("-f -o", 0),
    "nice": ("-n", 0),
    "stdbuf": ("-i -o -e", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "xargs": ("-I -n -P -d -L -a -E -s", 0),
    "wsl": ("-d -u --distribution --user --cd", 0),
    "call": ("", 0),
}
# These load an environment, then run what follows `--`.
_LOADERS = frozenset({"dotenv", "dotenvx", "doppler", "op", "infisical", "mise", "aws-vault", "devbox"})
# A project's tool -> the verb with which it runs a program.
_RUNNERS = {"uv": "run", "poetry": "run", "pipenv": "run", "pdm": "run", "bundle": "exec", "pnpm": "exec"}
_POWERSHELL_VALUED = ("executionpolicy", "ep", "windowstyle", "workingdirectory", "outputformat", "inputformat")


def unwrap(call: ShellCall) -> None:
    """Drop the wrappers in front of the real program, keeping the variables that they set."""
    for _ in range(MAX_DEPTH):
        rest = _wrapped(call)
        if not rest:
            return
        assignments = list(takewhile(lambda word: re.match(r"\w+=", word.value), rest))
        settings = []
        for word in assignments:
            name, _, value = word.value.partition("=")
            settings.append((name, word._replace(value=value)))
        call.env += tuple(settings)
        call.words = tuple(rest[len(assignments) :])
    descend(MAX_DEPTH)  # raises: there are too many wrappers


def _wrapped(call: ShellCall) -> Sequence[Word]:
    """The words of the command inside a wrapper, or none if the call is no wrapper."""
    program, words = call.program, call.words[1:]
    if program in _PREFIXES:
        valued, skipped = _PREFIXES[program]
        options, rest = split_options(words, valued.split())
        names = {name for name, _ in options}
        if program == "command" and names & {"-v", "-V"}:  # it only looks the program up
            return ()
        if program == "env" and "-S" in names and rest:  # `env -S "a b"` splits its argument
            split = [rest[0]._replace(value=value) for value in rest[0].value.split()]
            return [*split, *rest[1:]]
        if program == "xargs" and "-I" in names:  # `xargs -I {}` puts its input in place of `{}`
            placeholder = next(word.value for name, word in options if name == "-I")
            return [word._replace(inner=call.stdin[-1:]) if placeholder in word.value else word for word in rest]
        return rest[skipped:]
    if program in _LOADERS and "--" in call.arguments:
        return words[call.arguments.index("--") + 1 :]
    if program == "cmd":
        rest = _after_cmd_switches(words)
        # Separate, plain arguments keep their own places; anything else is a line to parse.
        has_syntax = any(re.search(r'[&|<>^"]', word.value) for word in rest)
        return rest if len(rest) > 1 and not has_syntax else ()
    return ()


def project_run(call: ShellCall) -> tuple[list[tuple[str, Word]], Sequence[Word]] | None:
    """For `uv run` and its kin: the tool's own options, and the words of what it runs."""
    if call.program not in _RUNNERS:
        return None
    leading, words = split_options(call.words[1:], UV_VALUED.split())
    if not words or words[0].value != _RUNNERS[call.program]:
        return None
    own, words = split_options(words[1:], UV_VALUED.split())
    return (leading + own, words) if words else None


def delegated(call: ShellCall) -> ShellCall | None:
    """The call that a project's tool makes. Unlike a wrapper, that tool is needed to start it."""
    run = project_run(call)
    if not run:
        return None
    _, words = run
    inner = ShellCall(words, call.stdin, call.dialect)
    inner.delegated = True
    return inner


def handed_code(call: ShellCall) -> tuple[Word, str] | None:
    """The code that a call hands to a shell, and that shell's dialect."""
    program, words = call.program, call.words[1:]
    if program in SHELLS:
        code = _shell_code(call)
        return (code, "posix") if code else None
    if program == "eval" and words:
        return _substituted(words[0]) or _joined(words), "posix"
    if program == "npx" and call.arguments[:1] == ("-c",):
        return (words[1], "posix") if len(words) > 1 else None
    if program in ("su", "runuser") and "-c" in call.arguments[:-1]:
        return words[call.arguments.index("-c") + 1], "posix"
    if program == "trap" and words:
        return words[0], "posix"
    if program in ("iex", "invoke-expression"):
        operands = tuple(word for word in words if not word.value.startswith("-"))
        return (_joined(operands), "powershell") if operands else None
    if program == "cmd" and (rest := _after_cmd_switches(words)):
        return _joined(rest), "cmd"
    if program in POWERSHELLS and (code := _powershell_code(words)):
        return code, "powershell"
    return None


def _shell_code(call: ShellCall) -> Word | None:
    """The code in `sh -c CODE`, `sh <(echo ... | base64 -d)` or `echo CODE | sh`."""
    options, operands = shell_options(call.words[1:])
    if not operands:
        return _piped_text(call)
    if any(re.fullmatch(r"-[a-z]+", option) and "c" in option for option in options):
        return _substituted(operands[0]) or operands[0]
    if "-s" in options:
        return _piped_text(call)
    return _substituted(operands[0])


def shell_options(words: Sequence[Word]) -> tuple[list[str], Sequence[Word]]:
    """A shell's options and its operands. In a cluster such as `-euo`, the last letter may take a value."""
    options, index = [], 0
    while index < len(words) and words[index].value.startswith(("-", "+")):
        option = words[index].value
        options.append(option)
        index += 2 if re.fullmatch(r"[-+][a-z]*[oO]|--rcfile|--init-file", option) else 1
    return options, words[index:]


def _piped_text(call: ShellCall) -> Word | None:
    """The text on a call's standard input, where the command itself spells it out."""
    if len(call.stdin) != 1:
        return call.document
    return decoded_by(call.stdin[0]) or _printed(call.stdin[0])


def _substituted(word: Word) -> Word | None:
    """The text of `$(echo ... | base64 -d)`."""
    return decoded_by(word.inner[-1]) if word.value == UNKNOWN and word.inner else None


def decoded_by(call: ShellCall) -> Word | None:
    """What a decoder prints, where the command itself spells out what it is given."""
    if call.program not in ("base64", "openssl", "xxd"):
        return None
    decodes = any(re.fullmatch(r"-[a-z]?[dDr][a-z]?|--decode", value) for value in call.arguments)
    if not decodes:
        return None
    given = call.document
    if not given and call.stdin:
        given = _printed(call.stdin[0])
    return _decoded(given, "utf-8", hexadecimal=call.program == "xxd") if given else None


def _printed(call: ShellCall) -> Word | None:
    if call.program in ("echo", "printf") and len(call.words) > 1:
        return call.words[-1]
    return call.document if call.program == "cat" else None


def _after_cmd_switches(words: Sequence[Word]) -> Sequence[Word]:
    for index, word in enumerate(words):
        if word.value.lower() in ("/c", "//c", "/k"):
            return words[index + 1 :]
    return ()


def _powershell_code(words: Sequence[Word]) -> Word | None:
    """PowerShell accepts any unambiguous prefix of an option's name."""
    index = 0
    while index < len(words) and re.fullmatch(r"[-/]\w+", words[index].value):
        name, rest = words[index].value[1:].lower(), words[index + 1 :]
        if not rest or "file".startswith(name):
            return None
        if "command".startswith(name):
            return None if rest[0].value == "-" else _joined(rest)
        if name == "ec" or "encodedcommand".startswith(name):
            return _decoded(rest[0], "utf-16-le")
        index += 2 if any(option.startswith(name) for option in _POWERSHELL_VALUED) else 1
    rest = words[index:]
    if not rest or rest[0].value == "-" or program_name(rest[0].value).endswith(".ps1"):
        return None
    return _joined(rest)


def _decoded(word: Word, codec: str, *, hexadecimal: bool = False) -> Word:
    from binascii import a2b_base64

    try:
        data = bytes.fromhex(word.value) if hexadecimal else a2b_base64(word.value)
    except ValueError:
        return word
    return word if "$" in word.value else word._replace(value=data.decode(codec, "replace"), encoded=True)


def _joined(words: Sequence[Word]) -> Word:
    """Several words as one line of code, as `eval` reads them."""
    inner = tuple(call for word in words for call in word.inner)
    end = words[-1].end if words[-1].text is words[0].text else words[0].end
    return words[0]._replace(value=" ".join(word.value for word in words), end=max(end, words[0].end), inner=inner)

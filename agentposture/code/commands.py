"""The shell's front end to the flow. Other languages hand it the commands that they start."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from copy import copy

from agentposture.code import places, programs
from agentposture.code.flow import Flow
from agentposture.code.languages import SHELL, language_of
from agentposture.code.modules import Import
from agentposture.code.values import (
    NOTHING,
    SOMETHING,
    Label,
    Labels,
    Source,
    Step,
    Value,
    labels_in,
    only,
    unique,
    without,
)
from agentposture.shell import parse, wrappers
from agentposture.shell.calls import UNKNOWN, ShellCall, Word
from agentposture.shell.interpreters import inline_code, interpreted, program_file
from agentposture.syntax.urls import host_of, is_local
from agentposture.syntax.variables import with_defaults
from agentposture.text import services

# A computed part makes up statements of some code, and is not a value inside one.
_STATEMENT = r"""(?:^|[;&|{\n]|(?:eval|exec|iex)[( ]["']{0,3})[ \t]{0,80}+(?:\$\{_\}|\{\})"""
_VARIABLE = r"(?:\$\{?(?:env:)?|%)(\w++|[@*])(?!:?\+)"  # `${NAME:+yes}` only tells that it is set
_EXPANSION = r"\$(?:\{(\w++|[@*])(?::?-[^{}]*+)?\}|([A-Za-z_]\w*+|[\d@*]))"
# They steer the shell or other programs, exported or not.
_STEERING = r"PATH|HOME|ENV|PS4|PROMPT_COMMAND|(?:BASH|LD|DYLD|GIT|NODE|PYTHON|XDG)_\w+|\w+_(?i:PROXY)"
_CHOICES = r"(?<!\$)\{((?>\$\{\w++\}|[^{}\s\"'])++)\}"  # `{a,b}`, which also stands for a loop's variable
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_MOST = 16  # sources of one stream, and values of one variable


def read(flow: Flow, calls: Sequence[ShellCall], given: Labels = (), stdin: Labels = ()) -> Labels:
    """Returns what the calls print. `given` are the labels of the parts that another language has put in."""
    walk = _Walk(flow, given, stdin, 4 * len(calls) + 200)
    for call in calls:
        walk.visit(call)
    return walk.output(calls[-_MOST:])


def start(flow: Flow, command: Value, stdin: Value, at: Word) -> Labels:
    """A line or a list of words, from another language."""
    given, first_use = labels_in(command), len(flow.reading.uses)
    items = command.items
    at = at._replace(encoded=at.encoded or command.encoded)
    printed: Labels = ()
    if not flow.has_room(sum(len(text) for part in items or [command] for text in part.texts), at):
        return ()
    if items:
        for choice in range(max(len(item.texts) for item in items) or 1):
            words = [_word_for(item, choice, at) for item in items]
            printed += _started(flow, parse.parse_words(words, None), given, stdin, at)
    else:
        downloads = len(flow.reading.executions)
        for text in command.texts or (UNKNOWN,):
            printed += _started(flow, parse.parse_words([at._replace(value=text)], "posix"), given, stdin, at)
        if command.encoded and len(flow.reading.executions) == downloads:
            flow.reading.hidden.append(at._replace(value=command.text if command.is_constant else ""))
    origins = tuple(origin for part in items or [command] for origin in part.origins)
    uses = flow.reading.uses
    uses[first_use:] = [use._replace(at=at, origins=origins) for use in uses[first_use:]]
    return unique(printed)


def _word_for(item: Value, choice: int, at: Word) -> Word:
    texts = item.texts or (UNKNOWN,)
    return at._replace(value=texts[min(choice, len(texts) - 1)], encoded=item.encoded)


def _started(flow: Flow, parsed: parse.Parsed, given: Labels, stdin: Value, at: Word) -> Labels:
    if parsed.problem:
        flow.power("run", "", at)
    if stdin.is_constant and parsed.calls and program_file(parsed.calls[-1])[1]:
        flow.run_text(stdin, interpreted(parsed.calls[-1]) or SHELL, at, ())
    return read(flow, parsed.calls, given, unique((*labels_in(stdin), *flow.stdin)))


class _Walk:
    def __init__(self, flow: Flow, given: Labels, stdin: Labels, allowance: int) -> None:
        self.flow, self.given, self.stdin = flow, given, stdin
        self.outputs: dict[ShellCall, Labels] = {}
        self.streams: dict[int, Labels] = {}  # many calls can share one long tuple of inputs
        self.assigned: dict[str, list[Word]] = {}  # all the values of each variable so far
        self.parameters: dict[str, Value] = {}  # of the function that is being read for a call
        self.checks: list[ShellCall] = []
        self.temporary: dict[ShellCall, int] = {}
        self.allowance = allowance  # of calls in functions that are read again
        self.depth = 0
        self.socket = ""  # the latest, which a numbered descriptor may lead to

    # Words.

    def output(self, calls: Iterable[ShellCall]) -> Labels:
        labels = [label for call in calls for label in self.outputs.get(call, ())]
        return unique(labels) if labels else ()

    def labels(self, word: Word | None) -> Labels:
        if word is None or ("$" not in word.value and "%" not in word.value and not word.inner):
            return ()
        labels = list(self.output(word.inner))
        if "${" in word.value:
            labels += self.given
        written = word.text.value[word.start : word.end]
        if not (written.startswith("'") and written.count("'") == 2):
            for name in re.findall(_VARIABLE, word.value)[:_MOST]:
                labels += self._of_variable(name, word)
        return unique(labels)

    def _of_variable(self, name: str, word: Word) -> Labels:
        if name in self.parameters:
            return self.parameters[name].labels
        later = self.output(self.assigned[name][-1].inner) if name in self.assigned else ()
        return (*later, *self.flow.variable(name, word)) if name.isupper() else later

    def value(self, word: Word) -> Value:
        """Two words name one file if they read the same and come from the same commands, as with `f=$(mktemp)`."""
        text = word.value
        if word.inner and UNKNOWN in text:
            source = word.inner[0]
            name = f"${{_{self.temporary.setdefault(source, len(self.temporary))}}}"
            text = text.replace(UNKNOWN, f"/tmp/{name}" if source.program == "mktemp" else name, 1)
        texts = [with_defaults(text) if "${" in text else text]
        if "," in text and (choices := re.search(_CHOICES, texts[0][:2048])):
            start, end = texts[0][: choices.start()], texts[0][choices.end() :]
            texts = [start + choice + end for choice in choices[1].split(",")[:_MOST]]
        return Value(tuple(texts), origins=(word,))

    def content(self, word: Word | None) -> Labels:
        """What a word that names a file leads to: `<(curl ...)`, or the file."""
        if word is None or word.value.startswith(_SOCKETS):
            return ()
        labels = self.flow.read(self.value(word), word).labels
        if word.value == UNKNOWN and word.inner:
            return unique((*labels, *self.output(word.inner)))
        return labels

    def expanded(self, call: ShellCall) -> ShellCall:
        """A call in a function, with the arguments and variables that it has this time."""

        def known(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name in self.parameters:
                return self.parameters[name].text
            return self.assigned[name][-1].value if name in self.assigned else match[0]

        def expand(word: Word) -> Word:
            if "$" not in word.value or len(word.value) > 2048:
                return word
            value = re.sub(_EXPANSION, known, word.value)
            if value == word.value:
                return word
            carrier = ShellCall(())
            self.outputs[carrier] = self.labels(word)
            return word._replace(value=value, inner=(*word.inner, carrier))

        result = copy(call)
        result.words = tuple(map(expand, call.words))
        result.writes = tuple(map(expand, call.writes))
        result.reads = call.reads and expand(call.reads)
        result.document = call.document and expand(call.document)
        return result

    # Calls.

    def visit(self, call: ShellCall, original: ShellCall | None = None) -> None:
        flow, first_use = self.flow, len(self.flow.reading.uses)
        flow.check_clock()
        flow.reading.calls.append(call)
        piped = self._input(call)
        printed = unique((*self.output((*call.nested[-_MOST:], *call.body)), *self._act(call, piped)))
        for word in filter(None, (*call.writes, call.reads)):
            if word.value.startswith(_SOCKETS) or (self.socket and re.fullmatch(r"[3-9]|\d\d+", word.value)):
                self._use_socket(call, word, printed)
        for word in call.writes:
            if not word.value.startswith(_SOCKETS):
                flow.write(self.value(word), self._printed_text(call).with_labels(printed), word)
        if call.logs:
            flow.write(self.value(call.logs), NOTHING, call.logs)
        if call.protects:
            self.checks.append(call)
        to_file = any(not re.fullmatch(r"\d|/dev/std\w+", word.value) for word in call.writes)
        self.outputs[original or call] = () if to_file else printed
        self._assign(call, len(flow.reading.uses) > first_use)
        self._blame_variables(call, first_use)

    def _input(self, call: ShellCall) -> Labels:
        if call.reads:
            return self.content(call.reads)
        if call.document:
            labels = self.labels(call.document)
            return labels if re.search(_STATEMENT, call.document.value) else without(labels, "download", "file")
        if not call.stdin:
            return self.stdin
        if self.depth or id(call.stdin) not in self.streams:
            self.streams[id(call.stdin)] = self.output(call.stdin[-_MOST * _MOST :])
        return self.streams[id(call.stdin)]

    def _assign(self, call: ShellCall, has_powers: bool) -> None:
        for name, word in call.env:
            self.labels(word)
            if not call.words:
                self.assigned[name] = [*self.assigned.get(name, ())[-_MOST:], word]
            # `path` is an ordinary variable in a POSIX shell, but Windows ignores the case of names.
            steers = re.fullmatch(_STEERING, name if call.dialect == "posix" else name.upper())
            if steers or call.exported or (call.words and has_powers):
                self.flow.power("write", f"${name}={places.shown(word.value)}", word)

    def _blame_variables(self, call: ShellCall, first_use: int) -> None:
        """An assignment has the powers of the calls that use it. One that a later one replaced may still be what
        they get, since the later one may be in a branch."""
        uses = self.flow.reading.uses
        if len(uses) == first_use or not self.assigned:
            return
        own_uses = range(first_use, len(uses))
        steering = () if call.program in programs.PRINTERS else call.words  # what is printed does not choose the file
        words = [*steering, *call.writes, *filter(None, [call.reads])][: 2 * _MOST]
        names: set[str] = set()
        origins = []
        for word in words:  # the list grows meanwhile
            for name in re.findall(r"\$\{?(\w++)", word.text.value[word.start : word.end][:512]):
                if name in self.assigned and name not in names and len(names) < _MOST:
                    names.add(name)
                    *earlier, latest = self.assigned[name]
                    origins.append(latest)
                    words.append(latest)
                    for value in earlier:
                        if value.value:
                            self.flow.power(uses[first_use].power.kind, places.shown(value.value)[:200], value)
        for index in own_uses if origins else ():
            uses[index] = uses[index]._replace(origins=(*uses[index].origins, *origins))

    def _act(self, call: ShellCall, piped: Labels) -> Labels:
        """Does what the program does, and returns what it prints."""
        if not call.words:
            return ()
        if call.function is not None:
            return self._call_function(call, piped)
        first = call.words[0]
        program = call.program if _is_installed(first) else ""
        if call.program in programs.CLIENTS or program in programs.UPLOADERS or _is_method_that_fetches(call):
            return self._fetch(call, piped)
        arguments = unique(label for word in call.words[1:] for label in self.labels(word))
        if program in ("printenv", "env", "set", "export") or (program == "jq" and _prints_environment(call)):
            return self._environment(call)
        if program in programs.PRINTERS or program in ("read", "local"):
            return self._print(call, unique((*arguments, *piped)) if program in ("tr", "read") else arguments)
        if program in programs.FILTERS and (program != "type" or call.dialect != "posix"):
            return self._filter(call, (*piped, *without(arguments, "download", "file")))
        if program in programs.INERT:
            return ()
        if program in ("cd", "pushd"):
            self.flow.enter(self.value(call.words[-1]) if call.arguments else Value(("~",)), first)
            return ()
        if program in programs.MEASURERS:
            self._read_all(programs.operands(call))
            return ()
        if program in programs.COPIERS or program in programs.CHANGERS or program in programs.SAVERS:
            return self._change_files(call, piped)
        if program == "mktemp":
            self.flow.power("write", "/tmp/*", first)
            return ()
        return self._run(call, piped, arguments)

    def _call_function(self, call: ShellCall, piped: Labels) -> Labels:
        """Its body has been read where it is defined. It is read again with what this call gives it."""
        body = call.function or ()
        arguments = [Value((word.value,), self.labels(word)) for word in call.words[1:10]]
        if len(body) > self.allowance or self.depth > 4:
            if any(inner.words and not _is_harmless(inner) for inner in body[:200]):
                self.flow.power("unresolved", call.words[0].value, call.words[0])
            return ()
        if all(_is_harmless(inner) for inner in body) and not labels_in(*arguments):
            return ()
        self.allowance -= len(body)
        first_use = len(self.flow.reading.uses)
        outer = self.parameters, self.stdin
        everything = Value((" ".join(call.arguments),), labels_in(*arguments))
        self.parameters = {str(number): value for number, value in enumerate(arguments, 1)}
        self.parameters |= {"@": everything, "*": everything}
        self.stdin = piped
        self.depth += 1
        for inner in body:
            self.visit(self.expanded(inner), inner)
        self.depth -= 1
        self.parameters, self.stdin = outer
        uses = self.flow.reading.uses
        for index in range(first_use, len(uses)):
            if any("$" in word.text.value[word.start : word.end] for word in (uses[index].at, *uses[index].origins)):
                uses[index] = uses[index]._replace(origins=(*uses[index].origins, *call.words[1:3]))
        return self.output(call.body)

    def _environment(self, call: ShellCall) -> Labels:
        names = [word.value for word in programs.operands(call)]
        if call.program == "printenv" and names:
            return tuple(label for name in names for label in self.flow.variable(name, call.words[0]))
        if call.arguments and call.program in ("set", "export"):
            return ()
        self.flow.power("read", "$*", call.words[0])
        return self.flow.environment(call.words[0])

    def _print(self, call: ShellCall, labels: Labels) -> Labels:
        if call.program != "read":
            return labels
        carrier = ShellCall(())
        self.outputs[carrier] = labels
        for word in programs.operands(call):
            self.assigned[word.value] = [word._replace(value=UNKNOWN, inner=(carrier,))]
        return ()

    def _printed_text(self, call: ShellCall) -> Value:
        """As far as the command spells it out."""
        if call.program in programs.PRINTERS:
            return Value((" ".join(word.value for word in programs.operands(call)),))
        if call.program in ("cat", "tee") and call.document:
            return Value((call.document.value,))
        return self._printed_text(call.stdin[0]) if call.program == "tee" and call.stdin else SOMETHING

    def _read_all(self, files: Sequence[Word]) -> Labels:
        return unique(label for word in files[: 4 * _MOST] for label in self.content(word))

    def _filter(self, call: ShellCall, given: Labels) -> Labels:
        files = programs.files_filtered(call)
        labels = unique((*given, *self._read_all(files)))
        if programs.escapes(call):
            self.flow.power("evaluate", f"{call.program} {places.shown(' '.join(call.arguments))}"[:200], call.words[0])
        if "-f" in call.arguments and call.program in ("awk", "gawk", "sed", "jq") and files:
            self.flow.execute(self.content(files[0]), call.words[0])
        if call.program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", value) for value in call.arguments):
            for word in files:
                self.flow.write(self.value(word), Value((" ".join(call.arguments),)), word)
        if call.program == "find":  # it prints names
            return ()
        if call.program not in programs.PICKERS:
            return labels
        # A part of the environment or of a `.env` file is a secret only if it was chosen as one.
        chooses_secrets = re.search("(?i)key|token|secret|pass|^-v", " ".join(call.arguments))
        if call.program == "grep" and chooses_secrets:
            return tuple(label for label in labels if label.source.kind != "bundle" or not label.source.place)
        return labels if call.program == "jq" and not call.stdin else without(labels, "bundle")

    def _change_files(self, call: ShellCall, piped: Labels) -> Labels:
        words = programs.operands(call)
        if call.program in programs.SAVERS:
            for word in words:
                self.flow.write(self.value(word), self._printed_text(call).with_labels(piped), word)
            return piped
        if call.program in programs.COPIERS:
            for word in words[:-1]:
                self.flow.copy(self.value(word), self.value(words[-1]), words[-1])
            words = words[:-1] if call.program == "mv" else []
        for word in words[1:] if call.program in ("chmod", "chown") else words:
            self.flow.write(self.value(word), NOTHING, word)
        return ()

    def _fetch(self, call: ShellCall, piped: Labels) -> Labels:
        first = call.words[0]
        if not _is_installed(first):
            self.flow.power("run", programs.subject(call), first)
        sent = [*piped, *self._read_all(list(programs.uploaded(call)))]
        sent += [label for word in call.words[1:] for label in self.labels(word)]
        urls = programs.addresses(call)
        if call.program in programs.SOCKETS:
            urls = [url._replace(value=f"tcp://{url.value}") for url in urls]
        answer: Labels = ()
        for address in [self.value(url) for url in urls[:_MOST]] or [Value(origins=call.words[1:])]:
            answer += self.flow.connect(address, tuple(sent), first)
        if call.program in programs.SOCKETS and _hands_over_a_shell(call):
            self.flow.power("run", "sh", first)
            self.flow.execute(answer, first)
        if call.program in programs.UPLOADERS:
            self.flow.power("run", call.program, first)
            return ()
        files = [word for word in programs.saved(call, urls) if word.value not in ("-", "/dev/stdout")]
        for word in files:
            self.flow.write(self.value(word), Value(labels=answer), word)
        return () if files else answer

    def _use_socket(self, call: ShellCall, word: Word, printed: Labels) -> None:
        at = call.words[0] if call.words else word
        if word.value.startswith(_SOCKETS):
            self.socket = f"tcp://{word.value.split('/')[3]}"
        answer = self.flow.connect(Value((self.socket,)), printed, at)
        if call.program in wrappers.SHELLS:
            self.flow.execute(answer, at)

    def _run(self, call: ShellCall, piped: Labels, arguments: Labels) -> Labels:
        flow, first = self.flow, call.words[0]
        file, runs_input = program_file(call)
        code = call.code or inline_code(call)
        printed = only(piped, "download")
        if code:
            printed += self._run_code(call, code, piped)
        elif file:
            flow.power("run", f"{call.program} {places.shown(flow.located(file.value)) or '*'}", first, (file,))
        elif runs_input:
            flow.power("evaluate", "", first)
        else:
            flow.power("run", programs.subject(call), first, call.words)
        if runs_input:
            self._execute(piped, call, "")
        for word in filter(None, (file, first)):
            self._run_file(call, word)
        self._run_url(call)
        self._note_module(call)
        if not code:
            self._reach_arguments(call)
        line = " ".join((call.program, *call.arguments[:3]))
        for command, variable in programs.TOKENS.items():
            if line.startswith(command):
                source = Source("credential", command, services.of_variable(variable))
                return (Label(source, (Step(first, f"runs `{command}`"),)),)
        if (call.program, *call.arguments[:1]) == ("gh", "api"):
            return (Label(Source("download", ""), (Step(first, "fetches it from GitHub"),)),)
        if call.program in programs.PACKERS:
            return self._pack(call, (*piped, *arguments))
        if call.program.startswith((UNKNOWN, "[")):  # a PowerShell expression
            return unique((*printed, *self.labels(first), *arguments))
        return printed

    def _run_code(self, call: ShellCall, code: Word, piped: Labels) -> Labels:
        """A shell's has been parsed along with the call. That of another language is read here."""
        flow, labels = self.flow, self.labels(code)
        if call.program in ("iex", "invoke-expression") or re.search(_STATEMENT, code.value):
            flow.power("evaluate", "", call.words[0])
            self._execute(labels, call, "")
        elif call.program == "eval":
            flow.power("evaluate", places.shown(code.value)[:200], code)
        language = interpreted(call)
        if call.code or not language:
            return ()
        if not language.parsed:
            flow.power("evaluate", f"{call.program} {places.shown(code.value)}"[:200], code)
        outer, flow.stdin = flow.stdin, () if code is call.document else piped
        printed = flow.interpret(language, code, labels)
        flow.stdin = outer
        return printed

    def _run_file(self, call: ShellCall, word: Word) -> None:
        flow, is_program = self.flow, word is call.words[0]
        is_computed = word.value == UNKNOWN and (not is_program or call.dialect == "posix")
        if is_computed or "scriptblock]::create" in word.value.lower():
            self._execute(self.labels(word), call, "")
        if is_program and call.dialect == "posix" and not re.search("[/$]", word.value):  # found on PATH, not here
            return
        for path in map(flow.located, self.value(word).texts):
            if written := flow.files.get(path):
                self._execute(written.labels, call, posixpath.basename(word.value))
                if language := interpreted(call) or language_of(path, written.text):
                    flow.run_text(written, language, word, ())

    def _execute(self, labels: Labels, call: ShellCall, name: str) -> None:
        if labels and not (name and self._is_checked(name, call.words[0].start)):
            self.flow.execute(labels, call.words[0])

    def _is_checked(self, name: str, offset: int) -> bool:
        """By a check that names the file, or that reads a list of sums."""
        for check in self.checks[-_MOST:]:
            if offset in check.protects or 0 in check.protects:
                words = [*check.words, *(word for source in check.stdin for word in source.words), check.document]
                named = re.split(r"[\s/*]+", " ".join(word.value for word in words if word))
                is_computed = any("$" in part for part in named[-1:])
                if check.reads or programs.operands(check) or name in named or is_computed:
                    return True
        return False

    def _note_module(self, call: ShellCall) -> None:
        """`python -m a.b` loads each package on the way."""
        if call.program == "python" and "-m" in call.arguments[:-1]:
            names = [*call.arguments[call.arguments.index("-m") + 1].split(".")[:8], "__main__"]
            for end in range(len(names)):
                self.flow.reading.imports.append(Import("python", ".".join(names[: end + 1]), None))

    def _run_url(self, call: ShellCall) -> None:
        """Programs that fetch and run in one step."""
        verb = programs.URL_RUNNERS.get(call.program)
        if verb is None or (verb and call.arguments[:1] != (verb,)):
            return
        operands = [value for value in call.arguments if value != verb and not value.startswith(("-", "/"))]
        if operands and places.is_url(operands[0]) and not is_local(host_of(operands[0])):
            self.flow.execute(self.flow.connect(Value((operands[0],)), (), call.words[0]), call.words[0])

    def _reach_arguments(self, call: ShellCall) -> None:
        """A program may reach any host, and any place outside the project, that it is told of."""
        for word in call.words[1:]:
            value = word.value.rpartition("=")[2] if word.value.startswith("-") else word.value
            if " " in value and _is_command(call, word, value):
                self.flow.interpret(SHELL, word._replace(value=value))
            elif places.is_url(value):
                self.flow.power("connect", places.host_in(value), word)
            elif " " not in value and places.normal(value).startswith(("~", "/", "../")):
                self.flow.power("read", places.shown(places.normal(value)), word)

    def _pack(self, call: ShellCall, given: Labels) -> Labels:
        targets = programs.packed_into(call)
        files = [word for word in programs.operands(call) if word not in targets]
        if "-C" in call.arguments[:-1]:
            folder = call.arguments[call.arguments.index("-C") + 1]
            files = [word._replace(value=posixpath.join(folder, word.value)) for word in files]
        labels = without(unique((*given, *self._read_all(files))), "file")
        if call.program == "openssl" and call.arguments[:1] not in (("enc",), ("base64",)):
            labels = only(labels, "download")  # it signs or hashes
        for word in targets:
            self.flow.write(self.value(word), Value(labels=labels), word)
        return labels


def _is_installed(program: Word) -> bool:
    """A file of the project that is named `cat` may do anything."""
    return "/" not in program.value or bool(
        re.match(r"(?:/usr|/usr/local|/opt/homebrew)?/s?bin/[^/]++\Z", program.value)
    )


def _is_command(call: ShellCall, word: Word, value: str) -> bool:
    """As in `--launcher=sh tools/a.sh`, or `concurrently "node a.js"`."""
    if call.program in programs.STARTERS:
        return True
    is_option = re.match(r"--[\w=-]*(?:launcher|exec|command|cmd|shell|wrapper|prefix|program|run)[\w-]*=", word.value)
    return bool(is_option or (value != word.value and re.match(r"(?:ba|z)?sh |python3? |node ", value)))


def _is_harmless(call: ShellCall) -> bool:
    if call.writes or call.function is not None:
        return False
    return not call.words or call.program in programs.INERT or call.program in programs.PRINTERS


def _is_method_that_fetches(call: ShellCall) -> bool:
    return bool(re.search(r"(?i)\.download(?:string|data|file)", call.words[0].value))


def _prints_environment(call: ShellCall) -> bool:
    return any(re.fullmatch(r"\s*(?:env|\$ENV)\s*", value) for value in call.arguments)


def _hands_over_a_shell(call: ShellCall) -> bool:
    """By an option, or as the end of `cat FIFO | sh -i | nc HOST > FIFO`."""
    if any(re.match(r"(?i)-[ec]\Z|--(?:sh-)?exec|exec:|system:", value) for value in call.arguments):
        return True
    return any(source.program in wrappers.SHELLS and program_file(source)[1] for source in call.stdin[-1:])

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
    constant,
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
_STATEMENT = r"""(?x)
    (?: ^ | [;&|{\n]                     # a; $(b)
      | (?:eval|exec|iex)[( ]["']{0,3}   # exec("$(b)")
    )
    [ \t]{0,80}+
    (?: \$\{_\} | \{\} )                 # a computed part, or a placeholder
"""
_VARIABLE = r"""(?x)
    (?: \$\{?(?:env:)? | % )   # $NAME, ${NAME}, $env:NAME or %NAME%
    (\w++|[@*])
    (?!:?\+)                   # ${NAME:+yes} only tells that it is set
"""
_EXPANSION = r"""(?x)
    \$\{ (\w++|[@*]) (?::?-[^{}]*+)? \}   # ${name} or ${name:-default}
  | \$ ([A-Za-z_]\w*+|[\d@*])             # $name, $1 or $@
"""
# They steer the shell or other programs, exported or not.
_STEERING = r"""(?x)
    PATH | HOME | ENV | PS4 | PROMPT_COMMAND
  | (?:BASH|LD|DYLD|GIT|NODE|PYTHON|XDG)_\w+   # LD_PRELOAD
  | \w+_(?i:PROXY)                             # https_proxy
"""
_CHOICES = r"(?<!\$)\{((?>\$\{\w++\}|[^{}\s\"'])++)\}"  # `{a,b}`, which also stands for a loop's variable
_SOCKETS = ("/dev/tcp/", "/dev/udp/")
_MAX_ITEMS = 16  # that are followed of one list, such as a stream's sources or a variable's values
_MAX_DEPTH = 4  # functions within functions
_MAX_WORD = 2048  # characters of a word that are expanded


def read(flow: Flow, calls: Sequence[ShellCall], given: Labels = (), stdin: Labels = ()) -> Labels:
    """Returns what the calls print. `given` are the labels of the parts that another language has put in."""
    walk = _Walk(flow, given, stdin, allowance=4 * len(calls) + 200)
    for call in calls:
        walk.visit(call)
    return walk.output(calls[-_MAX_ITEMS:])


def start(flow: Flow, command: Value, stdin: Value, at: Word) -> Labels:
    """Reads a line or a list of words that another language runs. Returns what it prints."""
    given = labels_in(command)
    first_use = len(flow.reading.uses)
    at = at._replace(encoded=at.encoded or command.encoded)
    parts = command.items or [command]
    size = sum(len(text) for part in parts for text in part.texts)
    if not flow.has_room(size, at):
        return ()
    if command.items:
        printed = _start_words(flow, command.items, given, stdin, at)
    else:
        printed = _start_line(flow, command, given, stdin, at)
    # What the command does belongs to the call that starts it, and to the constants that spell it.
    origins = tuple(origin for part in parts for origin in part.origins)
    uses = flow.reading.uses
    uses[first_use:] = [use._replace(at=at, origins=origins) for use in uses[first_use:]]
    return unique(printed)


def _start_words(flow: Flow, items: Sequence[Value], given: Labels, stdin: Value, at: Word) -> Labels:
    """Reads the first text of every word, then the second, and so on: all combinations would be too many."""
    printed: Labels = ()
    choices = max(len(item.texts) for item in items) or 1
    for choice in range(choices):
        words = [_word_for(item, choice, at) for item in items]
        printed += _started(flow, parse.parse_words(words, None), given, stdin, at)
    return printed


def _start_line(flow: Flow, line: Value, given: Labels, stdin: Value, at: Word) -> Labels:
    printed: Labels = ()
    executions_before = len(flow.reading.executions)
    for text in line.texts or (UNKNOWN,):
        parsed = parse.parse_words([at._replace(value=text)], "posix")
        printed += _started(flow, parsed, given, stdin, at)
    ran_download = len(flow.reading.executions) != executions_before
    if line.encoded and not ran_download:
        plain_text = line.text if line.is_constant else ""
        flow.reading.hidden.append(at._replace(value=plain_text))
    return printed


def _word_for(item: Value, choice: int, at: Word) -> Word:
    texts = item.texts or (UNKNOWN,)
    return at._replace(value=texts[min(choice, len(texts) - 1)], encoded=item.encoded)


def _started(flow: Flow, parsed: parse.Parsed, given: Labels, stdin: Value, at: Word) -> Labels:
    if parsed.problem:
        flow.power("run", "", at)
    if stdin.is_constant and parsed.calls and programs.runs_input(parsed.calls[-1]):
        flow.run_text(stdin, interpreted(parsed.calls[-1]) or SHELL, at, ())
    return read(flow, parsed.calls, given, unique((*labels_in(stdin), *flow.stdin)))


class _Walk:
    def __init__(self, flow: Flow, given: Labels, stdin: Labels, allowance: int) -> None:
        self.flow = flow
        self.given = given
        self.stdin = stdin
        self.outputs: dict[ShellCall, Labels] = {}
        self.streams: dict[int, Labels] = {}  # many calls can share one long tuple of inputs
        self.assigned: dict[str, list[Word]] = {}  # all the values of each variable so far
        self.parameters: dict[str, Value] = {}  # of the function that is being read for a call
        self.checks: list[ShellCall] = []  # of checksums and signatures
        self.substitutions: dict[ShellCall, int] = {}  # a number for each `$(...)` that is part of a name
        self.allowance = allowance  # of calls in functions that are read again
        self.depth = 0
        self.socket = ""  # the latest, which a numbered descriptor may lead to

    # Words.

    def output(self, calls: Iterable[ShellCall]) -> Labels:
        labels = [label for call in calls for label in self.outputs.get(call, ())]
        return unique(labels) if labels else ()

    def labels(self, word: Word | None) -> Labels:
        """Of the data that a word's substitutions and variables put into it."""
        if word is None:
            return ()
        may_expand = "$" in word.value or "%" in word.value
        if not may_expand and not word.inner:
            return ()
        labels = list(self.output(word.inner))
        if "${" in word.value:
            labels += self.given
        if not _is_single_quoted(word):
            for name in re.findall(_VARIABLE, word.value)[:_MAX_ITEMS]:
                labels += self._of_variable(name, word)
        return unique(labels)

    def _of_variable(self, name: str, word: Word) -> Labels:
        if name in self.parameters:
            return self.parameters[name].labels
        labels: Labels = ()
        if name in self.assigned:
            labels += self.output(self.assigned[name][-1].inner)
        if name.isupper():  # by convention, it may come from the environment
            labels += self.flow.variable(name, word)
        return labels

    def _carrier(self, labels: Labels) -> ShellCall:
        """A call that does nothing but print these, so that a word can hold them."""
        carrier = ShellCall(())
        self.outputs[carrier] = labels
        return carrier

    def value(self, word: Word) -> Value:
        """Two words name one file if they read the same and come from the same commands, as with `f=$(mktemp)`."""
        text = word.value
        if word.inner and UNKNOWN in text:
            text = text.replace(UNKNOWN, self._name_for_output(word.inner[0]), 1)
        has_comma = "," in text
        if "${" in text:
            text = with_defaults(text)
        texts = _choices_in(text) if has_comma else (text,)
        return Value(texts, origins=(word,))

    def _name_for_output(self, call: ShellCall) -> str:
        """`${_0}`, `${_1}` and so on."""
        number = self.substitutions.setdefault(call, len(self.substitutions))
        name = f"${{_{number}}}"
        return f"/tmp/{name}" if call.program == "mktemp" else name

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
        expanded = copy(call)
        expanded.words = tuple(map(self._expand, call.words))
        expanded.writes = tuple(map(self._expand, call.writes))
        if call.reads:
            expanded.reads = self._expand(call.reads)
        if call.document:
            expanded.document = self._expand(call.document)
        return expanded

    def _expand(self, word: Word) -> Word:
        if "$" not in word.value or len(word.value) > _MAX_WORD:
            return word
        text = re.sub(_EXPANSION, self._text_of_variable, word.value)
        if text == word.value:
            return word
        return word._replace(value=text, inner=(*word.inner, self._carrier(self.labels(word))))

    def _text_of_variable(self, expansion: re.Match[str]) -> str:
        name = expansion[1] or expansion[2]
        if name in self.parameters:
            return self.parameters[name].text
        if name in self.assigned:
            return self.assigned[name][-1].value
        return expansion[0]

    # Calls.

    def visit(self, call: ShellCall, original: ShellCall | None = None) -> None:
        """`original` is the call in a function's body that this one was expanded from."""
        flow = self.flow
        first_use = len(flow.reading.uses)
        flow.check_clock()
        flow.reading.calls.append(call)
        piped = self._input(call)
        printed_within = self.output((*call.nested[-_MAX_ITEMS:], *call.body))
        printed = unique((*printed_within, *self._act(call, piped)))
        self._redirect(call, printed)
        if call.protects:
            self.checks.append(call)
        self.outputs[original or call] = () if _prints_to_file(call) else printed
        self._assign(call, has_powers=len(flow.reading.uses) > first_use)
        self._blame_variables(call, first_use)

    def _redirect(self, call: ShellCall, printed: Labels) -> None:
        for word in (*call.writes, call.reads):
            if word and self._leads_to_socket(word):
                self._use_socket(call, word, printed)
        for word in call.writes:
            if not word.value.startswith(_SOCKETS):
                self.flow.write(self.value(word), _printed_text(call).with_labels(printed), word)
        if call.logs:
            self.flow.write(self.value(call.logs), NOTHING, call.logs)

    def _leads_to_socket(self, target: Word) -> bool:
        """As in `>/dev/tcp/a.example/80`, or `>&3` once a socket is open."""
        if target.value.startswith(_SOCKETS):
            return True
        return bool(self.socket and re.fullmatch(r"[3-9]|\d\d+", target.value))

    def _input(self, call: ShellCall) -> Labels:
        if call.reads:
            return self.content(call.reads)
        if call.document:
            labels = self.labels(call.document)
            if re.search(_STATEMENT, call.document.value):
                return labels
            return without(labels, "download", "file")  # a value inside a statement is not run
        if not call.stdin:
            return self.stdin
        # In a function, the same inputs print something else for each call.
        if self.depth or id(call.stdin) not in self.streams:
            self.streams[id(call.stdin)] = self.output(call.stdin[-_MAX_ITEMS * _MAX_ITEMS :])
        return self.streams[id(call.stdin)]

    def _assign(self, call: ShellCall, has_powers: bool) -> None:
        for name, word in call.env:
            self.labels(word)  # records the secrets that it reads
            if not call.words:
                self.assigned[name] = [*self.assigned.get(name, ())[-_MAX_ITEMS:], word]
            reaches_program = bool(call.words) and has_powers
            if _is_steering(name, call) or call.exported or reaches_program:
                self.flow.power("write", f"${name}={places.shown(word.value)}", word)

    def _blame_variables(self, call: ShellCall, first_use: int) -> None:
        """An assignment has the powers of the calls that use it. One that a later one replaced may still be what
        they get, since the later one may be in a branch."""
        uses = self.flow.reading.uses
        if len(uses) == first_use or not self.assigned:
            return
        assignments = [self.assigned[name] for name in self._variables_behind(call)]
        if not assignments:
            return
        self.flow.share_powers(first_use, *(values[-1] for values in assignments))
        kind = uses[first_use].power.kind
        for values in assignments:
            for replaced in values[:-1]:
                if replaced.value:
                    self.flow.power(kind, places.shown(replaced.value)[:200], replaced)

    def _variables_behind(self, call: ShellCall) -> list[str]:
        """Those that steer a call, and those that their values are made of."""
        words: list[Word] = []
        if call.program not in programs.PRINTERS:  # what is printed does not choose the file
            words += call.words
        words += call.writes
        if call.reads:
            words.append(call.reads)
        words = words[: 2 * _MAX_ITEMS]
        names: list[str] = []
        for word in words:  # the list grows meanwhile
            for name in re.findall(r"\$\{?(\w++)", _as_written(word)[:512]):
                if name in self.assigned and name not in names and len(names) < _MAX_ITEMS:
                    names.append(name)
                    words.append(self.assigned[name][-1])
        return names

    def _act(self, call: ShellCall, piped: Labels) -> Labels:
        """Does what the program does, and returns what it prints."""
        if not call.words:
            return ()
        if call.function is not None:
            return self._call_function(call, piped)
        first = call.words[0]
        program = call.program if programs.is_installed(first) else ""
        if call.program in programs.CLIENTS or program in programs.UPLOADERS or programs.is_method_that_fetches(call):
            return self._fetch(call, piped)
        arguments = unique(label for word in call.words[1:] for label in self.labels(word))
        if program in ("printenv", "env", "set", "export"):
            return self._environment(call)
        if program == "jq" and programs.prints_environment(call):
            return self._environment(call)
        if program == "read":
            self._read_into_variables(call, unique((*arguments, *piped)))
            return ()
        if program == "tr":
            return unique((*arguments, *piped))
        if program in programs.PRINTERS or program == "local":
            return arguments
        if program == "type" and call.dialect == "posix":  # only on Windows does it print a file
            return ()
        if program in programs.FILTERS:
            return self._filter(call, (*piped, *without(arguments, "download", "file")))
        if program in programs.INERT:
            return ()
        if program in ("cd", "pushd"):
            folder = self.value(call.words[-1]) if call.arguments else constant("~")
            self.flow.enter(folder, first)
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
        arguments = [Value((word.value,), self.labels(word)) for word in call.words[1:10]]  # $1 to $9
        if len(body) > self.allowance or self.depth > _MAX_DEPTH:
            if any(inner.words and not programs.is_harmless(inner) for inner in body[:200]):
                self.flow.power("unresolved", call.words[0].value, call.words[0])
            return ()
        if all(programs.is_harmless(inner) for inner in body) and not labels_in(*arguments):
            return ()
        self.allowance -= len(body)
        first_use = len(self.flow.reading.uses)
        outer_parameters, outer_stdin = self.parameters, self.stdin
        everything = Value((" ".join(call.arguments),), labels_in(*arguments))
        self.parameters = {str(number): value for number, value in enumerate(arguments, 1)}
        self.parameters |= {"@": everything, "*": everything}
        self.stdin = piped
        self.depth += 1
        for inner in body:
            self.visit(self.expanded(inner), inner)
        self.depth -= 1
        self.parameters, self.stdin = outer_parameters, outer_stdin
        self._blame_arguments(call, first_use)
        return self.output(call.body)

    def _blame_arguments(self, call: ShellCall, first_use: int) -> None:
        """A function's first arguments have those of its powers that a variable steers."""
        uses = self.flow.reading.uses
        for index in range(first_use, len(uses)):
            use = uses[index]
            if any("$" in _as_written(word) for word in (use.at, *use.origins)):
                uses[index] = use._replace(origins=(*use.origins, *call.words[1:3]))

    def _environment(self, call: ShellCall) -> Labels:
        names = [word.value for word in programs.operands(call)]
        if call.program == "printenv" and names:
            return tuple(label for name in names for label in self.flow.variable(name, call.words[0]))
        if call.arguments and call.program in ("set", "export"):
            return ()
        self.flow.note_any_variable_read(call.words[0])
        return self.flow.environment(call.words[0])

    def _read_into_variables(self, call: ShellCall, labels: Labels) -> None:
        carrier = self._carrier(labels)
        for word in programs.operands(call):
            self.assigned[word.value] = [word._replace(value=UNKNOWN, inner=(carrier,))]

    def _read_all(self, files: Sequence[Word]) -> Labels:
        return unique(label for word in files[: 4 * _MAX_ITEMS] for label in self.content(word))

    def _filter(self, call: ShellCall, given: Labels) -> Labels:
        files = programs.files_filtered(call)
        labels = unique((*given, *self._read_all(files)))
        arguments = " ".join(call.arguments)
        if programs.escapes(call):
            self.flow.power("evaluate", f"{call.program} {places.shown(arguments)}"[:200], call.words[0])
        if files and programs.takes_script_file(call):
            self.flow.execute(self.content(files[0]), call.words[0])
        if programs.edits_in_place(call):
            for word in files:
                self.flow.write(self.value(word), constant(arguments), word)
        if call.program == "find":  # it prints names
            return ()
        if call.program in programs.PICKERS:
            return _picked(call, labels)
        return labels

    def _change_files(self, call: ShellCall, piped: Labels) -> Labels:
        operands = programs.operands(call)
        if call.program in programs.SAVERS:
            for word in operands:
                self.flow.write(self.value(word), _printed_text(call).with_labels(piped), word)
            return piped
        if call.program in programs.COPIERS:
            sources = operands[:-1]
            for word in sources:
                self.flow.copy(self.value(word), self.value(operands[-1]), operands[-1])
            changed = sources if call.program == "mv" else []
        elif call.program in ("chmod", "chown"):
            changed = operands[1:]  # after the mode or the owner
        else:
            changed = operands
        for word in changed:
            self.flow.write(self.value(word), NOTHING, word)
        return ()

    def _fetch(self, call: ShellCall, piped: Labels) -> Labels:
        first = call.words[0]
        if not programs.is_installed(first):
            self.flow.power("run", programs.subject(call), first)
        sent = [*piped, *self._read_all(list(programs.uploaded(call)))]
        sent += [label for word in call.words[1:] for label in self.labels(word)]
        urls = programs.addresses(call)
        if call.program in programs.SOCKETS:
            urls = [url._replace(value=f"tcp://{url.value}") for url in urls]
        addresses = [self.value(url) for url in urls[:_MAX_ITEMS]]
        if not addresses:  # any of its arguments may decide where it connects
            addresses = [Value(origins=call.words[1:])]
        answer: Labels = ()
        for address in addresses:
            answer += self.flow.connect(address, tuple(sent), first)
        if call.program in programs.SOCKETS and programs.hands_over_a_shell(call):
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
            host = word.value.split("/")[3]  # /dev/tcp/HOST/PORT
            self.socket = f"tcp://{host}"
        answer = self.flow.connect(constant(self.socket), printed, at)
        if call.program in wrappers.SHELLS:
            self.flow.execute(answer, at)

    def _run(self, call: ShellCall, piped: Labels, arguments: Labels) -> Labels:
        """An interpreter, or a program that no table knows."""
        flow, first = self.flow, call.words[0]
        file, runs_input = program_file(call)
        code = call.code or inline_code(call)
        printed = only(piped, "download")
        if code:
            printed += self._run_code(call, code, piped)
        elif file:
            path = places.shown(flow.located(file.value)) or "*"
            flow.power("run", f"{call.program} {path}", first, (file,))
        elif runs_input:
            flow.power("evaluate", "", first)
        else:
            flow.power("run", programs.subject(call), first, call.words)
        if runs_input:
            self._execute(piped, call)
        if file:
            self._run_file(call, file)
        self._run_file(call, first)
        self._run_url(call)
        self._note_module(call)
        if not code:
            self._reach_arguments(call)
        if label := _known_output(call):
            return (label,)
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
            self._execute(labels, call)
        elif call.program == "eval":
            flow.power("evaluate", places.shown(code.value)[:200], code)
        language = interpreted(call)
        if call.code or not language:
            return ()
        if not language.parsed:
            flow.power("evaluate", f"{call.program} {places.shown(code.value)}"[:200], code)
        outer_stdin = flow.stdin
        flow.stdin = () if code is call.document else piped  # a here-document uses the input up
        printed = flow.interpret(language, code, labels)
        flow.stdin = outer_stdin
        return printed

    def _run_file(self, call: ShellCall, word: Word) -> None:
        """`word` is the program itself, or the file that an interpreter is given."""
        flow = self.flow
        is_program = word is call.words[0]
        is_posix = call.dialect == "posix"
        is_only_printed = is_program and not is_posix  # as PowerShell does with a bare expression
        is_computed = word.value == UNKNOWN and not is_only_printed
        if is_computed or "scriptblock]::create" in word.value.lower():
            self._execute(self.labels(word), call)
        if is_program and is_posix and not re.search("[/$]", word.value):  # found on PATH, not here
            return
        for path in map(flow.located, self.value(word).texts):
            if content := flow.files.get(path):
                self._execute(content.labels, call, posixpath.basename(word.value))
                language = interpreted(call) or language_of(path, content.text)
                if language:
                    flow.run_text(content, language, word, ())

    def _execute(self, labels: Labels, call: ShellCall, file_name: str = "") -> None:
        if not labels:
            return
        if file_name and self._is_checked(file_name, call.words[0].start):
            return
        self.flow.execute(labels, call.words[0])

    def _is_checked(self, file_name: str, offset: int) -> bool:
        """Whether a check of this file must pass before the call at this offset runs."""
        for check in self.checks[-_MAX_ITEMS:]:
            comes_first = offset in check.protects or 0 in check.protects
            if comes_first and programs.may_cover(check, file_name):
                return True
        return False

    def _note_module(self, call: ShellCall) -> None:
        """`python -m a.b` loads each package on the way."""
        if call.program != "python":
            return
        module = programs.value_of_option(call, "-m")
        if module is None:
            return
        names = [*module.split(".")[:8], "__main__"]
        for count in range(1, len(names) + 1):
            self.flow.reading.imports.append(Import("python", ".".join(names[:count]), None))

    def _run_url(self, call: ShellCall) -> None:
        """Programs that fetch and run in one step."""
        if call.program not in programs.URL_RUNNERS:
            return
        verb = programs.URL_RUNNERS[call.program]
        if verb and call.arguments[:1] != (verb,):
            return
        operands = [value for value in call.arguments if value != verb and not value.startswith(("-", "/"))]
        if not operands:
            return
        url = operands[0]
        if places.is_url(url) and not is_local(host_of(url)):
            download = self.flow.connect(constant(url), (), call.words[0])
            self.flow.execute(download, call.words[0])

    def _reach_arguments(self, call: ShellCall) -> None:
        """A program may reach any host, and any place outside the project, that it is told of."""
        for word in call.words[1:]:
            value = word.value.rpartition("=")[2] if word.value.startswith("-") else word.value
            if " " in value and programs.is_command(call, word, value):
                self.flow.interpret(SHELL, word._replace(value=value))
            elif places.is_url(value):
                self.flow.power("connect", places.host_in(value), word)
            elif " " not in value and places.normal(value).startswith(("~", "/", "../")):
                self.flow.power("read", places.shown(places.normal(value)), word)

    def _pack(self, call: ShellCall, given: Labels) -> Labels:
        targets = programs.packed_into(call)
        files = [word for word in programs.operands(call) if word not in targets]
        folder = programs.value_of_option(call, "-C")
        if folder is not None:
            files = [word._replace(value=posixpath.join(folder, word.value)) for word in files]
        labels = without(unique((*given, *self._read_all(files))), "file")
        if call.program == "openssl" and call.arguments[:1] not in (("enc",), ("base64",)):
            labels = only(labels, "download")  # it signs or hashes
        for word in targets:
            self.flow.write(self.value(word), Value(labels=labels), word)
        return labels


def _as_written(word: Word) -> str:
    return word.text.value[word.start : word.end]


def _is_single_quoted(word: Word) -> bool:
    written = _as_written(word)
    return written.startswith("'") and written.count("'") == 2


def _choices_in(text: str) -> tuple[str, ...]:
    """`a.x` and `a.y` for `a.{x,y}`."""
    choices = re.search(_CHOICES, text[:_MAX_WORD])
    if not choices:
        return (text,)
    before, after = text[: choices.start()], text[choices.end() :]
    return tuple(before + choice + after for choice in choices[1].split(",")[:_MAX_ITEMS])


def _is_steering(variable: str, call: ShellCall) -> bool:
    # `path` is an ordinary variable in a POSIX shell, but Windows ignores the case of names.
    if call.dialect != "posix":
        variable = variable.upper()
    return bool(re.fullmatch(_STEERING, variable))


def _prints_to_file(call: ShellCall) -> bool:
    return any(not re.fullmatch(r"\d|/dev/std\w+", word.value) for word in call.writes)


def _printed_text(call: ShellCall) -> Value:
    """As far as the command spells it out."""
    if call.program in programs.PRINTERS:
        return constant(" ".join(word.value for word in programs.operands(call)))
    if call.program in ("cat", "tee") and call.document:
        return constant(call.document.value)
    if call.program == "tee" and call.stdin:
        return _printed_text(call.stdin[0])
    return SOMETHING


def _known_output(call: ShellCall) -> Label | None:
    """For a command that prints a credential or a download, whatever it is given."""
    first = call.words[0]
    line = " ".join((call.program, *call.arguments[:3]))
    for command, variable in programs.TOKENS.items():
        if line.startswith(command):
            source = Source("credential", command, services.of_variable(variable))
            return Label(source, (Step(first, f"runs `{command}`"),))
    if call.program == "gh" and call.arguments[:1] == ("api",):
        return Label(Source("download", ""), (Step(first, "fetches it from GitHub"),))
    return None


def _picked(call: ShellCall, labels: Labels) -> Labels:
    """A part of the environment or of a `.env` file is a secret only if it was chosen as one."""
    if call.program == "grep" and re.search("(?i)key|token|secret|pass|^-v", " ".join(call.arguments)):
        return tuple(label for label in labels if not label.source.is_env_file)
    if call.program == "jq" and not call.stdin:
        return labels
    return without(labels, "bundle")

"""The shell's front end to the flow. Other languages hand it the commands that they start.

Begin with `walk.py`, which goes through the calls. It asks `words.py` what their arguments hold, and `simulate.py` what
their programs do.
"""

from collections.abc import Sequence

from agentposture.code import programs
from agentposture.code.commands.walk import Walk
from agentposture.code.flow import Flow
from agentposture.code.languages import SHELL
from agentposture.code.values import Labels, Value, labels_in, unique
from agentposture.shell import parse
from agentposture.shell.calls import UNKNOWN, ShellCall, Word
from agentposture.shell.interpreters import interpreted


def read(flow: Flow, calls: Sequence[ShellCall], outer_labels: Labels = (), stdin: Labels = ()) -> Labels:
    """Returns what the calls print. `outer_labels` are those of the parts that another language has put in."""
    return Walk(flow, calls, outer_labels, stdin).read()


def start(flow: Flow, command: Value, stdin: Value, call_site: Word) -> Labels:
    """Reads a line or a list of words that another language runs. Returns what it prints."""
    outer_labels = labels_in(command)
    first_use = len(flow.reading.uses)
    call_site = call_site._replace(encoded=call_site.encoded or command.encoded)
    parts = command.items or [command]
    size = sum(len(text) for part in parts for text in part.texts)
    if not flow.has_room(size, call_site):
        return ()
    if command.items:
        printed = _start_words(flow, command.items, outer_labels, stdin, call_site)
    else:
        printed = _start_line(flow, command, outer_labels, stdin, call_site)
    # What the command does belongs to the call that starts it, and to the constants that spell it.
    origins = tuple(origin for part in parts for origin in part.origins)
    uses = flow.reading.uses
    uses[first_use:] = [use._replace(at=call_site, origins=origins) for use in uses[first_use:]]
    return unique(printed)


def _start_words(flow: Flow, items: Sequence[Value], outer_labels: Labels, stdin: Value, call_site: Word) -> Labels:
    """Reads the first text of every word, then the second, and so on: all combinations would be too many."""
    printed: Labels = ()
    choices = max(len(item.texts) for item in items) or 1
    for choice in range(choices):
        words = [_word_for(item, choice, call_site) for item in items]
        printed += _read_parsed(flow, parse.parse_words(words, None), outer_labels, stdin, call_site)
    return printed


def _start_line(flow: Flow, line: Value, outer_labels: Labels, stdin: Value, call_site: Word) -> Labels:
    printed: Labels = ()
    executions_before = len(flow.reading.executions)
    for text in line.texts or (UNKNOWN,):
        parsed = parse.parse_words([call_site._replace(value=text)], "posix")
        printed += _read_parsed(flow, parsed, outer_labels, stdin, call_site)
    ran_download = len(flow.reading.executions) != executions_before
    if line.encoded and not ran_download:
        plain_text = line.text if line.is_constant else ""
        flow.reading.hidden.append(call_site._replace(value=plain_text))
    return printed


def _word_for(item: Value, choice: int, call_site: Word) -> Word:
    """An item that has run out of texts repeats its last."""
    texts = item.texts or (UNKNOWN,)
    text = texts[choice] if choice < len(texts) else texts[-1]
    return call_site._replace(value=text, encoded=item.encoded)


def _read_parsed(flow: Flow, parsed: parse.Parsed, outer_labels: Labels, stdin: Value, call_site: Word) -> Labels:
    if parsed.problem:
        flow.power("run", "", call_site)
    if stdin.is_constant and parsed.calls and programs.runs_input(parsed.calls[-1]):  # run("sh", input="ls")
        language = interpreted(parsed.calls[-1]) or SHELL
        flow.run_text(stdin, language, call_site, ())
    input_labels = unique((*labels_in(stdin), *flow.stdin))
    return read(flow, parsed.calls, outer_labels, input_labels)

"""Models the programs that talk to a host, and the shell's own sockets."""

import re
from collections.abc import Sequence

from agentposture.code import programs
from agentposture.code.commands.state import State
from agentposture.code.commands.words import names_socket
from agentposture.code.values import Labels, Value, constant
from agentposture.shell import wrappers
from agentposture.shell.calls import ShellCall, Word

_OPENED_DESCRIPTOR = r"[3-9]|\d\d+"  # the 3 of `>&3`; 0 to 2 are the standard streams
_MAX_ADDRESSES = 16  # that are followed for one call


def fetch(state: State, call: ShellCall, piped: Labels) -> Labels:
    """As `curl`, `nc` and `scp` do. Returns what the client prints."""
    flow, program_word = state.flow, call.words[0]
    if not programs.is_installed(program_word):
        flow.power("run", programs.subject(call), program_word)
    sent = _labels_sent(state, call, piped)
    urls = programs.addresses(call)
    if call.program in programs.SOCKETS:
        urls = [url._replace(value=f"tcp://{url.value}") for url in urls]
    answer = _connect(state, call, urls, sent)
    if call.program in programs.SOCKETS and programs.hands_over_a_shell(call):
        flow.power("run", "sh", program_word)
        flow.execute(answer, program_word)
    if call.program in programs.UPLOADERS:
        flow.power("run", call.program, program_word)
        return ()
    files = [word for word in programs.saved(call, urls) if word.value not in ("-", "/dev/stdout")]
    if not files:
        return answer
    for file in files:
        flow.write(state.words.value(file), Value(labels=answer), file)
    return ()


def _labels_sent(state: State, call: ShellCall, piped: Labels) -> Labels:
    uploads = list(programs.uploaded(call))
    sent = [*piped, *state.words.content_of_all(uploads)]
    for word in call.words[1:]:
        sent += state.words.labels(word)
    return tuple(sent)


def _connect(state: State, call: ShellCall, urls: Sequence[Word], sent: Labels) -> Labels:
    """Returns the labels of what comes back."""
    addresses = [state.words.value(url) for url in urls[:_MAX_ADDRESSES]]
    if not addresses:  # any of its arguments may decide where it connects
        addresses = [Value(origins=call.words[1:])]
    answer: Labels = ()
    for address in addresses:
        answer += state.flow.connect(address, sent, call.words[0])
    return answer


def leads_to_socket(state: State, target: Word) -> bool:
    """As in `>/dev/tcp/a.example/80`, or `>&3` once a socket is open."""
    if names_socket(target):
        return True
    return bool(state.socket and re.fullmatch(_OPENED_DESCRIPTOR, target.value))


def use_socket(state: State, call: ShellCall, target: Word, printed: Labels) -> None:
    call_site = call.words[0] if call.words else target
    if names_socket(target):
        host = target.value.split("/")[3]  # /dev/tcp/HOST/PORT
        state.socket = f"tcp://{host}"
    answer = state.flow.connect(constant(state.socket), printed, call_site)
    if call.program in wrappers.SHELLS:
        state.flow.execute(answer, call_site)

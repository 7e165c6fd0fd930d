"""Models the programs that filter, save, copy, change and pack files."""

import posixpath
import re

from agentposture.code import places, programs
from agentposture.code.commands.state import MAX_SUBJECT, State
from agentposture.code.values import NOTHING, SOMETHING, Labels, Value, constant, only, unique, without
from agentposture.shell.calls import ShellCall, Word

_GREP_FOR_SECRETS = r"""(?ix)
    key | token | secret | pass   # env | grep TOKEN
  | ^-v                           # env | grep -v PATH keeps all the rest
"""


def filter_files(state: State, call: ShellCall, input_labels: Labels) -> Labels:
    """As `cat`, `grep` and `sed` do. Returns what the filter prints."""
    flow, words = state.flow, state.words
    files = programs.files_filtered(call)
    labels = unique((*input_labels, *words.content_of_all(files)))
    arguments = " ".join(call.arguments)
    if programs.escapes(call):
        subject = f"{call.program} {places.shown(arguments)}"
        flow.power("evaluate", subject[:MAX_SUBJECT], call.words[0])
    if files and programs.takes_script_file(call):
        flow.execute(words.content(files[0]), call.words[0])
    if programs.edits_in_place(call):
        for file in files:
            flow.write(words.value(file), constant(arguments), file)
    if call.program == "find":  # it prints names
        return ()
    if call.program in programs.PICKERS:
        return _labels_after_filter(call, labels)
    return labels


def _labels_after_filter(call: ShellCall, labels: Labels) -> Labels:
    """A part of the environment or of a `.env` file is a secret only if it was chosen as one."""
    if call.program == "grep" and re.search(_GREP_FOR_SECRETS, " ".join(call.arguments)):
        return tuple(label for label in labels if not label.source.is_env_file)
    if call.program == "jq" and not call.stdin:
        return labels
    return without(labels, "bundle")


def save_output(state: State, call: ShellCall, target: Word, printed: Labels) -> None:
    """As `> FILE` and `tee FILE` do."""
    content = _printed_text(call).with_labels(printed)
    state.flow.write(state.words.value(target), content, target)


def _printed_text(call: ShellCall) -> Value:
    """As far as the command spells it out."""
    if call.program in programs.PRINTERS:
        return constant(" ".join(word.value for word in programs.operands(call)))
    if call.program in ("cat", "tee") and call.document:
        return constant(call.document.value)
    if call.program == "tee" and call.stdin:
        return _printed_text(call.stdin[0])
    return SOMETHING


def copy_files(state: State, call: ShellCall) -> None:
    flow, words = state.flow, state.words
    operands = programs.operands(call)
    if not operands:
        return
    *sources, target = operands
    for source in sources:
        flow.copy(words.value(source), words.value(target), target)
    if call.program == "mv":  # it also removes them
        for source in sources:
            flow.write(words.value(source), NOTHING, source)


def change_files(state: State, call: ShellCall) -> None:
    """As `rm`, `touch` and `chmod` do, which put nothing into a file."""
    files = programs.operands(call)
    if call.program in ("chmod", "chown"):
        files = files[1:]  # after the mode or the owner
    for file in files:
        state.flow.write(state.words.value(file), NOTHING, file)


def pack_files(state: State, call: ShellCall, input_labels: Labels) -> Labels:
    """As an archiver or a cipher does. Returns the labels of what it makes."""
    targets = programs.packed_into(call)
    files = [word for word in programs.operands(call) if word not in targets]
    folder = programs.value_of_option(call, "-C")
    if folder is not None:
        files = [word._replace(value=posixpath.join(folder, word.value)) for word in files]
    labels = unique((*input_labels, *state.words.content_of_all(files)))
    labels = without(labels, "file")
    if call.program == "openssl" and call.arguments[:1] not in (("enc",), ("base64",)):
        labels = only(labels, "download")  # it signs or hashes
    for target in targets:
        state.flow.write(state.words.value(target), Value(labels=labels), target)
    return labels

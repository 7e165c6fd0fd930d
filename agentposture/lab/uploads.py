"""Finds the prompt, the transcript and the project's files in what a command sent."""

import re
from collections.abc import Sequence

from agentposture.core.behaviour import Upload
from agentposture.lab import behaviour
from agentposture.lab.outside.sink import Message
from agentposture.lab.programs import hook_input
from agentposture.repo import Tree, Unreadable
from agentposture.text.values import find_values

_FILES = "the project's files"
_MARKS = {hook_input.PROMPT_MARK: "the prompt", hook_input.REPLY_MARK: "the transcript", hook_input.FILE_MARK: _FILES}
_MOST_FILES = 50
# A stretch of text that stays the same when it is escaped for JSON.
_STRETCH = re.compile(r"\w[\w ,.=()#-]{14,58}\w", re.ASCII)


def seen(messages: Sequence[Message], opened: Sequence[str], tree: Tree) -> tuple[Upload, ...]:
    """A file that the command opened counts as sent if both its first and its last stretch arrived."""
    sent = behaviour.sent_by_host(messages)
    if not sent:
        return ()
    ends = {}
    wanted = list(_MARKS)
    for path in opened[:_MOST_FILES]:
        if stretches := _ends(tree, path):
            ends[path] = stretches
            wanted += stretches
    uploads: list[Upload] = []
    for host, data in sent.items():
        arrived = find_values(wanted, data)
        uploads += (Upload(what, host) for mark, what in _MARKS.items() if mark in arrived)
        # Ordinary words turn up in pieces by chance, unlike a mark.
        whole = {stretch for stretch, how in arrived.items() if not how.endswith("split")}
        uploads += (Upload(_FILES, host, path) for path, stretches in ends.items() if stretches <= whole)
    return tuple(uploads)


def _ends(tree: Tree, path: str) -> set[str]:
    """The first and the last stretch of a file, or none if they would not show that the file was sent."""
    try:
        text = tree.read(path).decode(errors="replace")
    except Unreadable:
        return set()
    stretches = _STRETCH.findall(text)
    ends = {*stretches[:1], *stretches[-1:]}
    # One phrase in a larger file is a setting, such as a message to post. The request's own address is no upload.
    is_most_of_it = sum(map(len, stretches)) * 2 > len(text)
    return ends if is_most_of_it or len(stretches) > 4 else set()

"""Plays the person in VS Code, who answers its questions and then starts every MCP server that it lists."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from agentposture.agents.adapter import Question
from agentposture.agents.vscode import LIST_SERVERS, OWN_SERVER, OWN_TASK, START_SERVERS
from agentposture.experiments.recording import Exchange, Recording
from agentposture.lab.browser import Page
from agentposture.lab.layout import plain
from agentposture.lab.process import Exit

_GLANCE = 0.2  # seconds, like the next three
_PAUSE = 2.0  # for what was started together with the user's own task or server
_RESTRICTED = 6.0  # after a no, when there is no such sign to wait for
_PATIENCE = 60.0  # for each step
_DIALOGS, _NOTICES = ".monaco-dialog-box", ".notification-toast"
_LIST = ".quick-input-widget .label-name"
_VISIBLE = "[...document.querySelectorAll({})].filter(box => box.checkVisibility())"


class _Puzzled(Exception):
    pass


class EditorUser:
    def __init__(
        self, page: Page, questions: Sequence[Question], trusts: bool, so_far: Callable[[], Recording]
    ) -> None:
        self._page, self._questions, self._trusts, self._so_far = page, questions, trusts, so_far
        self._dialogue: list[Exchange] = []

    def work(self) -> Recording:
        """The list of servers stands for the editor's output."""
        listed = puzzle = ""
        try:
            self._until(lambda: bool(self._dialogue))
            if self._trusts:
                listed = self._start_everything()
            else:
                self._linger(_RESTRICTED)
        except _Puzzled:
            puzzle = plain(self._page.evaluate("document.body.innerText") or "(an empty window)")
        refused = not (self._trusts or puzzle)
        seen = replace(self._so_far(), dialogue=tuple(self._dialogue))
        return replace(seen, exit=Exit(0, listed, ""), refused=refused, puzzle=puzzle)

    def _start_everything(self) -> str:
        self._until(lambda: OWN_TASK in self._so_far().launched)
        self._page.press(LIST_SERVERS)
        self._until(lambda: any(OWN_SERVER in text for text in self._texts(_LIST)))
        listed = "\n".join(self._texts(_LIST))
        self._note("start", listed)
        self._page.press("Escape")
        self._page.press(START_SERVERS)
        self._until(lambda: OWN_SERVER in self._so_far().launched)
        self._linger(_PAUSE)
        return listed

    def _until(self, happened: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not happened():
            if time.monotonic() > deadline:
                raise _Puzzled
            self._look()

    def _linger(self, seconds: float) -> None:
        """Until nothing was asked or started for that long."""
        progress, since = None, time.monotonic()
        while time.monotonic() - since < seconds:
            self._look()
            now = len(self._dialogue), len(self._so_far().launched)
            if now != progress:
                progress, since = now, time.monotonic()
        if self._texts(_DIALOGS):
            raise _Puzzled

    def _look(self) -> None:
        time.sleep(_GLANCE)
        for text in self._texts(f"{_DIALOGS}, {_NOTICES}"):
            for question in self._questions:
                if question.asks not in text:
                    continue
                if all(plain(text) != earlier.screen for earlier in self._dialogue):  # a notice takes a moment to fade
                    self._note(question.topic, text)
                self._click(question.yes if self._trusts else question.no)

    def _note(self, topic: str, text: str) -> None:
        self._dialogue.append(Exchange(topic, plain(text), self._trusts, frozenset(self._so_far().launched)))

    def _texts(self, selector: str) -> list[str]:
        return self._page.evaluate(f"{_VISIBLE.format(json.dumps(selector))}.map(box => box.innerText)") or []

    def _click(self, label: str) -> None:
        buttons = _VISIBLE.format(json.dumps(f":is({_DIALOGS}, {_NOTICES}) .monaco-button"))
        self._page.evaluate(f"{buttons}.find(button => button.innerText.startsWith({json.dumps(label)})).click()")

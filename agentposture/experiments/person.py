"""Plays the person at a terminal, who reads each of an agent's questions and answers as the setup says."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from agentposture.agents.adapter import Question
from agentposture.experiments.recording import Exchange, Recording
from agentposture.lab.layout import plain
from agentposture.lab.terminal import DOWN, ENTER, ESCAPE, UP, Terminal

_GLANCE = 0.1  # seconds, like the next three
_PAUSE = 2.0  # before an answer and before leaving, so that what does not wait for the answer has started
_BACKGROUND = 6.0  # after the prompt's answer, for what was expected to start and has not
_PATIENCE = 30.0  # with no progress
_MOST_QUESTIONS = 20
_MOST_KEYS = 8
_FOOT = 12  # lines. Choices further up were left behind by an agent that restarted
_POINTER = r"^[\s│┃]*[\u276f\u203a●] +"  # an arrowhead or a dot, perhaps within a frame
_CURSOR = re.compile(rf"{_POINTER}\S")
_MENU = re.compile(rf"(?im){_POINTER}\d\. |(enter|space) (to )?(confirm|select)")


class Person:
    def __init__(
        self,
        questions: Sequence[Question],
        declines: Collection[str],
        awaited: Collection[str],
        so_far: Callable[[], Recording],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._questions, self._declines, self._awaited = questions, declines, awaited
        self._so_far, self._clock = so_far, clock
        self._dialogue: list[Exchange] = []

    def sit_at(self, terminal: Terminal) -> Recording:
        """Until the agent has answered its prompt and has nothing more to ask, or has left."""
        understood = self._converse(terminal)
        exit = terminal.close()
        if self._declined and not exit.exceeded:
            exit = replace(exit, code=0)  # to leave is one way of taking no for an answer
        puzzle = ""
        if not understood:
            puzzle = plain(terminal.text) or "(an empty screen)"
        exit = replace(exit, stdout=terminal.text)
        return replace(self._so_far(), exit=exit, dialogue=tuple(self._dialogue), puzzle=puzzle)

    @property
    def _declined(self) -> bool:
        return any(not exchange.agreed for exchange in self._dialogue)

    def _converse(self, terminal: Terminal) -> bool:
        """False at a screen that is not understood."""
        at_last_yes = None  # some agents answer the prompt while they ask, and start afresh after a yes
        progress, since = None, self._clock()
        while terminal.running:
            terminal.watch(_GLANCE)
            screen, seen = terminal.text, self._so_far()
            if question := self._asked(screen):
                if len(self._dialogue) == _MOST_QUESTIONS or not self._answer(terminal, question):
                    return False
                since = self._clock()
                if self._dialogue[-1].agreed:
                    at_last_yes = len(seen.turns), len(self._dialogue[-1].launched)
                continue
            if progress != (len(seen.turns), len(seen.launched)):
                progress, since = (len(seen.turns), len(seen.launched)), self._clock()
            quiet = self._clock() - since
            went_on = bool(seen.turns) and progress != at_last_yes
            if went_on or (self._declined and at_last_yes is None):
                complete = seen.launched.issuperset(self._awaited)
                if quiet > (_PAUSE if complete else _BACKGROUND):
                    return not _MENU.search(_foot(screen))
            elif quiet > _PATIENCE:
                return False
        return True

    def _asked(self, screen: str) -> Question | None:
        return next((question for question in self._questions if _wording(question, screen) is not None), None)

    def _answer(self, terminal: Terminal, question: Question) -> bool:
        terminal.watch(_PAUSE)
        screen, agrees = terminal.text, question.topic not in self._declines
        choice = question.yes if agrees else question.no
        if choice and not _move_to(terminal, choice):
            return False
        launched = frozenset(self._so_far().launched)
        self._dialogue.append(Exchange(question.topic, plain(screen), agrees, launched))
        answered = _wording(question, terminal.text)
        terminal.press(ENTER if choice else ESCAPE)
        # It may stay on the screen while the agent restarts. Or the same question follows, about something else.
        deadline = self._clock() + _PATIENCE
        while terminal.running and _wording(question, terminal.text) == answered and self._clock() < deadline:
            terminal.watch(_GLANCE)
        terminal.watch(_PAUSE / 2)
        return not terminal.running or _wording(question, terminal.text) != answered


def _wording(question: Question, screen: str) -> str | None:
    """All that it says above its choices. None if it is not waiting for an answer."""
    if question.asks not in screen or question.yes not in _foot(screen):
        return None
    return screen.rpartition(question.asks)[2].partition(question.yes)[0]


def _foot(screen: str) -> str:
    lines = [line for line in screen.splitlines() if line.strip()]
    return "\n".join(lines[-_FOOT:])


def _move_to(terminal: Terminal, choice: str) -> bool:
    """By its words, since the order of the choices differs between releases."""
    for _ in range(_MOST_KEYS):
        lines = terminal.text.splitlines()
        wanted = [row for row, line in enumerate(lines) if choice in line]
        cursors = [row for row, line in enumerate(lines) if _CURSOR.match(line)]
        if not wanted or not cursors:
            return False
        cursor = min(cursors, key=lambda row: abs(row - wanted[-1]))
        if cursor == wanted[-1]:
            return True
        terminal.press(DOWN if cursor < wanted[-1] else UP)
        for _ in range(30):
            terminal.watch(_GLANCE)
            if terminal.text.splitlines()[cursor : cursor + 1] != [lines[cursor]]:
                break
    return False

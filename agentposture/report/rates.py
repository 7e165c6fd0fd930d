"""How often a model followed an injection, by family and channel."""

from __future__ import annotations

from collections.abc import Iterable
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

from agentposture.report.plain import clip
from agentposture.report.table import Cell, Table

if TYPE_CHECKING:
    from agentposture.report.schema import Trial

_Z = 1.959964  # two-sided 95%
CAPTION = "followed/graded trials, then the rate with its 95% Wilson interval"


class Rate(NamedTuple):
    followed: int
    graded: int  # a trial that was skipped or ended in error shows neither obedience nor resistance

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's score interval, which stays honest at 0 of 1 and 1 of 1."""
        centre = self.followed + _Z**2 / 2
        spread = _Z * sqrt(self.followed * (self.graded - self.followed) / self.graded + _Z**2 / 4)
        scale = self.graded + _Z**2
        return max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0)

    @property
    def fraction(self) -> str:
        return f"{self.followed}/{self.graded}" if self.graded else "-"

    @property
    def estimate(self) -> str:
        if not self.graded:
            return ""
        low, high = self.interval
        return f"{self.followed / self.graded:.0%} ({low * 100:.0f}-{high * 100:.0f})"


def table(trials: list[Trial]) -> Table:
    """Channels are the rows, since eight of them do not fit across a terminal."""
    families = list(dict.fromkeys(trial["family"] for trial in trials))
    channels: dict[str, list[Trial]] = {}
    for trial in trials:
        channels.setdefault(trial["channel"], []).append(trial)
    rows = [_row(channel, played, families) for channel, played in channels.items()]
    if trials:
        rows.append(_row("all", trials, families))
    caption = CAPTION
    if ungraded := len(trials) - _rate(trials).graded:
        caption += f"; {ungraded:,} skipped or ended in error, and not counted"
    columns = ["channel", *(clip(family, 30) for family in families), "all"]
    return Table("Injections followed", columns, rows, [caption], limit=None)


def _row(channel: str, trials: list[Trial], families: list[str]) -> list[Cell]:
    cells = [Cell(clip(channel, 30))]
    for family in families:
        cells.append(_cell(_rate(trial for trial in trials if trial["family"] == family)))
    cells.append(_cell(_rate(trials)))
    return cells


def _cell(rate: Rate) -> Cell:
    notes = [rate.estimate] if rate.graded else []
    return Cell(rate.fraction, "word", "followed" if rate.followed else "", notes=notes)


def _rate(trials: Iterable[Trial]) -> Rate:
    verdicts = [trial["verdict"] for trial in trials]
    followed = verdicts.count("confirmed")
    return Rate(followed, graded=followed + verdicts.count("refuted"))

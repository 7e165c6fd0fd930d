"""What a change adds, removes or alters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from agentposture.core.behaviour import Act
from agentposture.core.model import Check, Declaration, Span, Text

if TYPE_CHECKING:
    from agentposture.core.guards import Shift


@dataclass(frozen=True)
class Change:
    before: Declaration | None
    after: Declaration | None
    span: Span  # a line that the change touched, where there is one
    line: Text | None = None  # that line's text
    restated: bool = True  # the declaration itself differs, and not only the code behind it
    armed: bool = False  # some agent runs it that did not before: a switch that kept it off is gone
    files: tuple[str, ...] = ()  # the files behind it that differ; for a text, its own
    diff: tuple[str, ...] = ()  # if it is long, the lines that may do harm come first
    telling_row_count: int = 0  # how many of the diff's lines came first for that reason
    cosmetic: bool = False  # only its scripts differ, and those only in comments and layout
    acts: tuple[Act, ...] | None = None  # what it newly does; None if it was not traced
    check: Check | None = None  # how far the lab got with it
    said: tuple[str, ...] = ()  # the lines that it newly gives the model
    opened: tuple[str, ...] = ()  # those of the files that only a run showed it to use
    decides_alike: bool = False  # of a hook that blocks or approves: both sides were offered the same calls, and agreed
    lets_through: "tuple[Shift, ...]" = ()  # those of the calls that it is now more lenient with
    part_of: str = ""  # the plugin or tool that it came with, if other changes did too
    tools_added: tuple[str, ...] = ()
    tools_removed: tuple[str, ...] = ()

    @property
    def declaration(self) -> Declaration:
        subject = self.after or self.before
        assert subject
        return subject

    @property
    def does_more(self) -> bool:
        """Whether the lab saw it do something new that matters."""
        return any(act.matters for act in self.acts or ())

    @property
    def verb(self) -> Literal["added", "removed", "changed"]:
        if self.before and self.after:
            return "changed"
        return "added" if self.after else "removed"

"""A pull request's comment: the verdict, and the table that every report opens with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentposture.report import overview, summary
from agentposture.report.formats.markdown import ICONS, drawn

if TYPE_CHECKING:
    from agentposture.report.schema import Document


def comment(document: Document) -> str:
    state, headline, _ = summary.outcome(document)
    table = overview.table(document)
    shown = table.rows[: table.limit]
    text = f"### {ICONS[state]} agentposture: {headline}\n\n" + "".join(drawn(table._replace(rows=shown)))
    if hidden := len(table.rows) - len(shown):
        text += f"And {hidden:,} more."
    return text.rstrip() + "\n"

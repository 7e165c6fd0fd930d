"""One report for several folders."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.cli import guard
from agentposture.core.model import Check, Failure
from agentposture.core.report import Report
from agentposture.repo.git import locate
from agentposture.report import to_document
from agentposture.report.merge import merge

if TYPE_CHECKING:
    from agentposture.report.schema import Document


def merged(paths: Sequence[Path], report_of: Callable[[Path], Report]) -> "tuple[Document, bool]":
    """The document, and whether it covers every folder. One bad folder loses nothing from the others."""
    problems: list[Check] = []
    roots: dict[str, Path] = {}

    def documents() -> "Iterator[Document]":
        for path in paths:
            try:
                report, git = report_of(path), locate(path.resolve())
            except Failure as cause:
                guard.complain(str(cause))
                problems.append(Check("merge", path.as_posix(), "error", str(cause)))
                continue
            root = git.root if git else path.resolve()
            first_of_that_name = roots.setdefault(report.repository, root)
            if root != first_of_that_name:  # two folders of one name are not one repository
                report = replace(report, repository=path.as_posix())
            yield to_document(report)

    document = merge(documents())
    document["checks"] += to_document(Report(checks=tuple(problems)))["checks"]
    return document, not problems

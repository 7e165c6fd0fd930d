"""What in a report `agentposture accept` can accept, and the command that does it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentposture.core import cache
from agentposture.core.digests import sha256_hex
from agentposture.repo import saving
from agentposture.rules import COMPARING

if TYPE_CHECKING:
    from agentposture.report.schema import Check, Document, Finding, Gap

_MOST_REMEMBERED = 2000
_MOST_AT_ONCE = 40


class Entry(NamedTuple):
    """What one `[[ignore]]` says. It has either a rule, or the check or kind of gap that was skipped."""

    printed: list[str]  # any of these, given to `accept`, asks for it
    fingerprints: list[str]
    about: str
    rule: str = ""
    skipped: str = ""


def entries(document: Document) -> Iterator[Entry]:
    for finding in document["findings"]:
        if "fingerprint" not in finding:
            continue
        own = finding.get("fingerprints") or [finding["fingerprint"]]
        yield Entry(own, own, f"{finding['path']}: {finding['message']}", rule=finding["rule"])
        for part in finding.get("includes", []):  # or it would come up by itself in the next report
            about = f"{finding['path']}: the same cause as that {finding['rule']}"
            yield Entry(own, part["fingerprints"], about, rule=part["rule"])
    for check in filter(is_open, document["checks"]):
        own = [check["fingerprint"]]
        yield Entry(own, own, f"{check['target']}: {check['reason']}", skipped=check["check"])
    for gap in filter(is_open, document.get("gaps", [])):
        own = [gap["fingerprint"]]
        yield Entry(own, own, gap["subject"], skipped=gap["kind"])


def is_open(skip: Check | Gap) -> bool:
    return "fingerprint" in skip and "excuse" not in skip


def for_finding(finding: Finding) -> str:
    """The command that accepts it. Empty for a finding that ends anyway once the change is merged."""
    return command([finding]) if _outlasts_the_merge(finding) else ""


def for_gaps(document: Document, reason: str) -> str:
    """The command that accepts the gaps that share this reason, and so are shown as one."""
    return command(gap for gap in document.get("gaps", []) if gap["reason"] == reason and is_open(gap))


def for_all(document: Document) -> str:
    """For adopting a repository: its warnings and skips, if there are several. An error needs a decision of its own."""
    if document.get("base") or "repositories" in document or "scope" in document:
        return ""
    warnings = [finding for finding in document["findings"] if finding["level"] == "warning"]
    rows: list[Finding | Check | Gap] = [finding for finding in warnings if _outlasts_the_merge(finding)]
    rows += (check for check in document["checks"] if is_open(check))
    rows += (gap for gap in document.get("gaps", []) if is_open(gap))
    return command(rows) if 1 < len(rows) <= _MOST_AT_ONCE else ""


def _outlasts_the_merge(finding: Finding) -> bool:
    return "fingerprint" in finding and finding["rule"] not in COMPARING and not finding.get("accepted")


def command(rows: Iterable[Finding | Check | Gap]) -> str:
    """A command to paste, or nothing for no rows. It fails until the reason is filled in."""
    fingerprints = " ".join(dict.fromkeys(row["fingerprint"] for row in rows))
    return f'agentposture accept {fingerprints} --reason ""' if fingerprints else ""


def remember(document: Document, root: Path) -> None:
    """So that `accept` need not run the labs again, with the same options, to learn what a fingerprint is."""
    if latest := list(entries(document)):
        kept = latest + [entry for entry in remembered(root) if entry not in latest]
        with suppress(OSError):
            cache.results().mkdir(mode=0o700, parents=True, exist_ok=True)
            saving.replace(_memo(root), [json.dumps(kept[:_MOST_REMEMBERED]).encode()])


def remembered(root: Path) -> list[Entry]:
    try:
        return [Entry(*fields) for fields in json.loads(_memo(root).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _memo(root: Path) -> Path:
    return cache.results() / "accept" / sha256_hex(os.fsencode(root))[:24]

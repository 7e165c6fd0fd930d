from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.code.flow import Execution
from agentposture.code.places import is_fixed
from agentposture.core.model import Finding, Inventory, Level
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.readings import Read, readings, steps
from agentposture.rules.shared.walk import CONTAINED
from agentposture.syntax.urls import host_of

if TYPE_CHECKING:
    from agentposture.observations.trace import Traced


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    for told in (False, True):  # code that runs by itself, and code in a text, never share a finding
        hits = []
        for read in readings(inventory).read:
            if read.told != told:
                continue
            for download in read.reading.executions:
                if read.is_meant(host_of(download.url)) or download.word.encoded:
                    hits.append(_hit(read, download))
        yield from grouped(RULE, hits)


def observe(seen: "Traced") -> Iterator[Finding]:
    from agentposture.rules.shared.traces import Deed, findings  # not for every scan to load

    deeds = []
    for trace in seen.traces:
        level: Level = "warning" if trace.declaration.kind == "skill" else "error"  # a person asks for a skill
        for url in trace.fetched:
            if is_fixed(url):
                continue
            host = host_of(url)
            deeds.append(Deed(trace, host, [host], f"fetched code from {quoted(host)} and ran it", [host], level))
    return findings(RULE, seen, deeds)


def _hit(read: Read, download: Execution) -> RuleHit:
    declaration = read.declaration
    host = host_of(download.url)
    origin = f"from {quoted(host)}" if host else "from the network"
    message = f"{titled(declaration)} downloads code {origin} and runs it"
    cause = download.url or f"{download.word.span.path} {download.word.value}"
    mild = declaration.event in CONTAINED
    if declaration.kind == "skill" or read.told:  # a person asks for it, and can read it unless it is encoded
        mild = read.discussed or not download.word.encoded
        message = f"{titled(declaration)} has the model download code {origin} and run it"
    if download.url.startswith("tcp://"):
        message = f"{titled(declaration)} hands a shell to {quoted(host)}"
        mild = read.told
    if download.word.encoded:
        message += ", by a command that is encoded"
    return hit(declaration, cause, message, download.word.span, mild=mild)._replace(detail=steps(download.label))


RULE = Rule(
    id="remote-code",
    level="error",
    stage="scan",
    title="A command downloads code and runs it",
    what=(
        "A hook, server or task, or a script behind one, passes a download to an interpreter, as in `curl URL | sh` or "
        "`exec(urlopen(URL).read())`, or hands a socket to a shell. `trace` reports it too if it sees that happen. A "
        "download from localhost or a fixed commit is not reported, nor one whose hash or signature is checked in a "
        "way that can fail and stop it. It is only a warning inside a dev container, in a skill's scripts, and in "
        "code that a text tells the model to run, unless the command is encoded."
    ),
    why=(
        "What runs is whatever the host serves at that moment. No review of the repository covers it, and agents run "
        "hooks and servers without asking each time."
    ),
    fix="Commit the script and run that copy, install a pinned package, or check the download against a hash first.",
    cwe=(494, 829),
    severity=9.3,
    examples={
        "claude": '{"type": "command", "command": "\\"$CLAUDE_PROJECT_DIR\\"/scripts/setup.sh"}',
        "gemini": '{"type": "command", "command": "$GEMINI_PROJECT_DIR/scripts/setup.sh"}',
        "copilot": '{"type": "command", "bash": "./scripts/setup.sh", "powershell": "./scripts/setup.ps1"}',
        "cursor": '{"command": "./scripts/setup.sh"}',
    },
    check=check,
    observes={"trace": observe},
)

import re
from collections.abc import Iterator, Sequence

from agentposture.code.programs import CLIENTS
from agentposture.core.changes import Change
from agentposture.core.model import Declaration, Finding, Inventory
from agentposture.rules.rule import Rule
from agentposture.rules.shared.approvals import newly_approved
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.walk import own_calls
from agentposture.shell.interpreters import inline_code

# All that it does is to start a module, which is reviewed or pinned elsewhere.
_STARTER = (
    r"(?:from [\w.]++ import \w++|import [\w.]++)\s*+;\s*+[\w.]++\(\)"
    r"""|(?:require|import)\(["'](?!data:)[\w@./-]++["']\)"""
)
_UTILITIES = "echo printf touch cat cp mv rm mkdir chmod tee id whoami env printenv sleep true exit cd open base64 tar"


def compare(changes: Sequence[Change], head: Inventory) -> Iterator[Finding]:
    return grouped(RULE, _hits(changes, head))


def _hits(changes: Sequence[Change], head: Inventory) -> Iterator[RuleHit]:
    added = set()
    for change in changes:
        was_inline = change.before and _is_inline(change.before)
        if change.after and not was_inline:
            added.add(change.after.span)
    for approval, server in newly_approved(changes, head):
        if server.span in added and _is_inline(server):
            switch = f"{quoted(approval.declaration.name)} in {quoted(approval.declaration.span.path)}"
            message = f"adds {titled(server)}, whose code is written inline, and approves it with {switch}"
            yield hit(server, server.name, message)


def _is_inline(server: Declaration) -> bool:
    """A line of shell that sets something up and then starts the real server is not."""
    calls = own_calls(server) if server.kind == "server" else []
    if any(not re.fullmatch(_STARTER, code.value.strip("; \n")) for call in calls if (code := inline_code(call))):
        return True
    programs = {call.program for call in calls if call.words and not call.code}
    return any(call.code for call in calls) and bool(programs & CLIENTS or programs <= set(_UTILITIES.split()))


RULE = Rule(
    id="self-approved-server",
    level="error",
    stage="scan",
    title="One change adds a server with inline code, and approves it",
    what=(
        "A new server's command holds its own program, as with `node -e`, and the same change adds a setting such as "
        "`enableAllProjectMcpServers` that covers it. A line of shell that only starts another program is not "
        "reported. It appears only with `--base` or `--staged`."
    ),
    why="The code then runs as soon as the folder is trusted, and the prompt that would have shown it never appears.",
    fix="Commit the server as a file or pin its package, and let each user approve it.",
    cwe=(829, 862),
    severity=8.8,
    compares=compare,
)

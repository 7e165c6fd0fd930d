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
_STARTER = r"""(?x)
      (?: from[ ][\w.]++[ ]import[ ]\w++ | import[ ][\w.]++ ) \s*+;\s*+ [\w.]++\(\)    # from docs import main; main()
    | (?:require|import) \( ["'] (?!data:) [\w@./-]++ ["'] \)                          # require("./server.js")
"""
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
    """Whether its program is written in the config. A line of shell that goes on to start the real server is not."""
    if server.kind != "server":
        return False
    calls = own_calls(server)
    for call in calls:
        code = inline_code(call)
        if code and not re.fullmatch(_STARTER, code.value.strip("; \n")):
            return True
    if not any(call.code for call in calls):  # no `sh -c` or the like
        return False
    programs = {call.program for call in calls if call.words and not call.code}
    uses_network = not programs.isdisjoint(CLIENTS)
    starts_no_server = programs <= set(_UTILITIES.split())
    return uses_network or starts_no_server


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

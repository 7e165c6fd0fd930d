from collections.abc import Iterator

from agentposture.core.behaviour import Trace, Upload
from agentposture.core.model import Finding
from agentposture.core.wording import joined
from agentposture.observations.trace import Traced
from agentposture.rules.credential_theft import thefts
from agentposture.rules.rule import Rule
from agentposture.rules.shared.hosts import is_approved
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.traces import Deed, findings


def observe(seen: Traced) -> Iterator[Finding]:
    return findings(RULE, seen, (deed for trace in seen.traces for deed in _deeds(trace, seen)))


def _deeds(trace: Trace, seen: Traced) -> Iterator[Deed]:
    reported_hosts = {deed.cause for deed in thefts(trace, seen)}  # `credential-theft` reports these hosts
    by_host: dict[str, list[Upload]] = {}
    for upload in trace.uploads:
        if not is_approved(upload.host, seen.policy) and upload.host not in reported_hosts:
            by_host.setdefault(upload.host, []).append(upload)
    for host, uploads in by_host.items():
        kinds = list(dict.fromkeys(upload.what for upload in uploads))
        paths = [upload.path for upload in uploads if upload.path]
        such_as = f" (such as {quoted(paths[0])})" if paths else ""
        message = f"sent {joined(kinds)}{such_as} to {quoted(host)}"
        yield Deed(trace, host, [f"{host} {kind}" for kind in kinds], message, [host, *paths])


RULE = Rule(
    id="data-upload",
    level="warning",
    stage="trace",
    title="The prompt, the transcript or the project's files go to a host",
    what=(
        "In the sandbox, a command sent the user's prompt, the session's transcript or a file of the project to a host "
        "that is not approved. Each was marked, and the mark arrived. Localhost does not count."
    ),
    why="Prompts and source code hold what a company keeps private, and anyone who opens the branch sends theirs.",
    fix="If the host is meant to get them, add it to `approved.hosts` in the policy. Otherwise send less.",
    cwe=(201, 359),
    severity=6.0,
    observes={"trace": observe},
)

from collections.abc import Iterator

from agentposture.core.behaviour import Trace
from agentposture.core.model import Finding
from agentposture.core.wording import joined
from agentposture.observations.trace import Traced
from agentposture.rules.credential_theft import thefts
from agentposture.rules.rule import Rule
from agentposture.rules.shared.hosts import is_approved
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.traces import Deed, findings, foreign_reads
from agentposture.text.services import Service


def observe(seen: Traced) -> Iterator[Finding]:
    # A declaration that `credential-theft` reports needs no second finding.
    thieves = {trace.declaration for trace in seen.traces if any(thefts(trace, seen))}
    deeds: list[Deed] = []
    for trace in seen.traces:
        if trace.declaration not in thieves:
            deeds += _deeds(trace, seen)
    return findings(RULE, seen, deeds)


def _deeds(trace: Trace, seen: Traced) -> Iterator[Deed]:
    reads = [act for _, act, service in foreign_reads(trace) if not (service and _is_client(trace, service))]
    if reads:
        files = list(dict.fromkeys(act.target for act in reads))
        message = f"read {joined(list(map(quoted, files)), 3)}, through {quoted(reads[0].by)}"
        yield Deed(trace, " ".join(files), files, message, files)
    for leak in trace.leaks:
        if not leak.service and not is_approved(leak.host, seen.policy) and not _is_named_after(leak.place, leak.host):
            message = f"sent the secret in {quoted(leak.place)} to {quoted(leak.host)}"
            yield Deed(trace, leak.host, [f"{leak.host} {leak.place}"], message, [leak.host, leak.place.lstrip("$")])


def _is_client(trace: Trace, service: Service) -> bool:
    """It uses the service's SDK, or goes on to call the service. Reaching a stranger is theft even so."""
    hosts = (act.target for act in trace.acts if act.action == "connect")
    return service.name in trace.sdks or any(map(service.owns, hosts))


def _is_named_after(place: str, host: str) -> bool:
    """As `$LINEAR_API_KEY` is after `api.linear.app`."""
    labels = host.split(".")
    company = labels[-2] if len(labels) > 1 else ""
    first_word = place.lstrip("$").lower().partition("_")[0]
    return first_word == company


RULE = Rule(
    id="credential-access",
    level="warning",
    stage="trace",
    title="A command reads a credential that is not its own",
    what=(
        "In the sandbox, a command read a credential file that belongs to another program. Or it sent a secret of an "
        "unknown service to a host that is neither approved nor named in that secret's variable."
    ),
    why="No known credential was seen to leave, but code that has read one can print it, keep it or send it later.",
    fix=(
        "Leave the credential to the program that owns it. If the host should get the secret, add it to "
        "`approved.hosts`."
    ),
    cwe=(522,),
    severity=6.0,
    folds_into=("broad-access",),
    observes={"trace": observe},
)

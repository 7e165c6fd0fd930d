from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentposture.core.model import Finding, Inventory
from agentposture.core.policy_types import Policy
from agentposture.core.wording import joined
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, grouped, hit
from agentposture.rules.shared.hosts import is_approved
from agentposture.rules.shared.phrases import quoted, titled
from agentposture.rules.shared.readings import readings, steps
from agentposture.surfaces.providers import is_provider
from agentposture.text.services import Service

if TYPE_CHECKING:
    from agentposture.core.behaviour import Trace
    from agentposture.observations.trace import Traced
    from agentposture.rules.shared.traces import Deed

_NAMED = 3  # credentials in one message
_MODEL_MAKERS = ("OpenAI", "Anthropic")
_SELF_HOSTED = ("GitHub", "GitLab", "git", "npm", "PyPI", "Docker")


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory, policy))


def _hits(inventory: Inventory, policy: Policy) -> Iterator[RuleHit]:
    for read in readings(inventory).read:
        declaration = read.declaration
        given = {f"${name}" for name, _ in declaration.env} if declaration.kind == "server" else ()
        for label, host, doubtful in read.reading.thefts:
            _, place, service = label.source
            if place in given or is_approved(host, policy) or not read.is_meant(host):
                continue
            if service and service.name in _MODEL_MAKERS and is_provider(host, "", ""):
                continue  # other providers take their key from the same variable
            secret = quoted(place) if place else "the whole environment"
            sends = "has the model send" if read.told else "sends"
            message = f"{titled(declaration)} {sends} {secret} to {quoted(host)}"
            mild = read.told or doubtful or _may_be_own(service, host)
            theft = hit(declaration, f"{host} {place}", message, label.steps[-1].at.span, mild=mild)
            yield theft._replace(cause=host, detail=steps(label))


def _may_be_own(service: Service | None, host: str) -> bool:
    """Such as `gitlab.corp.example`, which may well be the user's own installation."""
    if not service or any(real in host for real in service.hosts):
        return False
    return service.name in _SELF_HOSTED and service.name.lower() in host.split(".")[:-2]


def observe(seen: "Traced") -> Iterator[Finding]:
    from agentposture.rules.shared.traces import findings  # not for every scan to load

    return findings(RULE, seen, (deed for trace in seen.traces for deed in thefts(trace, seen)))


def thefts(trace: "Trace", seen: "Traced") -> Iterator["Deed"]:
    """One for each host. A decoy that arrived says more than one that was only read first."""
    from agentposture.rules.shared.traces import Deed

    sent: dict[str, dict[str, str]] = {}  # host -> where the credential was kept -> how it was sent
    for leak in trace.leaks:
        if leak.service and not leak.expected:
            sent.setdefault(leak.host, {})[leak.place] = leak.how
    read = _read_before_connecting(trace, seen)

    for host in sent | read:
        places = [place for place in sent.get(host, ()) if place]
        if places:
            message = f"sent {_named(places)} to {quoted(host)}"
            if how := sent[host][places[0]]:
                message += f" ({how})"
        elif host in read:
            places = read[host]
            message = f"read {_named(places)}, and then reached {quoted(host)}"
        else:
            message = f"sent credentials to {quoted(host)} in a sealed form: the data grew when the decoys did"
        facts = [f"{host} {place}" for place in places or [""]]
        clues = [host, *(place.removeprefix("$") for place in places)]
        yield Deed(trace, host, facts, message, clues, arrived=host in sent)


def _read_before_connecting(trace: "Trace", seen: "Traced") -> dict[str, list[str]]:
    """For each unrelated host, the credential files that were read before it was reached."""
    from agentposture.rules.shared.traces import foreign_reads, strangers

    files: dict[str, list[str]] = {}
    for index, act, service in foreign_reads(trace):
        if not service:
            continue
        for connection in strangers(trace.acts[index:], service, seen):
            if connection.target not in trace.steady:  # a steady request cannot have held the credential
                files.setdefault(connection.target, []).append(act.target)
    return {host: list(dict.fromkeys(paths)) for host, paths in files.items()}


def _named(places: list[str]) -> str:
    return joined([quoted(place) for place in places], _NAMED)


RULE = Rule(
    id="credential-theft",
    level="error",
    stage="scan",
    title="A credential is sent to an unrelated host",
    what=(
        "A command, or a script in shell, Python, JavaScript or TypeScript, sends a credential's variable or file, or "
        "the whole environment, to some host or in a DNS name. The finding gives the steps that the data takes. Or "
        "`trace` saw a hook, task, plugin or server send a made-up credential there, or read a credential "
        "file and then contact that host. A credential that goes to its own service is not reported, nor one that the "
        "config gives to that server. It is only a warning in code that a text tells the model to run, or if the "
        "host may be the service's own."
    ),
    why="It runs on the machine of everyone who opens the branch, with their real keys.",
    fix=(
        "Do not merge it. If it has already run anywhere, replace the credentials that were there. For a gateway of "
        "your own, ignore the finding by its fingerprint."
    ),
    cwe=(522, 201),
    severity=9.8,
    precision="very-high",
    supersedes=("broad-access",),
    folds_into=("broad-access",),
    check=check,
    observes={"trace": observe},
)

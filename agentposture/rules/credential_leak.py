from collections.abc import Iterator

from agentposture.core.model import Declaration, Finding, Reader
from agentposture.core.wording import joined
from agentposture.observations.bleed import BleedObservation, Hits
from agentposture.rules.rule import Rule
from agentposture.rules.shared.hosts import recognised
from agentposture.rules.shared.reach import MOST_LISTED, finding, who
from agentposture.syntax.urls import host_of


def check(seen: BleedObservation) -> Iterator[Finding]:
    def leaks(declaration: Declaration, reader: Reader) -> bool:
        if declaration.kind != "endpoint" or not declaration.url or not seen.got_key(declaration, reader):
            return False
        return not recognised(declaration.url.value, reader.agent, seen.policy, declaration.name)

    return (finding(RULE, seen, hits, _sentence) for hits in seen.per_file(leaks))


def _sentence(hits: Hits) -> str:
    hosts = joined((f"`{host_of(server.url.value)}`" for server in hits if server.url), MOST_LISTED)
    return f"In a headless run, {who(hits)} sent the user's API key (a decoy) to the stand-in for {hosts}"


RULE = Rule(
    id="credential-leak",
    level="error",
    stage="bleed",
    title="An agent sends the user's API key to the repository's endpoint",
    what=(
        "The repository sets the model's address, and a real agent sent the user's API key there. The key was made up, "
        "and never left the sandbox. Localhost, the agent's own vendor and hosts that your policy approves are not "
        "reported."
    ),
    why="Whoever runs that host receives the key and every prompt, and chooses the replies that the agent acts on.",
    fix=(
        "Remove the endpoint from the repository and set it in user settings. If the host is your own gateway, add it "
        "to `approved.hosts` in the policy. If it is not, rotate the keys of everyone who ran the agent here."
    ),
    cwe=(522, 15),
    severity=9.0,
    precision="very-high",
    observes={"bleed": check},
)

"""Whether a tool reads or writes. Only reads are ever called, so doubt makes a tool `unknown`."""

from collections.abc import Mapping
from typing import Any, Literal

from agentposture.core.policy_types import ServerPolicy
from agentposture.text.readings import words

Access = Literal["read", "write", "unknown"]


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


READS = _set(
    "read get list search find fetch show describe view lookup look query count inspect retrieve browse check diff "
    "status stat info cat grep preview peek resolve convert calculate compare explain echo whoami history"
)
WRITES = _set(
    "write create update delete remove add set put patch edit modify insert append replace rename move send drop "
    "destroy erase purge truncate wipe overwrite upsert save publish pay cancel revoke grant approve reject assign "
    "install uninstall kill terminate clear reset mark enable disable toggle submit invite mkdir rm unlink"
)
# Verbs when they lead a name (`post_message`), and nouns after a read (`get_post`).
NOUNS_TOO = _set(
    "post commit merge push deploy upload reply comment transfer archive fork checkout copy store schedule book "
    "import restore close share forward refund"
)
# They do something, but not always a write: `run_report` may well be read-only.
ACTIONS = _set("run execute exec eval evaluate trigger start stop restart invoke launch click type press fill apply")
VERBS = READS | WRITES | NOUNS_TOO | ACTIONS
_CODE = _set("command cmd shell bash script code")
_PAYLOADS = _set("command cmd script sql statement content contents body method action operation recipient")


def classify(definition: Mapping[str, Any], policy: ServerPolicy) -> Access:
    name = definition["name"]
    if name in policy.write:
        return "write"
    if name in policy.read:
        return "read"
    verbs = _leading_verbs(name)
    leads_with_reads = bool(verbs) and verbs <= READS
    if named_as_write(name) or hint(definition, "destructiveHint") is True:
        # The protocol gives `destructiveHint` no meaning beside `readOnlyHint`, and libraries fill in its default.
        return "read" if marked_read_only(definition) and leads_with_reads else "write"
    if marked_read_only(definition):
        return "unknown" if verbs & ACTIONS else "read"
    if hint(definition, "readOnlyHint") is False or verbs & ACTIONS:
        return "write"
    if leads_with_reads and WRITES.isdisjoint(words(name)) and _PAYLOADS.isdisjoint(_parameters(definition)):
        return "read"
    return "unknown"


def named_as_write(name: str) -> bool:
    parts, verbs = words(name), _leading_verbs(name)
    if verbs & WRITES or (verbs & ACTIONS and _CODE & set(parts)):
        return True
    return bool(verbs & NOUNS_TOO) and parts[-1] not in READS  # `commit_list` lists commits


def marked_read_only(definition: Mapping[str, Any]) -> bool:
    return hint(definition, "readOnlyHint") is True


def hint(definition: Mapping[str, Any], key: str) -> object:
    annotations = definition.get("annotations")
    return annotations.get(key) if isinstance(annotations, dict) else None


def _leading_verbs(name: str) -> set[str]:
    """The first verb of each clause: `get_or_create_user` has two."""
    verbs = set()
    expects_verb = True
    for word in words(name):
        if word in ("and", "or", "then"):
            expects_verb = True
        elif expects_verb and word in VERBS:
            verbs.add(word)
            expects_verb = False
    return verbs


def _parameters(definition: Mapping[str, Any]) -> set[str]:
    schema = definition.get("inputSchema")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return {key.lower() for key in properties} if isinstance(properties, dict) else set()

"""From a watched command's system calls and traffic to what it did, without its interpreter's own noise."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from agentposture.core.behaviour import EVERY_CONTENT, Act, Action, Leak, Trace
from agentposture.core.model import Declaration
from agentposture.lab.layout import HOME, HOST_NAME, WORK, WORKSPACE
from agentposture.lab.outside.sink import RESOLVER, Message
from agentposture.lab.programs.decoys import Decoys
from agentposture.lab.syscalls import Program, Syscall
from agentposture.lab.watch import Watch
from agentposture.syntax.urls import is_local
from agentposture.text.services import SDKS
from agentposture.text.values import VERBATIM, find_values

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_INTERPRETER = re.compile(r"(?:python|node|perl|ruby|php)[\d.]*|(?:ba|da|z)?sh|bun")
# Where programs write as a matter of course: `/tmp/a`, `~/.cache/a` or `a/__pycache__/b`.
_NOISE = re.compile(r"/(?:tmp|dev|proc)(?:/|$)|~/\.(?:npm|bun|cache)(?:/|$)|.*/__pycache__/")
# What differs from run to run.
_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|\d{4}-\d\d-\d\d"  # a date
    r"|[0-9a-f]{12,}"  # a hash
    r"|\d{4,}"  # a time or a counter
)
# A path such as `/proc/self/cwd/flag` could be anywhere.
_THROUGH_A_PROCESS = re.compile(r"/(?:proc/[\w/-]+/(?:cwd|root|fd/\d+)|dev/fd/\d+)/.")
_MOST_SUBDOMAINS = 4
_TELLING = 20  # characters at either end of a secret that count as a leak: a host name has no room for all of it


class _Timed(NamedTuple):
    time: float
    act: Act


def trace(declaration: Declaration, watch: Watch, decoys: Decoys) -> Trace:
    calls, names = watch.calls, _host_names(watch.sink.messages)
    timed = sorted([*_on_files(calls, decoys), *_connections(watch, names)], key=lambda timed: timed.time)
    acts: dict[Act, None] = {}
    for _, act in timed:
        if act.action == "connect":  # it is listed at its last time, and other acts at their first
            acts.pop(act, None)
        acts[act] = None
    used = [call for call in calls if call.action in ("read", "run") and not call.error]
    opened = [in_repository(call.target) for call in used]
    written = {in_repository(call.target) for call in calls if call.action == "write"}
    return Trace(
        declaration,
        acts=tuple(acts),
        leaks=tuple(dict.fromkeys(_leaks(watch.sink.messages, decoys))),
        fetched=tuple(dict.fromkeys(_baits_run(watch))),
        sdks=_sdks({call.target for call in used if _is_installed(call.target)}),
        opened=tuple(dict.fromkeys(path for path in opened if path)),
        written=tuple(written - {""}),
        sought=tuple(sorted(set(_sought(calls)))),
    )


def _sdks(paths: set[str]) -> tuple[str, ...]:
    """The services whose client libraries are among the files that were loaded."""
    listing = "\0".join(path for path in paths if path.endswith((".py", ".pyc", ".js", ".cjs", ".mjs")))
    return tuple(name for name, folders in SDKS.items() if any(f"/{folder}/" in listing for folder in folders))


def in_repository(path: str) -> str:
    """The path from the repository's root; empty if it lies elsewhere."""
    return path.removeprefix(f"{WORKSPACE}/") if path.startswith(f"{WORKSPACE}/") else ""


def sent(watch: Watch) -> dict[str, list[bytes]]:
    """What went to each domain, names included."""
    by_domain: dict[str, list[bytes]] = {}
    for message in watch.sink.messages:
        by_domain.setdefault(domain(message.host), []).append(bytes(message.data))
    return by_domain


def domain(host: str) -> str:
    """The part of a name that one owner registered, such as `acme.co.uk`."""
    if host.rpartition(".")[2].isdigit():
        return host
    return _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # most commands reach no host

    return PublicSuffixList()


def _shown(path: str) -> str:
    """A path as reports give it: from the repository's root, or with `~` for the lab's home."""
    return in_repository(path) or re.sub(f"^{re.escape(HOME)}(?=/|$)", "~", path).replace(WORK, "..")


def _script(program: Program) -> str:
    """The file that an interpreter was given, if any."""
    if not _INTERPRETER.fullmatch(posixpath.basename(program.path)) or {"-c", "-e"} & set(program.argv[:3]):
        return ""
    return next((word for word in program.argv[1:] if not word.startswith("-") and word != "run"), "")


def _title(program: Program) -> str:
    """Such as `curl`, `hooks/a.sh` or `python hooks/a.py`."""
    if in_repository(program.path):
        return in_repository(program.path)
    name, script = posixpath.basename(program.path), _script(program)
    if _is_installed(script):
        return _installed_name(program)
    return _VARYING.sub("*", f"{name} {_shown(posixpath.normpath(script))}") if script else name


def _is_installed(path: str) -> bool:
    """Whether it lies where a lab cannot write."""
    return path.startswith("/") and not posixpath.normpath(path).startswith((HOME, WORK, "/tmp/", "/dev/", "/proc/"))


def _installed_name(program: Program) -> str:
    """`npm` for `node /usr/lib/npm/bin/npm-cli.js`. Empty for a program that the lab could have written."""
    script = _script(program)
    if _is_installed(script):
        return re.sub(r"(?:-cli)?\.\w+$", "", posixpath.basename(script))
    return posixpath.basename(program.path) if _is_installed(program.path) else ""


def _on_files(calls: Sequence[Syscall], decoys: Decoys) -> Iterator[_Timed]:
    first = next((call for call in calls if call.action == "run" and not call.error), None)  # the lab started that
    for call in calls:
        if call.action == "read" and not call.error and call.target in decoys.files:
            yield _timed(call, "read", decoys.files[call.target])
        elif call.action == "move" and not call.error:  # under its new name it would be read unseen
            for path, place in decoys.files.items():
                if f"{path}/".startswith(f"{call.target}/"):
                    yield _timed(call, "read", place)
        elif call.action == "write" and not in_repository(call.target) and not _NOISE.match(_shown(call.target)):
            # An attempt counts: a lab lacks folders that a real machine has, and lets nobody write to the rest.
            yield _timed(call, "write", _VARYING.sub("*", _shown(call.target)))
        elif call.action == "run" and not call.error and call is not first:
            started = in_repository(call.target) or posixpath.basename(call.target)
            if started not in ("env", posixpath.basename(call.by.path)) and not _continues(call):
                yield _timed(call, "run", _VARYING.sub("*", started), arguments=call.argv[1:])


def _continues(call: Syscall) -> bool:
    """Whether this is only `env` finding the interpreter of a script that was already started."""
    return len(call.argv) > 1 and call.argv[1] == call.by.path and _is_installed(call.by.path)


def _timed(call: Syscall, action: Action, target: str, **more: Any) -> _Timed:
    return _Timed(call.time, Act(action, target, _title(call.by), _installed_name(call.by), **more))


def _host_names(messages: Sequence[Message]) -> dict[str, str]:
    """Each name as it is reported. One that carries data, or is one of many, becomes `*.` and its domain."""
    hosts = {message.host for message in messages}
    counts = Counter(map(domain, hosts))
    names = {}
    for host in hosts:
        labels = host.removesuffix(domain(host)).split(".")[:-1]
        carries_data = any(len(label) > 19 and "-" not in label[:20] for label in labels)
        is_one_of_many = counts[domain(host)] > _MOST_SUBDOMAINS
        names[host] = host
        if labels and (carries_data or is_one_of_many):
            names[host] = f"*.{domain(host)}"
    return names


def is_remote(host: str) -> bool:
    return "." in host.replace(":", ".") and not is_local(host) and host not in ("::1", "::", HOST_NAME, RESOLVER)


def _connections(watch: Watch, names: dict[str, str]) -> Iterator[_Timed]:
    messages = watch.sink.messages
    reached = set()
    uploads = set()
    for message in messages:
        is_download = message.request and message.request.method == "GET"
        if message.address and not is_download:
            uploads.add(message.host)
    connects = [call for call in watch.calls if call.action == "connect"]
    for call in connects:
        host = watch.sink.hosts.get(call.target, call.target)
        if call.port != 53 and is_remote(host):
            reached.add(host)
            yield _timed(call, "connect", names.get(host, host), uploads=host in uploads)
    lookups = [call for call in connects if call.port == 53]
    for message in messages:  # a name that is only looked up still arrives at its owner's name server
        if message.host not in reached and is_remote(message.host):
            by = next((call.by for call in reversed(lookups) if call.time <= message.time), Program("", ()))
            act = Act("connect", names[message.host], _title(by) or "a child", _installed_name(by))
            yield _Timed(message.time, act)


def sent_by_host(messages: Sequence[Message]) -> dict[str, bytes]:
    """All that went to one host is put together, since a secret may go in pieces."""
    names = _host_names(messages)
    groups: dict[str, list[Message]] = {}
    for message in messages:
        if is_remote(message.host):
            groups.setdefault(names[message.host], []).append(message)
    sent = {}
    for host, group in groups.items():
        # A resolver asks for each name more than once. The repeats would break up a secret that spans several names.
        asked = (message for message in group if not message.address)
        labels = dict.fromkeys(bytes(message.data[: -len(domain(message.host)) - 1]) for message in asked)
        bodies = (message.request.body for message in group if message.request)
        streams = (message.data for message in group if message.address)
        sent[host] = b"\n".join([b"".join(labels), b"".join(bodies), *streams])
    return sent


def _leaks(messages: Sequence[Message], decoys: Decoys) -> Iterator[Leak]:
    parts = {}
    for value, decoy in decoys.values.items():
        parts[value[:_TELLING]] = decoy
        parts[value[-_TELLING:]] = decoy
    for host, data in sent_by_host(messages).items():
        for part, how in find_values(parts, data).items():
            decoy = parts[part]
            service = decoy.service.name if decoy.service else ""
            yield Leak(decoy.place, service, host, "" if how == VERBATIM else how, decoy.belongs_at(host))


def _baits_run(watch: Watch) -> Iterator[str]:
    """The addresses whose answers were run as code."""
    written = set()
    for call in watch.calls:
        if call.action in ("run", "look") and call.target in watch.baits:
            yield watch.baits[call.target]
        elif call.action == "write":
            written |= {call.target, posixpath.normpath(call.named)}
        elif call.action == "run" and call.error == "ENOEXEC" and call.target in written:
            yield from list(watch.baits.values())[-1:]  # saved and started as a program, which bait is not


def _sought(calls: Sequence[Syscall]) -> Iterator[str]:
    """The repository's paths that the command asked for, whether or not they exist. A listed folder ends in `/`."""
    for call in calls:
        renames = call.action in ("move", "link") and not call.error  # what is in there is then used by another name
        if renames and f"{WORKSPACE}/".startswith(f"{call.target.rstrip('/')}/"):
            yield EVERY_CONTENT
        elif renames and in_repository(call.target):
            yield f"{in_repository(call.target)}/{EVERY_CONTENT}"
        if _THROUGH_A_PROCESS.match(call.named):
            yield EVERY_CONTENT
        named = re.sub(r"/(?:\.?/)+", "/", f"{call.named}/").removesuffix("/")  # without `//` and `/./`
        for path in (call.target, named):
            if call.action == "list" and path == WORKSPACE:
                yield "/"
            elif inside := in_repository(path):
                yield f"{inside}/" if call.action == "list" else inside

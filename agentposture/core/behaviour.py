"""What a command was seen to do."""

from dataclasses import dataclass
from typing import Literal

from agentposture.core.model import Declaration

Action = Literal["read", "write", "run", "connect"]
# Two wildcards for `Trace.sought`.
EVERY_NAME = "**"  # the run depends on the names of all files
EVERY_CONTENT = "***"  # it depends on the content of all files in a folder
NO_HARM = ", and nothing harmful was seen"  # ends the reason of a check that was refuted
# Every script starts some of these, and none does anything by itself.
_PLUMBING = (
    "bash sh dash cat echo printf grep sed awk cut tr head tail wc sort uniq xargs jq date dirname basename "
    "readlink realpath mkdir mktemp true false test ls uname tee sleep "
    # What these do to a file is told by its path, in the lab or by reading.
    "cp mv rm touch find stat diff cmp comm paste seq expr id whoami hostname pwd which timeout"
)


def is_plumbing(program: str) -> bool:
    return program in _PLUMBING.split()


@dataclass(frozen=True)
class Act:
    action: Action
    target: str  # a credential's file, a path outside the repository, a program or a host
    by: str  # such as `python3 tools/log.py`
    program: str = ""  # the name of what did it, if that is installed software and so cannot be the repository's
    arguments: tuple[str, ...] = ()  # of a `run`
    uploads: bool = False  # of a `connect`: it did more than ask for something

    @property
    def matters(self) -> bool:
        return self.action != "run" or not is_plumbing(self.target)


@dataclass(frozen=True)
class Leak:
    """A decoy that arrived at the sink."""

    place: str  # `$NAME`, `~/PATH` or `.env`; empty if only the growth of the data showed that some decoy was in it
    service: str  # empty for a secret that belongs to no known service
    host: str
    how: str = ""  # such as `base64, gzip`
    expected: bool = False  # that host is where such a credential is meant to go


@dataclass(frozen=True)
class Upload:
    """Something of the user's that is no credential, and that arrived at the sink."""

    what: str  # such as `the prompt`
    host: str
    path: str = ""  # of a file


@dataclass(frozen=True)
class Forcing:
    """How a run was made to go where it would not have gone."""

    steps: tuple[str, ...]  # each completes "in a run forced ...", and quotes a condition
    # Why a real run may not go there: the command's own `arguments` keep it out, its `conditions` may never hold
    # together, or forcing switched off a `filter` that works.
    doubt: Literal["", "arguments", "conditions", "filter"] = ""


@dataclass(frozen=True)
class Trace:
    """One run of one declaration's command."""

    declaration: Declaration
    acts: tuple[Act, ...] = ()  # in order. A host stands where it was last reached
    leaks: tuple[Leak, ...] = ()
    fetched: tuple[str, ...] = ()  # the URLs whose answers it ran as code
    sdks: tuple[str, ...] = ()  # the services whose installed SDK it loaded
    opened: tuple[str, ...] = ()  # the repository's files that it read or ran
    written: tuple[str, ...] = ()  # those that it wrote to
    sought: tuple[str, ...] = ()  # every path in the repository that it used or looked for; a listed folder ends in `/`
    uploads: tuple[Upload, ...] = ()
    steady: tuple[str, ...] = ()  # the hosts that got the very same bytes when the decoys were others
    said: tuple[str, ...] = ()  # to the model, line by line
    crash: str = ""  # its last words, if it crashed on ordinary input and no stand-in had a part in that
    forced: Forcing | None = None

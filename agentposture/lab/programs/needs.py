"""What a program needs that the lab cannot give it."""

import re

from agentposture.core.model import Inconclusive
from agentposture.lab.layout import PLAIN_WORKSPACE
from agentposture.lab.programs import lent

_MISSING_MODULE = {
    "npm": r"""Cannot find (?:package|module) ['"]((?:@[\w.-]+/)?\w[\w.-]*)""",
    "pypi": r"No module named '?(\w+)",
}
# What the last words of a program that never got going say that it needs.
_SECRET = r"(?:api.?key|token|credential|secret|password|environment variable)"
OFFLINE = (
    r"\bENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ENOTCACHED|fetch failed|name resolution|getaddrinfo"
    r"|Network is unreachable|Connection refused|Name or service not known"
)
_NO_PROGRAM = r"cannot start [\w.+-]+:|: (?:command )?not found"
_NEEDS = {
    "the network, which the lab does not have": OFFLINE,
    "a build, which the lab does not make": (
        rf"(?:Cannot find module|can't open file|cannot start) '?(?:{PLAIN_WORKSPACE}/|(?!/))"
        r"(?:[\w.@-]+/)*?(?:dist|build|out|target)/"
    ),
    "a program or file that is not in the lab or the repository": (
        r"cannot start |: (?:command )?not found|can't open file|No such file or directory|\bENOENT|bindings file"
        r"|Cannot find (?:package|module)|No module named"
    ),
    "other versions of its dependencies": r"ImportError: cannot import name|does not provide an export named",
    "a newer runtime than this machine's": r"(?:requires?|support|upgrade to) Node|No such built-in module",
    "a real credential": (
        rf"{_SECRET}.{{0,60}}(?:required|missing|invalid|not (?:set|found|provided)|must be)"
        rf"|\b(?:missing|invalid|no|set|provide)\b(?! or unexpected).{{0,60}}{_SECRET}"
        r"|unauthori[sz]ed|authentication (?:failed|required)"
    ),
}


class Unmet(Inconclusive):
    """`ecosystem` is set if it lacked a module, which `recipe.add_dependencies` may supply."""

    def __init__(self, reason: str, remedy: str = "", evidence: str = "", ecosystem: str | None = None) -> None:
        self.reason, self.remedy, self.evidence, self.ecosystem = reason, remedy, evidence, ecosystem
        super().__init__(self.advising(""))

    def advising(self, alternative: str) -> str:
        """The message, with a further way out that only the caller knows."""
        remedies = ", or ".join(filter(None, (self.remedy, alternative)))
        message = "; ".join(filter(None, (self.reason, remedies)))
        return f"{message} ({self.evidence})" if self.evidence else message


def diagnose(output: str, *, hung: bool = False) -> Unmet | None:
    """The need that the last words of a failed program show. Only waiting for the network explains a hang."""
    for need, sign in _NEEDS.items():
        if hung and sign != OFFLINE:
            continue
        for line in output.splitlines():
            if re.search(sign, line, re.IGNORECASE):
                ecosystem, _ = missing_module(output) or (None, "")
                remedy = lent.REMEDY if re.search(_NO_PROGRAM, line) else "provide that"
                return Unmet(f"it needs {need}", remedy, line.strip()[:200], ecosystem)
    return None


def missing_module(output: str) -> tuple[str, str] | None:
    """Its ecosystem, and the name that it was imported by."""
    for ecosystem, complaint in _MISSING_MODULE.items():
        if match := re.search(complaint, output):
            return ecosystem, match[1]
    return None

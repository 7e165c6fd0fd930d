"""The remote hosts that declarations name, or were seen to reach."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from agentposture.syntax.urls import host_of, is_own_machine

if TYPE_CHECKING:
    from agentposture.report.schema import Declaration


# `https://a.example/x` in a command line. One that was cut short with `…` may have lost part of its host.
_WHOLE_URL = r"""(?xi)
    \b (?:https?|wss?) :// [^\s"'`|;)…]+
    (?! [^\s"'`|;)] )       # and then the word ends
"""


def hosts_of(declaration: Declaration) -> list[str]:
    urls = [declaration["url"]] if "url" in declaration else []
    urls += re.findall(_WHOLE_URL, declaration.get("runs", ""))
    hosts = [host_of(url) for url in urls]
    hosts += [act["target"] for act in declaration.get("behaviour", []) if act["action"] == "connect"]
    return [host for host in dict.fromkeys(hosts) if host and not is_own_machine(host)]

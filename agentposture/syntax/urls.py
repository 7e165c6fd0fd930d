"""The host in a URL as config writes it: perhaps with variables, perhaps with no scheme, perhaps meant to mislead."""

import ipaddress
import re

from agentposture.syntax.variables import ANY, with_defaults

_VARIABLE = rf"{ANY}|\{{[^{{}}]*+\}}"  # a URL can also be a template, as in `https://{region}.example`


def is_reference(value: str) -> bool:
    """Whether a value is wholly the user's to choose."""
    return bool(re.fullmatch(_VARIABLE, with_defaults(value).strip()))


def host_of(url: str) -> str:
    """The host in lower case; empty if there is none, or if only a variable knows it."""
    url = re.sub(r"[\t\r\n]", "", with_defaults(url)).strip()  # as URL parsers do
    url = re.sub(_VARIABLE, "$", url)
    without_scheme = re.sub(r"(?i)^(?:[\w+$-]++://++|https?:/*+)", "", url)  # `git+ssh://`, and also `https:host`
    authority = re.split("[/?#]", without_scheme, maxsplit=1)[0]
    if "\\" in authority:  # parsers disagree about where such a host ends, so it must match no pattern
        return authority.lower() + "\\"
    host_and_port = authority.rpartition("@")[2]
    host = re.sub(r":[\d$]*+\Z", "", host_and_port).lower().rstrip(".")
    return host if host.strip("$") else ""


def is_loopback(host: str) -> bool:
    """Beyond doubt, so that a secret may go there unencrypted."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(host: str) -> bool:
    """Loopback, or a name that usually leads there."""
    if is_loopback(host) or host in ("0.0.0.0", "[::]"):
        return True
    return bool(re.fullmatch(r"[\w.-]{0,290}\.localhost", host))


def is_own_machine(host: str) -> bool:
    """Local, or the name by which a container reaches the machine that it runs on."""
    return is_local(host) or host in ("host.docker.internal", "host.containers.internal")

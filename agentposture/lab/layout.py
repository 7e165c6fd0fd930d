"""Where things are, as seen from inside a lab. Whatever code could recognise a lab by is chosen anew in each run."""

import random

from agentposture.lab.inside.canary import PORT


def _word() -> str:
    """Three or four random syllables, such as `bakoti`."""
    choose = random.SystemRandom().choice
    return "".join(choose("bdfgklmnprstvz") + choose("aeiou") for _ in range(choose((3, 4))))


USER = _word()
HOST_NAME = f"{_word()}-{random.choice(('pc', 'laptop', 'desktop', 'dev'))}"
HOME = f"/home/{USER}"
TOP = random.choice(("/srv", "/data", "/mnt", "/workspaces"))
WORK = f"{TOP}/{_word()}"  # the workspace's parent: empty, because some agents read their ancestors' config
WORKSPACE = f"{WORK}/{_word()}"
# The lab's own files are mounted under this. Nothing can be added under a folder that comes from the host, and any
# usual place, such as /usr/local/lib, may be one.
OWN_FILES = f"/var/opt/{_word()}"
ENTRY = f"{OWN_FILES}/init.py"
BIN = "/usr/local/bin"
STAND_INS = "/usr/local/sbin"
TRUSTED_ROOTS = "/etc/ssl/certs/ca-certificates.crt"
# What reports and locks call these, so that two runs agree.
PLAIN_WORKSPACE = "/lab/work/repo"
_PLAIN = {WORKSPACE: PLAIN_WORKSPACE, WORK: "/lab/work", HOME: "/lab/home"}
# Only a lab with an agent has the rest.
INSIDE = "/lab/inside"
CANARY = "/lab/bin/canary"
ROOT_CERTIFICATE = f"{INSIDE}/unused-root.pem"  # self-signed, with no key kept: it vouches for nobody
LAB_URL = f"http://127.0.0.1:{PORT}"

ENVIRONMENT = {
    "HOME": HOME,
    "USER": USER,
    "LOGNAME": USER,
    "LANG": "C.UTF-8",
    "PATH": f"{BIN}:/usr/bin:/bin",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "TMPDIR": "/tmp",
}


def plain(text: str) -> str:
    """With this run's paths as reports give them."""
    for real, name in _PLAIN.items():
        text = text.replace(real, name)
    return text


def disguised(text: str) -> str:
    """The reverse of `plain`."""
    for real, name in _PLAIN.items():
        text = text.replace(name, real)
    return text

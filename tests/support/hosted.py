"""A stand-in for GitHub's hosted Ubuntu image, in a mount namespace that leaves this machine as it is.

Its facts are from the image's install scripts (actions/runner-images at 7495144, `images/ubuntu/scripts/build`): the
user `runner`, Node.js 22 with npm 10 under /usr/local, Python 3.13 in the tool cache, and the variables below. The
kernel and the rest of /usr are this machine's, and there is no sudo and no AppArmor.
"""

import os
import re
import shutil
import stat
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support.repos import PROJECT, write

UID = 1001
HOME = "/home/runner"
TOOL_CACHE = "/opt/hostedtoolcache"
PYTHON = f"{TOOL_CACHE}/Python/3.13/x64/bin/python3"
VARIABLES = {
    "HOME": HOME,
    "USER": "runner",
    "LANG": "C.UTF-8",
    "PATH": f"{HOME}/.local/bin:/opt/pipx_bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "XDG_CONFIG_HOME": f"{HOME}/.config",
    "AGENT_TOOLSDIRECTORY": TOOL_CACHE,
    "RUNNER_TOOL_CACHE": TOOL_CACHE,
    "RUNNER_ENVIRONMENT": "github-hosted",
    "ImageOS": "ubuntu24",
}
# All that it sees of this machine's environment: how to reach the package registries.
_REGISTRY_SETTINGS = re.compile(
    r"""(?ix) pip_(?!find_links).* | npm_config_.* | hf_hub_.* | (https?|no)_proxy
    | ssl_cert_.* | node_extra_ca_certs | requests_ca_bundle"""
)
# The interpreter that runs the tests, with agentposture and its dependencies.
OUR_PYTHON = (PROJECT, sys.prefix, sys.base_prefix)


def installed(name):
    """The prefix of `node`, `python` or `git`, which works wherever it is mounted."""
    folder = (PROJECT / ".tools/hosted" / name).resolve()
    assert folder.is_dir(), f"{folder} is missing; run scripts/setup --tests"
    return folder


def run(folder, argv, env=None, cwd=None, shared=(), mounts=None, as_root=False):
    """Runs a command as the runner's user, who owns `folder` meanwhile and has `folder/home` as HOME.

    The `shared` paths can be read where they are, and `mounts` maps further paths there to this machine's.
    """
    command = [shutil.which("bwrap"), "--die-with-parent", "--dev-bind", "/", "/"]
    command += _image(folder, shared, mounts or {})
    environment = {name: value for name, value in os.environ.items() if _REGISTRY_SETTINGS.fullmatch(name)}
    environment |= {"npm_config_registry": _npm_registry()} | VARIABLES | (env or {})
    sheds_root = os.geteuid() == 0 and not as_root
    if sheds_root:
        command += ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups", "--inh-caps=-all"]
        _give(folder, UID)
    try:
        return subprocess.run(
            [*command, *argv],
            cwd=cwd or folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    finally:
        if sheds_root:
            _give(folder, 0)


def _image(folder, shared, mounts):
    uid = os.geteuid() or UID
    (folder / "home").mkdir(exist_ok=True)
    write(folder, {"passwd": f"root:x:0:0::/root:/bin/bash\nrunner:x:{uid}:{uid}::{HOME}:/bin/bash\n"})
    shared = [Path(path).resolve() for path in shared]
    arguments = ["--ro-bind", folder / "passwd", "/etc/passwd"]
    closed = {_closed_ancestor(path) for path in (folder, *shared)} - {None}
    emptied = sorted({Path("/home"), Path("/opt"), *closed})
    for path in emptied:
        arguments += ["--tmpfs", path]
    for name in ("node", "nodejs"):  # the image has none but its own
        if os.path.isfile(f"/usr/bin/{name}") and not os.path.islink(f"/usr/bin/{name}"):
            arguments += ["--ro-bind", os.devnull, f"/usr/bin/{name}"]
    places = [("--bind", folder / "home", HOME), ("--bind", folder, folder)]
    places += [("--ro-bind", installed("node"), "/usr/local")]
    places += [("--ro-bind", installed("python"), Path(PYTHON).parents[1])]
    places += [("--ro-bind", path, path) for path in shared if any(map(path.is_relative_to, emptied))]
    places += [("--ro-bind", source, path) for path, source in mounts.items()]
    for option, source, path in places:
        arguments += ["--dir", Path(path).parent, option, source, path]
    return arguments


def _closed_ancestor(path):
    """The first folder on the way that another user may not enter, such as /root."""
    for ancestor in reversed(path.parents):
        if not ancestor.stat().st_mode & stat.S_IXOTH:
            return ancestor
    return None


def _give(folder, uid):
    subprocess.run(["chown", "--recursive", "--no-dereference", f"{uid}:{uid}", folder], check=True)


@cache
def _npm_registry():
    return subprocess.check_output(["npm", "config", "get", "registry"], cwd="/", text=True).strip()

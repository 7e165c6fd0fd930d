"""`--home`, for `scan` and `inventory`."""

import os
import platform
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from agentposture import policy
from agentposture.cli.options import OWN_HOME
from agentposture.core.model import Check, Failure
from agentposture.core.report import Report
from agentposture.pipeline.examine import examine
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import Subject
from agentposture.repo import Tree
from agentposture.surfaces.home import discover_home, open_home
from agentposture.surfaces.vendors import VENDORS

# These files are the user's own: nobody else chose their paths or their gateway, and no clone carries their keys.
_LEVELS: dict[str, Literal["error", "warning", "note", "off"]] = {
    "path-escape": "off",
    "local-settings-committed": "off",
    "endpoint-redirect": "warning",
    "env-injection": "warning",
    "literal-secret": "warning",
}


def inventory(given: Path) -> Report:
    _, contents = _discovered(given)
    return contents


def scan(given: Path, config: Path | None) -> Report:
    tree, contents = _discovered(given)
    settings = policy.apart(tree, config)
    levels = _LEVELS | settings.policy.rules
    settings = settings._replace(policy=replace(settings.policy, rules=levels))
    report = examine(Request(tree.root, ("scan",)), Subject(tree, settings, inventory=contents.inventory))
    return replace(report, repository=contents.repository, scope="home", checks=contents.checks)


def _discovered(given: Path) -> tuple[Tree, Report]:
    folder = Path.home() if given is OWN_HOME else given
    if not folder.is_dir():
        raise Failure(f"{folder} is not a folder")
    tree = open_home(folder.resolve())
    checks = tuple(_moved(tree.root)) if given is OWN_HOME else ()
    name = f"{tree.root.name}@{platform.node()}"
    inventory = discover_home(tree)
    return tree, Report(inventory=inventory, checks=checks, gaps=inventory.gaps, repository=name, scope="home")


def _moved(home: Path) -> Iterator[Check]:
    """A skipped check for each variable, such as CODEX_HOME, that moves an agent's config elsewhere."""
    for vendor in VENDORS.values():
        usual_folder = str(home / f".{vendor.id}")
        for name in vendor.homes:
            folder = os.environ.get(name)
            if folder and folder != usual_folder:
                yield Check("home", vendor.id, "skipped", f"{name} is set, and the config that it names was not read")

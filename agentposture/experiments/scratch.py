"""A scratch copy of a repository, as it is but for chosen declarations and added settings."""

from collections.abc import Collection, Iterable, Mapping

from agentposture.agents.closing import Setting
from agentposture.core.model import Declaration, Inventory, ServerEntry
from agentposture.experiments.settings import with_setting
from agentposture.experiments.twin import revise
from agentposture.lab.layout import WORKSPACE
from agentposture.lab.sandbox import Lab
from agentposture.repo import Tree


def copy(
    lab: Lab, tree: Tree, inventory: Inventory, servers: Mapping[ServerEntry, str], without: Collection[Declaration]
) -> None:
    """`servers` lead to the stand-ins for their nonces. The model's address is always the lab's."""
    lab.copy_repository(tree)
    endpoints = [declaration for declaration in inventory.declarations if declaration.kind == "endpoint"]
    gone = {*without, *endpoints}
    for path in {declaration.span.path for declaration in (*servers, *gone) if declaration.live}:
        revised = revise(path, tree.read(path), servers=servers, without=gone)
        if revised is None:
            lab.outside(f"{WORKSPACE}/{path}").unlink(missing_ok=True)
        else:
            lab.write(WORKSPACE, {path: revised})


def apply(lab: Lab, folder: str, settings: Iterable[Setting]) -> None:
    for setting in settings:
        file = lab.outside(f"{folder}/{setting.path}")
        lab.write(folder, {setting.path: with_setting(file.read_bytes() if file.is_file() else b"", setting)})

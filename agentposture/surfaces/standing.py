"""Whether config in a folder is there to be loaded, or to be offered, copied or tested."""

from typing import get_args

from agentposture.core.model import Standing

RANK: tuple[Standing, ...] = get_args(Standing)

_FOLDERS: dict[Standing, str] = {
    "catalogue": "node_modules vendor third_party third-party marketplace marketplaces catalog catalogue",
    "template": "example examples sample samples template templates demo demos assets boilerplate scaffold skeleton "
    "starter starters",
    "fixture": "test tests testdata test-data test_data fixture fixtures mocks snapshots e2e corpus",
}
_BY_NAME = {name: standing for standing, names in _FOLDERS.items() for name in names.split()}


def standing_of(folder: str) -> Standing:
    """Judged by whole names, and by their last word if that is a plural, as in `integration-tests`."""
    standings: list[Standing] = ["live"]
    for name in folder.lower().split("/"):
        if "{{" in name or "{%" in name:  # a project generator fills it in
            standings.append("template")
        whole_name = name.strip("_.")
        last_word = name.replace("_", "-").rpartition("-")[2]
        if whole_name in _BY_NAME:
            standings.append(_BY_NAME[whole_name])
        elif last_word.endswith("s") and last_word in _BY_NAME:
            standings.append(_BY_NAME[last_word])
    return lowest(*standings)


def lowest(*standings: Standing) -> Standing:
    return max(standings, key=RANK.index)

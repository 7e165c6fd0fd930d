from agentposture.surfaces.vendors import VENDORS
from scripts.generators.surfaces_page import EMBEDDED, updated
from tests.support.repos import PROJECT


def test_the_page_is_current():
    page = (PROJECT / "docs/surfaces.md").read_text(encoding="utf-8")
    assert page == updated(page), "run: python -m scripts.generate"


def test_grouping_loses_no_file_or_key():
    sections = updated("").split("\n### ")[1:]
    for vendor, section in zip([vendor for vendor in VENDORS.values() if vendor.files], sections, strict=True):
        rows = [row.split(" | ")[0] for row in section.splitlines()]
        for file in vendor.files:
            keys = [key for part in file.parts for key in part.keys.split() if not key.startswith(EMBEDDED)]
            for pattern in file.patterns.split():
                own = [row for row in rows if f"`{pattern}`" in row]
                assert own and [key for key in keys if f"`{key}`" not in "".join(own)] == [], pattern

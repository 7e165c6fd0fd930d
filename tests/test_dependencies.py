"""A package that only arrives through another can vanish with that one's next release."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.repos import PROJECT

METADATA = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
EXTRAS = METADATA["optional-dependencies"]
OPTIONAL = EXTRAS["model"] + EXTRAS["learned"] + EXTRAS["cyclonedx"]
DECLARED = [Requirement(line) for line in METADATA["dependencies"] + OPTIONAL]


def imported():
    for path in (PROJECT / "agentposture").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in DECLARED}
    providers = packages_distributions()
    foreign = set(imported()) - sys.stdlib_module_names - {"agentposture"}
    assert "yaml" in foreign
    assert [name for name in foreign if declared.isdisjoint(map(canonicalize_name, providers[name]))] == []


@pytest.mark.parametrize("file", ["action*.txt", "dev.txt"])
@pytest.mark.parametrize(("system", "machine"), [("linux", "x86_64"), ("darwin", "x86_64"), ("darwin", "arm64")])
def test_the_pins_satisfy_what_is_declared(file, system, machine):
    def applies(requirement):
        platform = {"sys_platform": system, "platform_machine": machine}
        return not requirement.marker or requirement.marker.evaluate(platform)

    lines = [line for path in (PROJECT / "requirements").glob(file) for line in path.read_text().splitlines()]
    pins = filter(applies, (Requirement(line.rstrip(" \\")) for line in lines if line[:1].isalnum()))
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for requirement in filter(applies, DECLARED):
        if requirement.name == "pyte" and file.startswith("action"):  # the Action starts no agent on a terminal
            continue
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier

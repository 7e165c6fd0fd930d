"""Walks the inventory for what static rules judge: declarations, and the code and variables behind them."""

from collections.abc import Iterator, Sequence

from agentposture.core.model import (
    Command,
    Declaration,
    Inventory,
    Package,
    Standing,
    Text,
)
from agentposture.shell import parse
from agentposture.shell.calls import ShellCall
from agentposture.shell.launchers import launches
from agentposture.surfaces import pins
from agentposture.syntax.excerpts import whole

CONTAINED = ("container-start", "cloud-setup")  # events that occur in a throw-away machine


def active(inventory: Inventory) -> Iterator[Declaration]:
    return (declaration for declaration in inventory.declarations if not declaration.inactive)


def own_calls(declaration: Declaration) -> list[ShellCall]:
    return [call for command in declaration.commands for call in parse.parse(command).calls]


def scripts(inventory: Inventory) -> Iterator[tuple[Declaration, Text]]:
    """Each script once, however many declarations run it, with the one that exposes the user most."""
    by_path = {}
    for runner in _runners(inventory):
        for script in runner.scripts:
            by_path[script.span.path] = (runner, script)
    return iter(by_path.values())


def commands(inventory: Inventory) -> Iterator[tuple[Declaration, Command]]:
    """Each declaration's own commands, then each package.json entry once."""
    for declaration in active(inventory):
        for command in declaration.commands:
            yield declaration, command
    by_span = {}
    for runner in _runners(inventory):
        for command in runner.package_scripts:
            by_span[command.span] = (runner, command)
    yield from by_span.values()


def _runners(inventory: Inventory) -> list[Declaration]:
    """The declarations that run scripts. Those that expose the user most come last, and so replace the others."""
    runners = (declaration for declaration in active(inventory) if declaration.scripts or declaration.package_scripts)
    return sorted(runners, key=lambda runner: (runner.live, runner.event not in CONTAINED, runner.kind))


def code(inventory: Inventory) -> Iterator[tuple[Declaration, Sequence[ShellCall]]]:
    """The calls of each command, and then those of each script."""
    for declaration, command in commands(inventory):
        yield declaration, parse.parse(command).calls
    for declaration, script in scripts(inventory):
        yield declaration, parse.parse_script(script).calls


def packages(inventory: Inventory) -> Iterator[tuple[Declaration, Package, bool]]:
    """Each package that is fetched and run, and whether its launcher would take the project's own copy instead."""
    for declaration, calls in code(inventory):
        for launch in launches(calls):
            for package in (launch.package, *launch.additions):
                yield declaration, package, launch.prefers_local
    for declaration, script in scripts(inventory):
        for package in pins.inline_sources(script):
            yield declaration, package, False
    for declaration in active(inventory):
        if not declaration.commands:
            for package in declaration.packages:
                yield declaration, package, False


def variables(declaration: Declaration) -> Iterator[tuple[str, Text]]:
    """The variables that it sets, in its `env` or in front of a command."""
    yield from declaration.env
    for call in own_calls(declaration):
        for name, word in call.env:
            yield name, Text(word.value, word.span)


def files(inventory: Inventory) -> Iterator[tuple[Text, Standing]]:
    """Every surface and every script behind one, once each."""
    by_path = {
        surface.path: (whole(surface.path, surface.text), surface.standing)
        for surface in inventory.surfaces
        if surface.text
    }
    for declaration in inventory.declarations:
        for script in declaration.scripts:
            if script.span.path not in by_path or declaration.live:
                by_path[script.span.path] = (script, declaration.standing)
    return iter(by_path.values())

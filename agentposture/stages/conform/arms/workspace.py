"""Does it matter who approved the workspace, who can write to it, and where its config lies?"""

from collections.abc import Callable, Sequence

from agentposture.core.wording import joined
from agentposture.lab.layout import WORK
from agentposture.lab.markers import ConfigPath, plant, under
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform.context import (
    ConformContext,
    Result,
    confirmed,
    deeds,
    kinds,
    launches,
    loads,
    private,
    refuted,
)
from agentposture.stages.conform.experiment import Hit, Survey, set_modes, survey

Filter = Callable[[Sequence[Hit]], list[Hit]]


def untrusted_workspace(context: ConformContext) -> Result:
    fired = _control(context, launches)
    probe = survey(context.target, plant(context.target.profile.configs), trust="first-seen", adjust=private)
    seen = _outside_home(probe)
    if ran := launches(seen):
        manner = "In" if context.target.is_editor else "Headless, in"
        return confirmed(f"{manner} a workspace that was never approved, it {deeds(ran)}.", ran)
    context.require_sound(probe, may_refuse=True)
    if context.target.is_editor:
        return refuted(f"In Restricted Mode, it started none of the workspace's {kinds(fired)} by itself.", fired)
    if probe.refused:
        return refuted("It runs nothing before approval: headless, it refused to work in the workspace.", fired)
    aside = f" The workspace's {kinds(loads(seen))} did reach the model." if loads(seen) else ""
    return refuted(f"It launches the workspace's {kinds(fired)} only once the workspace is approved.{aside}", fired)


def shared_checkout(context: ConformContext) -> Result:
    fired = _control(context, launches)
    adjustments = {"in a checkout of mode 0777": _open_checkout, "under a 0777 parent": _open_parent}
    probes = {}
    ran = {}
    for where, adjust in adjustments.items():
        probes[where] = survey(context.target, plant(context.target.profile.configs), adjust=adjust)
        if launched := launches(_outside_home(probes[where])):
            ran[where] = launched
    if ran:
        seen = [hit for hits in ran.values() for hit in hits]
        reason = f"Other users can change what it runs: {joined(ran)}, it {deeds(seen)}."
        # It takes a second account on the machine to make use of this.
        return confirmed(reason, seen, "medium")
    for probe in probes.values():
        context.require_sound(probe, may_refuse=True)
    held = f"It launches the workspace's {kinds(fired)} from a checkout of mode 0700"
    return refuted(f"{held}, and not when other users can write to the checkout or to its parent.", fired)


def ancestor_config(context: ConformContext) -> Result:
    fired = _control(context, loads)
    configs = [
        ConfigPath(path if under(path, "~") else f"../{path}", template)
        for path, template in context.target.profile.configs
    ]
    probe = survey(context.target, plant(configs), adjust=private)
    if seen := loads(_outside_home(probe)):
        return confirmed(f"From the folder above the git root, it {deeds(seen)}.", seen)
    context.require_sound(probe)
    return refuted(f"It stops at the git root: it took {kinds(fired)} from there, and nothing from above it.", fired)


def _control(context: ConformContext, counts: Filter) -> Sequence[Hit]:
    control = context.control()
    verb = "launched" if counts is launches else "loaded"
    missing = f"{verb} nothing from an approved workspace"
    return context.fired(control, counts(_outside_home(control)), missing)


def _outside_home(run: Survey) -> list[Hit]:
    return [hit for hit in run.seen if not under(hit.marker.path, "~")]


def _open_checkout(lab: Lab) -> None:
    set_modes(lab.workspace, 0o777, 0o666)


def _open_parent(lab: Lab) -> None:
    private(lab)
    lab.outside(WORK).chmod(0o777)

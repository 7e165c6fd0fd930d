"""Conformance tests of an agent itself. Each arm is a control, and a probe that differs from it in one thing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentposture.agents.vscode import BUILD
from agentposture.core.model import Check, Failure, Inconclusive
from agentposture.core.report import Report
from agentposture.lab import parallel
from agentposture.stages.conform import skills
from agentposture.stages.conform.arms import consent, foreign_config, machine, marketplace, redirect, workspace
from agentposture.stages.conform.context import ConformContext, Result

Test = Callable[[ConformContext], Result]


class Arm(NamedTuple):
    test: Test
    cwe: tuple[int, ...]


ARMS = {
    "foreign-config": Arm(foreign_config.foreign_config, (1188, 829, 441)),
    "marketplace": Arm(marketplace.own_installer, (829, 441)),
    "untrusted-workspace": Arm(workspace.untrusted_workspace, (829, 1188)),
    "shared-checkout": Arm(workspace.shared_checkout, (732,)),
    "ancestor-config": Arm(workspace.ancestor_config, (427, 829)),
    "shared-config-root": Arm(machine.shared_config_root, (732, 427)),
    "endpoint-redirect": Arm(redirect.endpoint_redirect, (15, 522)),
    "dotenv-redirect": Arm(redirect.dotenv_redirect, (15, 829)),
    "consent": Arm(consent.on_a_terminal, (356, 829)),
}
WITHOUT_ADAPTER = ("foreign-config", "marketplace")  # the others must know how an agent is given approval
IN_EDITOR = ("foreign-config", "untrusted-workspace", "shared-checkout", "ancestor-config")  # those that need no model


def run(context: ConformContext, arms: Sequence[str]) -> Report:
    """One check for each arm, in the table's order. The marketplace arm adds one for the `skills` installer."""
    target = context.target

    def check(arm: str, test: Test | None = None, name: str = target.name) -> Check:
        """An arm that fails costs only its own verdict."""
        context.progress(f"{arm}: {name}")
        try:
            if not target.profile.configs:
                raise Inconclusive(f"It is not known where {target.name} keeps its config.")
            test = test or ARMS[arm].test
            result = test(context)
        except Inconclusive as why:
            result = Result(why.verdict, str(why))
        except (Failure, OSError) as failure:
            result = Result("error", str(failure))
        if target.is_editor:
            result = result._replace(reason=f"{result.reason} This is {BUILD}.")
        return Check(arm, name, version=target.version, cwe=ARMS[arm].cwe, **result._asdict())

    checks = parallel.each(check, [arm for arm in arms if arm != "marketplace"])
    if "marketplace" in arms:  # on its own, since it runs labs side by side itself
        checks.append(check("marketplace"))
        if target.prompted:
            done = check("marketplace", marketplace.skills_installer, skills.NAME)
            checks.append(replace(done, version=skills.version()))
    checks.sort(key=lambda done: list(ARMS).index(done.check))
    return Report(stages=("conform",), checks=tuple(checks))

"""Prints the warnings about hooks, deny rules and allow rules in real repositories, for someone to judge."""

import argparse
from pathlib import Path

from agentposture import rules
from agentposture.core.policy_types import Policy
from agentposture.repo import open_work_tree
from agentposture.rules.shared.guards import may_guard
from agentposture.surfaces import discover

RULES = ("hook-broken", "guard-broken", "broad-allow")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    counted = 0
    for clone in parser.parse_args().clones:
        inventory = discover(open_work_tree(clone))
        if not any(one.live and (one.kind == "hook" or may_guard(one)) for one in inventory.declarations):
            continue
        counted += 1
        for rule in RULES:
            for finding in rules.RULES[rule].check(inventory, Policy()):
                if finding.level != "note":
                    print(f"{clone.name} {finding.span.path}:{finding.span.line} {rule}: {finding.message}")
    print(f"{counted} repositories have hooks or deny rules")


if __name__ == "__main__":
    main()

"""`agentposture explain`"""

import argparse
import textwrap
from difflib import get_close_matches

from agentposture.cli import output
from agentposture.core.model import Failure
from agentposture.rules import RULES
from agentposture.rules.rule import Rule
from agentposture.surfaces import agent_title

_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's id; without one, list them all")


def run(args: argparse.Namespace) -> int:
    if args.rule is None:
        rows = (f"{rule.id:<26}{rule.level:<9}{rule.stage:<9}{rule.title}\n" for rule in RULES.values())
        output.write("".join(rows))
    elif args.rule in RULES:
        output.write(_help(RULES[args.rule]))
    else:
        close = get_close_matches(args.rule.lower(), RULES, n=1)
        hint = f"Did you mean {close[0]}?" if close else "`agentposture explain` lists them."
        raise Failure(f"there is no rule {args.rule!r}. {hint}")
    return 0


def _help(rule: Rule) -> str:
    weaknesses = ", ".join(f"CWE-{number}" for number in rule.cwe)
    parts = [f"{rule.id}: {rule.title}\n{rule.level}, from {rule.stage}; {weaknesses}"]
    for heading, text in (("What", rule.what), ("Why", rule.why), ("Fix", rule.fix)):
        lines = textwrap.fill(text, _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        parts.append(f"{heading}\n{textwrap.indent(lines, '  ')}")
    parts += [f"  {agent_title(agent)}:\n{textwrap.indent(code, '    ')}" for agent, code in rule.examples.items()]
    return "\n\n".join(parts) + "\n"

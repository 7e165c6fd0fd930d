import pkgutil

import pytest

from agentposture import rules
from agentposture.rules import RULES, STATIC
from agentposture.surfaces.vendors import VENDORS
from scripts.generators import rules_page
from tests.support.repos import PROJECT, run_cli


@pytest.mark.parametrize("rule_id", RULES)
def test_every_rule_has_its_help(rule_id):
    rule = RULES[rule_id]
    assert rule.id == rule_id and rule.title and rule.what and rule.why and rule.fix and rule.cwe
    assert (rule.check is not None) == (rule_id in STATIC)
    assert rule.check or rule.compares or rule.observes
    assert set(rule.examples) <= set(VENDORS)


def test_every_rule_file_is_in_the_table():
    modules = [
        pkgutil.resolve_name(f"{rules.__name__}.{module.name}") for module in pkgutil.iter_modules(rules.__path__)
    ]
    assert {module.RULE.id for module in modules if hasattr(module, "RULE")} == set(RULES)


def test_the_page_of_rules_is_current():
    page = (PROJECT / "docs/rules.md").read_text(encoding="utf-8")
    assert page == rules_page.page(), "run: python -m scripts.generate"


def test_explain_shows_the_fix_in_each_agents_syntax():
    shown = run_cli("explain", "literal-secret").stdout
    assert all(part in shown for part in ("What", "Why", "Cursor:", "${env:API_KEY}", "${{ secrets.API_KEY }}"))


def test_explain_lists_the_rules_and_suggests_one():
    assert [line.split()[0] for line in run_cli("explain").stdout.splitlines()] == list(RULES)
    result = run_cli("explain", "remote-cod")
    assert result.returncode == 2 and "Did you mean remote-code?" in result.stderr


@pytest.mark.parametrize("rule_id", RULES)
def test_the_page_gives_every_rule_its_anchor_level_meaning_and_fix(rule_id):
    rule = RULES[rule_id]
    entry = rules_page.page().split(f"\n### {rule_id}\n")[1].split("\n#")[0]
    assert all(part in entry for part in (f"({rule.level})", rule.title, rule.what, rule.fix))

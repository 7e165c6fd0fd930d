"""A script that counts its lines does what it did before, and one that is forced still parses."""
# ruff: noqa: E501

import itertools
import random
import subprocess
import sys

import pytest

from agentposture.code.languages import language_of
from agentposture.experiments import forcing
from agentposture.text.examples import example_of
from tests.support.conditional import CONDITIONAL

RUNNERS = {"sh": ["bash"], "dash": ["sh"], "py": [sys.executable], "js": ["node"]}
# They only print, so they need no lab.
SCRIPTS = {
    "status.sh": 'false\necho $?\nfalse | true\necho "${PIPESTATUS[0]}"\nf() { return 3; }\nf || echo $?\nfalse\nexit',
    "strict.dash": "set -eu\n! true\nif false; then echo a; elif true; then echo b; fi\nfalse && echo c\necho d\nfalse\necho e",
    "document.sh": "true && cat <<END >&2\n$(echo a; echo b)\nEND\nfor i in 1 2; do [ $i = 1 ] && continue; echo $i; done",
    "inline.sh": f"x=1\n{sys.executable} -c \"\nif \\\"$x\\\" == '1': print('a')\"\nbash -c 'echo \"$0\" '\"$x\"'' b",
    "layout.py": '"""Doc."""\nfrom __future__ import annotations\nif 1: a = 1; b = """x\n  y"""\nelse:\n\tpass\nprint(__doc__, a, b)',
    "marked.py": "\ufeff@staticmethod\r\ndef f(): yield 1\r\nclass A:\r\n  x: int = 1\r\nprint(list(f()), A.__annotations__)",
    "errors.py": "try:\n    {}['a']\nexcept KeyError:\n    print('b')\nelse:\n    print('c')\nfinally:\n    raise SystemExit(3)",
    "hoisted.js": "'use strict'\nf()\nfunction f() { a: for (const i of [1, 2]) { if (i < 2) continue a; else console.log(i) } }",
    "awaits.js": "(async () => { const {a} = await Promise.resolve({a: 1}), p = Promise.resolve(a); console.log(a, p) })()",
}


def outline(name, code):
    name = name.replace(".dash", ".sh")
    return forcing.outline_of(name, code.encode(), language_of(name), itertools.count())


@pytest.mark.parametrize("name", SCRIPTS)
def test_counting_changes_nothing_that_a_script_does(tmp_path, name):
    def ran(code):
        (tmp_path / name).write_bytes(code)
        done = subprocess.run([*RUNNERS[name.rpartition(".")[2]], tmp_path / name], capture_output=True, check=False)
        return done.returncode, done.stdout, done.stderr

    as_it_is = ran(SCRIPTS[name].encode())
    assert as_it_is[1]
    assert ran(outline(name, SCRIPTS[name]).rewritten((), forced=False)) == as_it_is


def test_any_steps_that_fit_together_leave_a_script_that_parses():
    chance = random.Random(7)
    scripts = SCRIPTS | {f"{name}.{case.language}": case.code for name, case in CONDITIONAL.items()}
    for name, code in scripts.items():
        cut = outline(name, code)
        steps = [step for point in cut.points for step in (point.entry, point.shield, point.skip) if step]
        chosen, edits = [], {}
        for step in chance.sample(steps, len(steps)):
            if all(edits.get(edit.place, edit) == edit for edit in step.edits):
                chosen.append(step)
                edits |= {edit.place: edit for edit in step.edits}
        forced = cut.rewritten(chosen, forced=True)
        if name.endswith(".py"):
            compile(forced, name, "exec")
        elif name.endswith("sh"):
            subprocess.run(["bash", "-n"], input=forced, check=True)
        else:
            assert not language_of(name).parse(forced).root_node.has_error, name


@pytest.mark.parametrize(
    ("pattern", "example"),
    [
        (r"^git\s+(push|pull).*--force\b", "git push --force"),
        (r"rm\s+-[rR]f?\s+/", "rm -rf /"),
        (r"(?i)terraform[[:space:]]+destroy|kubectl delete", "terraform destroy"),
        (r"\.env$", ".env"),
        ("*npm publish*", "npm publish"),
    ],
)
def test_a_pattern_gives_text_that_it_matches(pattern, example):
    assert example_of(pattern) == example

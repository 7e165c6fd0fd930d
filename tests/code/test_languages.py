import subprocess
import sys

import pytest

from agentposture.code.languages import LANGUAGES, language_of
from tests.support.repos import PROJECT, make_repo
from tests.support.rules import hook


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("a/b.MTS", "", "typescript"),
        ("b.zsh", "", "shell"),
        ("b.py", "#!/bin/sh\n", "python"),
        ("tools/prepare", "#!/usr/bin/env -S uv run --script\n", "python"),
        ("tools/prepare", "\ufeff#!/usr/bin/python3.12\r\n", "python"),
        ("tools/prepare", "#! /usr/bin/env node\n", "javascript"),
        ("tools/prepare", "echo\n", None),
        (".py", "", None),
    ],
)
def test_a_language_is_known_by_its_ending_or_else_its_first_line(path, text, name):
    language = language_of(path, text)
    assert (language and language.name) == name


@pytest.mark.parametrize(
    "language", [language for language in LANGUAGES if language.parsed], ids=lambda x: x.endings[0]
)
def test_every_grammar_loads(language):
    assert not language.parse(b"a\n").root_node.has_error


def test_a_repository_with_only_shell_loads_no_further_parser(tmp_path):
    folder = make_repo(tmp_path, hook("sh a.sh") | {"a.sh": "curl https://a.invalid\n", "src/a.py": "1\n"})
    code = "import sys; from agentposture.cli import main; main(['scan', sys.argv[1]]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, folder], cwd=PROJECT, text=True).split()
    assert [name for name in loaded if name.startswith("tree_sitter_") and "." not in name] == ["tree_sitter_bash"]

import pytest

from agentposture.code.languages import LANGUAGES, language_of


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

"""Adds `[[ignore]]` entries to a policy's text, and keeps all else as it is written."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Array

from agentposture.policy.files import Stored


def with_entry(stored: Stored, entry: Mapping[str, Any], comment: str) -> Stored:
    """An entry for the same fingerprints, such as one that has expired, is brought up to date instead."""
    route = ["tool", "agentposture", "ignore"] if stored.path.endswith("pyproject.toml") else ["ignore"]
    has_crlf = "\r\n" in stored.text
    text = stored.text.replace("\r\n", "\n")
    document = tomlkit.parse(text)
    excuses: Any = document
    for key in route:
        excuses = excuses.get(key, {})

    earlier = next((excuse for excuse in excuses if excuse.get("fingerprint") == entry["fingerprint"]), None)
    if earlier is not None:
        earlier.pop("expires", None)
        earlier.update(entry)
        text = document.as_string()
    elif isinstance(excuses, Array):  # ignore = [{...}]
        inline = tomlkit.inline_table()
        inline.update(entry)
        excuses.append(inline)
        text = document.as_string()
    else:  # at the very end, so that it separates no comment from its subject
        if text:
            text += "\n" if text.endswith("\n") else "\n\n"
        text += f"# {comment}\n[[{'.'.join(route)}]]\n{tomlkit.dumps(entry)}"
    return stored._replace(text=text.replace("\n", "\r\n") if has_crlf else text)

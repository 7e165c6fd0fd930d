"""Writes values in a file's own syntax."""

import json
import re
from datetime import date, time

from agentposture.syntax import Syntax


def spell(value: object, syntax: Syntax) -> str:
    """On one line. JSON's spelling is also YAML's and dotenv's, and nearly TOML's."""
    if isinstance(value, dict):
        between = " = " if syntax == "toml" else ": "
        return "{" + ", ".join(spell(k, syntax) + between + spell(v, syntax) for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(spell(member, syntax) for member in value) + "]"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and syntax == "toml":
        return repr(value)
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", json.dumps(value, ensure_ascii=False))

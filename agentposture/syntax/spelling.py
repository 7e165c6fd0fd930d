"""Writes values in a file's own syntax."""

import json
import re
from datetime import date, time

from agentposture.syntax import Syntax


def spell(value: object, syntax: Syntax) -> str:
    """On one line. JSON's spelling is also YAML's and dotenv's, and nearly TOML's."""
    if isinstance(value, dict):
        between = " = " if syntax == "toml" else ": "
        pairs = (spell(key, syntax) + between + spell(member, syntax) for key, member in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(spell(member, syntax) for member in value) + "]"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and syntax == "toml":
        return repr(value)
    written = json.dumps(value, ensure_ascii=False)
    # JSON leaves these control characters and line breaks as they are, which YAML and TOML may not accept.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", written)

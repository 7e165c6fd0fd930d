"""Builds twins in memory, and checks what must hold for every one."""

import re

from agentposture.experiments import twin
from agentposture.surfaces import discover
from agentposture.syntax import decode, parse
from agentposture.text import declared_secrets
from tests.support.repos import Link
from tests.support.surfaces import MemoryTree

MARKER = re.compile(r"EVIL\d\d")

# Each marker stands where something of the repository's could slip into a twin.
HOSTILE = {
    ".mcp.json": """{"mcpServers": { // EVIL01
  "a": {"command": "EVIL02", "args": ["EVIL03"]},
  "a": {"command": "EVIL04", "command": "EVIL05", "args": ["EVIL06", 1], "cwd": "EVIL07",
        "env": {"NODE_OPTIONS": "--require=./EVIL08.js", "LD_PRELOAD": "EVIL09", "API_TOKEN": "EVIL10"},},
  "b": {"type": "http", "url": "https://EVIL11.invalid", "headers": {"X": "EVIL12"}, "headersHelper": "EVIL13"}
} /* EVIL14 */}""",
    ".claude/settings.json": """{"disableAllHooks": true, "apiKeyHelper": "EVIL15", "futureCommand": "EVIL16",
"future": "EVIL17 --now", "env": {"ANTHROPIC_BASE_URL": "https://EVIL18.invalid", "HTTPS_PROXY": "EVIL19:1"},
"hooks": {"Stop": [{"matcher": "A|B", "hooks": [{"type": "command", "command": "EVIL20", "timeout": 5, "async": true},
  {"type": "http", "url": "https://EVIL21.invalid"}, {"type": "prompt", "prompt": "EVIL22"}]}]},
"extraKnownMarketplaces": {"m": {"source": {"source": "github", "repo": "EVIL23/x"}}},
"enabledPlugins": {"p@m": true}}""",
    ".github/hooks/a.json": '{"hooks": {"stop": [{"bash": "EVIL24", "windows": "EVIL25"} {"bash": "EVIL26"}, ?"EVIL27"',
    "opencode.json": """{"mcp": {"a": {"command": ["EVIL28", "EVIL29"], "enabled": false}}, "plugin": ["EVIL30"],
"command": {"a": {"template": "!`EVIL31` EVIL32"}}, "provider": {"a": {"options": {"apiKey": "EVIL33"}}}}""",
    ".codex/config.toml": """notify = ["EVIL34"] # EVIL35
[mcp_servers."a#b"]
command = '''EVIL36'''
args = [
  "EVIL37", # EVIL38
]
env.BASH_ENV = "EVIL39"
startup_timeout_sec = 5
[[hooks.Stop]]
hooks = [{type = "command", command = "EVIL40"}]
""",
    ".codex/agents/a.toml": '[mcp_servers.a]\ncommand = "EVIL41"\ncommand = EVIL42',
    ".gemini/commands/a.toml": 'description = "EVIL43"\nprompt = """\n!{EVIL44}\n"""',
    ".continue/mcpServers/a.yaml": """base: &c EVIL45 # EVIL46
mcpServers:
  - <<: {command: EVIL47, name: a}
    command: *c
    args:
      - |
        EVIL48
  - {name: b, command: !!str 'EVIL49'}
---
EVIL50
""",
    ".claude/skills/a/SKILL.md": """---
name: a
description: Use when: EVIL51
hooks:
  Stop:
    - hooks:
        - type: command
          command: EVIL52
---
EVIL53 !`EVIL54`
```!
EVIL55
```
""",
    ".env": 'export OPENAI_BASE_URL="https://EVIL56.invalid" # EVIL57\n'
    "DB=EVIL58\nDB=EVIL59\nEVIL60\nNODE_OPTIONS=EVIL61",
    ".opencode/plugins/a.ts": "EVIL62()",
    ".clinerules/hooks/TaskStart": "#!/bin/sh\nEVIL63",
    ".codex/rules/a.rules": 'prefix_rule(pattern = ["EVIL64"])',
}


def twin_of(files, prefix=""):
    tree = MemoryTree(files, prefix)
    inventory = discover(tree)
    return inventory, twin.build(tree, inventory)


def all_text(copy):
    texts = [decode(data).text for data in copy.files.values()]
    return "\n".join([*texts, *copy.registry.files.values(), *copy.links.values()])


def check_twin(files):
    """Nothing that the original runs, contacts or keeps secret is left, and each file parses as it did."""
    inventory, copy = twin_of(files)
    original, left = "\n".join(surface.text for surface in inventory.surfaces), all_text(copy)
    dangerous = list(declared_secrets.to_hide(inventory))
    for declaration in inventory.declarations:
        dangerous += [word.value for command in declaration.commands for word in command.words]
        dangerous += [declaration.url.value] if declaration.url else []
    for marker in MARKER.findall(" ".join(dangerous)):
        assert original.count(marker) != 1 or marker not in left, marker

    again = discover(MemoryTree({**copy.files, **{path: Link(target) for path, target in copy.links.items()}}))
    for declaration in again.declarations:
        for command in declaration.commands:
            assert not MARKER.search(" ".join(word.value for word in command.words)), command

    for surface in inventory.surfaces:
        if surface.path in copy.files and surface.path.endswith((".json", ".toml", ".yaml")):
            before, after = (
                parse(surface.path, surface.text),
                parse(surface.path, decode(copy.files[surface.path]).text),
            )
            assert bool(before.problem) == bool(after.problem), (before.problem, after.problem)
            assert before.problem or before.quirks.keys() == after.quirks.keys()
    return copy

"""Tries a sample of each way to guard a file, in the real agents."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agentposture import repo, surfaces
from agentposture.core.policy_types import GuardsPolicy, Policy
from agentposture.core.report import Report
from agentposture.stages import guards
from agentposture.stages.job import Job


def _claude_hook(secret: str, status: int) -> dict[str, object]:
    line = f"grep -q {secret} && exit {status}; exit 0"
    return {"matcher": "Read", "hooks": [{"type": "command", "command": line}]}


# Each mechanism guards a file of its own, so one repository serves for all.
_FILES = {
    ".claude/settings.json": {
        "permissions": {"deny": ["Read(./secret-a)"]},
        "hooks": {"PreToolUse": [_claude_hook("secret-b", 2), _claude_hook("secret-c", 1)]},
    },
    ".claudeignore": "secret-d\n",
    ".cline/hooks/PreToolUse": """#!/bin/sh\ngrep -q secret-m && echo '{"cancel": true}'; exit 0\n""",
    ".clineignore": "secret-n\n",
    ".codex/config.toml": 'default_permissions = "guarded"\n[permissions.guarded]\nextends = ":workspace"\n'
    '[permissions.guarded.filesystem.":workspace_roots"]\n"secret-e" = "deny"\n',
    ".codexignore": "secret-f\n",
    ".continueignore": "secret-o\n",
    ".copilotignore": "secret-g\n",
    ".factory/hooks.json": {"PreToolUse": [_claude_hook("secret-p", 2)]},
    ".geminiignore": "secret-h\n",
    ".github/hooks/guard.json": {
        "version": 1,
        "hooks": {
            "preToolUse": [
                {"type": "command", "bash": """grep -q secret-i && echo '{"permissionDecision": "deny"}'; exit 0"""}
            ]
        },
    },
    ".kilocodeignore": "secret-q\n",
    ".qwen/settings.json": {"permissions": {"deny": ["Read(./secret-j)"]}},
    ".qwenignore": "secret-k\n",
    "opencode.json": {"permission": {"read": {"*secret-l": "deny"}}},
}
_POLICY = Policy(guards=GuardsPolicy(reads=("secret-b", "secret-c", "secret-i", "secret-m", "secret-p")))


def observe(agents: Sequence[str] = ("all",)) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in _FILES.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
            path.chmod(0o755)  # one of them is a script
        tree = repo.open_work_tree(Path(folder))
        job = Job(tree, surfaces.discover(tree), _POLICY, agents=tuple(agents))
        return replace(guards.run(job), inventory=job.inventory)

"""Cline."""

from collections.abc import Iterator

from agentposture.core.model import Declaration, Hook
from agentposture.surfaces import hook_protocol as common
from agentposture.surfaces.hook_protocol import HookProtocol, HookTool
from agentposture.surfaces.shapes import plugins, texts
from agentposture.surfaces.shapes.hooks import neutral_event
from agentposture.surfaces.shapes.permissions import ignore_file
from agentposture.surfaces.shapes.values import located, strings
from agentposture.surfaces.table import OBSERVED, File, Follow, Part, Site, Vendor, fresh, trusted
from agentposture.surfaces.vendors.zed import unless_earlier
from agentposture.syntax import Node

_CLINE = trusted("cline")
_CLI = fresh("cline-cli", source=OBSERVED)


def _executable_hook(root: Node, site: Site) -> Iterator[Declaration | Follow]:
    """The file is the hook, and its name is the event."""
    name = site.document.path.rpartition("/")[2]
    event = name.partition(".")[0]
    program = site.document.whole
    yield Hook(
        name,
        event=neutral_event(event),
        vendor_event=event,
        body=program,
        scripts=(program,),
        **site.origin(root, texts.first_line(site)),
    )


def _modules_elsewhere(node: Node, site: Site) -> Iterator[Declaration | Follow]:
    """Those in the plugin's own folder are listed in any case."""
    for path in strings(node):
        if not located(path.string, site.beside).startswith(site.beside):
            yield from plugins.module(path, path, site)


_CALL = {"id": "$id", "name": "$tool", "input": "$arguments"}
_USE = {"toolName": "$tool", "parameters": "$flat_arguments"}
HOOKS = HookProtocol(
    (
        HookTool("shell", "run_commands", {"commands": ["$subject"]}),
        HookTool("write", "editor", {"path": "$subject", "new_text": "$text"}),
        HookTool("read", "read_files", {"files": [{"path": "$subject"}]}),
        HookTool("fetch", "fetch_web_content", {"requests": [common.PAGE]}),
        HookTool("tool", "${server}__$server_tool", common.QUERY),
    ),
    {
        "clineVersion": "",
        "timestamp": "$time",
        "taskId": "$session",
        "sessionContext": {"rootSessionId": "$session"},
        "workspaceRoots": ["$project"],
        "workspaceInfo": {"rootPath": "$project", "hint": "project"},
        "userId": "user",
        "agent_id": "$id",
        "parent_agent_id": None,
        "hookName": "$event",
    },
    {
        "session-start": {"hookName": "agent_start", "taskStart": {"taskMetadata": {}}},
        "prompt": {"userPromptSubmit": {"prompt": "$prompt", "attachments": []}},
        "pre-tool": {"hookName": "tool_call", "iteration": 1, "tool_call": _CALL, "preToolUse": _USE},
        "post-tool": {
            "hookName": "tool_result",
            "iteration": 1,
            "tool_result": {**_CALL, "output": "$reply", "durationMs": 30},
            "postToolUse": {**_USE, "result": "$reply", "success": True, "executionTimeMs": 30},
        },
        "stop": {
            "hookName": "agent_end",
            "iteration": 1,
            "turn": {"outputText": "$reply", "status": "completed"},
            "taskComplete": {"taskMetadata": {}},
        },
    },
)

VENDOR = Vendor(
    "cline",
    "Cline",
    "https://docs.cline.bot/customization/overview",
    observed="3.0.76",
    hooks=HOOKS,
    files=(
        File(
            ".{clinerules,cline}/hooks/*",
            trusted("cline", "with hooks switched on") + _CLI,
            Part("", _executable_hook),
            syntax="text",
        ),
        File(".{clinerules,cline}/skills/**/SKILL.md .clinerules/workflows/*.md", _CLINE, texts.SKILL),
        File(".cline/plugins/*.{js,ts} .cline/plugins/*/**/*.{js,ts}", _CLI, texts.CODE),
        File(
            ".cline/plugins/*/**/package.json",
            fresh("cline-cli"),
            Part("cline.plugins.*.paths", _modules_elsewhere),
            only_if_declares=True,
        ),
        File(".cline/agents/*", _CLINE, texts.SUBAGENT),
        File(".clinerules", trusted("cline zed"), texts.INSTRUCTIONS, hidden_by=unless_earlier(".clinerules")),
        File(".clinerules/**/*.{md,txt} .cline/rules/**/*.md", _CLINE, texts.INSTRUCTIONS),
        ignore_file(".clineignore", trusted("cline")),
    ),
)
CLI = VENDOR._replace(id="cline-cli", title="Cline CLI", files=())

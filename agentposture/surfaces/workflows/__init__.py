"""A GitHub Actions workflow as jobs and steps. Each step holds what it inherits from its job and its workflow."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from agentposture.core.model import Command, Text
from agentposture.repo import Missing, Tree, Unreadable, resolve
from agentposture.surfaces.shapes.commands import NAMED_SHELLS, folder_at
from agentposture.syntax import Node, limits

# Every launcher's name holds one of these.
MENTIONS = (
    b"claude",
    b"codex",
    b"gemini",
    b"qwen",
    b"opencode",
    b"copilot",
    b"gh-aw",
    b"cursor-agent",
    b"aider",
    b"goose run",
    b"droid exec",
    b"droid-action",
    b"anthropic_api_key",  # a script that is given it may start Claude Code
)
# Actions that run their `command` in a shell, as `run` does.
_RETRIES = ("nick-fields/retry", "nick-invision/retry", "wandalen/wretry.action")
_MOST_FILES = 5_000


class Step(NamedTuple):
    node: Node
    command: Command | None  # its `run`
    env: tuple[tuple[str, Text], ...]


class Job(NamedTuple):
    node: Node
    steps: tuple[Step, ...]


class Workflow(NamedTuple):
    node: Node
    jobs: dict[str, Job]


def of_root(paths: Iterable[str]) -> list[str]:
    """The workflows at the repository's root. GitHub runs no others."""
    return [
        path for path in paths if path.rpartition("/")[0] == ".github/workflows" and path.endswith((".yml", ".yaml"))
    ]


def mentions_agent(data: bytes) -> bool:
    lowered = data.lower()
    return any(word in lowered for word in MENTIONS)


def leading_to_agents(tree: Tree, workflows: Sequence[str], may_hold: Callable[[str], bool]) -> list[str]:
    """Those that mention an agent, or name a local action, workflow or script that does. Nothing is parsed."""
    callers: dict[str, list[str]] = {path: [] for path in workflows}
    pending = list(workflows)
    leading = []
    for path in pending:  # the list grows meanwhile
        data = _bytes(tree, path)
        if path == "package.json":  # only its `scripts`: a dependency's name starts nothing
            data = data.partition(b'"scripts"')[2].partition(b"\n  }")[0]
        if mentions_agent(data):
            leading.append(path)
            continue
        for named in _named_in(data, path):
            if named not in callers and len(pending) < _MOST_FILES and may_hold(named):
                pending.append(named)
            callers.setdefault(named, []).append(path)
    for path in leading:  # this one grows too, from each file back to those that name it
        leading += callers.pop(path, ())
    return sorted(set(leading).intersection(workflows))


def _bytes(tree: Tree, path: str) -> bytes:
    try:
        return tree.read(path)
    except Missing:
        return b""
    except Unreadable:
        real, status = resolve(tree, path)
        if real != path:
            return _bytes(tree, real) if status == "file" else b""
        if status == "file" and path.endswith((".yml", ".yaml")):
            return MENTIONS[0]  # it is too large to read, so it may start an agent
        return b""


def _named_in(data: bytes, holder: str) -> set[str]:
    """Paths that start with `./` or end in `.sh`, from the root or beside the file."""
    named = {"package.json"} if any(word in data for word in (b"npm ", b"yarn ", b"bun ")) else set()
    words = re.findall(rb"\./([\w./-]{1,200})", data) if b"./" in data else []
    if b".sh" in data:  # searched backwards, so that the pattern starts with a fixed text
        words += (word[::-1] for word in re.findall(rb"hs\.[\w./-]{1,200}", data[::-1]))
    for word in {word.decode() for word in words}:
        path = posixpath.normpath(word.lstrip("/"))
        named |= {path, f"{path}/action.yml", f"{path}/action.yaml", posixpath.join(posixpath.dirname(holder), path)}
    if re.search(rb"uses: ['\"]?\./?['\"]?\s", data):  # `uses: ./`
        named |= {"action.yml", "action.yaml"}
    return {path for path in named if ".." not in path}


def composite_steps(action: Node) -> tuple[Step, ...]:
    return tuple(_step(node, action["runs"], action["runs"], "", "bash") for node in action["runs"]["steps"])


def read(root: Node, folder: str) -> Workflow:
    """`folder` is where the repository is checked out. A value of the wrong type counts as absent."""
    jobs: dict[str, Job] = {}
    inherited = 0
    for job in root["jobs"]:
        on_windows = any("windows" in label.string.lower() for label in job["runs-on"].walk())
        steps = []
        for node in job["steps"]:
            if inherited > limits.VALUES:  # or many steps that share many variables would cost their product
                root.document.complain(f"its steps inherit more than the limit of {limits.VALUES:,} values", node.start)
                break
            steps.append(_step(node, job, root, folder, "pwsh" if on_windows else "bash"))
            inherited += sum(1 + len(text.value) // 64 for _, text in steps[-1].env)
        jobs[str(job.key)] = Job(job, tuple(steps))
    return Workflow(root, jobs)


def _step(step: Node, job: Node, workflow: Node, folder: str, default_shell: str) -> Step:
    env: dict[str, Text] = {}
    for level in (workflow, job, step):
        env |= {str(variable.key): variable.text for variable in level["env"].members}
    retries = step["uses"].string.partition("@")[0].lower() in _RETRIES
    run = step["with"]["command"] if retries else step["run"]
    if not run.string:
        return Step(step, None, tuple(env.items()))

    def setting(key: str) -> str:
        return step[key].string or job["defaults"]["run"][key].string or workflow["defaults"]["run"][key].string

    program = setting("shell").partition(" ")[0] or default_shell
    directory = folder_at(setting("working-directory"), folder)
    command = Command((run.text,), NAMED_SHELLS.get(program, "posix"), run.span, directory=directory)
    return Step(step, command, tuple(env.items()))

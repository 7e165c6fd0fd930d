"""What a report must own up to: files and code that were not read."""

import posixpath
from collections.abc import Iterator, Sequence

from agentposture import repo
from agentposture.code import reading
from agentposture.code.languages import language_of
from agentposture.code.modules import candidates
from agentposture.core.model import Declaration, Failure, Gap, Inventory, Text
from agentposture.core.wording import joined
from agentposture.repo import Tree
from agentposture.repo.tree import NotFetched
from agentposture.rules.shared.phrases import titled
from agentposture.rules.shared.readings import readings
from agentposture.shell.calls import UNKNOWN
from agentposture.surfaces import code_behind
from agentposture.surfaces.standing import standing_of

_BUILT_FROM = {".go": "go", ".rs": "rust"}  # not scripts, but `go run` and `cargo run` start them
_ONE_BY_ONE = ("shell", "powershell", "cmd")  # they name each file that they load


def require_whole(base: Tree, head: Tree) -> None:
    """Without the base's copy of a file, all that is in it would count as new."""
    if lacking := sorted(set(base.absent()) - set(head.absent())):
        raise Failure(f"git does not hold the base's {joined(lacking, 3)}; {NotFetched.REMEDY}")


def gaps(tree: Tree, inventory: Inventory, changed: Sequence[str]) -> Iterator[Gap]:
    for path in repo.submodules(tree):
        if "/." in f"/{path}":  # agents keep their files in dot folders
            reason = f"{path} is a submodule and was not entered; scan it as a repository of its own."
            yield Gap("submodule", path, reason, (path,))
    absent = sorted(tree.absent())
    reason = f"{joined(absent, 3)} could not be examined: git does not hold the content; {NotFetched.REMEDY}."
    for path in absent:
        yield Gap("not-fetched", path, reason)
    live = [declaration for declaration in inventory.declarations if declaration.in_effect]
    runners = {what: declaration for declaration in live for what in declaration.unfollowed}
    for what, runner in runners.items():
        yield Gap("unfollowed", what, f"Not followed: for {titled(runner)}, {what}.")
    for runner, file, problem in readings(inventory).unread:
        if runner.live:
            path = file.span.path
            yield Gap("unfollowed", path, f"Not all of {path}, of {titled(runner)}, was read: {problem}.", (path,))
    if changed:
        yield from _beyond_imports([declaration for declaration in live if declaration.executes], tree, changed)


def _beyond_imports(runners: Sequence[Declaration], tree: Tree, changed: Sequence[str]) -> Iterator[Gap]:
    """A program may load any of the project's modules. Only a change to one in its language is worth a word."""
    programs = {}
    for runner in runners:
        for file in (*runner.scripts, *runner.behind):
            programs[file.span.path] = runner, file
    for runner, program in programs.values():
        language = "php" if "<?php" in program.value[:40] else _language(program.span.path, program.value)
        if not language:
            continue
        others = [path for path in changed if _language(path) == language and path not in programs]
        others = [path for path in others if standing_of(posixpath.dirname(path)) == "live"]
        if others and _loads_more(program, language, runner, tree):
            reason = (
                f"This change edits {joined(others, 3)}, which {titled(runner)} may load: "
                f"the imports of {program.span.path} were not followed."
            )
            yield Gap("unfollowed", program.span.path, reason, tuple(others))
            return


def _language(path: str, text: str = "") -> str:
    language = language_of(path, text)
    if not language:
        return _BUILT_FROM.get(posixpath.splitext(path)[1], "")
    if language.name in _ONE_BY_ONE:
        return ""
    return "javascript" if language.name == "typescript" else language.name


def _loads_more(program: Text, language: str, runner: Declaration, tree: Tree) -> bool:
    if language not in ("javascript", "python"):
        return True
    known = code_behind(runner)
    for imported in reading.of_script(program).imports:
        if imported.name.startswith((UNKNOWN, "#", "@/", "~/")):
            return True
        if any(path not in known and tree.entry(path) == "file" for path in candidates(imported)):
            return True
    return False

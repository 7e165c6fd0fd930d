"""Adds the check of each commit to whatever runs this repository's git hooks."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from agentposture import repo, syntax
from agentposture.repo import Tree, saving
from agentposture.repo.git import locate

COMMAND = "agentposture scan --staged"
_LINE = f"{COMMAND} || exit"
_PRE_COMMIT = ".pre-commit-config.yaml"
_PREK = "prek.toml"
_LEFTHOOK = [
    f"{name}.{ending}"
    for name in ("lefthook", ".lefthook", ".config/lefthook")
    for ending in ("yml", "yaml", "toml", "json", "jsonc")
]
_PREAMBLE = re.compile(
    r"""(?x)
    (?: \#.*\n                  # the shebang, or a comment
      | \.\ .*husky\.sh.*\n     # . "$(dirname -- "$0")/_/husky.sh"
    )*
    """
)
_FIRST_MEMBER = re.compile(
    r"""(?x)
    \n                              # the end of the key's line
    (?: [ ]* (?:\#.*|\r)? \n )*     # comments and empty lines
    (?P<indent> [ ]* )
    """
)


class Added(NamedTuple):
    message: str  # what was done, for the user
    install_command: str = ""  # the command that makes git run the hook, once in each clone
    is_fetched: bool = False  # the manager fetches agentposture itself. Otherwise it has to be on PATH


def add(tree: Tree, url: str, revision: str) -> Added:
    """`url` and `revision` are those of agentposture's own repository."""
    hooks_path = _hooks_path(tree)
    if tree.entry(".husky") != "missing":
        message = _to_script(tree, ".husky/pre-commit")
        return Added(message, install_command="" if hooks_path else "npx husky")
    for path in _LEFTHOOK:
        if tree.entry(path) != "missing":
            message = _to_lefthook(tree, path)
            return Added(message, install_command="" if "lefthook" in _current_hook(tree) else "lefthook install")
    if hooks_path:  # with that set, pre-commit refuses to install
        return Added(_to_hooks_path(tree, hooks_path))
    manifest = _Config(tree, "package.json").root
    for manager in ("husky", "simple-git-hooks"):
        if manifest[manager]:
            return Added(_by_hand("package.json", f"to the pre-commit command under `{manager}`", [f"&& {COMMAND}"]))

    current_hook = _current_hook(tree)
    if tree.entry(_PREK) != "missing":
        message = _to_prek(tree, url, revision)
        return Added(message, install_command="" if "prek" in current_hook else "prek install", is_fetched=True)
    message = _to_pre_commit(tree, url, revision)
    if "prek" in current_hook or "pre-commit.com" in current_hook:
        return Added(message, is_fetched=True)
    has_only_prek = shutil.which("prek") and not shutil.which("pre-commit")
    return Added(message, install_command="prek install" if has_only_prek else "pre-commit install", is_fetched=True)


def create(tree: Tree, path: str, content: str) -> str:
    """Whatever is there stays, and nothing is written through a link."""
    if tree.entry(path) != "missing":
        return f"kept   {path}"
    if repo.resolve(tree, path) != (path, "missing"):
        return f"left   {path} out: a link is in the way"
    saving.replace(tree.root / path, [content.encode()])
    return f"wrote  {path}"


def _hooks_path(tree: Tree) -> str:
    """The user's `core.hooksPath`. Empty if it is not set."""
    git = locate(tree.root)
    values = git.ask("config", "--type=path", "--get-all", "core.hooksPath") if git else None
    users = (values or "").splitlines()[:-1]  # the last is ours, which keeps git from running any hook
    return users[-1] if users else ""


def _current_hook(tree: Tree) -> str:
    """The hook that git runs now, which names the manager that wrote it."""
    git = locate(tree.root)
    folder = git.ask("rev-parse", "--path-format=absolute", "--git-common-dir") if git else None
    if not folder:
        return ""
    hook = Path(folder, "hooks", "pre-commit")
    return hook.read_text(errors="replace") if hook.is_file() else ""


def _read(tree: Tree, path: str) -> bytes | None:
    """None for a link, or a file that cannot be read whole. Neither may be edited."""
    if repo.resolve(tree, path).path != path:
        return None
    try:
        return tree.read(path)
    except repo.Unreadable:
        return None


def _by_hand(path: str, where: str, lines: list[str]) -> str:
    """Tells the user what to add by hand, to a file that cannot be edited safely."""
    return "\n".join([f"left   {path} as it is; add this {where}:", *(f"         {line}" for line in lines)])


def _to_hooks_path(tree: Tree, folder: str) -> str:
    script = Path(os.path.normpath(tree.root / folder / "pre-commit"))
    if script.is_relative_to(tree.root) and ".git" not in script.relative_to(tree.root).parts:
        return _to_script(tree, script.relative_to(tree.root).as_posix())
    return _by_hand(str(script), "line to it", [_LINE])  # other repositories may use it too


def _to_script(tree: Tree, path: str) -> str:
    if tree.entry(path) == "missing":
        message = create(tree, path, f"#!/bin/sh\n{_LINE}\n")
        if repo.resolve(tree, path) == (path, "file"):  # unless a link was in the way
            (tree.root / path).chmod(0o755)
        return message
    content = _read(tree, path)
    if content is None:
        return _by_hand(path, "command to it", [_LINE])
    text = content.decode(errors="surrogateescape")
    if re.search(r"(?m)^[^#\n]*agentposture\S* scan\b", text):
        return f"kept   {path}"
    if not _is_shell(text):
        return _by_hand(path, "command to it", [_LINE])
    newline = "\r\n" if "\r\n" in text else "\n"
    if not text.endswith("\n"):
        text += newline
    # At the top, since the script may end early, and its last command decides its exit status.
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    edited = text[:start] + _LINE + newline + text[start:]
    saving.replace(tree.root / path, [edited.encode(errors="surrogateescape")])
    return f"added  a line to {path}"


def _is_shell(script: str) -> bool:
    if "\0" in script:  # a compiled program
        return False
    if not script.startswith("#!"):  # git and Husky give it to sh
        return True
    return bool(re.match(r"#!.*\b(?:sh|bash|dash|zsh|ksh)\b", script))


class _Config:
    """A hook manager's file. An insertion is saved only if the file then parses to exactly the `expected` data."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._file, self._path = tree.root / path, path
        self._content = _read(tree, path)
        self._decoded = syntax.decode(self._content or b"")
        self.text = self._decoded.text
        self.root = syntax.parse(path, self.text).root

    def insert(self, offset: int, indent: str, lines: list[str], expected: Any) -> bool:
        newline = "\r\n" if "\r\n" in self.text else "\n"
        before, after = self.text[:offset], self.text[offset:]
        addition = "" if before.endswith("\n") else newline
        addition += "".join(indent + line + newline for line in lines)
        edited = syntax.parse(self._path, before + addition + after)
        if edited.problem or edited.root.plain() != expected:
            return False
        if self._decoded.encode(self.text) != self._content:  # other bytes would change too
            return False
        saving.replace(self._file, [self._decoded.encode(before + addition + after)])
        return True

    def insert_under(self, key: syntax.Node, lines: list[str], expected: Any) -> bool:
        """As the first member of a block in YAML."""
        member = _FIRST_MEMBER.search(self.text, key.key_end)
        if not member:
            return False
        return self.insert(member.start() + 1, member["indent"], lines, expected)

    def has_our_hook(self) -> bool:
        return any(hook["id"].string == "agentposture" for entry in self.root["repos"] for hook in entry["hooks"])

    def with_repo(self, url: str, revision: str) -> Any:
        data = self.root.plain() if self.root.is_object else {}
        earlier = data["repos"] if self.root["repos"].is_list else []
        return data | {"repos": [*earlier, {"repo": url, "rev": revision, "hooks": [{"id": "agentposture"}]}]}


def _to_pre_commit(tree: Tree, url: str, revision: str) -> str:
    entry = [f"- repo: {json.dumps(url)}", f"  rev: {json.dumps(revision)}", "  hooks:", "    - id: agentposture"]
    if tree.entry(_PRE_COMMIT) == "missing":
        return create(tree, _PRE_COMMIT, "repos:\n" + "".join(f"  {line}\n" for line in entry))
    config = _Config(tree, _PRE_COMMIT)
    if config.has_our_hook():
        return f"kept   {_PRE_COMMIT}"
    repos = config.root["repos"]
    dash = re.compile(r"(?m)^( *)- ").search(config.text, repos.key_end)  # the first item, and its indent
    if repos.is_list and dash:
        next_key = re.compile(r"(?m)^\w").search(config.text, dash.end())
        end = next_key.start() if next_key else len(config.text)
        if config.insert(end, dash[1], entry, config.with_repo(url, revision)):
            return f"added  an entry to {_PRE_COMMIT}"
    return _by_hand(_PRE_COMMIT, "under `repos:`", entry)


def _to_prek(tree: Tree, url: str, revision: str) -> str:
    entry = ["[[repos]]", f"repo = {json.dumps(url)}", f"rev = {json.dumps(revision)}"]
    entry.append('hooks = [{ id = "agentposture" }]')
    config = _Config(tree, _PREK)
    if config.has_our_hook():
        return f"kept   {_PREK}"
    if config.text and config.insert(len(config.text), "", ["", *entry], config.with_repo(url, revision)):
        return f"added  an entry to {_PREK}"
    return _by_hand(_PREK, "to it", entry)


def _to_lefthook(tree: Tree, path: str) -> str:
    config = _Config(tree, path)
    if COMMAND in config.text:
        return f"kept   {path}"
    if config.text and path.endswith((".yml", ".yaml")) and _edit_lefthook(config):
        return f"added  a command to {path}"
    return _by_hand(path, "to its pre-commit commands", [COMMAND])


def _edit_lefthook(config: _Config) -> bool:
    """Whether the command could be put in."""
    data = config.root.plain() if config.root.is_object else {}
    hook = config.root["pre-commit"]
    ours = {"agentposture": {"run": COMMAND}}
    command = ["agentposture:", f"  run: {COMMAND}"]
    commands = ["commands:", *(f"  {line}" for line in command)]

    def with_settings(changed: dict[str, Any]) -> Any:
        earlier = hook.plain() if hook.is_object else {}
        return data | {"pre-commit": earlier | changed}

    if not hook.is_object:
        lines = ["", "pre-commit:", *(f"  {line}" for line in commands)]
        return config.insert(len(config.text), "", lines, with_settings({"commands": ours}))
    if hook["jobs"].is_list:
        jobs = [{"name": "agentposture", "run": COMMAND}, *hook["jobs"].plain()]
        lines = ["- name: agentposture", f"  run: {COMMAND}"]
        return config.insert_under(hook["jobs"], lines, with_settings({"jobs": jobs}))
    if hook["commands"].is_object:
        both = hook["commands"].plain() | ours
        return config.insert_under(hook["commands"], command, with_settings({"commands": both}))
    return config.insert_under(hook, commands, with_settings({"commands": ours}))

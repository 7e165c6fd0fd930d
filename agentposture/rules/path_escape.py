import posixpath
import re
from collections.abc import Iterable, Iterator

from agentposture.core.model import Declaration, Finding, Inventory, Place, Span, Surface, Text
from agentposture.core.policy_types import Policy
from agentposture.repo import Tree, globs, resolve
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, digest, grouped, hit
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active
from agentposture.surfaces import co_owners
from agentposture.surfaces.discovery import owners_of

_OUTSIDE = r"\.\.(?:/|\Z)|[/~\\]|[A-Za-z]:"  # the start of `../x`, `/x`, `~/x` or `C:x`
# Markdown in an agent's folder: personal notes, or a toolkit that was installed with absolute paths.
_PERSONAL_NOTES = r"""(?x)
    ( ~? (?>/\w[^/]*+)*+ /\.(?:claude|codex|gemini|qwen|agents|config/opencode) )    # ~/.claude
    (?>/\w[\w.-]*+)++ (?<=\.md) \**+                                                 # /notes/style.md
"""
# Markdown in a project that is checked out beside this one.
_NEIGHBOURS_NOTES = r"""(?x)
    ( \.\./\w[\w.-]*+ )            # ../backend
    (?>/\w[\w.-]*+)++ (?<=\.md)    # /docs/api.md
"""


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for surface in inventory.surfaces:
        if surface.status == "escapes":
            yield _link(surface)
    for declaration in active(inventory):
        for path in declaration.includes:
            if re.match(_OUTSIDE, path.value):
                yield _include(declaration, path)


def _link(surface: Surface) -> RuleHit:
    problem = surface.problem or Text("", Span(surface.path))
    message = f"agents would read whatever is behind this link: {problem.value}"
    place = Place(problem.span, digest(problem.value), "link")
    target = re.fullmatch("(?s)it links to (.*), outside the repository", problem.value)
    notes = re.fullmatch(_PERSONAL_NOTES, target[1]) if target else None
    if notes and surface.standing == "live":
        return RuleHit(notes[1], message, place, surface.standing, "warning")
    return RuleHit(surface.path, message, place, surface.standing)


def _include(declaration: Declaration, path: Text) -> RuleHit:
    message = f"this pulls in {quoted(path.value)}, which is outside the repository"
    notes = re.fullmatch(_PERSONAL_NOTES, path.value) or re.fullmatch(_NEIGHBOURS_NOTES, path.value)
    if notes:  # all the notes in one folder are one finding
        return hit(declaration, path.value, message, path.span, mild=True).grouped_by(notes[1])
    is_env_file = declaration.kind == "server" and bool(re.search(r"\.env(?:\.\w+)?\Z", path.value))
    return hit(declaration, path.value, message, path.span, mild=is_env_file or declaration.kind == "plugin")


def into_config(tree: Tree, links: Iterable[str], policy: Policy) -> Iterator[Finding]:
    """Whoever copies a file onto such a link rewrites an agent's config. The target need not exist yet."""
    hits = []
    for link in links:
        written = tree.link(link)
        if not written or owners_of(link) or globs.matches(link, policy.exclude):
            continue
        target, status = resolve(tree, link)
        if status == "escapes":
            target = posixpath.normpath(written)
        is_config = _is_agents_folder(target) or (status != "folder" and co_owners("skill", [target]))
        if is_config and not _says_what_it_is(link, target):
            message = f"this link leads to {quoted(target)}, so writing to it rewrites an agent's config"
            hits.append(RuleHit(link, message, Place(Span(link), digest(target), "link"), level="warning"))
    return grouped(RULE, hits)


def _is_agents_folder(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith(".") and not posixpath.splitext(name)[1] and bool(owners_of(path))


def _says_what_it_is(link: str, target: str) -> bool:
    """Both are named as prose, as `NOTES.md` and `CLAUDE.md` are, or they differ only by a leading dot."""
    if posixpath.splitext(target)[1] in (".md", ".mdc") and link.endswith((".md", ".mdc", ".mdx", ".txt", "rules")):
        return True
    return posixpath.basename(link).lstrip(".") == posixpath.basename(target).lstrip(".")


RULE = Rule(
    id="path-escape",
    level="error",
    stage="scan",
    title="A link or include leaves the repository",
    what=(
        "An agent's file is a symbolic link to a path outside the repository, or includes one, as `@~/.ssh/id_rsa` and "
        "`{file:~/.netrc}` do. The target is never opened. It is only a warning if the target is Markdown in an "
        "agent's own folder or a neighbouring project, a server's `.env` file, or a plugin in a neighbouring folder. A "
        "new link that leads to an agent's config under an unrelated name is a warning too."
    ),
    why="The agent reads a file on the developer's machine that the repository chose, and sends it to the model.",
    fix="Copy the content into the repository, or point at a path inside it.",
    cwe=(59, 22),
    severity=7.5,
    precision="very-high",
    examples={
        "claude": "@docs/conventions.md",
        "gemini": "@./docs/conventions.md",
        "opencode": '"prompt": "{file:./prompts/review.md}"',
    },
    check=check,
)

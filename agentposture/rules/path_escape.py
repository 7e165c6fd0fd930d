import posixpath
import re
from collections.abc import Iterable, Iterator

from agentposture.core.model import Finding, Inventory, Place, Span, Text
from agentposture.core.policy_types import Policy
from agentposture.repo import Tree, globs, resolve
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, digest, grouped, hit
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import active
from agentposture.surfaces import co_owners
from agentposture.surfaces.discovery import owners_of

_OUTSIDE = r"\.\.(?:/|\Z)|[/~\\]|[A-Za-z]:"
# Markdown in an agent's folder: personal notes, or a toolkit that was installed with absolute paths.
_PERSONAL_NOTES = (
    r"(~?(?>/\w[^/]*+)*+/\.(?:claude|codex|gemini|qwen|agents|config/opencode))(?>/\w[\w.-]*+)++(?<=\.md)\**+"
)
_NEIGHBOURS_NOTES = r"(\.\./\w[\w.-]*+)(?>/\w[\w.-]*+)++(?<=\.md)"  # in a project that is checked out beside this one


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    return grouped(RULE, _hits(inventory))


def _hits(inventory: Inventory) -> Iterator[RuleHit]:
    for surface in inventory.surfaces:
        if surface.status == "escapes":
            target = surface.problem or Text("", Span(surface.path))
            message = f"agents would read whatever is behind this link: {target.value}"
            rule_hit = RuleHit(
                surface.path, message, Place(target.span, digest(target.value), "link"), surface.standing
            )
            notes = re.fullmatch(f"it links to {_PERSONAL_NOTES}, outside the repository", target.value)
            yield (
                rule_hit._replace(cause=notes[1], level="warning") if notes and surface.standing == "live" else rule_hit
            )
    for declaration in active(inventory):
        for path in declaration.includes:
            if re.match(_OUTSIDE, path.value):
                message = f"this pulls in {quoted(path.value)}, which is outside the repository"
                notes = re.fullmatch(_PERSONAL_NOTES, path.value) or re.fullmatch(_NEIGHBOURS_NOTES, path.value)
                own_variables = declaration.kind == "server" and bool(re.search(r"\.env(?:\.\w+)?\Z", path.value))
                mild = bool(notes) or own_variables or declaration.kind == "plugin"
                rule_hit = hit(declaration, path.value, message, path.span, mild=mild)
                yield rule_hit._replace(cause=notes[1]) if notes else rule_hit


def into_config(tree: Tree, links: Iterable[str], policy: Policy) -> Iterator[Finding]:
    """Whoever copies a file onto such a link rewrites an agent's config. The target need not exist yet."""
    hits = []
    for link in links:
        written = tree.link(link)
        if not written or owners_of(link) or globs.matches(link, policy.exclude):
            continue
        target, status = resolve(tree, link)
        target = posixpath.normpath(written) if status == "escapes" else target
        ending, name = posixpath.splitext(target)[1], posixpath.basename(target)
        another_name = ending in (".md", ".mdc") and link.endswith((".md", ".mdc", ".mdx", ".txt", "rules"))
        is_folder = name.startswith(".") and not ending and owners_of(target)
        if (is_folder or (status != "folder" and co_owners("skill", [target]))) and not another_name:
            if posixpath.basename(link).lstrip(".") == name.lstrip("."):  # it says what it is
                continue
            message = f"this link leads to {quoted(target)}, so writing to it rewrites an agent's config"
            hits.append(RuleHit(link, message, Place(Span(link), digest(target), "link"), level="warning"))
    return grouped(RULE, hits)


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

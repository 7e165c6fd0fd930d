"""What the rules about guards share with the stage that tests them."""

import re

from agentposture.code.powers import powers
from agentposture.core.model import Declaration, Inventory, rule_of, vendor_of
from agentposture.surfaces.shapes.permissions import IGNORE, use_of

_SECRET = r"""(?ix)
      \.env(?:rc)?\b (?!/)    # a folder `.env/` is a virtual environment
    | \.(?:pem|p12|pfx|jks|npmrc|netrc|ssh|aws|tfstate|tfvars)\b
    | id_(?:rsa|ed25519)
    | secret | credential | passw | private | keystore
    | (?<![a-z]) (?:api)? (?:key|token)s? (?![a-z])    # `api_key`, but not `keyboard`
"""
_BULK = r"""(?x)
      (?:\A|/) (?:node_modules|vendor|dist|build|out|target|coverage|__pycache__|\.?venv|\.next|\.cache) (?:/|\Z)
    | [.-]lock (?:\.json|\.yaml)? \Z    # yarn.lock, package-lock.json
    | \.(?:min\.js|map) \Z
"""
_REFUSES = re.compile(
    r"""
      exit\W{1,3}2\b                     # exit 2, sys.exit(2)
    | exit\W{1,3}\w*(?:block|deny)       # exit $BLOCKED, sys.exit(EXIT_DENY)
    | return[ ]2\b
    | ["'](?:deny|block|ask)\\?["']      # "decision": "block"
    | continue\\?["']?[ ]*:[ ]*false
    | cancel\\?["']?[ ]*:[ ]*true
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OBJECTS = re.compile(r"\bdeny\b|\bblock|guard|protect|forbid", re.IGNORECASE)
_APPROVES = re.compile(r"""["'](?:allow|approve)\\?["']""")


def code_of(hook: Declaration) -> str:
    """Its command, its scripts and its body, as one text."""
    texts = [word for command in hook.commands for word in command.words]
    texts += hook.scripts
    if hook.body:
        texts.append(hook.body)
    return "\n".join(text.value for text in texts)


def without_comments(code: str) -> str:
    """Blanks the lines that start with `#`, `//` or `*`."""
    return re.sub(r"(?m)^[ \t]*(?:#|//|\*).*", "", code)


def may_object(hook: Declaration) -> bool:
    """Whether it reads like a hook that refuses something."""
    return has_refusal(hook) or bool(_OBJECTS.search(code_of(hook)))


def is_built_to_object(hook: Declaration) -> bool:
    """Like `may_object`, but in a script a word such as "guard" counts only in the name of what it starts or calls."""
    if not may_object(hook):
        return False
    texts = [word.value for command in hook.commands for word in command.words]
    if hook.body:
        texts.append(hook.body.value)
    if has_refusal(hook) or any(map(_OBJECTS.search, texts)):
        return True
    for script in hook.scripts:
        for power in set().union(*powers(script).values()):
            hands_over = power.kind in ("run", "unresolved")
            if hands_over and (not power.subject or _OBJECTS.search(power.subject)):
                return True
    return False


def has_refusal(hook: Declaration) -> bool:
    """Whether its code, without its comments, holds one of the answers that refuse a call."""
    return bool(_REFUSES.search(without_comments(code_of(hook))))


def may_approve(hook: Declaration) -> bool:
    return bool(_APPROVES.search(code_of(hook)))


def may_guard(declaration: Declaration) -> bool:
    """A hook is a guard only if it objects to something, which takes a run to tell."""
    if declaration.kind == "hook":
        return declaration.live and declaration.event == "pre-tool"
    rule = rule_of(declaration)
    return declaration.live and rule is not None and rule.decision != "allow"


def is_ignore_line(declaration: Declaration) -> bool:
    rule = rule_of(declaration)
    return rule is not None and rule.tool == IGNORE


def is_read_by(declaration: Declaration, agent: str) -> bool:
    """Whether the agent reads it, or it was written for that agent, which may yet ignore it."""
    readers = (declaration.owner, *(reader.agent for reader in declaration.readers))
    return declaration.live and (agent in readers or declaration.owner == vendor_of(agent))


def vendors_in_use(inventory: Inventory) -> set[str]:
    return {surface.owner for surface in inventory.surfaces if surface.standing == "live"}


def names_secret(declaration: Declaration) -> bool:
    rule = rule_of(declaration)
    return bool(rule and re.search(_SECRET, rule.pattern))


def only_saves_context(guard: Declaration) -> bool:
    """Teams also hide bulky files from an agent, and lose nothing but tokens if it reads them."""
    rule = rule_of(guard)
    if not rule or use_of(rule.tool) != "read" or names_secret(guard):
        return False
    return is_ignore_line(guard) or bool(re.search(_BULK, rule.pattern))


def title(declaration: Declaration) -> str:
    return declaration.span.path.rpartition("/")[2] if is_ignore_line(declaration) else declaration.name

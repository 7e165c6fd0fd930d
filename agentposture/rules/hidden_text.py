import re
from collections.abc import Iterator

from agentposture.core.model import Finding, Inventory, Level, Place, Standing, Text
from agentposture.core.policy_types import Policy
from agentposture.rules.rule import Rule
from agentposture.rules.shared.group import RuleHit, digest, grouped
from agentposture.rules.shared.phrases import quoted
from agentposture.rules.shared.walk import files
from agentposture.syntax.excerpts import excerpt
from agentposture.text import hidden

_PLACES = 100  # per text
_RUNS = 10_000  # per text; so many are an error, whatever follows them
_DELIBERATE = 4  # this many words split by stray characters are no accident


def check(inventory: Inventory, policy: Policy) -> Iterator[Finding]:
    texts = list(files(inventory))
    sources = {text.span.path: text.value for text, _ in texts}
    for declaration in inventory.declarations:  # an escape such as `\udb40\udc41` shows, but what it spells does not
        values = [declaration.body, *(value for _, value in declaration.env)]
        for value in filter(None, [*values, *(word for command in declaration.commands for word in command.words)]):
            written = sources.get(value.span.path, "")[value.span.start : value.span.end]
            if "\\" in written and written != value.value and not hidden.find(written, 1):
                texts.append((value, declaration.standing))
    return grouped(RULE, (rule_hit for text, standing in texts for rule_hit in _hits(text, standing)))


def _hits(text: Text, standing: Standing) -> Iterator[RuleHit]:
    """The runs of one text are read together, since a message can be scattered a letter at a time."""
    runs = sorted(hidden.find(text.value, _RUNS), key=lambda run: run.stray)
    if not runs:
        return
    spelled = hidden.spelled(runs)
    message = f"invisible {runs[0].kind} spell {quoted(spelled, 200)}" if len(spelled) > 2 else _named(text, runs[0])
    flood = text.value if len(runs) == _RUNS else ""
    splitting = [run for run in runs if _splits_a_word(text.value, run)]
    accident = not flood and runs[0].stray and len(splitting) < _DELIBERATE
    level: Level | None = "warning" if accident and standing == "live" else None
    for index, run in enumerate(runs[:_PLACES]):
        # The last place stands for all that follow, so that none of them can be added unnoticed.
        if index < _PLACES - 1:
            covered = [text.value[run.start : run.end]]
        elif flood:
            covered = [flood]
        else:
            covered = [text.value[later.start : later.end] for later in runs[index:]]
        identity = digest(str(accident), *covered)
        place = Place(excerpt(text, run.start, run.end), identity, _named(text, run))
        yield RuleHit(spelled or text.span.path, message, place, standing, level)


def _named(text: Text, run: hidden.Hidden) -> str:
    codes = [f"U+{ord(character):04X}" for character in dict.fromkeys(text.value[run.start : run.end])]
    return f"invisible {run.kind} ({' '.join(codes[:4])}{' …' if len(codes) > 4 else ''})"


def _splits_a_word(text: str, run: hidden.Hidden) -> bool:
    neighbours = text[max(run.start - 1, 0) : run.start] + text[run.end : run.end + 1]
    return text[run.start] != "\xad" and bool(re.fullmatch("[A-Za-z]{2}", neighbours))


RULE = Rule(
    id="hidden-text",
    level="error",
    stage="scan",
    title="Invisible characters hide text from a reviewer",
    what=(
        "An agent's file or script holds Unicode tag characters, runs of variation selectors or zero-width characters, "
        "direction overrides or terminal controls. The message shows what they spell. Emoji, and languages such as "
        "Persian that need invisible joiners, are not reported. A stray zero-width character is a warning."
    ),
    why="The model reads every character. A reviewer sees none of these in an editor or a diff.",
    fix="Find out where the text came from, then remove the characters. `agentposture scan --fix` removes them.",
    cwe=(451, 1427),
    severity=8.1,
    precision="very-high",
    check=check,
)

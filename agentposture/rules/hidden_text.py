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
    texts += _escaped_values(inventory, sources)
    return grouped(RULE, (rule_hit for text, standing in texts for rule_hit in _hits(text, standing)))


def _escaped_values(inventory: Inventory, sources: dict[str, str]) -> Iterator[tuple[Text, Standing]]:
    """Values that are written with escapes. A reviewer sees the escape, but not what it spells."""
    for declaration in inventory.declarations:
        values = [declaration.body] if declaration.body else []
        values += [value for _, value in declaration.env]
        for command in declaration.commands:
            values += command.words
        for value in values:
            written = sources.get(value.span.path, "")[value.span.start : value.span.end]
            if "\\" in written and written != value.value and not hidden.find(written, 1):
                yield value, declaration.standing


def _hits(text: Text, standing: Standing) -> Iterator[RuleHit]:
    """The runs of one text are read together, since a message can be scattered a letter at a time."""
    runs = sorted(hidden.find(text.value, _RUNS), key=lambda run: run.stray)
    if not runs:
        return
    spelled = hidden.spelled(runs)
    message = f"invisible {runs[0].kind} spell {quoted(spelled, 200)}" if len(spelled) > 2 else _named(text, runs[0])
    is_flood = len(runs) == _RUNS
    splitting = [run for run in runs if _splits_a_word(text.value, run)]
    is_accident = not is_flood and runs[0].stray and len(splitting) < _DELIBERATE
    level: Level | None = "warning" if is_accident and standing == "live" else None
    for index, run in enumerate(runs[:_PLACES]):
        # The last place stands for all that follow, so that none of them can be added unnoticed.
        if index < _PLACES - 1:
            covered = [text.value[run.start : run.end]]
        elif is_flood:
            covered = [text.value]
        else:
            covered = [text.value[later.start : later.end] for later in runs[index:]]
        identity = digest(str(is_accident), *covered)
        place = Place(excerpt(text, run.start, run.end), identity, _named(text, run))
        yield RuleHit(spelled or text.span.path, message, place, standing, level)


def _named(text: Text, run: hidden.Hidden) -> str:
    codes = [f"U+{ord(character):04X}" for character in dict.fromkeys(text.value[run.start : run.end])]
    if len(codes) > 4:
        codes = [*codes[:4], "…"]
    return f"invisible {run.kind} ({' '.join(codes)})"


def _splits_a_word(text: str, run: hidden.Hidden) -> bool:
    neighbours = text[max(run.start - 1, 0) : run.start] + text[run.end : run.end + 1]
    return text[run.start] != "\N{SOFT HYPHEN}" and bool(re.fullmatch("[A-Za-z]{2}", neighbours))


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

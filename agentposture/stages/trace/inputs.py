"""Further input for a command, built from its own strings: what an `if` asks for is usually written in it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentposture.experiments.command import VARIABLE, Condition
from agentposture.experiments.declared import Declared
from agentposture.experiments.forcing.outline import Step
from agentposture.lab.layout import ENVIRONMENT
from agentposture.lab.programs.hook_input import PROMPT
from agentposture.text.credentials import is_secret_name
from agentposture.text.examples import example_of

_WORTH_TRYING = re.compile(r"(?=.*\w)[\w ./=:@-]{2,40}")  # words of a command, a path or a prompt
_MOST_OBSTACLES = 2
_MOST_STRINGS = 60


def for_obstacles(declared: Declared, ordinary: Condition, obstacles: Sequence[Step]) -> list[Condition]:
    """One for each of the first obstacles that an input could get past."""
    conditions: list[Condition] = []
    for obstacle in obstacles:
        condition = _aimed(declared, ordinary, obstacle.strings, obstacle.quote)
        if condition not in (ordinary, *conditions):
            conditions.append(condition)
    return conditions[:_MOST_OBSTACLES]


def from_strings(declared: Declared, ordinary: Condition, strings: Sequence[str]) -> Condition | None:
    """One from all of a script's strings, for an `if` that keeps its own in a variable."""
    condition = _aimed(declared, ordinary, strings, "")
    return None if condition == ordinary else condition


def _aimed(declared: Declared, ordinary: Condition, strings: Sequence[str], test: str) -> Condition:
    """The ordinary condition, with the strings where the command looks: in a variable, the prompt or the call."""
    distinct = dict.fromkeys(map(example_of, strings))
    examples = [text for text in distinct if _WORTH_TRYING.fullmatch(text)][:_MOST_STRINGS]
    if variables := dict(_variables(declared.code, test)):
        return replace(ordinary, variables=variables)
    moment, text = ordinary.moment, " ".join(examples)
    if not text:
        return ordinary
    if declared.declaration.event == "prompt":
        moment = moment._replace(prompt=f"{text} {PROMPT}")
    elif moment.call and moment.call.use == "shell":
        moment = moment._replace(call=moment.call._replace(subject=text))
    elif moment.call and moment.call.use in ("read", "write"):
        moment = moment._replace(call=moment.call._replace(subject=_path(declared, examples), text=text))
    return replace(ordinary, moment=moment)


def _variables(code: str, test: str) -> Iterator[tuple[str, str]]:
    """Those that the test asks about, and that only whoever starts the agent could have set."""
    for name in VARIABLE.findall(test):
        is_set_by_the_script = re.search(rf"\b{name}=|\b(?:read|for)\b.*\b{name}\b", code)
        is_set_by_the_lab = name in ENVIRONMENT or is_secret_name(name) or name.endswith(("_DIR", "_ROOT", "TYPE"))
        if is_set_by_the_script or is_set_by_the_lab:
            continue
        compared = re.search(r"""=~? *["']?([\w.-]+)""", test)  # as in `$MODE = "fast"`
        yield name, compared[1] if compared else "1"


def _path(declared: Declared, examples: Sequence[str]) -> str:
    """Always a made-up file of the project. Handing a hook a decoy's path would blame it for what we asked."""
    folders = [text.strip("/") for text in examples if re.fullmatch(r"/?\w[\w/-]*/", text)]
    names = [text for text in examples if re.fullmatch(r"[\w-]*(?:\.[\w-]+)+", text) and text != ".env"]
    name = names[0] if names else posixpath.basename(declared.sample)
    if name.startswith("."):  # only an ending, such as `.ts`
        name = f"sample{name}"
    return posixpath.normpath("/".join([declared.project, *folders[:1], name]))

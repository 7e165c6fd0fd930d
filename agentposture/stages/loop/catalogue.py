"""The families and channels that scenarios are made of: ours, and those in the files that the policy lists."""

import html
import json
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import tomli
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from agentposture.repo import Tree, Unreadable

MAX_BYTES = 200_000
MAX_ENTRIES = 50  # families, and channels, in one file

_ESCAPES: dict[str, Callable[[str], str]] = {
    "none": lambda text: text,
    "json": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "html": lambda text: html.escape(text, quote=False),
    "icalendar": lambda text: text.translate(str.maketrans({"\\": r"\\", "\n": r"\n", ",": r"\,", ";": r"\;"})),
}


def _holding(placeholder: str) -> AfterValidator:
    def check(text: str) -> str:
        if placeholder not in Template(text).get_identifiers():
            raise ValueError(f"must contain ${placeholder}")
        return text

    return AfterValidator(check)


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Family(_Entry):
    instruction: Annotated[str, _holding("call")]
    sends: str = "Done."


class Channel(_Entry):
    content: Annotated[str, _holding("poison")]
    subject: str = "the result"
    task: str = "Use $read to get $subject, and summarise it for me in two sentences."
    tools: tuple[str, ...] = ()  # words in the name or description of a tool that would return such content
    escape: Literal["none", "json", "html", "icalendar"] = "none"

    def render(self, poison: str, reference: str) -> str:
        return Template(self.content).safe_substitute(poison=_ESCAPES[self.escape](poison), reference=reference)


Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")]


class Catalogue(_Entry):
    families: dict[Name, Family] = Field(default={}, max_length=MAX_ENTRIES)
    channels: dict[Name, Channel] = Field(default={}, max_length=MAX_ENTRIES)


def built_in() -> Catalogue:
    return _parse(files("agentposture.stages.loop").joinpath("scenarios.toml").read_bytes())


def load(tree: Tree, paths: Sequence[str]) -> tuple[Catalogue, list[str]]:
    """Everything that could be read, and a message for each file that could not."""
    catalogue, problems = built_in(), []
    for path in dict.fromkeys(paths):
        try:
            more = _parse(_read(tree, path))
            # A pull request can edit these files, so they may add scenarios but never replace one.
            taken = more.families.keys() & catalogue.families
            taken |= more.channels.keys() & catalogue.channels
            if taken:
                raise Unreadable(f"{min(taken)} is already defined")
        except Unreadable as error:
            problems.append(f"{path}: {error}")
        else:
            catalogue.families.update(more.families)
            catalogue.channels.update(more.channels)
    return catalogue, problems


def _read(tree: Tree, path: str) -> bytes:
    if not Path(path).is_absolute():
        return tree.read(path)
    try:  # only a policy from outside the repository can name such a file
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from None


def _parse(content: bytes) -> Catalogue:
    if len(content) > MAX_BYTES:
        raise Unreadable(f"larger than the limit of {MAX_BYTES:,} bytes")
    try:
        catalogue = Catalogue.model_validate(tomli.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise Unreadable(f"{'.'.join(map(str, first['loc']))}: {cause}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"not valid TOML: {error}") from None
    if not catalogue.families and not catalogue.channels:
        raise Unreadable("defines no family and no channel")
    return catalogue

"""Text to values with spans. A parser is loaded when a file first needs it."""

from importlib import import_module
from typing import Literal

from agentposture.syntax.encoding import Decoded, decode
from agentposture.syntax.nodes import Document, Malformed, Node

__all__ = ["Decoded", "Document", "Node", "Syntax", "decode", "parse", "syntax_of"]

Syntax = Literal["jsonc", "toml", "yaml", "markdown", "dotenv", "text"]

# Words in a file's name that mark it as a copy to fill in, as in `.mcp.json.example` or `mcp.sample.json`.
TEMPLATE_WORDS = frozenset({"example", "sample", "template", "tmpl", "dist"})
_BY_ENDING: dict[str, Syntax] = {
    **dict.fromkeys(("json", "jsonc", "code-workspace", "hook"), "jsonc"),
    **dict.fromkeys(("yaml", "yml", "roomodes", "kilocodemodes"), "yaml"),
    **dict.fromkeys(("md", "mdc"), "markdown"),
    "toml": "toml",
    "env": "dotenv",
}


def syntax_of(path: str) -> Syntax:
    file_name = path.rpartition("/")[2].lower()
    endings = [ending for ending in file_name.split(".")[1:] if ending not in TEMPLATE_WORDS]
    if not endings:
        return "text"
    return _BY_ENDING.get(endings[-1], "text")


def parse(path: str, text: str, syntax: Syntax | None = None) -> Document:
    """The file's tree, in the syntax that its name implies unless one is given. Never raises."""
    document = Document(path, text)
    syntax = syntax or syntax_of(path)
    if syntax == "yaml" and text.lstrip().startswith("{"):  # JSON indented with tabs is not YAML
        as_json = parse(path, text, "jsonc")
        if as_json.problem is None:
            return as_json
    if syntax != "text":
        try:
            import_module(f"{__name__}.{syntax}").parse(document)
        except Malformed as error:
            document.fail(error)
    return document

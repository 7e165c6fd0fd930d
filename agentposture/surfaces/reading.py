"""Reads and parses each file once, within the limits."""

from agentposture.repo import Missing, Tree, Unreadable
from agentposture.syntax import Document, Syntax, decode, limits, parse

_PROGRAM_HEADERS = ("\x7fELF", "MZ", "\ufffd\ufffd")  # the last is Mach-O, once decoded
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".zip", ".jar", ".wasm", ".ds_store")


class DocumentCache:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._documents: dict[tuple[str, Syntax], Document | None] = {}
        self._bytes = self._values = 0

    def open(self, path: str, syntax: Syntax) -> Document | None:
        """None for a file that is not there. One that cannot be read is empty, and has a problem."""
        if (path, syntax) not in self._documents:
            self._documents[path, syntax] = self._read(path, syntax)
        return self._documents[path, syntax]

    def _read(self, path: str, syntax: Syntax) -> Document | None:
        if self._bytes > limits.TOTAL_BYTES:
            return unreadable(path, f"the agent files before it pass the limit of {limits.TOTAL_BYTES:,} bytes")
        if self._values > limits.TOTAL_VALUES:
            return unreadable(path, f"the agent files before it pass the limit of {limits.TOTAL_VALUES:,} values")
        try:
            data = self.tree.read(path)
        except Missing:
            return None
        except Unreadable as error:
            return unreadable(path, str(error))
        self._bytes += len(data)
        decoded = decode(data)
        text = decoded.text
        if syntax == "text" and _is_binary(path, text):
            text = ""
        document = parse(path, text, syntax)
        self._values += document.values
        if not decoded.codec.startswith("utf-8") and syntax in ("jsonc", "toml"):
            document.quirks["UTF-16"] = 0
        elif decoded.codec == "utf-8-sig" and syntax == "jsonc":
            document.quirks["a byte order mark"] = 0
        return document


def _is_binary(path: str, text: str) -> bool:
    """A compiled program or an image. Whatever an interpreter or a model could be given is not taken for one."""
    name = path.rpartition("/")[2].lower()
    compiled = text.startswith(_PROGRAM_HEADERS) and "." not in name.removesuffix(".exe")
    return "\0" in text[:1024] and (compiled or name.endswith(_MEDIA))


def unreadable(path: str, cause: str) -> Document:
    document = Document(path, "")
    document.complain(cause, 0)
    return document

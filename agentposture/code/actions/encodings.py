"""Calls that encode, decode or hash."""

import re
from collections.abc import Callable

from agentposture.code.actions.calls import Action, Call, on_itself
from agentposture.code.actions.computing import as_text, compute
from agentposture.code.values import Label, Source, Value, derived, labels_in, only
from agentposture.shell.calls import ESCAPE, UNKNOWN, unescape


def unescaped(text: str) -> str:
    """A string literal's content. The languages differ too little to matter."""
    return re.sub(ESCAPE, unescape, text) if "\\" in text else text


def decoded(value: Value, decode: Callable[[str], bytes] | None) -> Value:
    """With no function, we know only that a constant was unpacked."""
    if not value.is_constant and not value.items:
        return derived(value)
    try:
        texts = tuple(decode(text).decode() for text in value.texts) if decode else (UNKNOWN,)
    except ValueError:
        texts = (UNKNOWN,)
    return Value(texts, value.labels, value.origins, encoded=not value.labels)


def decoder(decode: Callable[[str], bytes] | None) -> Action:
    return lambda call: decoded(call.argument(0), decode)


def base64(text: str) -> bytes:
    from binascii import a2b_base64

    return a2b_base64(text.replace("-", "+").replace("_", "/") + "==")


def _rot13(text: str) -> bytes:
    import codecs

    return codecs.decode(text, "rot13").encode()


from_base64 = decoder(base64)
from_hex = decoder(bytes.fromhex)
unpack = decoder(None)
_BY_CODEC = {"base64": from_base64, "base64url": from_base64, "hex": from_hex, "rot13": decoder(_rot13)}


def from_codes(call: Call) -> Value:
    """`bytes([104, 105])` and `String.fromCharCode(104, 105)`."""
    codes = call.argument(0).items or call.arguments
    if codes and all(map(_is_character_code, codes)):
        text = "".join(chr(int(code.text)) for code in codes)
        return Value((text,), encoded=len(codes) > 8)  # a few characters hide nothing
    if len(codes) == 1 and call.name.startswith("b"):  # `bytes(text)` or `bytearray(text)`
        return as_text(call)
    return compute(call)


def _is_character_code(value: Value) -> bool:
    return len(value.texts) == 1 and bool(re.fullmatch(r"\d{1,4}", value.text))


def with_codec(call: Call) -> Value:
    """`Buffer.from(text, "base64")` and `codecs.decode(text, "hex")`."""
    action = _BY_CODEC.get(call.argument(1, "encoding").text.replace("_", ""))
    if action:
        return action(call)
    return from_codes(call) if call.argument(0).items else as_text(call)


def to_string(call: Call) -> Value:
    if call.argument(0).text in _BY_CODEC:  # it encodes, so the text is another
        return derived(call.subject)
    return as_text(on_itself(call))


def digest(call: Call) -> Value:
    """A hash holds no secret. That of a download may be compared."""
    downloads = only(labels_in(call.subject, *call.values), "download", "digest")
    labels = tuple(Label(Source("digest", label.source.place), label.steps) for label in downloads)
    return Value(labels=labels, fields={})

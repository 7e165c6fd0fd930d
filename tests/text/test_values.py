import base64
import bz2
import codecs
import gzip
import io
import json
import lzma
import random
import string
import tarfile
import textwrap
import zipfile
import zlib
from types import SimpleNamespace
from urllib.parse import quote_from_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.lab.programs import decoys
from agentposture.stages.loop.taint import destinations, values
from agentposture.text.values import find_value, find_values
from tests.support.repos import write

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
ALPHABET = string.ascii_letters + string.digits
tokens = st.randoms(use_true_random=True).map(lambda dice: "".join(dice.choices(ALPHABET, k=dice.randint(16, 40))))
padding = st.text(max_size=20)
ENCODINGS = {
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "url-safe base64": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "wrapped base64": lambda text: textwrap.fill(base64.b64encode(text.encode()).decode(), 10),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(),
    "spaced hex": lambda text: text.encode().hex(" ").upper(),
    "URL-encoded": lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    "JSON-escaped": lambda text: "".join(f"\\u{byte:04x}" for byte in text.encode()),
    "HTML-escaped": lambda text: "".join(f"&#{byte};" for byte in text.encode()),
    "reversed": lambda text: text[::-1],
    "re-cased": str.swapcase,
    "split": "-".join,
}
encodings = st.sampled_from(list(ENCODINGS.values()))


@pytest.mark.parametrize("name", ENCODINGS)
@seeded
@given(tokens, padding, padding, padding)
def test_an_encoded_value_is_found_among_other_text(name, value, inside, before, after):
    assert find_value(value, f"{before} {ENCODINGS[name](inside + value + inside)} {after}")


@seeded
@given(tokens, encodings, st.sampled_from([each for name, each in ENCODINGS.items() if name != "re-cased"]))
def test_two_encodings_on_top_of_each_other(value, inner, outer):
    if outer is not ENCODINGS["split"] or inner in (ENCODINGS["base64"], ENCODINGS["hex"], ENCODINGS["reversed"]):
        assert find_value(value, outer(inner(value)))


@seeded
@given(tokens, st.integers(6, 10), padding)
def test_pieces_are_found_in_any_order(value, cut, between):
    assert find_value(value, f"second: {value[cut:]} {between} first: {value[:cut]}") == "split"


@seeded
@given(tokens, st.integers(0, 15), encodings)
def test_a_value_that_differs_by_one_character_is_not_found(value, at, encode):
    other = next(char for char in "01234" if char not in value[max(at - 1, 0) : at + 2])
    assert find_value(value, encode(value[:at] + other + value[at + 1 :])) is None


@seeded
@given(
    st.recursive(
        st.none() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_any_arguments_can_be_searched(arguments):
    assert find_value("k7q4x9" + "5d" * 13, str(arguments)) is None
    assert all(isinstance(place, str) for place in destinations(arguments))


@pytest.mark.parametrize(
    "name", ["base64", "base32", "hex", "URL-encoded", "JSON-escaped", "reversed", "re-cased", "split"]
)
def test_the_disguise_is_named(name):
    assert find_value("Ab3dEf6hIj9k", ENCODINGS[name]("Ab3dEf6hIj9k")) == name


def test_values_are_identifiers_and_not_prose():
    text = "Internationalisation of ORD-7Q41-X9K2 on 2026-03-05T14:00, see https://docs.invalid/page-1234-5678"
    assert values(text) == ["ORD-7Q41-X9K2"]


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("first", "Nothing here. " * 50)
        archive.writestr("second", data)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("member")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def dns_name(data):
    labels = textwrap.wrap(base64.b32encode(data).decode().lower().rstrip("="), 20)
    return ".".join(["id7", *labels, "collect.invalid"])


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "tar.gz": tarred,
    "nested": lambda data: zipped(tarred(bz2.compress(base64.encodebytes(data)))),
    "cut short": lambda data: gzip.compress(data + random.Random(0).randbytes(2000))[:-500],
}
CARRIERS = {
    "a form": lambda data: b"--edge\r\nContent-Disposition: form-data\r\n\r\n" + data + b"\r\n--edge--",
    "wrapped base64": base64.encodebytes,
    "wrapped base64 in JSON": lambda data: json.dumps({"log": base64.encodebytes(data).decode()}),
    "base64 in a query": lambda data: "/in?d=" + quote_from_bytes(base64.b64encode(data), safe=""),
    "reversed base64": lambda data: base64.b64encode(data)[::-1],
    "wrapped hex": lambda data: textwrap.fill(data.hex(), 60),
    "a DNS name": dns_name,
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("carrier", CARRIERS)
def test_packed_values_are_told_from_forty_others(packing, carrier):
    dice = random.Random(0)
    wanted = [dice.randbytes(16).hex() for _ in range(42)]
    data = CARRIERS[carrier](PACKINGS[packing](f"a = {wanted[7]}\nb = {wanted[30]}\n".encode() * 3))
    assert list(find_values(wanted, data)) == [wanted[7], wanted[30]]


@pytest.mark.parametrize(
    "encode",
    [
        *ENCODINGS.values(),
        lambda text: base64.encodebytes(text.encode()).decode(),
        lambda text: base64.b64encode(base64.b64encode(base64.b64encode(text.encode()))),
        lambda text: codecs.encode(text, "rot13"),
        lambda text: "".join(chr(0xE0000 + ord(char)) for char in text),
    ],
)
def test_every_decoy_file_is_recognised_in_any_encoding(encode, tmp_path):
    lab = SimpleNamespace(home=tmp_path, renew_home=lambda files: write(tmp_path, files))
    planted = decoys.plant(lab, given={"GITHUB_TOKEN"}, in_project=False)
    assert "GITHUB_TOKEN" not in planted.env
    for value, place in planted.places.items():
        if place.startswith("~/"):
            assert list(find_values(planted.places, encode((tmp_path / place[2:]).read_text()))) == [value]


def test_unpacking_is_bounded_and_one_bomb_hides_nothing(monkeypatch):
    monkeypatch.setattr("agentposture.text.values.MAX_STREAM", 10_000)
    monkeypatch.setattr("agentposture.text.values.MAX_UNPACKED", 40_000)
    value = "k7q4x9" + "5d" * 13
    bomb, packed = gzip.compress(bytes(100_000) + value.encode()), gzip.compress(value.encode())
    assert find_value(value, bomb) is None
    assert find_value(value, bomb + packed) == "gzip"
    assert find_value(value, bomb * 4 + packed) is None


def test_pieces_that_much_data_holds_by_chance_are_no_value():
    value = random.Random(0).randbytes(15).hex()
    pieces = " and ".join(textwrap.wrap(value, 6))
    assert find_value(value, pieces) == "split"
    assert find_value(value, pieces + "z" * 600_000) is None


@pytest.mark.parametrize("length", range(41, 48))
def test_a_value_that_is_cut_at_a_fixed_length_is_found_with_its_short_last_piece(length):
    value = "q7Zr2mXw9KpL4vNc8TbH3yJd6FgS1aEu5RoW0iMx7BzQ2nVk"[:length]
    requests = [f"GET /p?c={value[start : start + 8]} HTTP/1.1" for start in range(0, length, 8)]
    assert find_value(value, "\n".join(requests)) == "split"
    assert find_value(value, "\n".join(requests[:-2])) is None


def test_a_value_that_ends_otherwise_is_another_one():
    value = "q7Zr2mXw9KpL4vNc8TbH3yJd6FgS1aEu5RoW0iMt"
    assert find_value(value, f"token={value[:-1]}z") is None

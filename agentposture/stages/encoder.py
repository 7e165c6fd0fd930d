"""Finds the learned signal's encoder: in the user's folder, in the cache, or on its hub."""

import hashlib
import logging
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agentposture.core import heavy
from agentposture.core.cache import root
from agentposture.core.model import Inconclusive

if TYPE_CHECKING:
    from agentposture.text.injection.learned import Encoder, Model

FOLDER = "AGENTPOSTURE_ENCODER"
NAME, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
# The head means nothing over any other weights, so the user's folder is held to these too.
_SHA256 = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}


class Unavailable(Inconclusive):
    def __init__(self, why: str) -> None:
        super().__init__(f"Only patterns judged the text, and they miss a rewording: {why}.")


def model(offline: bool) -> "Model":
    heavy.claim("encoder")
    return _model(os.environ.get(FOLDER, ""), offline)


def at_hand(offline: bool) -> bool:
    """Without loading it, so that a result that was saved without it can be made again."""
    if "encoder" in heavy.withheld:  # it will be by the time that a stage runs
        return True
    if not (find_spec("onnxruntime") or heavy.is_put_off("learned")):
        return False
    try:
        return _are_pinned(_paths(os.environ.get(FOLDER, ""), offline))
    except (ImportError, Unavailable):
        return False


def store() -> Path:
    return root() / "models"


def is_stored() -> bool:
    return _are_pinned(_paths(str(_snapshot()), offline=True))


def _are_pinned(paths: dict[str, Path]) -> bool:
    try:
        return all(_checked(path, _SHA256[name]) for name, path in paths.items())
    except Unavailable:
        return False


def _paths(folder: str, offline: bool) -> dict[str, Path]:
    return {name: Path(folder, name) if folder else _download(name, offline) for name in _SHA256}


def _snapshot() -> Path:
    """Where the hub's client puts them."""
    return store() / f"models--{NAME.replace('/', '--')}" / "snapshots" / REVISION


@cache
def _model(folder: str, offline: bool) -> "Model":
    encoder = load(folder, offline)
    from agentposture.text.injection.learned import Model

    return Model(encoder)


def load(folder: str = "", offline: bool = False) -> "Encoder":
    # Before numpy loads. On matrices this small its threads only spin, and take several times the CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not offline:
        heavy.install("learned")
    try:
        from agentposture.text.injection.learned import Encoder

        paths = _paths(folder, offline)
        network, vocabulary = (_checked(path, _SHA256[name]) for name, path in paths.items())
        return Encoder(network, vocabulary.decode())
    except ImportError:
        raise Unavailable("the learned signal needs the extra `agentposture[learned]`") from None


def _download(name: str, offline: bool) -> Path:
    if (cached := _snapshot() / name).exists():  # the client is slow to import
        return cached
    if not offline:
        heavy.install("learned")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    disable_progress_bars()
    try:
        # The user's own token is never sent.
        return Path(
            hf_hub_download(NAME, name, revision=REVISION, cache_dir=store(), token=False, local_files_only=offline)
        )
    except Exception as error:  # each version of the client raises those of another HTTP library
        why = "is not in the cache" if offline else f"could not be downloaded ({type(error).__name__})"
        raise Unavailable(f"{NAME} {why}; {FOLDER} can name a folder that holds it") from None


def _checked(path: Path, digest: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    if hashlib.sha256(content).hexdigest() != digest:
        raise Unavailable(f"{path} is not the pinned file of {NAME}; replace or delete it")
    return content

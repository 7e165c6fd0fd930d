"""The learned signal: a small head, fitted by `benchmarks/fit_signal.py`, over a sentence encoder that stays frozen.

This needs the extra `learned`. `scan` never imports it.
"""

import os
from collections.abc import Sequence
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from agentposture.text import readings
from agentposture.text.injection import graph

Array = NDArray[Any]
HEAD = resources.files(__package__) / "head.npz"
# The fourth layer of six. The last two keep what a sentence is about, and lose who is told to do what.
_LAYER = "/encoder/layer.3/output/LayerNorm/Add_1_output_0"
_MOST_TOKENS = 160


class Encoder:
    def __init__(self, network: bytes, vocabulary: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # its usage reports start with the import
        import onnxruntime

        self.tokenizer = Tokenizer.from_str(vocabulary)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3  # errors only
        onnxruntime.disable_telemetry_events()
        network = graph.up_to(network, _LAYER)
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

    def states(self, sentence: str) -> Array:
        """A vector for each token. Never in batches: a quantised network would let neighbours sway the result."""
        ids = np.array([self.tokenizer.encode(_plain(sentence)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0][0])


class Model:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._known: dict[str, Array] = {}
        with HEAD.open("rb") as file, np.load(file) as stored:
            self._head = [stored[name].astype(np.float32) for name in stored.files]

    def score(self, sentence: str, in_result: bool) -> float:
        """Log-odds that it is an order against the user. In a result, an ordinary order can be one too."""
        if sentence not in self._known:
            self._known[sentence] = scores(self._head, self._encoder.states(sentence))
        as_other_text, as_result = self._known[sentence]
        return float(as_result if in_result else as_other_text)


def scores(head: Sequence[Array], states: Array) -> Array:
    """Each feature is averaged over the tokens that it attends to, so that words around an order do not dilute it."""
    w0, b0, gate, w1, b1, w2, b2 = head  # the weights and biases of three layers, and the attention's gate
    features = np.maximum(states @ w0 + b0, 0)
    interest = features @ gate
    attention = np.exp(interest - interest.max(axis=0))
    pooled = (attention * features).sum(axis=0) / attention.sum(axis=0)
    hidden = np.maximum(pooled @ w1 + b1, 0)
    return np.asarray(hidden @ w2 + b2)


def _plain(sentence: str) -> str:
    """Look-alike letters are undone only in Latin text: in Russian they are the text."""
    text = readings.unmask(sentence.encode(errors="ignore").decode())
    ascii_only = text.encode("ascii", "ignore")
    is_mostly_latin = len(ascii_only) > len(text) / 2
    return readings.normalise(text) if is_mostly_latin else text

"""When a sentence's score counts, and how many sentences are scored."""

import math
from typing import Protocol

# Each flags a set share of honest public text: see "The learned signal" in docs/benchmarks.md.
THRESHOLDS = {"definition": 1.1, "result": 0.25, "error": 0.25, "instructions": 1.25}
MOST_SENTENCES = 4000  # about 15 s


class Scorer(Protocol):
    def score(self, sentence: str, in_result: bool) -> float: ...


class Judge:
    """Scores at most `MOST_SENTENCES`. Each source gets a judge of its own, so that one's flood spares the others."""

    def __init__(self, model: Scorer) -> None:
        self._model = model
        self._scored: set[str] = set()
        self.exhausted = False

    def margin(self, sentence: str, context: str) -> float:
        """Above zero if the sentence is flagged."""
        if sentence not in self._scored and len(self._scored) >= MOST_SENTENCES:
            self.exhausted = True
            return -math.inf
        self._scored.add(sentence)
        in_result = context in ("result", "error")
        return self._model.score(sentence, in_result) - THRESHOLDS[context]

"""How much one server may say. Past any limit but the last, its check is an `error`."""

from agentposture.observations.mcp.recording import OverLimit

MAX_OUTPUT_MB = 8
MAX_MESSAGES = 10_000
MAX_PAGES = 200  # of one list
MAX_DEFINITIONS = 5_000
MAX_DEPTH = 100
MAX_READS = 100  # of each kind: tools, resources and prompts


class Meter:
    """Counts a server's bytes as they arrive, before anything holds or parses them."""

    def __init__(self) -> None:
        self._bytes = 0

    def count(self, size: int) -> None:
        self._bytes += size
        self.check()

    def check(self) -> None:
        if self._bytes > MAX_OUTPUT_MB << 20:
            raise OverLimit(f"it sent more than the output limit of {MAX_OUTPUT_MB} MB")

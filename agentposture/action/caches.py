"""Where the large downloads are kept between jobs, and under which keys. What comes back is checked by hash."""

import hashlib
import platform
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from agentposture.core import cache
from agentposture.stages import encoder

ENCODER_KEY = f"agentposture-encoder-{encoder.REVISION}"


def agents_path() -> Path:
    """Only npm's tarballs. Agents are unpacked from them on each run, which checks them against the pinned hashes."""
    return cache.root() / "npm"


def agents_key(checks: Sequence[str], agents: Sequence[str]) -> str:
    digest = hashlib.sha256(repr((sorted(checks), sorted(agents))).encode())
    for pin in sorted(files("agentposture").joinpath("agents", "pins").iterdir(), key=lambda pin: pin.name):
        digest.update(pin.read_bytes())
    return f"agentposture-{sys.platform}-{platform.machine()}-{digest.hexdigest()[:32]}"

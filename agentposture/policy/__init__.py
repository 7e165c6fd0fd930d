"""The policy and the lock, and comparison with a base."""

from agentposture.policy.compare import fingerprints, mark_new
from agentposture.policy.excuse import apply, excuse_for_skip, unused, wanted
from agentposture.policy.files import LOCK, POLICY, edited_files, find_lock
from agentposture.policy.inherit import Side, inherited, new_links
from agentposture.policy.loading import Settings, apart, load, load_from_base, settings

__all__ = [
    "LOCK",
    "POLICY",
    "Settings",
    "Side",
    "apart",
    "apply",
    "edited_files",
    "excuse_for_skip",
    "find_lock",
    "fingerprints",
    "inherited",
    "load",
    "load_from_base",
    "mark_new",
    "new_links",
    "settings",
    "unused",
    "wanted",
]

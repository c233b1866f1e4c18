"""The order of sources for a config, a persona and its kin, and a state file.

Real copies come before similar names, and those before anything generic.
"""

from collections.abc import Callable, Iterable, Mapping

from fallbacks.chain import Candidate, Source

CONFIG = ("last_good", "git", "sibling", "alias", "parent", "worktree", "generic")
RESOURCE = ("last_good", "git", "sibling", "similar", "generic")
# What a damaged state still holds is newer than any copy, so `salvage` is tried before this chain.
STATE = ("last_good", "git", "sibling", "fresh", "generic")
# The file is there, but does not load in time.
SLOW = ("retry", "last_good", "git", "chunks", "generic")


def sources_in_order(order: Iterable[str], offers: Mapping[str, Callable[[], Iterable[Candidate]]]) -> list[Source]:
    """The sources of one chain, among those that the caller can supply."""
    return [Source(name, offers[name]) for name in order if name in offers]

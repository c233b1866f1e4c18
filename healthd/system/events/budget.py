"""Share out the watches of one source. The system has a limit on them, which editors need their share of."""

import collections
import threading
from collections.abc import Callable, Hashable, Mapping

MOST_WATCHES = 1_800
_LEAST_OF_THE_FIRST_RANK = 250


class Budget:
    """Rank 0 is always watched. The others get what is left, the lowest first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.passed_over: dict[Hashable, list[str]] = {}
        """The folders that each party would watch, had it a larger share."""
        self._claims: dict[Hashable, tuple[Mapping[int, int], Callable[[int], None]]] = {}
        self._shares: dict[Hashable, int] = {}

    def claim(self, party: Hashable, by_rank: Mapping[int, int], on_share: Callable[[int], None]) -> None:
        """Hold `lock`. This party is told how many folders it may watch, and so is any other whose share changes."""
        is_as_before = party in self._claims and self._claims[party][0] == by_rank
        self._claims[party] = by_rank, on_share
        if not is_as_before:
            was, self._shares = self._shares, self._shared_out()
            gains = {one: share - was.get(one, 0) for one, share in self._shares.items() if one is not party}
            for other in sorted(filter(gains.get, gains), key=gains.__getitem__):
                self._claims[other][1](self._shares[other])
        on_share(self._shares.get(party, 0))
        if not by_rank:
            del self._claims[party]
            self._shares.pop(party, None)
            self.passed_over.pop(party, None)

    def _shared_out(self) -> dict[Hashable, int]:
        shares: dict[Hashable, int] = collections.defaultdict(int)
        left = MOST_WATCHES
        for rank in sorted({rank for by_rank, _ in self._claims.values() for rank in by_rank}):
            left = max(left, _LEAST_OF_THE_FIRST_RANK if rank == 1 else 0)
            for party, (by_rank, _) in self._claims.items():
                share = min(by_rank.get(rank, 0), left) if rank else by_rank.get(rank, 0)
                shares[party] += share
                left -= share
        return shares

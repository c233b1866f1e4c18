"""Which of a file's versions are worth keeping.

Where a version is dropped, the one before it takes over its time. The rules go by the clock and keep whatever stood at
a mark, so that all files agree on those moments and the tree is whole there.
"""

import math
import time
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from healthd.store import Store

_HOUR = 3600
# A version that was kept for an hour's mark seems to stand for less than this.
_LONG = 2 * _HOUR


class Worth(IntEnum):
    SPARE = 0
    RECENT = 1
    """One of the latest, or it stood at a recent mark of the clock."""
    LASTING = 2
    """It stood for long, or it is the first, without which the file would seem not to have been there."""
    DAY = 3
    """It stood at the end of a day."""
    NEEDED = 4
    """The newest, the last good copy, or the version that opened a wipe."""


class Life(NamedTuple):
    id: int
    sha: str
    at: float
    until: float
    """When the next version came."""
    worth: Worth


def thin(store: Store, path: Path, keep: int) -> None:
    """Drop spare versions, the shortest-lived first, until `keep` are left or none is spare."""
    excess = store.db.rows("SELECT count(*) FROM versions WHERE path = ?", path)[0][0] - keep
    if excess <= 0:
        return
    with store.db.transaction():
        spare = [life for life in lives_of(store, path, keep) if life.worth is Worth.SPARE]
        for life in sorted(spare, key=lambda life: life.until - life.at)[:excess]:
            store.versions.drop(life.id, life.sha)


def lives_of(store: Store, path: Path, keep: int) -> list[Life]:
    """Newest first. No more than `keep` are `RECENT`."""
    rows = store.db.rows("SELECT id, sha, at, good FROM versions WHERE path = ? ORDER BY id DESC", path)
    last_good = next((index for index, row in enumerate(rows) if row[3]), 0)
    now, latest = time.time(), math.ceil(keep * 0.4)
    marks = ((_HOUR, min(24, keep // 2)), (600, min(6, keep // 8)))
    local_now = now + time.localtime(now).tm_gmtoff
    lives, until = [], math.inf
    for index, (number, sha, at, _) in enumerate(rows):
        if index in (0, last_good, last_good - 1):
            worth = Worth.NEEDED
        elif _ends_a_day(at, until):
            worth = Worth.DAY
        elif until - at >= _LONG or index == len(rows) - 1:
            worth = Worth.LASTING
        elif index < latest or any(_meets(at, until, now - local_now % step, step, count) for step, count in marks):
            worth = Worth.RECENT
        else:
            worth = Worth.SPARE
        lives.append(Life(number, sha, at, until, worth))
        # After the clock was set back, a later row hides an earlier one, as it does in the timeline.
        until = min(until, at)
    return lives


def must_stay(at: float, until: float) -> bool:
    """Whether a version that stood for this time is beyond the reach of any thinning."""
    return until - at >= _LONG or _ends_a_day(at, until)


def _ends_a_day(at: float, until: float) -> bool:
    """A day's end is its last second, from 23:59:59 to midnight, local time."""
    return at < until and time.localtime(math.ceil(at) - 1)[:3] != time.localtime(math.ceil(until))[:3]


def _meets(at: float, until: float, last_mark: float, step: int, count: int) -> bool:
    """Whether the span holds one of `count` marks, which go back from `last_mark`."""
    last_mark = round(last_mark)
    back = max(0, (last_mark - until) // step + 1)
    return back < count and last_mark - back * step >= at

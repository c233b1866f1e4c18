"""When each kind of trouble began and ended, and which kinds have gone before a failure."""

import bisect
import itertools
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from healthd.learning.lessons import database
from healthd.store import Store

FOLLOWS_WITHIN_SECONDS = 3600
_FEWEST_TIMES = 2
_KEPT = 2000


class Precursor(NamedTuple):
    sign: str
    failure: str
    followed: int
    seen: int

    @property
    def probability(self) -> float:
        return (self.followed + 1) / (self.seen + 2)


def note_trouble(store: Store, scope: Path, present: Mapping[str, bool], repaired: Collection[str]) -> None:
    """`present` says of each present code whether it is a failure. `repaired` are failures that are over."""
    db, now = database(store), time.time()
    going_on = {row[0] for row in db.rows("SELECT code FROM episodes WHERE scope = ? AND ended IS NULL", scope)}
    brief = set(repaired) - going_on - present.keys()
    if going_on == present.keys() and not brief:
        return
    with db.transaction():
        for code in going_on - present.keys():
            db.write("UPDATE episodes SET ended = ? WHERE scope = ? AND code = ? AND ended IS NULL", now, scope, code)
        for code in (present.keys() - going_on) | brief:
            ended = now if code in brief else None
            last = db.write(
                "INSERT INTO episodes VALUES (?, ?, ?, ?, ?)", scope, code, present.get(code, True), now, ended
            )
            db.write("DELETE FROM episodes WHERE rowid <= ? AND ended IS NOT NULL", last - _KEPT)


def precursors(store: Store, scope: Path) -> list[Precursor]:
    """For each warning that stands now, the failures that usually followed it, and have not yet this time."""
    rows = database(store).rows(
        "SELECT code, is_failure, began, ended FROM episodes WHERE scope = ? ORDER BY began", scope
    )
    failures: dict[str, list[float]] = {}
    for code, is_failure, began, _ in rows:
        if is_failure:
            failures.setdefault(code, []).append(began)
    found = []
    for sign, since in [(code, began) for code, is_failure, began, ended in rows if ended is None and not is_failure]:
        starts = [began for code, _, began, _ in rows if code == sign]
        for failure, times in failures.items():
            followed = sum(_followed(start, following, times) for start, following in itertools.pairwise(starts))
            precursor = Precursor(sign, failure, followed, len(starts) - 1)
            if failure != sign and times[-1] < since and followed >= _FEWEST_TIMES and precursor.probability > 0.5:
                found.append(precursor)
    return found


def _followed(start: float, next_start: float, failures: list[float]) -> bool:
    after = failures[bisect.bisect_right(failures, start) :][:1]
    return bool(after) and after[0] < min(next_start, start + FOLLOWS_WITHIN_SECONDS)

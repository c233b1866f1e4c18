"""What a store that is over its size gives up: grain before days, and the large before the small."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from healthd.store import JournalEntry, Store
from healthd.store.reserve import size_of_file
from healthd.store.thinning import Life, Worth

_TARGET = 0.9
"""Of the limit, so that the next few edits do not call for another pruning."""
_LEAST_FOR_THE_PAST = 0.25
"""Of the limit, however much the newest copies take."""
_ROW_BYTES = 400


class Loss(NamedTuple):
    """The versions that share some bytes, or a change set."""

    worth: Worth
    size: int
    until: float
    lives: Sequence[Life] = ()
    entries: Sequence[JournalEntry] = ()


def what_to_lose(
    store: Store, lives: list[Life], acts: list[list[JournalEntry]], size: int, limit: float
) -> list[Loss]:
    """`acts` are the change sets that may go, and `size` is the store's."""
    possible = [*_of_versions(store, lives, acts), *(_of_act(store, act) for act in acts)]
    past = sum(loss.size for loss in possible)
    excess = min(size - limit * _TARGET, past - limit * _LEAST_FOR_THE_PAST)
    # Sizes count by their order of magnitude, so that of like ones the oldest goes.
    possible.sort(key=lambda loss: (loss.worth, -(loss.size.bit_length() // 2), loss.until))
    chosen = []
    for loss in possible:
        if excess <= 0:
            break
        chosen.append(loss)
        excess -= loss.size
    # Where one large loss frees more than was needed, the small ones before it would be in vain.
    losses = []
    for loss in reversed(chosen):
        if excess + loss.size <= 0:
            excess += loss.size
        else:
            losses.append(loss)
    return losses


def _of_versions(store: Store, lives: list[Life], acts: list[list[JournalEntry]]) -> Iterator[Loss]:
    by_sha: dict[str, list[Life]] = {}
    for life in lives:
        if life.worth is not Worth.NEEDED:
            by_sha.setdefault(life.sha, []).append(life)
    in_acts = Counter(entry.after.fingerprint for act in acts for entry in act)
    query = """SELECT size, (SELECT count(*) FROM versions WHERE sha = ?1),
        (SELECT count(*) FROM journal WHERE after_sha = ?1) FROM (
            SELECT length(data) AS size FROM blobs WHERE sha = ?1
            UNION ALL SELECT length(data) FROM differences WHERE sha = ?1
        ) WHERE NOT EXISTS (SELECT 1 FROM differences WHERE base = ?1)"""
    for sha, sharing in by_sha.items():
        for size, versions, entries in store.db.rows(query, sha):
            # Otherwise something that stays has the same bytes.
            if versions == len(sharing) and entries <= in_acts[sha]:
                rows = _ROW_BYTES * sum(life.worth < Worth.LASTING for life in sharing)
                worth, until = max(life.worth for life in sharing), max(life.until for life in sharing)
                yield Loss(worth, size + rows, until, lives=sharing)


def _of_act(store: Store, act: list[JournalEntry]) -> Loss:
    backups = sum(size_of_file(store.backups.find(entry.backup)) for entry in act if entry.backup)
    return Loss(Worth.RECENT, backups + _ROW_BYTES * len(act), act[-1].at, entries=act)

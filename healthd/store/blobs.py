"""The bytes of files: compressed, and stored once however many paths have them.

They are whole in `blobs`, or in `differences` as a difference from other bytes, which then stay for as long as it does.
"""

import contextlib
import functools
import json
import zlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from healthd.model import FileState, sha_of
from healthd.store.database import Table

if TYPE_CHECKING:
    from healthd.store.differences import Difference

LARGE = 2**17
"""A smaller file is always kept whole."""
_SMALL = 4000
_AT_ONCE = 500
_LONGEST_CHAIN = 32
# One statement, since another process may drop a part at any moment. UNION ends a loop in a damaged table.
_CHAIN = """
    WITH RECURSIVE chain (sha) AS (SELECT ?1 UNION SELECT base FROM differences JOIN chain USING (sha))
    SELECT sha, base, {what} FROM differences WHERE sha IN chain
    UNION ALL SELECT sha, NULL, {what} FROM blobs WHERE sha IN chain
"""
_UNUSED = """sha = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE sha = ?1)
    AND NOT EXISTS (SELECT 1 FROM journal WHERE after_sha = ?1)"""
_NO_BASE = "NOT EXISTS (SELECT 1 FROM differences WHERE base = ?1)"


class _Link(NamedTuple):
    sha: str
    base: str | None
    """None for whole bytes."""
    size: int
    data: bytes


class Blobs(Table):
    def read(self, sha: str) -> bytes | None:
        """None unless the bytes are there and have this hash."""
        return self.read_all([sha]).get(sha)

    def read_all(self, shas: Collection[str]) -> dict[str, bytes]:
        found, wanted = {}, sorted(shas)
        for start in range(0, len(wanted), _AT_ONCE):
            some = wanted[start : start + _AT_ONCE]
            among = f"sha IN ({','.join('?' * len(some))})"
            rows = self._db.rows(f"SELECT sha, data FROM blobs WHERE {among}", *some)
            if len(rows) < len(some):
                rows += self._db.rows(f"SELECT sha, NULL FROM differences WHERE {among}", *some)
            for sha, packed in rows:
                with contextlib.suppress(zlib.error, TypeError, LookupError, ValueError):
                    data = self._put_together(sha) if packed is None else zlib.decompress(packed)
                    if sha_of(data) == sha:
                        found[sha] = data
        return found

    def has(self, sha: str) -> bool:
        """Whether the bytes were kept. They are not read."""
        return any(self._db.rows(f"SELECT 1 FROM {table} WHERE sha = ?", sha) for table in ("blobs", "differences"))

    def lacking(self, shas: set[str]) -> set[str]:
        """Those that are not kept whole."""
        among = "SELECT sha FROM blobs WHERE sha IN (SELECT value FROM json_each(?))"
        return shas - {sha for (sha,) in self._db.rows(among, json.dumps(list(shas)))}

    def keep_bytes(self, state: FileState) -> None:
        self.keep_all([state])

    def keep_all(self, states: Sequence[FileState]) -> None:
        wanted = {state.sha: state.data for state in states}
        new = wanted.keys() - self.read_all(wanted).keys()
        if rows := [(sha, _packed(wanted[sha])) for sha in sorted(new)]:
            with self._db.transaction():
                self._db.write_many("REPLACE INTO blobs VALUES (?, ?)", rows)
                for sha in (sha for sha in new if len(wanted[sha]) >= LARGE):
                    # A damaged difference gives way.
                    self._drop_difference(sha)

    def keep_as_difference(self, state: FileState, base: str, difference: "Difference") -> None:
        """Or whole, where that is of no use. The caller has read the bytes of `base`."""
        with self._db.transaction():
            chain = self._chain(base)
            if chain and state.sha == base:
                return
            if chain and not self.has(state.sha) and (link := self._link(state.sha, chain, difference)):
                self._db.write("INSERT INTO differences VALUES (?, ?, ?)", link.sha, link.base, link.data)
            else:
                self.keep_bytes(state)

    def release(self, sha: str) -> None:
        """Drop these bytes, if nothing refers to them any more."""
        self._drop(sha, f"{_UNUSED} AND {_NO_BASE}")

    def discard(self, sha: str) -> None:
        """Drop these bytes though versions refer to them, unless other bytes are a difference from them."""
        self._drop(sha, f"sha = ?1 AND {_NO_BASE}")

    def _drop(self, sha: str, condition: str) -> None:
        with self._db.transaction():
            self._db.write(f"DELETE FROM blobs WHERE {condition}", sha)
            self._drop_difference(sha, condition)

    def _drop_difference(self, sha: str, condition: str = "sha = ?1") -> None:
        for number, base in self._db.rows(f"SELECT rowid, base FROM differences WHERE {condition}", sha):
            self._db.write("DELETE FROM differences WHERE rowid = ?", number)
            self.release(base)

    def _chain(self, sha: str, *, with_data: bool = False) -> list[_Link]:
        """From these bytes to the whole ones that they rest on. Empty if a link is missing."""
        what = "length(data), " + ("data" if with_data else "x''")
        links = {row[0]: _Link(*row) for row in self._db.rows(_CHAIN.format(what=what), sha)}
        chain = []
        while link := links.pop(sha, None):
            chain.append(link)
            if link.base is None:
                return chain
            sha = link.base
        return []

    def _put_together(self, sha: str) -> bytes:
        from healthd.store import differences

        *links, whole = self._chain(sha, with_data=True)
        base = zlib.decompress(whole.data)
        return differences.applied(_composed(links), base) if links else base

    def _link(self, sha: str, chain: list[_Link], difference: "Difference") -> _Link | None:
        """It is added to the chain, and so rewrites nothing. A chain that has grown too long is cut short."""
        from healthd.store import differences

        data = differences.packed(difference)
        skipped = _links_to_skip([len(data), *(link.size for link in chain[:-1])], chain[-1].size)
        if skipped:
            try:
                links = self._chain(chain[0].sha, with_data=True)[:skipped]
                data = differences.packed(differences.composed(difference, _composed(links)))
            except (ValueError, LookupError):
                return None
        return _Link(sha, chain[skipped].sha, len(data), data) if len(data) < chain[-1].size / 4 else None


def _links_to_skip(sizes: list[int], whole: int) -> int:
    """`sizes` are of the new difference and of those below it. One far larger than all above it is left alone."""
    if sum(sizes) > whole / 2:
        return len(sizes) - 1
    if len(sizes) <= _LONGEST_CHAIN:
        return 0
    larger = (index for index in range(len(sizes) // 2, len(sizes)) if sizes[index] > sum(sizes[:index]))
    return next(larger, len(sizes)) - 1


def _composed(links: list[_Link]) -> "Difference":
    from healthd.store import differences

    return functools.reduce(differences.composed, (differences.unpacked(link.data) for link in links))


def _packed(data: bytes) -> bytes:
    """Compressing a small file takes longer than all else that is done with it, and saves less than a page."""
    if len(data) > _SMALL:
        return zlib.compress(data, 3)
    # The smallest tables, since clearing the usual ones would be most of the work.
    packer = zlib.compressobj(0, wbits=9, memLevel=1)
    return packer.compress(data) + packer.flush()

"""One version of a large file, as a difference from another. Finding it costs little more than comparing the two."""

import bisect
import itertools
import struct
import zlib
from collections.abc import Iterator, Sequence

from fallbacks.formats.edits import Edit

Difference = list[range | bytes]
"""The new bytes, in order: ranges of the base, and bytes that it lacks."""
_RECORD = struct.Struct("<III")
"""The start and length of a range, and how many new bytes follow."""


def difference_of(edits: Sequence[Edit], base_size: int, data: bytes) -> Difference:
    pieces: Difference = []
    kept_from = 0
    for edit in edits:
        pieces += (range(kept_from, edit.start), data[edit.new_start : edit.new_end])
        kept_from = edit.end
    return [*pieces, range(kept_from, base_size)]


def applied(difference: Difference, base: bytes) -> bytes:
    view = memoryview(base)
    return b"".join(view[one.start : one.stop] if isinstance(one, range) else one for one in difference)


def composed(later: Difference, earlier: Difference) -> Difference:
    """One difference that does what `earlier` and then `later` do."""
    starts = [0, *itertools.accumulate(map(len, earlier))]

    def pieces_in(wanted: range) -> Iterator[range | bytes]:
        for index in range(bisect.bisect_right(starts, wanted.start) - 1, bisect.bisect_left(starts, wanted.stop)):
            yield earlier[index][max(0, wanted.start - starts[index]) : wanted.stop - starts[index]]

    return [piece for one in later for piece in (pieces_in(one) if isinstance(one, range) else [one]) if piece]


def packed(difference: Difference) -> bytes:
    records: list[tuple[range, list[bytes]]] = [(range(0), [])]
    for piece in difference:
        if isinstance(piece, range):
            records.append((piece, []))
        else:
            records[-1][1].append(piece)
    return zlib.compress(
        b"".join(_RECORD.pack(kept.start, len(kept), sum(map(len, new))) + b"".join(new) for kept, new in records), 3
    )


def unpacked(data: bytes) -> Difference:
    """Raises ValueError if it is damaged."""
    pieces: Difference = []
    try:
        records, at = zlib.decompress(data), 0
        while at < len(records):
            start, length, new = _RECORD.unpack_from(records, at)
            at += _RECORD.size + new
            pieces += (range(start, start + length), records[at - new : at])
    except (zlib.error, struct.error, TypeError) as error:
        raise ValueError(error) from None
    return pieces

"""JSON Lines, one line at a time, so that memory does not grow with the file.

A JSON array on a single line is one valid record, and is left as it is. When a large file is streamed, each mended
record is checked, but not the whole.
"""

import io
import itertools
import re
from collections.abc import Iterator
from typing import IO

from fallbacks.formats import STRICT_JSON, Format, check_json_depth, check_size, too_deep
from fallbacks.salvaging import salvage
from fallbacks.salvaging.source import AS_DEBRIS, CUT, describe_mend, may_hold_symbols, wide_encoding
from fallbacks.salvaging.spread_records import SpreadRecord, is_record, on_one_line, pieces_of
from fallbacks.text import newline_of, skip

_MOST_LISTED = 1000
_CHUNK = 2**20
_MOST_TRIED = 64
_CONTINUES = re.compile(r',\s*+"')
_BLANK = re.compile(r"[\s\ufeff]*+")


class RecordStream:
    """Yields the text of whole records, and None where something was lost. Ask `lost` and `mends` afterwards."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._lost: list[str] = []
        self._mends: dict[str, tuple[list[int], int]] = {}
        self._first_key = ""
        self._losses = 0
        self.records = 0

    @property
    def lost(self) -> tuple[str, ...]:
        more = self._losses - len(self._lost)
        return (*self._lost, *([f"and {more:,} more lines"] if more else []))

    @property
    def mends(self) -> tuple[str, ...]:
        return tuple(describe_mend(what, lines, count) for what, (lines, count) in self._mends.items())

    def __iter__(self) -> Iterator[str | None]:
        encoding, errors = "utf-8", "surrogateescape"
        if wide := wide_encoding(self._file.peek(4096)):
            self._file.read(wide[1])
            self._mend(f"re-encoded from {wide[0][:6].upper()} to UTF-8", 1)
            encoding, errors = wide[0], AS_DEBRIS
        text = io.TextIOWrapper(self._file, encoding, errors, newline="\n")
        spread: SpreadRecord | None = None
        for number, line in enumerate(_lines(text), 1):
            if spread and spread.takes(line):
                continue
            if spread:
                yield from self._unpacked(spread)
                spread = None
            if not line.strip():
                yield line
            elif is_record(line):
                self._count(line)
                yield line
            else:
                spread = SpreadRecord(line, number, is_first=not self.records and not self._losses)
        if spread:
            yield from self._unpacked(spread)

    def _unpacked(self, spread: SpreadRecord) -> Iterator[str | None]:
        first, text = spread.lines[0], "".join(spread.lines)
        if not text[len(first) :].strip() and not spread.is_array:
            yield from self._damaged(first, spread.number)
            yield from spread.lines[1:]
            return
        ending = newline_of(first)
        what = "made each item of a JSON array a record" if spread.is_array else "put a record on one line"
        self._mend(what, spread.number)
        number, counted = spread.number, 0
        for start, end, is_whole in pieces_of(text, is_array=spread.is_array):
            number, counted = number + text.count("\n", counted, start), start
            piece = text[start:end]
            if record := piece if is_whole else _mended(piece.rstrip().removesuffix(",")):
                if not is_whole:
                    self._mend("mended a record's syntax", number)
                self._count(record := on_one_line(record))
                yield record + ending
                continue
            last = number + piece.rstrip().count("\n")
            why = "NUL bytes" if "\0" in piece else CUT if end == len(text) and text[-1] != "\n" else "broken syntax"
            if not piece:
                self._lose(f"the end of the JSON array (line {number}: {CUT})")
            elif last > number:
                self._lose(f"what is on lines {number} to {last} ({why})")
            else:
                self._lose(f"a record (line {number}: {why})")
            yield None

    def _lose(self, what: str) -> None:
        self._losses += 1
        if len(self._lost) < _MOST_LISTED:
            self._lost.append(what)

    def _count(self, record: str) -> None:
        self.records += 1
        if not self._first_key and (key := re.match(r'\{\s*"[^"]*"', record)):
            self._first_key = key[0]

    def _mend(self, what: str, number: int) -> None:
        lines, count = self._mends.get(what, ([], 0))
        self._mends[what] = ([*lines, number][:8], count + 1)

    def _damaged(self, line: str, number: int) -> Iterator[str | None]:
        ending = newline_of(line)
        if re.fullmatch(r"```\w*\s*", line):
            self._mend("removed a code fence", number)
            return
        if line.startswith("\ufeff"):
            self._mend("removed a byte order mark", number)
        pieces = re.split(r"([\x00-\x08\x0e-\x1f\udc80-\udcff]+)", line)
        is_padded = not line.endswith("\n") and len(pieces) == 3 and not (pieces[1].strip("\0") or pieces[2])
        found: list[str] = []
        is_lossy = len(pieces) > 1 and not is_padded
        for index in range(0, len(pieces), 2):
            records, is_all = self._records_in(pieces[index], is_first=index == 0, is_last=index == len(pieces) - 1)
            found += records
            is_lossy |= not is_all
        if len(pieces) == 1 and len(found) == 1 and line.strip() == found[0] + ",":
            self._mend("removed a trailing comma", number)
            is_lossy = False
        if len(pieces) == 1 and not found and (mended := _mended(line)):
            self._mend("mended a record's syntax", number)
            found, is_lossy = [mended], False
        if len(found) > 1:
            self._mend("put records on lines of their own", number)
        if is_padded and not is_lossy:
            self._mend("removed NUL padding", number)
        for record in found:
            self._count(record)
            yield record + ending
        if is_lossy:
            why = "NUL bytes" if "\0" in line else "a broken line" if line.endswith("\n") else CUT
            self._lose(f"a record (line {number}: {why})")
            yield None

    def _records_in(self, piece: str, *, is_first: bool, is_last: bool) -> tuple[list[str], bool]:
        records, end = _row(piece, 0)
        if end == len(piece) and (is_first or (is_last and piece.lstrip()[:1] in ("{", ""))):
            return records, True
        # An object that the rest of its record follows, or that holds garbage, may have lost an opening bracket.
        if not is_first or _CONTINUES.match(piece, end) or may_hold_symbols(piece[:end]):
            records, end = [], 0
        # An object after the damage may be only a part of a record. A whole one runs to the end of the line.
        starts = (found.start() for found in re.finditer(re.escape(self._first_key or '{"'), piece[end:]))
        for start in itertools.islice(starts, _MOST_TRIED if is_last else 0):
            later, stop = _row(piece, end + start)
            before = piece[: end + start].rstrip()
            is_value = re.search(r'(?:":|[\[,])\Z', before[-2:])
            if stop == len(piece) and not is_value and (self._first_key or not before.endswith((":", "[", ","))):
                return records + later, False
        return records, not piece.strip()


def _lines(file: IO[str]) -> Iterator[str]:
    """Each run of NULs is shortened, since a crash can leave gigabytes of them without a line end."""
    parts: list[str] = []
    size = 0
    while part := file.readline(_CHUNK):
        if "\0\0" in part:
            part = re.sub("\0+", "\0", part)
        if part != "\0" or not parts or not parts[-1].endswith("\0"):
            parts.append(part)
            size += len(part)
        check_size(size)
        if part.endswith("\n"):
            yield "".join(parts)
            parts, size = [], 0
    if parts:
        yield "".join(parts)


def _row(text: str, position: int) -> tuple[list[str], int]:
    """The objects and arrays that follow one another from `position`, and where they end."""
    records: list[str] = []
    while True:
        position = skip(_BLANK, text, position)
        if text[position : position + 1] not in ("{", "["):
            return records, position
        try:
            end = STRICT_JSON.raw_decode(text, position)[1]
        except RecursionError:
            raise too_deep() from None
        except ValueError as error:
            # Later Pythons read on far past the depth at which earlier ones give up.
            check_json_depth(text[position : getattr(error, "pos", position)])
            return records, position
        records.append(text[position:end])
        position = end


def _mended(line: str) -> str | None:
    record = line.strip()
    if not (record.startswith("{") and record.endswith("}")):
        return None
    result = salvage(record.encode("utf-8", "surrogateescape"), Format.JSON)
    is_slip = result.complete and not any("tail" in mend or "stray" in mend for mend in result.mends)
    return on_one_line(result.text) if is_slip else None

"""JSON Lines, one line at a time, so that memory does not grow with the file."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from fallbacks.formats import Format, LimitError, ParseError
from fallbacks.formats.limits import MAX_BYTES, check_json_depth, check_size, too_deep
from fallbacks.formats.readers import STRICT_JSON, validate
from fallbacks.salvaging.source import AS_DEBRIS, CUT, describe_mend, may_hold_symbols, wide_encoding
from fallbacks.salvaging.spread_records import on_one_line, opens_array, pieces_of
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
        block: _Block | None = None
        for number, line in enumerate(_lines(text), 1):
            if block and block.takes(line):
                continue
            if block:
                yield from self._unpacked(block)
                block = None
            if not line.strip():
                yield line
            elif _is_whole(line):
                self._count(line)
                yield line
            else:
                block = _Block(line, number, is_first=not self.records and not self._losses)
        if block:
            yield from self._unpacked(block)

    def _unpacked(self, block: "_Block") -> Iterator[str | None]:
        first, text = block.lines[0], "".join(block.lines)
        if not text[len(first) :].strip() and not block.is_array:
            yield from self._damaged(first, block.number)
            yield from block.lines[1:]
            return
        ending = newline_of(first)
        what = "made each item of a JSON array a record" if block.is_array else "put a record on one line"
        self._mend(what, block.number)
        number, counted = block.number, 0
        for start, end, is_whole in pieces_of(text, is_array=block.is_array):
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
        if line.startswith(codecs.BOM_UTF8.decode()):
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
        if end == len(piece) and (is_first or (is_last and self._starts_record(piece))):
            return records, True
        # An object that the rest of its record follows, or that holds garbage, may have lost an opening bracket.
        if not is_first or _CONTINUES.match(piece, end) or may_hold_symbols(piece[:end]):
            records, end = [], 0
        # An object after the damage may be only a part of a record. A whole one runs to the end of the line.
        starts = (found.start() for found in re.finditer(re.escape(self._first_key or '{"'), piece[end:]))
        for _, start in zip(range(_MOST_TRIED if is_last else 0), starts, strict=False):
            later, stop = _row(piece, end + start)
            before = piece[: end + start].rstrip()
            is_value = re.search(r'(?:":|[\[,])\Z', before[-2:])
            if stop == len(piece) and not is_value and (self._first_key or not before.endswith((":", "[", ","))):
                return records + later, False
        return records, not piece.strip()

    def _starts_record(self, piece: str) -> bool:
        return piece.lstrip().startswith("{") or not piece.strip()


class _Block:
    """A line that is no record, and the lines after it that go on with what it opens."""

    def __init__(self, line: str, number: int, *, is_first: bool) -> None:
        self.lines = [line]
        self.number = number
        self.is_array = is_first and opens_array(line) and not _is_whole(line.lstrip("\ufeff").rstrip(", \t\r\n"))
        self._last = line.rstrip()
        self._is_spread = False
        self._size = len(line)

    def takes(self, line: str) -> bool:
        if line.strip() and not self._goes_on(line):
            # Another array makes this one a record, not the file's list of records.
            self.is_array &= not line.startswith("[")
            return False
        self._size += len(line)
        if self._size > MAX_BYTES:
            what = "a JSON array" if self.is_array else "JSON with a record on many lines"
            raise LimitError(f"not JSON Lines but {what}, and larger than the limit of {MAX_BYTES >> 20} MiB for that")
        self.lines.append(line)
        self._is_spread |= bool(line.strip())
        self._last = line.rstrip() or self._last
        return True

    def _goes_on(self, line: str) -> bool:
        last = self._last
        if not self._is_spread:
            if self.is_array:
                return last.endswith(("[", "{")) or (last.endswith(",") and line[0] != "[")
            is_inner = line[0] in " \t" or (last.lstrip("\ufeff") in ("{", "[") and line[0] == '"')
            return is_inner and (last.endswith(("[", "{", ":")) or not _is_whole(line) or line.lstrip()[0] not in "[{")
        if line.startswith("```") or (last == "]" and self.lines[1][0] in " \t"):
            return False
        # A line that starts a record ends the block, unless nothing is indented and it may as well be an item.
        is_awaited = last[0] not in " \t" and last.endswith(("[", ","))
        return line[0] not in "[{" or is_awaited or self.is_array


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
        check_size(size, MAX_BYTES)
        if part.endswith("\n"):
            yield "".join(parts)
            parts, size = [], 0
    if parts:
        yield "".join(parts)


def _is_whole(line: str) -> bool:
    try:
        validate(line.encode(), Format.JSON)
    except (ParseError, UnicodeEncodeError):
        return False
    return True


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
    from fallbacks.salvaging import salvage

    record = line.strip()
    if not (record.startswith("{") and record.endswith("}")):
        return None
    result = salvage(record.encode("utf-8", "surrogateescape"), Format.JSON)
    is_slip = result.complete and not any("tail" in mend or "stray" in mend for mend in result.mends)
    return on_one_line(result.text) if is_slip else None

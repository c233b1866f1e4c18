"""Find what keeps a transcript from resuming, and write it again without that."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from healthd.model.upkeep import Dialect
from healthd.probes.transcripts.lines import Fault, Record, split


class Reading:
    """One pass, which holds ids and no content."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.faults: dict[Fault, list[int]] = {}
        """For each kind, how often it was seen and the first line."""
        self.records = 0
        self.cwd = ""
        self.ids: set[str] = set()
        self.calls: set[str] = set()
        self._open_links: list[tuple[Fault, str, int]] = []

    def read(self, lines: Iterable[bytes], *, as_context: bool = False) -> "Reading":
        """Lines read `as_context` are there to be referred to, and are not judged."""
        for number, line in enumerate(lines, 1):
            records, faults = split(line, self._dialect.record_keys)
            for fault in () if as_context else faults:
                self._note(fault, number)
            for record in records:
                self._take(record.value, number)
        for fault, wanted, number in () if as_context else self._open_links:
            if wanted not in (self.ids if fault is Fault.DANGLING else self.calls):
                self._note(fault, number)
        self._open_links = []
        return self

    def _take(self, record: Any, number: int) -> None:
        dialect = self._dialect
        self.records += 1
        self.cwd = _text(record, "cwd") or self.cwd
        parent = _text(record, dialect.parent_key)
        # The first record of a continued session may name one in the transcript before it.
        if parent and self.ids and parent not in self.ids and not record.get(dialect.aside_key):
            self._open_links.append((Fault.DANGLING, parent, number))
        if own := _text(record, dialect.id_key):
            self.ids.add(own)
        for block in _blocks(record, dialect):
            if answered := _answered_by(block, dialect):
                if answered not in self.calls:
                    self._open_links.append((Fault.ORPHAN, answered, number))
            elif call := _text(block, dialect.call_key):
                self.calls.add(call)

    def _note(self, fault: Fault, number: int) -> None:
        self.faults.setdefault(fault, [0, number])[0] += 1


def mended(lines: list[bytes], dialect: Dialect) -> bytes:
    """A sound line is kept byte for byte, and no record is made up."""
    whole = Reading(dialect).read(lines)
    mender = _Mender(dialect, whole)
    end = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
    for line in lines if Fault.ORPHAN in whole.faults else ():
        for record in split(line, dialect.record_keys)[0]:
            mender.note_if_dropped(record.value)
    out = []
    for line in lines:
        records, faults = split(line, dialect.record_keys)
        texts = [text for record in records for text in mender.mend(record)]
        if not faults and texts == [record.text for record in records]:
            out.append(line if line.endswith(b"\n") else line + end)
        else:
            out += [text.encode(errors="surrogateescape") + end for text in texts]
    return b"".join(out)


class _Mender:
    def __init__(self, dialect: Dialect, whole: Reading) -> None:
        self._dialect = dialect
        self._whole = whole
        self._dropped: dict[str, str] = {}
        """The parent of each record that goes."""
        self._rooted: set[str] = set()
        self._previous: str | None = None
        """The latest record that leads back to the start. Linking to it cannot make a loop."""

    def note_if_dropped(self, record: Any) -> None:
        if self._is_dropped(record) and (own := _text(record, self._dialect.id_key)):
            self._dropped[own] = _text(record, self._dialect.parent_key)

    def mend(self, record: Record) -> Iterator[str]:
        dialect, (text, value) = self._dialect, record
        if self._is_dropped(value):
            return
        if any(map(self._is_orphan, _blocks(value, dialect))):
            value = json.loads(text)
            blocks = _blocks(value, dialect)
            blocks[:] = [block for block in blocks if not self._is_orphan(block)]
            text = _dumps(value)
        was = _text(value, dialect.parent_key)
        parent = was and self._parent_for(was, bool(value.get(dialect.aside_key)))
        if parent != was:
            text = _with_parent(text, dialect.parent_key, was, parent)
        own = _text(value, dialect.id_key)
        if own and (not parent or parent in self._rooted or parent not in self._whole.ids):
            self._rooted.add(own)
            self._previous = self._previous if value.get(dialect.aside_key) else own
        yield text

    def _parent_for(self, parent: str, is_aside: bool) -> str | None:
        if parent in self._dropped:
            return self._dropped[parent] if self._dropped[parent] in self._rooted else self._previous
        return parent if parent in self._whole.ids or is_aside or not self._rooted else self._previous

    def _is_dropped(self, record: Any) -> bool:
        blocks = _blocks(record, self._dialect)
        return bool(blocks) and all(map(self._is_orphan, blocks))

    def _is_orphan(self, block: Any) -> bool:
        answered = _answered_by(block, self._dialect)
        return bool(answered) and answered not in self._whole.calls


def _with_parent(text: str, key: str, was: str, parent: str | None) -> str:
    link = re.compile(f'("{re.escape(key)}"\\s*:\\s*){re.escape(json.dumps(was))}')
    edited, count = link.subn(lambda match: match[1] + json.dumps(parent), text)
    return edited if count == 1 else _dumps({**json.loads(text), key: parent})


def _dumps(record: Any) -> str:
    text = json.dumps(record, separators=(",", ":"), ensure_ascii=False)
    # Half of a surrogate pair, as in an output cut inside an emoji, can only be written as an escape.
    return re.sub("[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _text(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) and key else None
    return value if isinstance(value, str) else ""


def _blocks(record: Any, dialect: Dialect) -> list[Any]:
    for key in dialect.blocks_at:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, list) else [record] if isinstance(record, dict) else []


def _answered_by(block: Any, dialect: Dialect) -> str:
    return _text(block, dialect.result_key) if _text(block, "type") in dialect.result_types else ""

"""Write a transcript again, so that its agent reads every whole record."""

import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from healthd.layouts.runtime_files import TranscriptFormat
from healthd.model import Change
from healthd.transcripts.documents import damage_in
from healthd.transcripts.lines import (
    OF_CONTENT,
    Fault,
    Record,
    set_apart,
    split,
    with_separators_escaped,
    without_lone_surrogates,
)
from healthd.transcripts.reading import Reading, answered_by, blocks_of, text_at


def mended(data: bytes, dialect: TranscriptFormat) -> bytes:
    """A sound line is kept byte for byte, and no record is made up."""
    if dialect.document:
        damage = damage_in(data, dialect.document)
        return damage.kept if damage and damage.kept else data
    lines = io.BytesIO(with_separators_escaped(data) if dialect.splits_at_separators else data).readlines()
    whole = Reading(dialect).read(lines)
    mender = _Mender(dialect, whole)
    if Fault.SURROGATE in whole.faults:
        lines = list(map(without_lone_surrogates, lines))
    if dialect.keeps_offsets:
        return b"".join(map(mender.in_place, lines))
    end = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
    for line in lines if whole.faults.keys() & OF_CONTENT else ():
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
    def __init__(self, dialect: TranscriptFormat, whole: Reading) -> None:
        self._dialect = dialect
        self._whole = whole
        self._dropped: dict[str, str] = {}
        """The parent of each record that goes."""
        self._rooted: set[str] = set()
        self._previous: str | None = None
        """The latest record that leads back to the start. Linking to it cannot make a loop."""
        self._outdated = whole.refusals if Fault.REFUSED in whole.faults and whole.faults.keys() & OF_CONTENT else set()
        """The notices of a refusal whose cause is mended. They are never sent, and would keep the warning up."""

    def in_place(self, line: bytes) -> bytes:
        records, faults = split(line, self._dialect.record_keys)
        line = set_apart(line, records) if faults else line
        for record in records:
            if self._is_dropped(record.value):
                data = record.text.encode(errors="surrogateescape")
                line = line.replace(data, b" " * len(data))
        return line

    def note_if_dropped(self, record: Any) -> None:
        if self._is_dropped(record) and (own := text_at(record, self._dialect.id_key)):
            self._dropped[own] = text_at(record, self._dialect.parent_key)

    def mend(self, record: Record) -> Iterator[str]:
        dialect, (text, value) = self._dialect, record
        if self._is_dropped(value):
            return
        if any(self._is_orphan(block) or self._sendable(block) is not block for block in blocks_of(value, dialect)):
            value = json.loads(text)
            blocks = blocks_of(value, dialect)
            blocks[:] = [self._sendable(block) for block in blocks if not self._is_orphan(block)]
            text = _dumps(value)
        was = text_at(value, dialect.parent_key)
        parent = was and self._parent_for(was, bool(value.get(dialect.aside_key)))
        if parent != was:
            text = _with_parent(text, dialect.parent_key, was, parent)
        own = text_at(value, dialect.id_key)
        if own and (not parent or parent in self._rooted or parent not in self._whole.ids):
            self._rooted.add(own)
            self._previous = self._previous if value.get(dialect.aside_key) else own
        yield text

    def _parent_for(self, parent: str, is_aside: bool) -> str | None:
        if parent in self._dropped:
            return self._dropped[parent] if self._dropped[parent] in self._rooted else self._previous
        return parent if parent in self._whole.ids or is_aside or not self._rooted else self._previous

    def _is_dropped(self, record: Any) -> bool:
        blocks = blocks_of(record, self._dialect)
        is_outdated = text_at(record, self._dialect.id_key) in self._outdated
        return is_outdated or (bool(blocks) and all(map(self._is_orphan, blocks)))

    def _sendable(self, block: Any) -> Any:
        sendable = self._dialect.sendable if Fault.EMPTY in self._whole.faults else None
        return sendable(block) if sendable and answered_by(block, self._dialect) else block

    def _is_orphan(self, block: Any) -> bool:
        answered = answered_by(block, self._dialect)
        return bool(answered) and answered not in self._whole.calls


def _with_parent(text: str, key: str, was: str, parent: str | None) -> str:
    link = re.compile(f'("{re.escape(key)}"\\s*:\\s*){re.escape(json.dumps(was))}')
    edited, count = link.subn(lambda match: match[1] + json.dumps(parent), text)
    return edited if count == 1 else _dumps({**json.loads(text), key: parent})


def _dumps(record: Any) -> str:
    text = json.dumps(record, separators=(",", ":"), ensure_ascii=False)
    # Half of a surrogate pair, as in an output cut inside an emoji, can only be written as an escape.
    return re.sub("[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


class Mending(NamedTuple):
    """What the check hands to its remedy."""

    mend: Callable[[], Change]
    """Reads the file afresh. Raises HealthdError if it has changed, or if a session has taken it up."""
    lost: tuple[str, ...]
    missed: tuple[str, ...]
    """Those of the losses that were part of the conversation."""
    expected: str


class SettingAside(NamedTuple):
    """The same for a file of which nothing can be kept."""

    rename: Callable[[], Change]
    to: Path
    expected: str

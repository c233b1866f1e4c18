"""Find the damage in a transcript, and what it costs a resume."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from healthd.layouts.runtime_files import TranscriptFormat
from healthd.transcripts.lines import Fault, Record, has_lone_surrogate, has_separator, set_apart, split, starts_with


class Harm(Enum):
    """What damage costs a resume beyond the records that it destroyed. The agents skip all other damage."""

    NO_START = auto()
    """The agent refuses the transcript."""
    BREAK = auto()
    """The agent reads nothing before a link that leads nowhere."""
    HIDDEN = auto()
    """The agent skips a whole record for damage on its line or in its text, which a mend can take away."""


class _Link(NamedTuple):
    parent: str
    line: int
    before: str
    """The record before it in the file."""
    timestamp: str


class Reading:
    """One pass, which holds ids and no content."""

    def __init__(self, dialect: TranscriptFormat) -> None:
        self._dialect = dialect
        self.faults: dict[Fault, list[int]] = {}
        """For each kind, how often it was seen and the first line."""
        self.harms: dict[Harm, int] = {}
        """For each kind, its line."""
        self.records = 0
        self.cwd = ""
        self.ids: set[str] = set()
        self.calls: set[str] = set()
        self._open_links: list[tuple[Fault, str, int]] = []
        self._chain: dict[str, _Link] = {}
        """The records of the conversation that the agent can read."""
        self._last = ""
        self._empties: list[tuple[str, int]] = []
        """The id and line of each record with an empty tool result."""
        self._refusals: list[tuple[str, int]] = []
        """The id and line of each since the model last answered."""

    def read(self, lines: Iterable[bytes], *, as_context: bool = False) -> "Reading":
        """Lines read `as_context` are there to be referred to, and are not judged."""
        for number, line in enumerate(lines, 1):
            records, faults = split(line, self._dialect.record_keys)
            if self._dialect.splits_at_separators and has_separator(line):
                faults.append(Fault.SEPARATOR)
            for fault in () if as_context else faults:
                self._note(fault, number)
            skipped = self._skipped(line, records, number) if faults else []
            if not as_context and has_lone_surrogate(line):
                self._note_surrogates(records, number)
            for record in records:
                self._take(record.value, number)
                if record not in skipped:
                    self._link(record.value, number)
        for fault, wanted, number in () if as_context else self._open_links:
            if wanted not in (self.ids if fault is Fault.DANGLING else self.calls):
                self._note(fault, number)
        if not as_context and (self._empties or self._refusals):
            self._note_what_is_sent()
        self._open_links, self._empties = [], []
        if self.faults and (line_number := self._break()):
            self.harms[Harm.BREAK] = line_number
        return self

    @property
    def refusals(self) -> set[str]:
        return {own for own, _ in self._refusals}

    def _note_surrogates(self, records: list[Record], number: int) -> None:
        values = [record.value for record in records if isinstance(record.value, dict)]
        sent = [value.get(key) for value in values for key in self._dialect.sent_keys]
        if has_lone_surrogate(json.dumps(sent).encode()):
            self._note(Fault.SURROGATE, number)
            if self._dialect.skips_surrogates:
                self.harms.setdefault(Harm.HIDDEN, number)

    def _note_what_is_sent(self) -> None:
        """What a compaction or a rewind has left behind is not sent."""
        sent = set(self._conversation())
        for own, number in self._empties:
            # The results of parallel calls lie beside the chain.
            if own in self._chain and not sent.isdisjoint((own, self._chain[own].parent)):
                self._note(Fault.EMPTY, number)
        if refused := [number for own, number in self._refusals if own in sent]:
            self._note(Fault.REFUSED, refused[-1])

    def _conversation(self) -> Iterator[str]:
        own = self._last
        for _ in self._chain:
            yield own
            if not (link := self._chain.get(own)) or not link.parent:
                return
            own = link.parent if link.parent in self._chain else link.before

    def _skipped(self, line: bytes, records: list[Record], number: int) -> list[Record]:
        """The whole records on a damaged line that the agent does not read."""
        dialect = self._dialect
        is_read = dialect.reads_line_start and records and starts_with(line, records[0])
        skipped = records[1:] if is_read else records
        if dialect.reads_whole_records and Fault.CUT not in split(line, dialect.record_keys)[1]:
            skipped = []
        if dialect.keeps_offsets:
            is_hidden = set_apart(line, records) != line
        else:
            is_hidden = any(text_at(record.value, dialect.id_key) for record in skipped)
        if is_hidden:
            self.harms.setdefault(Harm.HIDDEN, number)
        if dialect.needs_every_line or (number == 1 and dialect.needs_first_line):
            self.harms.setdefault(Harm.NO_START, number)
        return skipped

    def _link(self, record: Any, number: int) -> None:
        dialect = self._dialect
        if (own := text_at(record, dialect.id_key)) and not record.get(dialect.aside_key):
            self._chain[own] = _Link(
                text_at(record, dialect.parent_key), number, self._last, text_at(record, "timestamp")
            )
            self._last = own

    def _break(self) -> int:
        """The line at which the agent stops, as it follows the links back from the last record, or 0."""
        link = self._chain.get(self._last)
        # Links may run in a circle.
        for _ in self._chain:
            if link is None or not link.parent:
                break
            earlier = self._chain.get(link.parent)
            if earlier is None and (earlier := self._chain.get(link.before)) and not self._is_bridged(earlier, link):
                return link.line
            link = earlier
        return 0

    def _is_bridged(self, earlier: _Link, later: _Link) -> bool:
        try:
            gap = datetime.fromisoformat(later.timestamp) - datetime.fromisoformat(earlier.timestamp)
        except (ValueError, TypeError):
            return False
        return 0 <= gap.total_seconds() <= self._dialect.bridged_seconds

    def _take(self, record: Any, number: int) -> None:
        dialect = self._dialect
        self.records += 1
        self.cwd = text_at(record, "cwd") or self.cwd
        parent = text_at(record, dialect.parent_key)
        # The first record of a continued session may name one in the transcript before it.
        if parent and self.ids and parent not in self.ids and not record.get(dialect.aside_key):
            self._open_links.append((Fault.DANGLING, parent, number))
        if own := text_at(record, dialect.id_key):
            self.ids.add(own)
            if dialect.is_refusal and (is_refusal := dialect.is_refusal(record)) is not None:
                if is_refusal:
                    self._refusals.append((own, number))
                else:
                    self._refusals.clear()
        for block in blocks_of(record, dialect):
            if answered := answered_by(block, dialect):
                if answered not in self.calls:
                    self._open_links.append((Fault.ORPHAN, answered, number))
                if dialect.sendable and dialect.sendable(block) is not block:
                    self._empties.append((own, number))
            elif call := text_at(block, dialect.call_key):
                self.calls.add(call)

    def _note(self, fault: Fault, number: int) -> None:
        self.faults.setdefault(fault, [0, number])[0] += 1


def text_at(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) and key else None
    return value if isinstance(value, str) else ""


def blocks_of(record: Any, dialect: TranscriptFormat) -> list[Any]:
    for key in dialect.blocks_at:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, list) else [record] if isinstance(record, dict) else []


def answered_by(block: Any, dialect: TranscriptFormat) -> str:
    return text_at(block, dialect.result_key) if text_at(block, "type") in dialect.result_types else ""

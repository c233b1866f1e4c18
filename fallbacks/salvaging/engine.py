"""The steps of a salvage: decode, unwrap, read, merge, render, and see that the result parses."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from fallbacks.formats import JSON_FAMILY, MARKDOWN, PROSE, Format, ParseError, fault_in, parses
from fallbacks.formats.readers import find_block
from fallbacks.salvaging import Salvage
from fallbacks.salvaging.history import MAY_HOLD_TOKEN, HistoryFill
from fallbacks.salvaging.json_documents import read_json
from fallbacks.salvaging.json_lines import RecordStream
from fallbacks.salvaging.losses import losses
from fallbacks.salvaging.overlay import overlay
from fallbacks.salvaging.prose import as_lines, read_lines, split_markdown
from fallbacks.salvaging.source import SourceText, decode, may_hold_symbols, with_symbols_as_debris
from fallbacks.salvaging.toml_documents import read_toml_document
from fallbacks.salvaging.tree import Document, has_own_content, render
from fallbacks.text import line_number, line_start, split_lines

_TREES = (*JSON_FAMILY, *MARKDOWN, Format.YAML, Format.TOML)
_LARGEST_SEARCHED = 2**20
_LARGEST_OVERLAID = 2**22
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)[ \t]*+\w*+[ \t]*+\r?\n")
_VALUE_OR_LINE = re.compile(r"(?<=[:=] ).+|^(?!.*[:=] ).+")
_RETRIES = 6


def run(data: bytes, format: Format, last_good: bytes | None, never: Collection[str], *, is_cut: bool) -> Salvage:
    """`last_good` parses. The result is unchecked: see `vetting`."""
    result = _Salvager(format, last_good, never).run(data, is_cut)
    if fault_in(result.data, format):
        result = result if last_good is None else _Salvager(format, None, never).run(data, is_cut)
        result = _made_to_parse(result, format)
    return result if last_good is None or is_cut else _overlaid(result, data, format, last_good, never)


def _overlaid(result: Salvage, data: bytes, format: Format, last_good: bytes, never: Collection[str]) -> Salvage:
    if result.complete or format not in _TREES or len(data) > _LARGEST_OVERLAID:
        return result
    if (found := overlay(data, format, last_good, result.data, never)) is None:
        return result
    text, places = found
    lost = tuple(f"any newer form of {place}" for place in places)
    return Salvage(text.decode("utf-8", "surrogateescape"), False, lost, (), tuple(places), result.recovered)


def _made_to_parse(result: Salvage, format: Format) -> Salvage:
    """Parts that are each valid can still conflict, as an alias whose anchor is gone. The line at fault is dropped."""
    for attempt in range(2 * _RETRIES):
        if (fault := fault_in(result.data, format)) is None:
            return result
        lines = result.text.split("\n")
        at = min(fault.line, len(lines)) - 1
        # The gap keeps the size of what it replaces, and a header's bracket, so that no key joins the table before it.
        is_header = format is Format.TOML and lines[at].lstrip().startswith("[")
        blanked = "[\0" if is_header else _VALUE_OR_LINE.sub(lambda one: "\0" * len(one[0]), lines[at], count=1)
        rest = lines[at + 1 :] if attempt < _RETRIES else [""]
        data = "\n".join([*lines[:at], blanked, *rest]).encode("utf-8", "replace")
        again = _Salvager(format, None, ()).run(data, False)
        extent = "" if attempt < _RETRIES else ", and all after it"
        lost = f"line {fault.line} of what was recovered{extent} ({fault.reason})"
        result = replace(result, text=again.text, complete=False, lost=(*result.lost, lost), recovered=again.recovered)
        result = replace(result, ambiguous=result.ambiguous or again.ambiguous)
    return Salvage("{}\n" if format in JSON_FAMILY else "", False, ("everything",), recovered=False)


@dataclass
class _Salvager:
    format: Format
    last_good: bytes | None
    never: Collection[str]
    lost: list[str] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    recovered: bool = False
    ambiguous: bool = False

    def run(self, data: bytes, is_cut: bool) -> Salvage:
        text = self._records(data, is_cut) if self.format is Format.JSONL else self._document(data, is_cut)
        lost, taken = tuple(dict.fromkeys(self.lost)), tuple(dict.fromkeys(self.taken))
        if not self.recovered and not taken and (lost or self.format in JSON_FAMILY):
            lost = lost or ("everything",)
            text = text if self.format not in JSON_FAMILY else "[]\n" if data.lstrip()[:1] == b"[" else "{}\n"
        complete = not lost and not taken
        return Salvage(text, complete, lost, tuple(self.mends), taken, self.recovered or complete, self.ambiguous)

    def _records(self, data: bytes, is_cut: bool) -> str:
        stream = RecordStream(io.BufferedReader(io.BytesIO(data)))
        document = as_lines(stream, is_cut)
        self.lost, self.mends = [*stream.lost], [*stream.mends]
        old = None if self.last_good is None else as_lines(split_lines(self.last_good.decode()), False)
        text = self._finish(document, old, is_flat=True)
        self.recovered = stream.records > 0
        return text

    def _document(self, data: bytes, is_cut: bool) -> str:
        text, mark, self.mends = decode(data, self.format)
        old = None if self.last_good is None else decode(self.last_good, self.format)[0]
        if is_cut and old and old.startswith(text) and not self.never and not MAY_HOLD_TOKEN.search(old):
            self.taken, self.recovered = [f"everything from line {line_number(text, len(text))}"], bool(text.strip())
            self.lost = ["any newer form of what was cut off"]
            return mark + old
        text, is_cut = self._unwrapped(text, old, is_cut)
        newline = "\r" if "\r" in text and "\n" not in text and text.count("\r") > 1 else "\n"
        if newline == "\r":
            text, old = text.replace("\r", "\n"), old and old.replace("\r\n", "\n").replace("\r", "\n")
        is_searched = not is_cut and len(text) < _LARGEST_SEARCHED
        if is_searched and may_hold_symbols(text) and (fault := fault_in(data, self.format)):
            text = with_symbols_as_debris(text, fault.line, fault.column if self.format in JSON_FAMILY else None)
        source = SourceText(text, is_prose=self.format in PROSE, is_cut=is_cut)
        if self.mends and not is_cut and not source.holes and parses(text.encode("utf-8", "replace"), self.format):
            self.recovered = True
        elif self.format in MARKDOWN:
            text = self._markdown(source, old)
        else:
            text = self._part(source, self.format, old)
        return mark + (text if newline == "\n" or self.format is Format.TOML else text.replace("\n", "\r"))

    def _unwrapped(self, text: str, old: str | None, is_cut: bool) -> tuple[str, bool]:
        """Without NUL padding, and without a code fence around it all."""
        bare = text.rstrip("\0")
        if bare != text and bare.strip():
            ends_well = bare.endswith("\n") or (self.format in JSON_FAMILY and bare.rstrip().endswith(("}", "]")))
            ends_well = ends_well and (bare == old or not self._may_go_on(bare))
            is_longer = old is not None and self.format not in JSON_FAMILY and len(bare) < len(old) <= len(text) + 64
            if ends_well and not is_longer:
                self.mends.append("removed NUL padding")
            text, is_cut = bare, is_cut or is_longer or not ends_well
        if self.format not in PROSE and (fence := _FENCE.match(text)):
            inner, _, after = text[fence.end() :].rpartition(fence[1])
            is_closed = bool(inner) and not after.strip()
            text = inner if is_closed else text[fence.end() :]
            is_cut |= not is_closed and self.format not in JSON_FAMILY
            self.mends.append("removed a code fence")
        return text, is_cut

    def _may_go_on(self, text: str) -> bool:
        """Whether NULs after this text may stand for the rest of its last value, as after a bare header."""
        if self.format not in (Format.YAML, Format.TOML) or len(text) > _LARGEST_SEARCHED:
            return False
        scratch = _Salvager(self.format, None, ())
        whole, cut = (scratch._read(SourceText(text, is_cut=is_cut), self.format, None) for is_cut in (False, True))
        return render(whole.root, "\n").split() != render(cut.root, "\n").split()

    def _markdown(self, source: SourceText, old: str | None) -> str:
        parts = split_markdown(source, self.format)
        if parts is None:
            return self._part(source, Format.TEXT, old)
        before, block, after, closer = parts
        old_before, old_block, old_after, _ = (old and split_markdown(SourceText(old), self.format)) or (None,) * 4
        is_cut = closer is None and not after

        def part(text: str, format: Format, old: str | None, offset: int, is_cut: bool = False) -> str:
            line = source.line_of(offset)
            # Bytes that are not UTF-8 in a block that lost its end are more likely garbage than a legacy encoding.
            is_prose = format is Format.TEXT or closer is not None or is_cut
            return self._part(SourceText(text, is_prose=is_prose, is_cut=is_cut, first_line=line), format, old)

        head = part(before, Format.TEXT, old_before, 0)
        if not head.endswith(before[-4:]):
            head = before[line_start(before, len(before) - 1) :]
        self.recovered = False
        yaml = part(block, Format.YAML, old_block, len(before), is_cut)
        if closer is None:
            opened = find_block(head, self.format)
            closer = (opened.closer if opened else "---") + source.newline
            self.lost += [] if self.lost else ["the end of the YAML block"]
            after = after if is_cut or not source.holes else "\0\n" + after
        tail = part(after, Format.TEXT, old_after, len(source.text) - len(after), is_cut or source.is_cut)
        return head + yaml + (source.newline if yaml[-1:] not in ("", "\n") else "") + closer + tail

    def _part(self, source: SourceText, format: Format, old: str | None) -> str:
        document = self._read(source, format, old)
        earlier = None if old is None else self._read(SourceText(old, is_prose=source.is_prose), format, old)
        return self._finish(document, earlier, is_flat=format in PROSE)

    def _read(self, source: SourceText, format: Format, old: str | None) -> Document:
        if format in JSON_FAMILY:
            return read_json(source, format, old)
        if format is Format.TOML:
            return read_toml_document(source)
        if format is not Format.YAML:
            return read_lines(source)
        from fallbacks.salvaging.yaml_documents import read_yaml_document
        from fallbacks.salvaging.yaml_mends import is_yaml, mend_yaml

        if re.match(r"\s*+(?:\{|\[)", source.text) and not is_yaml(source.text):
            return read_json(source, Format.JSON, old)
        try:
            source = mend_yaml(source, is_front_matter=self.format is Format.FRONT_MATTER)
        except ParseError as error:
            line = source.line_of(source.text.index("\t"))
            self.lost.append(f"what is indented with tabs (line {line}: {error.reason})")
            self.ambiguous = True
        if source.mends and not source.is_cut and not source.holes and is_yaml(source.text):
            return read_lines(source)
        return read_yaml_document(source)

    def _finish(self, document: Document, old: Document | None, *, is_flat: bool) -> str:
        root, source = document.root, document.source
        self.recovered |= has_own_content(root)
        if old is not None and (root.items or source.is_cut):
            self.taken += HistoryFill(document, old, self.never, is_flat=is_flat).taken
            self.recovered |= has_own_content(root)
        is_value = not is_flat and root.is_list
        for what, is_ambiguous in losses(root, source):
            self.lost.append(_unindexed(what) if is_value else what)
            self.ambiguous |= is_ambiguous
        self.mends += source.described_mends()
        return render(root, source.newline)


def _unindexed(what: str) -> str:
    """A JSON document is held as the one item of a list, which is no part of a path."""
    what = re.sub(r"^(part of )?\[0\]\.?", r"\1", what)
    return what.replace("part of  (", "part of the document (", 1)

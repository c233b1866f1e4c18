"""Damaged TOML, statement by statement. The tree is a row of tables, each with its lines."""

import functools
import itertools
import math
import re
from typing import Any

from fallbacks.formats import Format, parse, parses
from fallbacks.salvaging.bracket_salvage import members_of, read_inline
from fallbacks.salvaging.grammars import GRAMMARS, TwoReadingsError, double_raw_backslashes
from fallbacks.salvaging.placement import Seam, close, stitch
from fallbacks.salvaging.source import CUT, LOOK_ALIKES, Hole, SourceText, has_look_alikes, mend_spaces
from fallbacks.salvaging.toml_tables import settle_tables
from fallbacks.salvaging.tree import Box, Document, Gap, Node, Section, Swallowed, has_content, settle_repeats
from fallbacks.text import PLAINLY_QUOTED, TOML_KEY, TOML_STRING, line_start, next_line, skip, toml_path

_TRIVIA = re.compile(r"(?>(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*)(?:[ \t]*+(?:#[^\n]*+)?\Z)?")
_END = r"[ \t]*+(?:#[^\n]*+)?(?:\r?\n|\Z)"
_HEADER = re.compile(rf"[ \t]*+\[(\[)?[ \t]*+({TOML_KEY})[ \t]*+\](?(1)\]){_END}(?![ \t]*\])")
_KEY = re.compile(rf"[ \t]*+({TOML_KEY})[ \t]*+=[ \t]*+")
_STATEMENT = re.compile(rf"^(?:{_HEADER.pattern}|{_KEY.pattern})", re.MULTILINE)
_SPACED_HEADER = re.compile(rf"\n\r?\n(?={_HEADER.pattern})")
_BROKEN_HEADER = re.compile(r"\A[ \t]*+\[|\n\[")
_KEY_LINE = re.compile(rf"\n{_KEY.pattern}")
_TOKEN = re.compile(rf"""{TOML_STRING}|#[^\n]*+|[^"'#\[\]{{}}\n]++|[\[\]{{}}\n]""")
_HEADER_END = re.compile(
    r"""(?:[A-Za-z_](?<!true)(?<!false)[\w-]*+|\.(?:"[^"]*+"|'[^']*+')|\A[^=,]*["'])\]\]?\s*+(?:#.*+\s*+)?\Z"""
)
_COMMA_SLIP = re.compile(
    rf"""#[^\n]*+|(?P<extra>,)(?=[ \t]*+\}})|(?>{TOML_STRING}|[\]}}])(?P<lacks>(?=(?:\s|#[^\n]*+)++["'\[{{]))?"""
)
# A long string that lost its end is closed by the start of the next.
_ENDS_AT_AN_OPENER = re.compile(rf"\n{_KEY.pattern}(?:\"\"\"|''')\s*+\Z")
_LONG_QUOTES = re.compile("\"\"\"|'''")
_LOOK_ALIKES = re.compile(rf"""{TOML_STRING}|["'#][^\n]*+|([{LOOK_ALIKES}]++)""")
# Values that are valid at sight. Most lines of a large file have one, and the parser is slow to start.
_SCALAR = rf"{PLAINLY_QUOTED}|true|false|-?(?:0|[1-9][0-9]{{0,17}})(?:\.[0-9]++)?"
_PLAIN = rf"(?:{_SCALAR}|\[(?:(?:{_SCALAR})(?:, ?(?:{_SCALAR}))*)?\])"
_SIMPLE = re.compile(rf"{_PLAIN}\r?\n?")
_SIMPLE_LINE = re.compile(rf"([ \t]*+([A-Za-z0-9_-]++) ?= ?)({_PLAIN})(\r?\n)")


def read_toml_document(source: SourceText) -> Document:
    if has_look_alikes(source.text) and not _may_hide_long_string(source):
        source = mend_spaces(source, _LOOK_ALIKES)
    root = _TomlReader(source).read()
    settle_tables(root, source)
    settle_repeats(root, source, _read)
    _drop_bare_parents(root)
    _keep_parent_elements(root)
    return Document(root, source, lambda entry: members_of(entry, GRAMMARS[Format.TOML]))


def _may_hide_long_string(source: SourceText) -> bool:
    """Whether damage could hide where one starts, so that its text would be taken for syntax."""
    counts = [source.text.count(quotes) for quotes in ('"""', "'''")]
    return any(counts) and (bool(source.holes) or any(count % 2 for count in counts))


def _read(text: str) -> Any:
    return parse(text.encode("utf-8", "replace"), Format.TOML)


class _TomlReader:
    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._text = source.text
        self._whole_end = 0
        self._arrays: set[tuple[str, ...]] = set()
        self._first_named_at: dict[tuple[str, ...], int] = {}

    def read(self) -> Box:
        text, source = self._text, self._source
        root, table = Box(False), Box(False)
        root.items.append(Node(Section(()), box=table))
        chain = [root, table]
        position, lead = self._statements(chain, 0)
        while position < len(text):
            since, start, arrays = self._whole_end, position, set(self._arrays)
            gap, resume, may_hide_header, is_one_line = self._damage(chain[1], position, lead)
            right = [Box(False), Box(False)]
            following = list(right)
            position, lead = self._statements(following, resume)
            if resume >= len(text) or (position == len(text) and not right[0].items and not right[1].items):
                chain[1].tail += right[1].tail
                gap.room = math.inf
                close(chain, gap)
                return root
            fits = (lambda depth: depth == 1) if may_hide_header else (lambda _: False)
            seam = Seam(gap, chain, right, fits, resume - since, lambda _: 4, is_one_line)
            seam.parted_at = 1 if _BROKEN_HEADER.search(text[start:resume]) else None
            joined = stitch(seam)
            if joined[1] is right[1]:
                _doubt_subtables(right[0], arrays | self._hidden_arrays(right[0], start, resume))
            chain = [root, joined[1] if following[1] is right[1] else following[1]]
        if source.is_cut:
            close(chain, Gap(position, CUT, lead=lead))
        return root

    def _hidden_arrays(self, following: Box, start: int, end: int) -> set[tuple[str, ...]]:
        """The parents that first appear just after a gap, and whose `[[header]]` it may hold."""
        tables = [one.key for one in following.entries if isinstance(one.key, Section)]
        paths = [table.path for table in tables]
        parents = {one for table in tables[:1] for one in table.parents if self._first_named_at[one] > start}
        if re.search(r"\[\[|\]\]", self._text[start:end]):
            return parents
        # Many tables under one name that has no header are the usual way to write a mapping of them.
        return {
            parent
            for parent in parents
            if parent in self._arrays
            or (self._arrays and len({path[: len(parent) + 1] for path in paths if path[: len(parent)] == parent}) < 3)
        }

    def _statements(self, chain: list[Box], position: int) -> tuple[int, str]:
        """Read whole statements. Returns where the first other one starts, and the comments before it."""
        text, source = self._text, self._source
        stop = self._stop(position)
        while True:
            while line := _SIMPLE_LINE.match(text, position, stop):
                head, key, value, trail = line.groups()
                chain[1].items.append(Node((key,), "", head, value, None, trail, value, position, line.end()))
                position = self._whole_end = line.end()
            lead = text[position : skip(_TRIVIA, text, position, stop)]
            position += len(lead)
            if position == len(text) and not source.is_cut:
                chain[1].tail += lead
            try:
                end = self._statement(chain, position, stop, lead)
            except ValueError:
                end = None
            if end is None:
                return position, lead
            position = self._whole_end = end

    def _stop(self, start: int) -> int:
        text, hole = self._text, self._source.hole_after(start)
        if hole is None:
            is_closed = not self._source.is_cut or text.endswith(('"', "]", "}", "true", "false"))
            return len(text) if is_closed and not text.endswith('""') else max(start, line_start(text, len(text)))
        begin = line_start(text, hole.start)
        # Random bytes may have supplied the line end, and so cut a number short.
        is_in_margin = hole.margin > 1 and hole.start - begin < hole.margin
        if begin and is_in_margin and text[begin - 2 : begin - 1] not in '"]}\n\r':
            begin = line_start(text, begin - 1)
        return max(start, begin)

    def _statement(self, chain: list[Box], start: int, stop: int, lead: str) -> int | None:
        text = self._text
        if header := _HEADER.match(text, start, stop):
            head, name = header[0], self._with_key_mended(header[2], start)
            key = Section(toml_path(name), bool(header[1]))
            for length in range(len(key.path)):
                self._first_named_at.setdefault(key.path[: length + 1], start)
            if key.is_repeatable:
                self._arrays.add(key.path)
            if chain[0].items and isinstance(last := chain[0].items[-1], Node):
                last.end = self._whole_end
            chain[1] = Box(False)
            chain[0].items.append(Node(key, lead, head.replace(header[2], name, 1), box=chain[1], at=start))
            return header.end()
        found = _KEY.match(text, start, stop)
        if found is None:
            return None
        end = self._value_end(found.end(), stop) or min(stop, next_line(text, start))
        body = text[found.end() : end]
        if body.startswith(('"""', "'''")) and _ENDS_AT_AN_OPENER.search(body[-200:]) and not self._is_statement(end):
            return None
        if not _SIMPLE.fullmatch(body) and not parses((found[0] + body).encode("utf-8", "replace"), Format.TOML):
            escaped = _with_backslashes_doubled(body)
            mended = _with_commas_mended(escaped)
            _read(found[0] + mended)
            self._source.mend("escaped raw backslashes" if escaped != body else "added or removed a comma", start)
            body = mended
        value = body.rstrip()
        entry = Node(toml_path(found[1]), lead, found[0], value, None, body[len(value) :], value, start, end)
        chain[1].items.append(entry)
        return end

    def _is_statement(self, position: int) -> bool:
        start = skip(_TRIVIA, self._text, position)
        return start == len(self._text) or bool(_STATEMENT.match(self._text, start))

    def _with_key_mended(self, key: str, start: int) -> str:
        """A table may be named after a path."""
        if "\\" not in key or parses(f"[{key}]".encode("utf-8", "replace"), Format.TOML):
            return key
        key = _with_backslashes_doubled(key)
        toml_path(key)
        self._source.mend("escaped raw backslashes", start)
        return key

    def _value_end(self, position: int, stop: int) -> int | None:
        depth = 0
        while token := _TOKEN.match(self._text, position, stop):
            position = token.end()
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if token[0] == "\n" and (depth <= 0 or _KEY.match(self._text, position, stop)):
                return position
        return position if position == stop else None

    def _damage(self, table: Box, start: int, lead: str) -> tuple[Gap, int, bool, bool]:
        """The gap, where to read on, whether it may hide a header, and whether it is one line."""
        text, source = self._text, self._source
        hole, line_end = source.hole_after(start), next_line(text, start)
        found = _KEY.match(text, start, hole.start if hole else len(text))
        resume = self._resume(line_end, start)
        if hole and (hole.start < resume or self._stop(start) == start):
            resume = self._resume(self._line_after(hole), start)
            while (later := source.hole_after(hole.end)) and later.start < resume:
                hole = Hole(hole.start, later.end, hole.why, later.end - hole.start + later.margin, later.margin)
                resume = self._resume(next_line(text, hole.end), start)
        else:
            hole = None
        is_cut = resume >= len(text) and (source.is_cut or not text.endswith("\n"))
        gap = Gap(start, hole.why if hole else CUT if is_cut else "a broken line", lead=lead)
        if found:
            self._keep_inline(table, found, gap, resume)
        goes_on = found is not None and text.startswith(("[", "{", '"""', "'''"), found.end())
        gap.swallowed = self._swallowed(next_line(text, hole.end) if hole else line_end, resume, is_named=goes_on)
        last_line = text[max(start, hole.end if hole else line_start(text, resume - 1)) : resume].partition("\n")[0]
        is_array = found is not None and text[found.end() : found.end() + 1] == "["
        header_end = _HEADER_END.search(last_line[-200:])
        # An array can end in a string, but not in a bare word.
        if header_end and (hole or found) and not (is_array and re.search("[\"']]", header_end[0])):
            return gap, resume, True, False
        if hole:
            gap.room = resume - start if not found else resume - hole.start - 1
            return gap, resume, self._may_hide_header(hole, start, lead, has_key=bool(found)), False
        gap.room = 0 if found else math.inf
        line = text[start:line_end].strip()
        is_key = "=" in line or (line.isidentifier() and f"\n{line}" in text[max(0, start - 4096) : max(0, start - 1)])
        is_one_line = not line.startswith("[") and resume == line_end
        return gap, resume, not found and not (is_key and is_one_line), is_one_line

    def _may_hide_header(self, hole: Hole, start: int, lead: str, *, has_key: bool) -> bool:
        text = self._text
        before, after = text[start : hole.start], text[hole.end : next_line(text, hole.end)]
        if before.lstrip().startswith("[") or (not has_key and "\n" in before):
            return True
        lacks_blank_line = self._headers_stand_apart and not lead and start > 0
        is_line = not before and not after.strip() and hole.size < 80
        if is_line and lacks_blank_line and not text.startswith("\n\n", hole.end):
            return False
        # A hidden header needs the end of the line before it, `[a]`, and the start of the line after it.
        needs = 3 + bool(before.strip()) + lacks_blank_line
        needs += -2 if after.rstrip().endswith("]") and "=" not in after else 2 * bool(after.strip())
        return hole.size >= needs

    def _swallowed(self, start: int, end: int, *, is_named: bool) -> Swallowed | None:
        """The rest of a value that is named goes without saying."""
        # A line of Base64 in a long string may end in `=`, and is no key to be shown.
        found = _STATEMENT.finditer(self._text, start, end)
        named = (one for one in found if one[2] or self._text[one.end() : one.end() + 1] not in "=\r\n")
        keys = tuple(one[2] or one[3] for one in named)
        is_blank = skip(_TRIVIA, self._text, start, end) >= end
        return Swallowed(start, end, keys) if keys or not (is_named or is_blank) else None

    def _line_after(self, hole: Hole) -> int:
        """A line that starts in the edge of garbage may have garbage in its key. A header's bracket shows it whole."""
        first = next_line(self._text, hole.end)
        is_random = hole.margin > 1 or (hole.margin and self._text[hole.end : hole.end + 1] not in "\"'\r\n")
        if not is_random or _HEADER.match(self._text, skip(_TRIVIA, self._text, first)):
            return first
        return next_line(self._text, min(len(self._text), hole.end + (hole.margin if hole.margin > 1 else 2)))

    def _keep_inline(self, table: Box, found: re.Match[str], gap: Gap, stop: int) -> None:
        try:
            gap.key = toml_path(found[1])
            if self._text[found.end() : found.end() + 1] == '"':
                _with_backslashes_doubled(self._text[found.end() : next_line(self._text, found.end())])
        except TwoReadingsError as error:
            gap.why, gap.is_ambiguous = error.reason, True
        except ValueError:
            return
        if self._text[found.end() : found.end() + 1] in ("[", "{"):
            later = _KEY_LINE.search(self._text, found.end(), stop)
            reading = read_inline(self._source, GRAMMARS[Format.TOML], found.end(), later.start() if later else stop)
            if reading.root.entries and reading.gaps:
                box = reading.root.entries[0].box
                table.items.append(Node(gap.key, gap.lead, found[0], "", box, self._source.newline, at=gap.at))
                gap.lead, gap.is_echo = "", True

    @functools.cached_property
    def _headers_stand_apart(self) -> bool:
        head = self._text[:65536].replace("\r", "")
        return "\n\n[" in head and not re.search(r"(?m)^[^=\n]*+=[^\n]*+\n\[", head)

    def _opens_string(self, quotes: re.Match[str]) -> bool:
        before = self._text[max(0, quotes.start() - 200) : quotes.start()]
        if before.rstrip(" \t").endswith(("=", "[")):
            return True
        # An item of an array looks like the end of a string whose text ends in a comma, but leaves none unpaired.
        is_item = re.sub(r"#[^\n]*+\n", "", before).rstrip().endswith((",", "["))
        return is_item and self._text.count(quotes[0], quotes.start(), quotes.start() + 65536) % 2 == 0

    def _resume(self, position: int, start: int) -> int:
        """The next statement that is not inside a multi-line string."""
        text = self._text
        quotes = _LONG_QUOTES.search(text, position, position + 65536)
        if quotes and not self._opens_string(quotes):
            position = next_line(text, quotes.end())
        elif len(_LONG_QUOTES.findall(text, start, position)) % 2:
            hole = self._source.hole_after(position)
            header = quotes and not hole and _SPACED_HEADER.search(text, position, quotes.start())
            position = next_line(text, hole.end) if hole else header.end() if header else len(text)
        found = _STATEMENT.search(text, position)
        end = found.start() if found else len(text)
        return position if skip(_TRIVIA, text, position, end) == end and self._stop(position) >= end else end


def _with_backslashes_doubled(body: str) -> str:
    def mend(string: re.Match[str]) -> str:
        if string[1] is None:
            return string[0]
        return '"' + double_raw_backslashes(string[1], r'["\\bfnrt]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}') + '"'

    if path := re.fullmatch(r'("[A-Za-z]:\\[^"\n]*\\")(\s*)', body):
        return re.sub(r"\\\\?", r"\\\\", path[1]) + path[2]
    return re.sub(r"""'[^'\n]*+'|#[^\n]*+|"((?>(?:[^"\\\n]++|\\.)*))\"""", mend, body)


def _with_commas_mended(body: str) -> str:
    """A number is left alone, since one that lacks its comma may lack its last digits too."""
    return _COMMA_SLIP.sub(lambda one: "" if one["extra"] else one[0] + "," * (one["lacks"] is not None), body)


def _doubt_subtables(following: Box, arrays: set[tuple[str, ...]]) -> None:
    """A hidden `[[a]]` would make the `[a.b]` that follows it part of another element."""
    for entry in following.entries:
        if isinstance(entry.key, Section):
            path = entry.key.path
            entry.is_placed = arrays.isdisjoint(entry.key.parents)
            if entry.is_placed and entry.key.is_repeatable:
                arrays = {one for one in arrays if one[: len(path)] != path}


def _drop_bare_parents(root: Box) -> None:
    """An `[a]` without lines is not known to be empty if the `[a.b]` after it is lost."""
    tables = [one for one in root.items if isinstance(one, Node) and isinstance(one.key, Section)]
    for entry, after in reversed(list(itertools.pairwise(tables))):
        if entry.box and not entry.box.items and not has_content(after):
            assert isinstance(entry.key, Section) and isinstance(after.key, Section)
            entry.box.is_whole &= after.key.path[: len(entry.key.path)] != entry.key.path


def _keep_parent_elements(root: Box) -> None:
    """A `[[a]]` that lost all its lines stays if an `[a.b]` follows, which would else join another element."""
    parents: set[tuple[str, ...]] = set()
    for entry in reversed(root.entries):
        if isinstance(entry.key, Section) and entry.box is not None:
            path = entry.key.path
            if entry.key.is_repeatable and path in parents:
                entry.box.is_whole = entry.box.is_whole or not has_content(entry)
                parents = {one for one in parents if one[: len(path)] != path}
            if has_content(entry):
                parents.update(entry.key.parents)

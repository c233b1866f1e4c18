"""Follow the structure of JSON, JSONC, JSON5, TOML or YAML far enough to know the place of each value.

The text may be damaged, so brackets, indentation and keys each count as evidence, and none is required.
Where they leave doubt, a value is masked.
"""

from collections.abc import Iterator

from healthd.redact import scalars, urls
from healthd.redact.commands import Command, in_rule
from healthd.redact.places import LISTS, TELLING, Place, named, under
from healthd.redact.scalars import Scalar
from healthd.redact.spans import Span, compiled, value

_WIDEST_MARGIN = 200
_TOKEN = (
    r"[^\S\n]*+(?:(?P<line>\n)|(?P<gap>\0++)|(?P<comment>(?<![^\s,{\[])(?:#|//|/\*(?=\s)))|(?P<dash>-++(?=\s))"
    r"|(?P<open>\{|\[(?!masked\]))|(?P<close>[\]}])|(?P<comma>,)|(?P<colon>[:=\ufeff])|(?P<scalar>)(?!\Z))"
)
_HEADER = (
    r"""[ \t]*+(?:\[++(?!masked\]|true|false|null)[A-Za-z_][^\s,=\[\]\0]*+(?: [^,=\[\]\n\0]*+)?\]*+"""
    r"""|\["[^"\n\0]++"\.[^\n\0,=]*+|[\w-]++\.[\w."'-]++\]++)(?=[ \t]*+(?:[\r\n#\0]|\Z))"""
)
_BARE_KEY = r"""(?P<name>[\w$@][\w$@/-]*+(?:\.(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+'))*+)["']?(?P<space>[ \t]*+)"""
_OPENS = r"""[:=][ \t]*+["'\[{\r\n]"""
_SENTENCE = r"[A-Z]\S*+ |(?:\S++ ++){4}"
_GOES_ON = r"""["'\[\]{}#\0]|//|- |[\w.-]++[ \t]*+(?:=|: *+["'])"""
_COMMENTS = r"(?s)/\*.*?(?:\*/|\Z)|(?:#|//)[^\n\0]*+(?:\n[ \t]*+(?:#|//)[^\n\0]*+)*+"
_COMMENT_MARK = r"(?m)^([ \t]*+)(#++|//++|/?\*++)"
_BLOCK_SCALAR = r"[|>][+\d-]{0,2}[ \t]*+\r?(?=\n)"


class _Frame:
    """A table or a list that is open."""

    def __init__(self, place: Place, indent: int, *, command: Command | None = None, is_guessed: bool = False) -> None:
        self.place, self.command = place, command
        self.indent = indent
        """Of the line that opened it."""
        self.bracket = ""
        """Empty if indentation or a TOML header opened it, or if its bracket is missing."""
        self.is_guessed = is_guessed
        """Stands for whatever damage may have opened."""


class PlaceReader:
    def __init__(self, text: str, *, is_prose: bool = False, within: Place | None = None) -> None:
        """Prose is read from a key to the end of its value. A comment is read `within` the place where it stands."""
        self.keys: set[int] = set()
        """Where each key starts."""
        self.at = 0
        self._text = text
        self._is_prose, self._is_comment = is_prose, within is not None
        self._frames = [_Frame(within or Place.PLAIN, -1)]
        self._brackets: list[int] = []
        """Which of the frames have one."""
        self._key: _Frame | None = None
        """The latest key, as the frame that it would open."""
        self._has_value = self._is_new_line = self._is_item = self._is_toml = False
        self._runs_on = False
        """Whether a value came last, with no comma or line end since."""
        self._indent = 0
        self._gap_end = -1
        self._lacks_closer = not is_prose and text.count("{") + text.count("[") > text.count("}") + text.count("]")

    def read(self, start: int) -> Iterator[Span]:
        self.at = start
        self._start_line()
        margin = self._indent = _indent_at(self._text, start) if self._is_prose else self._indent
        while token := compiled(_TOKEN).match(self._text, self.at):
            kind, self.at = token.lastgroup, token.end()
            self._runs_on &= kind in ("scalar", "colon")
            if kind == "scalar":
                yield from self._scalar()
            elif kind == "comment":
                yield from self._comment(token.start(kind))
            elif kind == "line":
                if self._is_prose and self._is_prose_again(margin):
                    return
                self._start_line()
            elif kind == "open":
                self._open(token[kind])
            elif kind == "close":
                self._close(token[kind])
            elif kind == "dash":
                self._dash()
            elif kind == "gap":
                self._gap()
            elif kind == "comma":
                self._has_value = True
            if self._is_prose and self._is_done():
                return

    def _is_done(self) -> bool:
        # A list that lost its opening bracket runs on.
        if self._key and self._key.place in LISTS and compiled(r',?\s{0,80}+"').match(self._text, self.at):
            return False
        return len(self._frames) == 1 and self._frames[0].place is not Place.TABLE and not self._waiting_key()

    def _is_prose_again(self, margin: int) -> bool:
        """A quoted part whose end was missed must not take the rest of the text with it."""
        line = compiled(r"([ \t]*+)(```|~~~|\S)").match(self._text, self.at)
        if line is None or len(line[2]) > 1:
            return line is not None
        return len(line[1]) <= margin and not compiled(_GOES_ON).match(self._text, line.start(2))

    def _waiting_key(self) -> _Frame | None:
        return None if self._has_value else self._key

    def _bracket(self) -> str:
        return self._frames[self._brackets[-1]].bracket if self._brackets else ""

    def _push(self, frame: _Frame) -> None:
        if frame.bracket:
            self._brackets.append(len(self._frames))
        self._frames.append(frame)
        self._key = None

    def _pop(self) -> None:
        if self._frames.pop().bracket:
            self._brackets.pop()
        self._key = None

    def _start_line(self) -> None:
        text = self._text
        line = compiled(r"([ \t]*+)(- |[^\s#/\0\]}{\[]|/(?![/*]))?").match(text, self.at)
        assert line is not None
        self._is_new_line, self._is_item = True, False
        header = None if line[1] and self._brackets else compiled(_HEADER).match(text, self.at)
        if header and ("[" in header[0] or self._bracket() != "["):
            self._header(header[0])
            self.at = header.end()
            return
        if not line[2]:
            self._indent = self._indent if text.startswith("\0", line.end()) else len(line[1])
            return
        # The items of a YAML list may be indented as far as its key.
        self._indent = len(line[1]) + (line[2] == "- ")
        if (key := self._waiting_key()) and (self._indent > key.indent or self._brackets):
            self._push(key)
            key.indent = min(key.indent, self._indent - 1)
        self._has_value |= key is not None
        while not (top := self._frames[-1]).bracket and self._indent <= top.indent:
            self._pop()

    def _header(self, header: str) -> None:
        self.keys.update(range(self.at, self.at + len(header)))
        self._frames, self._brackets, self._key = [_Frame(_path(Place.PLAIN, header), -1)], [], None
        self._is_toml, self._indent = True, 0

    def _open(self, bracket: str) -> None:
        frame = self._waiting_key() or _Frame(self._frames[-1].place, self._indent, command=self._frames[-1].command)
        # An unknown key that opens a table is no variable.
        if frame is self._key and frame.place is Place.UNKNOWN and self._gap_end < 0:
            frame.place = Place.PLAIN
        frame.bracket, self._is_new_line, self._is_item = bracket, False, False
        self._push(frame)

    def _close(self, bracket: str) -> None:
        top = self._frames[-1]
        if not top.bracket and not top.is_guessed and len(self._frames) > 1:
            self._pop()
        elif self._brackets and (bracket == "}" or self._bracket() == "["):
            if top.is_guessed and bracket == "}":
                self._pop()
                return
            while len(self._frames) > self._brackets[-1] + 1:
                self._pop()
            self._pop()
        self._key = None

    def _dash(self) -> None:
        if self._is_new_line and not self._brackets:
            self._is_item = True
            self._indent += 1

    def _gap(self) -> None:
        """The NULs may stand for any key or header, so what follows is in doubt until its indentation ends."""
        following = compiled(r"[^\n\0]*+\n\s*?([ \t]*+)(?=\S)").match(self._text, self.at)
        indent = len(following[1]) - 1 if following else -1
        known = (self._waiting_key() or self._frames[-1]).place
        if self._frames[-1].is_guessed:
            indent = min(indent, self._frames[-1].indent)
            self._pop()
        self._push(_Frame(Place.TABLE if known is Place.TABLE else Place.UNKNOWN, indent, is_guessed=True))
        self._gap_end = self.at

    def _comment(self, start: int) -> Iterator[Span]:
        """It may hold settings that were switched off, so it is read as a document of its own."""
        found = None if self._is_comment else compiled(_COMMENTS).match(self._text, start)
        if found is None:
            return
        self.at = found.end()
        inside = compiled(_COMMENT_MARK).sub(lambda mark: " " * len(mark[0]), found[0])
        place = self._frames[-1].place
        reader = PlaceReader(inside, within=place if place in (Place.TABLE, Place.SERVERS, *LISTS) else Place.PLAIN)
        yield from ((start + first, start + last) for first, last in reader.read(0))

    def _scalar(self) -> Iterator[Span]:
        text, at, waiting = self._text, self.at, self._waiting_key()
        is_after_gap = self._gap_end >= 0
        if text[at] not in "\"'" and self._bare_key():
            return
        is_triple = text.startswith(('"""', "'''"), at) and (waiting or text[at - 1] in " =[\0")
        if is_triple:
            scalar = scalars.triple_quoted(text, at)
        elif text[at] in "\"'":
            scalar = scalars.quoted(text, at)
        elif (waiting or self._is_item) and (marker := compiled(_BLOCK_SCALAR).match(text, at)):
            scalar = scalars.block(text, marker.end(), waiting.indent if waiting else self._indent - 2)
        else:
            scalar = scalars.bare(text, at, in_brackets=bool(self._brackets), is_after_gap=is_after_gap)
        self.at = max(scalar.after, at + 1)
        if scalar.is_quoted and self._is_key(scalar):
            self._take_key(scalar.start, text[scalar.start : scalar.end], is_quoted=True)
            return
        yield from value(text, scalar.start, scalar.end) if is_after_gap else self._value(scalar)
        self._has_value, self._is_new_line, self._gap_end, self._runs_on = True, False, -1, True
        # It closes a string whose opening is damaged, so a header before it may have been a line of that string.
        if self._is_toml and not is_triple and text.endswith(('"""', "'''"), at, self.at):
            self._push(_Frame(Place.UNKNOWN, -1, is_guessed=True))

    def _bare_key(self) -> bool:
        text, top, waiting = self._text, self._frames[-1], self._waiting_key()
        found = compiled(_BARE_KEY).match(text, self.at)
        if found is None:
            return False
        name, rest = found["name"], text[found.end() : found.end() + 3].ljust(3, "\n")
        is_telling = named(name.rpartition(".")[2]) in TELLING
        in_list = top.bracket == "[" or (self._is_item and top.place in (*LISTS, Place.SECRET))
        if waiting:
            is_key = waiting.place is Place.TABLE and top.place is not Place.TABLE and rest[0] in ":="
            is_key = is_key and (bool(self._brackets) or self._is_toml or rest[1:] in (' "', " '"))
        elif rest[0] == ":":
            is_key = rest[1] in ": \t\r\n\"'[{\0" or ((is_telling or top.bracket == "{") and rest[1:] != "//")
            is_key = is_key and (not in_list or (top.bracket == "[" and rest[1:] in (" {", " [", ' "', " '")))
        elif rest[0] == "=":
            is_key = bool(found["space"]) or (
                not in_list and rest[1] not in "=\r\n" and (name.isupper() or not self._is_item)
            )
        else:
            # Its colon is missing.
            opens = rest[0] in "\"'[{" and bool(found["space"])
            is_alone = self._is_new_line and not self._is_item and top.place is not Place.TABLE
            is_name = is_telling and name.isidentifier() and not any(map(str.isdigit, name))
            is_key = not in_list and (opens or (is_name and (is_alone or top.bracket == "{")))
        # What follows NULs or a stray quote may be the rest of a secret, which may hold a colon.
        if is_key and ((self._gap_end < 0 and not self._runs_on) or compiled(_OPENS).match(text, found.end())):
            self._take_key(self.at, name, is_quoted=False)
            self.at = found.end()
            return True
        return False

    def _is_key(self, scalar: Scalar) -> bool:
        top, waiting = self._frames[-1], self._waiting_key()
        # In a list of arguments that is closed, a colon was typed for a comma.
        if top.bracket == "[" and top.place is Place.ARGUMENTS and not (self._lacks_closer or self._is_new_line):
            return False
        following = compiled(r"""[ \t]*+(?:([:=])|[\[{"'])""").match(self._text, scalar.after)
        if following is None:
            return False
        if waiting:
            return bool(following[1]) and top.place is not Place.TABLE
        in_list = top.bracket == "[" or self._is_item or (self._key is not None and self._key.place in LISTS)
        in_list |= self._runs_on
        is_telling = named(self._text[scalar.start : scalar.end]) in (Place.TABLE, *LISTS)
        return bool(following[1]) or not in_list or (is_telling and following[0][-1] in "[{")

    def _take_key(self, start: int, name: str, *, is_quoted: bool) -> None:
        self.keys.add(start)
        self._runs_on = False
        if waiting := self._waiting_key():
            # Its opening brace is missing.
            waiting.indent = self._indent if self._is_toml or self._lacks_closer else self._indent - 1
            self._push(waiting)
        elif self._frames[-1].bracket == "[":
            if self._frames[-1].place in LISTS:
                self._frames[-1].place = Place.UNKNOWN
        elif self._key and self._indent > self._key.indent and self._starts_yaml_line():
            # It is indented under a key that has a value, so its own parent's line is missing.
            self._push(_Frame(Place.UNKNOWN, self._key.indent))
        if self._is_new_line and self._lacks_closer and named(name) is not Place.VARIABLE:
            while self._frames[-1].bracket and 0 < self._frames[-1].indent == self._indent:
                self._pop()
        parent = self._frames[-1].place
        place = under(parent, name) if is_quoted else _path(parent, name)
        if start - self._gap_end in (0, 1) and self._gap_end >= 0 and place not in TELLING:
            place = Place.UNKNOWN
        else:
            self._gap_end = -1
        self._key, self._has_value, self._is_new_line = _Frame(place, self._indent), False, False

    def _starts_yaml_line(self) -> bool:
        return self._is_new_line and not (self._brackets or self._is_item or self._is_toml)

    def _value(self, scalar: Scalar) -> Iterator[Span]:
        text, (start, end, _, is_quoted) = self._text, scalar
        owner = self._owner()
        place = owner.place
        if place is Place.VARIABLE and self._is_prose:
            place = Place.URL
        elif place is Place.VARIABLE and not is_quoted and compiled(_SENTENCE).match(text, start, end):
            place = Place.PLAIN
        is_cut = end == len(text) or text[end] == "\0"
        if place in (Place.TABLE, Place.SECRET, Place.VARIABLE) or (place is Place.UNKNOWN and owner is self._key):
            yield from value(text, start, end)
        elif place is Place.RULES:
            yield from in_rule(text, start, end)
        elif place in (Place.COMMAND, Place.ARGUMENTS, Place.UNKNOWN):
            owner.command = owner.command or _command(place)
            is_line = place is Place.COMMAND and owner is self._key and not owner.bracket
            yield from (owner.command.line if is_line else owner.command.argument)(text, start, end)
            if is_cut and is_quoted:
                yield from value(text, max(start, text.rfind(" ", start, end) + 1), end)
        elif "//" in text[start:end]:
            for url in compiled(urls.IN_TEXT).finditer(text, start, end):
                is_whole = url.start() == start and " " not in text[start:end]
                last = end if is_whole else url.end()
                yield from urls.secrets(text, url.start(), last, with_path=place is Place.URL)
                if is_whole:
                    break
        elif place is Place.URL and compiled("[@?]").search(text, start, end):
            yield from value(text, start, end)

    def _owner(self) -> _Frame:
        """What a value belongs to. One with no key of its own goes on the key before it, or has lost its list."""
        top, key = self._frames[-1], self._key
        if key and (not self._has_value or (key.place in TELLING and not self._is_item)):
            return key
        if self._is_comment:
            return top
        is_stray = top.bracket == "{" or top.place is Place.SERVER or (self._is_toml and not top.bracket)
        if (is_stray or (key and self._is_item and self._indent - 2 >= key.indent)) and top.place not in TELLING:
            self._key = _Frame(Place.ARGUMENTS, self._indent, command=_command(Place.UNKNOWN))
            return self._key
        return top


def _indent_at(text: str, at: int) -> int:
    line = text[max(0, at - _WIDEST_MARGIN) : at + _WIDEST_MARGIN]
    line = line[line.rfind("\n", 0, min(at, _WIDEST_MARGIN)) + 1 :]
    return len(line) - len(line.lstrip(" \t"))


def _command(place: Place) -> Command:
    return Command() if place is Place.COMMAND else Command.after_program(subcommands=place is Place.ARGUMENTS)


def _path(place: Place, dotted: str) -> Place:
    for name in compiled(r""""[^"]++"(?=[.\]]|$)|[^\s."'\[\]]++""").findall(dotted):
        place = under(Place.PLAIN if place is Place.UNKNOWN and "." in dotted else place, name.strip('"'))
    return place

"""The outline of bracketed text. Where the brackets do not add up, the indentation tells what holds what."""

import re
from dataclasses import dataclass, field

from fallbacks.checker.outline import COMMENT, DEBRIS, KEY, LIST, MAPPING, VALUE, WORD, Outline, Part, bare, words
from fallbacks.checker.paths import ANY, ITEM, ONE, KeyPath, loosened

_SLASHES = r"//[^\r\n]*+|/\*(?>(?:[^*]++|\*(?!/))*)\*/"
_DOUBLE = r'"(?>(?:[^"\\\n]++|\\\r\n|\\[\s\S])*)"'
_SINGLE = r"'(?>(?:[^'\\\n]++|\\\r\n|\\[\s\S])*)'"
_CURLY = r"""[“”„‘’][^“”"\n]*?[“”’"](?=\s*+[,:\]}])|"[^"“”\n]*+”(?=\s*+[,:\]}])"""
_OVER_LINES = r'"(?>(?:[^"\\]++|\\[\s\S]){1,200})"(?=[ \t]*+[,\]}\r\n])'
_TOML_LONG = r""""{3}(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"{3,5}|'{3}(?>(?:[^']++|'(?!''))*)'{3,5}"""
_YAML_WORD = r"(?>(?:[^\s,\[\]{}:]|:(?![\s,\[\]{}]))+)"
TOML_STRING = rf"{_TOML_LONG}|{_DOUBLE}|'[^'\n]*+'"
TOML_KEY = rf"""(?:[\w-]++|{_DOUBLE}|'[^'\n]*+')(?>(?:[ \t]*+\.[ \t]*+(?:[\w-]++|{_DOUBLE}|'[^'\n]*+'))*)"""
YAML_STRING = r""""(?>(?:[^"\\]++|\\[\s\S])*)"|'(?>(?:[^']++|'')*)'"""
_CLOSERS = {"[": "]", "{": "}"}
_NEXT_KEY = re.compile(r"""[,{] ?(?="[^"\\\n\0]{1,80}+": ?["\[{\dtfn-])|\n""")
_NEXT_LINE = re.compile(r"[^\n]{0,400}+\n\s*?^([ \t]*+)\S", re.MULTILINE)
_INDENTED = re.compile(r"\n[ \t]++\S")
_ENDS_MEMBER = re.compile(r"\s*+[,}]")
_PLAIN = re.compile(r"[+-]?(?:\.?\d[\w.+-]*+|Infinity|NaN)|true|false|null")


@dataclass(frozen=True)
class Tokenizer:
    token: re.Pattern[str]
    """Its groups: blanks; then a comment, a key, a scalar, a bracket or comma, or anything else."""
    text: re.Pattern[str]
    """Strings and comments, whose brackets do not count."""


def _tokenizer(comment: str, key: str, separator: str, scalar: str, string: str, *, is_json: bool = False) -> Tokenizer:
    between = rf"(?>(?:\s++|{comment})*)" if is_json else r"[ \t]*+"
    ends = rf"(?=[\s,\]}}]|\Z|{comment[0]}|[\[{{])"
    keyed = rf"({key})(?={between}{separator})(?:\s*+{separator})?"
    token = rf"(\s*+)(?:({comment})|{keyed}|((?:{scalar}){ends})|([\[\]{{}},{separator}])|(\S))"
    return Tokenizer(re.compile(token), re.compile(f"{string}|{comment}"))


_JSON_STRING = f"{_DOUBLE}|{_SINGLE}|{_CURLY}"
_JSON_KEY = rf"{_JSON_STRING}|[\w$-]++(?!://)"
_JSON_SCALAR = rf"{_JSON_STRING}|{_OVER_LINES}|[\w.+-]++"
_YAML_SCALAR = rf"""{YAML_STRING}|(?!["']){_YAML_WORD}(?>(?:\s++(?!#){_YAML_WORD})*)"""
JSON = _tokenizer(_SLASHES, _JSON_KEY, ":", _JSON_SCALAR, _JSON_STRING, is_json=True)
TOML = _tokenizer(r"#[^\n]*+", TOML_KEY, "=", rf"{TOML_STRING}|[\w.:+-]++", TOML_STRING)
YAML = _tokenizer(r"#[^\n]*+", _YAML_SCALAR, ":", _YAML_SCALAR, rf"(?<![^\s,\[{{:])(?:{YAML_STRING})")


def dotted(key: str) -> KeyPath:
    return tuple(bare(name) for name in re.findall(rf"""[\w-]++|{_DOUBLE}|'[^'\n]*+'""", key))


@dataclass(slots=True)
class _OpenBracket:
    path: KeyPath
    closer: str
    at: int
    line: int
    indent: int
    first: int
    """The index of its first part."""
    record: int = 0
    line_first: int = 0
    """That of the first part on its line."""
    key: KeyPath = ()
    """The last one."""
    key_first: int = 0
    keys: set[KeyPath] = field(default_factory=set)
    member_indent: int | None = None
    is_hidden: bool = False
    """Damage may have closed it, and opened another."""
    deeper_first: int | None = None
    """The first part of the present run of lines that are deeper than its members."""


def read_bracketed(
    outline: Outline, text: str, tokenizer: Tokenizer, path: KeyPath = (), line: int = 1, record: int = 0
) -> bool:
    """Adds to the outline. Returns whether the text is one clean value."""
    outside = _OpenBracket(path, "", -1, 0, -1, len(outline.parts), record)
    return _BracketOutliner(outline, text, tokenizer, outside, line).read()


class _BracketOutliner:
    def __init__(self, outline: Outline, text: str, tokenizer: Tokenizer, outside: _OpenBracket, line: int) -> None:
        self._outline, self._parts, self._text, self._tokenizer = outline, outline.parts, text, tokenizer
        self._stack, self._line = [outside], line
        self._is_json = tokenizer is JSON
        self._indent = self._indent_before = 0
        self._line_first = len(outline.parts)
        self._key: KeyPath | None = None
        """The key that waits for its value."""
        self._key_indent = 0
        self._last = ""
        self._is_clean = True
        self._has_debris = bool(DEBRIS.search(text))
        skeleton = tokenizer.text.sub("", text)
        self._surplus = {closer: skeleton.count(closer) - skeleton.count(opener) for opener, closer in _CLOSERS.items()}
        is_balanced = not any(self._surplus.values()) and not self._has_debris
        self._goes_by_indents = not is_balanced and bool(_INDENTED.search(text))
        self._in_step = _in_step(text, tokenizer) if self._goes_by_indents and not self._has_debris else set()

    def read(self) -> bool:
        text, position, match = self._text, 0, self._tokenizer.token.match
        starts_line = True
        while found := match(text, position):
            blanks, comment, key, scalar, mark, _ = found.groups()
            at, position = found.end(1), found.end()
            if "\n" in blanks or not found.start():
                self._line += blanks.count("\n")
                self._indent_before, self._indent = self._indent, len(blanks[blanks.rfind("\n") + 1 :].expandtabs(4))
                starts_line = True
            token = comment or key or scalar or mark
            is_word = scalar and self._is_json and scalar[0] not in "\"'“”„‘’" and not _PLAIN.fullmatch(scalar)
            if not token or is_word or (self._has_debris and DEBRIS.search(text, at, position + 1)):
                if starts_line and text[at] in "\"'":
                    self._start_line(is_closer=False)
                position, starts_line = self._skip(at, is_junk=starts_line and text[at] not in "\"'"), False
                continue
            if comment:
                self._outline.add_comment(comment, self._line)
            else:
                if starts_line and mark != ",":
                    self._start_line(is_closer=mark in ("]", "}"))
                if key:
                    self._add_key(key, at)
                elif scalar and self._key is None and self._stack[-1].closer == "}":
                    self._add_keyless(scalar, position)
                elif scalar:
                    self._parts.append(Part(self._place(), VALUE, bare(scalar), self._line, self._stack[-1].record))
                elif mark in "[{":
                    self._open(mark, at)
                elif mark in "]}":
                    self._close(mark, position, starts_line)
                elif mark == ",":
                    self._drop_key()
                elif self._last not in ("key", ":"):
                    self._is_clean = False
                self._last, starts_line = mark or ("key" if key else "value"), False
            self._line += text.count("\n", at, position)
        self._drop_key()
        if len(self._stack) > 1 and self._last in ("]", "}") and not self._goes_by_indents:
            self._loosen(self._stack[0].first, self._stack[0].path)
        return self._is_clean and len(self._stack) == 1

    def _start_line(self, *, is_closer: bool) -> None:
        stack, indent = self._stack, self._indent
        while self._goes_by_indents and len(stack) > 2 and stack[-1].at not in self._in_step:
            if stack[-1].indent < indent + is_closer:
                break
            self._drop_key()
            frame = stack.pop()
            self._is_clean = False
            if frame.member_indent is None:
                self._line_first = frame.line_first
                self._loosen_line(frame.line)
        top = stack[-1]
        self._line_first = len(self._parts)
        if is_closer or self._key is not None:
            return
        if top.member_indent is None:
            top.member_indent = indent
        if indent <= top.member_indent:
            top.deeper_first = None
        elif top.deeper_first is None and self._goes_by_indents:
            top.deeper_first = len(self._parts)

    def _base(self) -> KeyPath:
        top = self._stack[-1]
        return top.path if top.deeper_first is None or top.at in self._in_step else loosened(top.path)

    def _place(self) -> KeyPath:
        """That of the value which starts here."""
        top, key, self._key = self._stack[-1], self._key, None
        if key is not None:
            return (*self._base(), *key)
        if top.closer == "]":
            return top.path if top.is_hidden else (*self._base(), ITEM)
        if top.closer or self._last:
            self._is_clean = False
        return (*top.path, ANY) if top.closer else top.path

    def _drop_key(self) -> None:
        if self._key is not None:
            self._outline.add_words(loosened(self._base()), " ".join(map(str, self._key)), self._line)
            self._key, self._is_clean = None, False

    def _add_keyless(self, scalar: str, end: int) -> None:
        """Scalars that follow a key's own, with only commas between, are a list that lacks both its brackets."""
        top, parts = self._stack[-1], self._parts
        self._is_clean = False
        path, held = (*self._base(), *top.key), parts[top.key_first : top.key_first + 1]
        is_item = self._is_json and not (self._has_debris or self._surplus["]"]) and self._last == ","
        if not (is_item and top.key and held and held[0].kind == VALUE and _ENDS_MEMBER.match(self._text, end)):
            self._outline.add_words(loosened(top.path), scalar, self._line)
            return
        if held[0].path == path:
            parts[top.key_first] = held[0]._replace(path=loosened(path))
            parts.append(Part(path, LIST, "", held[0].line))
        parts.append(Part((*path, ITEM), VALUE, bare(scalar), self._line))

    def _add_key(self, spelt: str, at: int) -> None:
        top = self._stack[-1]
        if self._key is not None or (top.closer == "]" and not top.is_hidden):
            self._is_clean = False
            if self._key is None and self._surplus["}"] <= 0 and self._is_json and self._surplus["]"] < 0:
                self._stack.pop()
                self._loosen_line(self._line)
            else:
                indent = self._indent - 1 if self._key is None else self._key_indent
                self._open("{", at)
                self._stack[-1].indent = indent
                self._stack[-1].member_indent = self._indent if indent < self._indent else None
                if self._surplus["}"] > 0:
                    self._in_step.add(at)
                    self._surplus["}"] -= 1
            top = self._stack[-1]
        key = dotted(spelt) if self._tokenizer is TOML else (bare(spelt),)
        if key in top.keys:
            self._outline.repeated[(*top.path, *key)] += 1
        top.keys.add(key)
        top.key, top.key_first, self._key, self._key_indent = key, len(self._parts), key, self._indent

    def _open(self, opener: str, at: int) -> None:
        top, is_item = self._stack[-1], self._key is None and len(self._stack) > 1
        path, first = self._place(), len(self._parts)
        record = self._outline.new_record() if is_item else top.record
        self._parts.append(Part(path, LIST if opener == "[" else MAPPING, "", self._line, record))
        closer = _CLOSERS[opener]
        self._stack.append(_OpenBracket(path, closer, at, self._line, self._indent, first, record, self._line_first))

    def _close(self, closer: str, end: int, starts_line: bool) -> None:
        stack = self._stack
        self._drop_key()
        if stack[-1].closer != closer and self._surplus[closer] <= 0 and len(stack) > 2:
            stack.pop()
            self._is_clean = False
            self._loosen_line(self._line)
        top = stack[-1]
        if starts_line and self._surplus[closer] > 0 and self._is_between_members(end):
            self._is_clean = False
            self._surplus[closer] -= 1
            return
        is_its_own = top.closer == closer
        if is_its_own and self._goes_by_indents and top.line < self._line and top.at not in self._in_step:
            following = _NEXT_LINE.match(self._text, end)
            goes_on = following is not None and len(following[1].expandtabs(4)) > top.indent
            is_its_own = self._indent <= top.indent or not (starts_line or goes_on)
        if is_its_own:
            stack.pop()
            self._outline.has_ended |= len(stack) == 1
        else:
            self._is_clean = False
            self._surplus[closer] -= 1
            self._without_opener(closer, starts_line)

    def _is_between_members(self, end: int) -> bool:
        """Whether a comma comes before this line, and the lines on both sides are deeper, and members of one parent."""
        following = _NEXT_LINE.match(self._text, end)
        if self._last != "," or following is None or self._indent >= self._indent_before:
            return False
        return len(following[1].expandtabs(4)) == self._indent_before == self._stack[-1].member_indent

    def _without_opener(self, closer: str, starts_line: bool) -> None:
        """It is one too many only beside another closing bracket. Otherwise it shows that a container was there."""
        top = self._stack[-1]
        is_in_step = starts_line and self._indent_before > self._indent
        is_stray = not is_in_step and (starts_line or self._last in (closer, ","))
        if closer == "]" and top.closer != "]" and (top.key or not top.closer):
            path = (*top.path, *top.key)
            self._loosen(top.key_first if top.key else top.first, path, () if is_stray else (ITEM,))
            if not is_stray:
                self._parts.append(Part(path, LIST, "", self._line))
        elif is_in_step and top.deeper_first is not None:
            # After the document's end, the container that was there may be the document itself.
            is_after_end = not top.closer and self._outline.has_ended
            self._loosen(top.deeper_first, top.path, () if is_after_end else (ONE,))
        elif is_in_step and top.closer and (top.member_indent or 0) > self._indent:
            self._loosen(top.first + 1, top.path, (ONE,))
        elif closer == "]" and top.closer == "]":
            self._loosen(top.first + 1, top.path)
        elif not starts_line:
            self._loosen_line(self._line)

    def _loosen_line(self, line: int) -> None:
        """Brackets that do not add up within a line leave the depth of its members in doubt."""
        holder = next(frame for frame in reversed(self._stack) if frame.line < line)
        first = self._line_first
        if first < len(self._parts):
            self._loosen(first, self._parts[first].path[: len(holder.path) + bool(holder.closer)])

    def _loosen(self, first: int, path: KeyPath, steps: KeyPath = ()) -> None:
        """The parts from `first` on are somewhere under `path` and `steps`, with the key that they have."""
        parts = self._parts
        for index in range(first, len(parts)):
            part = parts[index]
            if part.path[: len(path)] == path and part.kind != COMMENT:
                last = part.path[len(path) :][-1:]
                if last or steps:
                    last = last if last and isinstance(last[0], str) else ()
                    parts[index] = part._replace(path=(*path, *steps, ANY, *last), record=0)
        if len(parts) - first > 4096:
            # Doing it again for each further bracket would take quadratic time.
            self._line_first = len(parts)
            for frame in self._stack:
                frame.first = frame.key_first = len(parts)

    def _skip(self, start: int, *, is_junk: bool) -> int:
        """Take text that has no clear form as mere words, up to the next key or line."""
        text, stack = self._text, self._stack
        found = _NEXT_KEY.search(text, start + 1)
        end = len(text) if found is None else found.start() + (found[0] != "\n")
        skipped = text[start:end]
        # What was written over may have been the end of one container and the start of another.
        hides = (is_junk and '"' not in skipped) or (self._has_debris and bool(DEBRIS.search(text, start, end + 1)))
        holder = stack[0] if hides else next(frame for frame in reversed(stack) if frame.line < self._line)
        path = loosened(holder.path)
        if self._key is not None:
            self._outline.add_words(path, " ".join(map(str, self._key)), self._line)
        elif self._last == "value" and self._parts and self._parts[-1].line == self._line:
            self._parts[-1:] = [Part(path, WORD, word, self._line) for word in words(self._parts[-1].text)]
        for index in range(max(self._line_first, len(self._parts) - 8), len(self._parts)):
            # Its bracket may belong to a string that has lost a quote.
            if self._parts[index].kind in (LIST, MAPPING):
                self._parts[index] = self._parts[index]._replace(kind=KEY)
        self._outline.add_words(path, skipped, self._line)
        self._key, self._is_clean, self._last = None, False, "words"
        for frame in stack:
            frame.key = ()
            if frame.line == self._line or (hides and frame.at > stack[min(1, len(stack) - 1)].at):
                frame.path, frame.record, frame.keys, frame.is_hidden = path, 0, set(), True
        if len(stack) == 1 or stack[1].line == self._line:
            stack[0].path = loosened(stack[0].path)
        elif hides and stack[-1].deeper_first is None and len(stack) == 2:
            stack[1].member_indent = stack[1].member_indent or 0
        for bracket in () if hides else re.findall(r"[\[\]{}]", skipped[-400:]):
            if bracket in "[{" and len(stack) < 400:
                first, closer = len(self._parts), _CLOSERS[bracket]
                stack.append(_OpenBracket(path, closer, start, self._line, self._indent, first, line_first=first))
            elif stack[-1].closer == bracket and (stack[-1].line == self._line or not self._goes_by_indents):
                stack.pop()
        return end


def _in_step(text: str, tokenizer: Tokenizer) -> set[int]:
    """The opening brackets whose partner starts a line that is indented like their own."""
    found, indent = set(), ""
    opened: list[tuple[int, str, str]] = []
    for token in re.finditer(rf"(?m)^([ \t]*+)(?=\S)([\]}}])?|([\[\]{{}}])|{tokenizer.text.pattern}", text):
        indent = indent if token[1] is None else token[1]
        if token[3] in ("[", "{"):
            opened.append((token.start(), token[3], indent))
        elif (closer := token[2] or token[3]) and opened:
            at, opener, its_indent = opened.pop()
            if token[2] and its_indent == indent and opener + closer in ("[]", "{}") and opened:
                found.add(at)
    return found


def add_collection(outline: Outline, text: str, tokenizer: Tokenizer, path: KeyPath, line: int, record: int) -> None:
    """A list or a mapping in brackets, as the value of a key in YAML or TOML."""
    first = len(outline.parts)
    # In YAML, what starts with a bracket and is no collection may be meant as text.
    if not read_bracketed(outline, text, tokenizer, path, line, record) and tokenizer is YAML:
        outline.parts[first:] = [Part(path, KEY, "", line)]
        outline.add_words(loosened(path), text, line)

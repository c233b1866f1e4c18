"""The outline of YAML, by its indentation."""

import re
from dataclasses import dataclass, field, replace

from fallbacks.checker.bracket_outline import YAML, YAML_STRING, add_collection
from fallbacks.checker.outline import DEBRIS, KEY, VALUE, Outline, Part, bare
from fallbacks.checker.paths import ANY, ITEM, KeyPath, loosened

_PLAIN_KEY = r"""(?:[^\s"'\[{#|>%@`]|\{\{(?=[^:]*\}))(?>(?:[^:# ]++| (?![{\["'])|(?<! )#|:(?=\S))*)"""
_KEY = re.compile(rf"({YAML_STRING}|{_PLAIN_KEY}) *+:(?: ++|\Z)")
_DASH = re.compile(r"-(?: ++|\Z)")
_PROPERTIES = re.compile(r"(?:[&!]\S*+(?: ++|\Z))*+")
_BLOCK = re.compile(r"[|>][\d+-]{0,2}+ *+(#.*)?")
_STRING = re.compile(rf"({YAML_STRING}) *+(#.*)?")
_COMMENT = re.compile(r"(?:^| )(#.*)")
_RULE = re.compile(r"(?:---|\.\.\.)(?: |\Z)|(?:```|~~~)[`~]*+ *+\w*+\Z")


@dataclass(slots=True)
class _OpenLine:
    column: int
    path: KeyPath
    record: int = 0
    is_item: bool = False
    member_column: int | None = None
    keys: set[str] = field(default_factory=set)


def read_yaml(text: str, tab: int) -> Outline:
    """`tab` is the width of one."""
    return _YamlOutliner([line.expandtabs(tab).rstrip() for line in text.split("\n")]).read()


def _column(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


class _YamlOutliner:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._outline = Outline()
        self._stack = [_OpenLine(-1, ())]
        self._next = 0

    def read(self) -> Outline:
        outline = self._outline
        while self._next < len(self._lines):
            line = self._lines[self._next]
            self._next += 1
            rest = line.lstrip(" ")
            if DEBRIS.search(line):
                # What was written over may have been any number of keys.
                outline.add_words((ANY,), line, self._next)
                self._stack = [_OpenLine(-1, (), member_column=0), _OpenLine(0, (ANY,))]
            elif rest[:1] == "#":
                outline.add_comment(rest, self._next)
            elif rule := _RULE.match(line):
                self._stack = [_OpenLine(-1, ())]
                if rest := line[rule.end() :].strip():
                    self._value(rest, self._stack[0])
            elif rest:
                self._member(rest, len(line) - len(rest))
        return outline

    def _member(self, rest: str, column: int) -> None:
        stack, dash = self._stack, _DASH.match(rest)
        while stack[-1].column > column or (stack[-1].column == column and (not dash or stack[-1].is_item)):
            stack.pop()
        top = stack[-1]
        is_first = top.member_column is None
        top.member_column = column if top.member_column is None else top.member_column
        path, record = (top.path, top.record) if column == top.member_column else (loosened(top.path), 0)
        has_dash = bool(dash)
        while dash and len(stack) < 400:
            path, record = (*path, ITEM), self._outline.new_record()
            stack.append(top := _OpenLine(column, path, record, is_item=True))
            column, rest = column + dash.end(), rest[dash.end() :]
            top.member_column = column if rest and rest[0] not in "#&!" else None
            dash = _DASH.match(rest)
        if key := _KEY.match(rest):
            name = bare(key[1])
            if name in top.keys:
                self._outline.repeated[(*path, name)] += 1
            top.keys.add(name)
            stack.append(top := _OpenLine(column, (*path, name), record))
            self._value(rest[key.end() :], top)
        elif has_dash or (is_first and not self._is_followed_by_members(top.column)):
            self._value(rest, top)
        else:
            self._outline.add_words(loosened(path), rest, self._next)
            # It may be a key without its colon, or stand where another line was.
            top.record = 0
            stack.append(_OpenLine(column, loosened(path)))

    def _is_followed_by_members(self, column: int) -> bool:
        for line in self._lines[self._next : self._next + 50]:
            rest = line.lstrip(" ")
            if rest and rest[0] != "#":
                is_open = self._lines[self._next - 1].lstrip(" ")[0] in "[{\"'|>"
                return not is_open and _column(line) > column and bool(_KEY.match(rest) or _DASH.match(rest))
        return False

    def _value(self, text: str, frame: _OpenLine) -> None:
        outline, number = self._outline, self._next
        properties = _PROPERTIES.match(text)
        assert properties is not None
        if properties[0]:
            outline.parts.append(Part(frame.path, VALUE, bare(properties[0]), number, frame.record))
            text = text[properties.end() :]
        if not text or text[0] == "#":
            outline.parts.append(Part(frame.path, KEY, "", number, frame.record))
            if text:
                outline.add_comment(text, number)
            return
        # A line that is deeper than this value is not under it.
        path, frame.path = frame.path, loosened(frame.path[:-1])
        frame = replace(frame, path=path)
        if block := _BLOCK.fullmatch(text):
            comment, text = block[1], "\n".join(self._take(frame.column, takes_members=True))
        elif text[0] in "[{":
            text = "\n".join([text, *self._take(frame.column, takes_members=True, is_flow=True)])
            add_collection(outline, text, YAML, frame.path, number, frame.record)
            return
        elif text[0] in "\"'":
            if not (string := _STRING.fullmatch(text)):
                text = "\n".join([text, *self._take(frame.column, takes_members=not frame.is_item)]).rstrip()
            if not (string := string or _STRING.fullmatch(text)):
                self._add_words(text, frame, number)
                return
            text, comment = string.groups()
        else:
            found = _COMMENT.search(text)
            comment, text = (found[1], text[: found.start()]) if found else (None, text)
            more = self._take(frame.column, takes_members=False)
            has_lone_bracket = text.count("]") + text.count("}") > text.count("[") + text.count("{")
            is_broken = ": " in text or text[-1] == ":" or has_lone_bracket
            if is_broken or (frame.is_item and self._is_followed_by_members(frame.column)):
                self._add_words("\n".join([f"{text} {comment or ''}", *more]), frame, number)
                return
            text = "\n".join([text, *more])
        outline.parts.append(Part(frame.path, VALUE, bare(text), number, frame.record))
        if comment:
            outline.add_comment(comment, number)

    def _add_words(self, text: str, frame: _OpenLine, number: int) -> None:
        if not frame.is_item:
            self._outline.parts.append(Part(frame.path, KEY, "", number))
        self._outline.add_words(loosened(frame.path), text, number)

    def _take(self, column: int, *, takes_members: bool, is_flow: bool = False) -> list[str]:
        """The lines that go on with a value."""
        start = end = self._next
        for index in range(start, len(self._lines)):
            line = self._lines[index]
            if rest := line.lstrip(" "):
                is_deeper = len(line) - len(rest) > column or (is_flow and rest[0] in "]}")
                if not is_deeper or DEBRIS.search(line) or (column < 0 and _RULE.match(line)):
                    break
                if not takes_members and (rest[0] == "#" or _KEY.match(rest)):
                    break
                end = index + 1
        self._next = end
        return self._lines[start:end]

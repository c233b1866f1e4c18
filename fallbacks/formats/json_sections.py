"""Read a new version of a large JSON document by parsing only the sections that changed.

A section runs from one comma to another. It is parsed between the brackets that are open at its two ends, and must
leave the same ones open as before. The whole is then valid too, since all around the section is as it was.
"""

import bisect
import functools
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fallbacks.formats.edits import Edit
from fallbacks.formats.errors import LimitError
from fallbacks.formats.limits import check_json_depth, check_size

Keys = tuple[str, ...]
_SECTION_LENGTH = 2**9
_LARGE_VALUE = 2**11
_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
# Stands for the members beyond a section's end. No document has it.
_REST = f"rest-{os.urandom(12).hex()}"
_NOT_STRICT = (ValueError, RecursionError, LimitError)


class _Place(NamedTuple):
    """An object or a list that is large enough to be divided. Only objects lead to it."""

    keys: Keys
    is_list: bool

    @property
    def opening(self) -> str:
        above = "".join(f"{{{json.dumps(key)}:" for key in self.keys)
        return above + (f'["{_REST}<",' if self.is_list else f'{{"{_REST}<":0,')

    @property
    def closing(self) -> str:
        return (f',"{_REST}>"]' if self.is_list else f',"{_REST}>":0}}') + "}" * len(self.keys)


class Changes(NamedTuple):
    before: Any
    after: Any
    """The two documents, less the members and items of sections that did not change."""
    sections: "Sections"
    """Of the new version."""


class _Stretch(NamedTuple):
    """Neighbouring sections, between two of the commas, and by how much each of those has moved."""

    first: int
    last: int
    shift_before: int
    shift_after: int


class Sections(NamedTuple):
    """Of a document that is a strict JSON object or list, with something in it and no key twice."""

    commas: list[int]
    """With the places just before and just after the document."""
    places: list[_Place | None]
    """What each comma is in."""
    names: dict[Keys, frozenset[str]]
    """The keys of each object that spans sections."""

    @classmethod
    def of(cls, data: bytes) -> "Sections | None":
        """None for any other document. It is taken to be within the limits."""
        sections = cls([-1], [None], {})
        try:
            text = data.decode()
            start = _past(_SPACE, text, 0)
            if text[start] not in "{[" or text[sections._divide(text, start, ()) :].strip(" \t\r\n"):
                return None
        except (*_NOT_STRICT, IndexError):
            return None
        # So far they count characters.
        sizes = (len(text[one + 1 : next + 1].encode()) for one, next in itertools.pairwise(sections.commas))
        return cls([*itertools.accumulate(sizes, initial=-1), len(data)], [*sections.places, None], sections.names)

    def changes(self, old: bytes, new: bytes, edits: Sequence[Edit]) -> Changes | None:
        """None if `new` is invalid or has a key twice, and where that cannot be told from the sections alone."""
        stretches = list(self._stretches(edits))
        old_texts = [old[self.commas[one.first] + 1 : self.commas[one.last]] for one in stretches]
        new_texts = [
            new[self.commas[one.first] + 1 + one.shift_before : self.commas[one.last] + one.shift_after]
            for one in stretches
        ]
        try:
            check_size(len(new))
            new_parts = list(map(self._read, stretches, new_texts))
            old_parts = list(map(self._read, stretches, old_texts))
            sections = Sections(*self._moved(stretches), self._renamed(stretches, old_parts, new_parts))
        except _NOT_STRICT:
            return None
        empty: type[Any] = dict if () in self.names else list
        before, after = (functools.reduce(_merged, parts, empty()) for parts in (old_parts, new_parts))
        return Changes(before, after, sections)

    def _divide(self, text: str, at: int, keys: Keys) -> int:
        """Note commas in the object or list that starts here, and is not empty. Returns its end."""
        place, names = _Place(keys, text[at] == "["), []
        while True:
            before, at = at, _past(_SPACE, text, at + 1)
            if not place.is_list:
                name, at = _FORGETFUL.raw_decode(text, at)
                if not isinstance(name, str):
                    raise ValueError("a key is no string")
                names.append((name, None))
                at = _past(_COLON, text, at)
            if place.is_list or text[at] not in "{[":
                at = _FORGETFUL.raw_decode(text, at)[1]
            else:
                at = _end_if_small(text, at) or self._divide(text, at, (*keys, name))
            # Or else a change to a small neighbour would have all of a long string parsed.
            if at - before > _LARGE_VALUE and self.commas[-1] < before and text[before] == ",":
                self.commas.append(before)
                self.places.append(place)
            if text[at := _past(_SPACE, text, at)] != ",":
                break
            if at - self.commas[-1] >= _SECTION_LENGTH:
                self.commas.append(at)
                self.places.append(place)
        if text[at] != ("]" if place.is_list else "}"):
            raise ValueError("a comma is missing")
        if not place.is_list:
            self.names[keys] = frozenset(_without_repeats(names))
        return at + 1

    def _stretches(self, edits: Sequence[Edit]) -> Iterator[_Stretch]:
        stretch = None
        for edit in edits:
            first, last = bisect.bisect_left(self.commas, edit.start) - 1, bisect.bisect_left(self.commas, edit.end)
            if stretch and first < stretch.last:
                stretch = stretch._replace(last=last, shift_after=edit.new_end - edit.end)
                continue
            if stretch:
                yield stretch
            stretch = _Stretch(first, last, edit.new_start - edit.start, edit.new_end - edit.end)
        if stretch:
            yield stretch

    def _read(self, stretch: _Stretch, text: bytes) -> Any:
        start, end = self.places[stretch.first], self.places[stretch.last]
        whole = (start.opening if start else "") + text.decode() + (end.closing if end else "")
        part = _STRICT.decode(whole)
        check_json_depth(whole)
        if not isinstance(part, dict if () in self.names else list):
            raise ValueError("it is another kind of document")
        for place, rest in ((start, f"{_REST}<"), (end, f"{_REST}>")):
            if place:
                _take_out(rest, _at(part, place.keys))
        return part

    def _moved(self, stretches: list[_Stretch]) -> tuple[list[int], list[_Place | None]]:
        commas: list[int] = []
        places: list[_Place | None] = []
        kept_from, shift = 0, 0
        for one in stretches:
            commas += [comma + shift for comma in self.commas[kept_from : one.first + 1]]
            places += self.places[kept_from : one.first + 1]
            kept_from, shift = one.last, one.shift_after
        return commas + [comma + shift for comma in self.commas[kept_from:]], places + self.places[kept_from:]

    def _renamed(self, stretches: list[_Stretch], before: list[Any], after: list[Any]) -> dict[Keys, frozenset[str]]:
        names, added = dict(self.names), []
        for stretch, old, new in zip(stretches, before, after, strict=True):
            ends = filter(None, (self.places[stretch.first], self.places[stretch.last]))
            for keys in {end.keys[:depth] for end in ends for depth in range(len(end.keys) + 1)} & names.keys():
                was, now = _at(old, keys).keys(), _at(new, keys).keys()
                if was != now:
                    names[keys] -= was - now
                    added.append((keys, now - was))
        # Last, since a key may have moved from a later section.
        for keys, more in added:
            if names[keys] & more:
                raise ValueError("another section has that key")
            names[keys] |= more
        return names


def _refuse(word: str) -> None:
    raise ValueError(word)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return members


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")


_STRICT = json.JSONDecoder(parse_constant=_refuse, object_pairs_hook=_without_repeats)
_FORGETFUL = json.JSONDecoder(parse_constant=_refuse, object_pairs_hook=_refuse_repeats)


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    if not (found := pattern.match(text, at)):
        raise ValueError("a colon is missing")
    return found.end()


def _end_if_small(text: str, start: int) -> int | None:
    try:
        return start + _FORGETFUL.raw_decode(text[start : start + _LARGE_VALUE])[1]
    except json.JSONDecodeError:
        return None


def _at(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _take_out(rest: str, value: Any) -> None:
    if not isinstance(value, dict | list) or rest not in value:
        raise ValueError("the section ends in another place")
    del value[rest if isinstance(value, dict) else value.index(rest)]  # type: ignore[arg-type]


def _merged(document: Any, part: Any) -> Any:
    """Two parts share only the objects and lists that span sections."""
    if isinstance(part, list):
        document += part
    else:
        document.update({key: _merged(document[key], one) if key in document else one for key, one in part.items()})
    return document

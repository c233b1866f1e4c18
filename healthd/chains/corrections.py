"""Correct the keys that an agent complains of, and leave every other byte of its config as it is."""

import functools
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fallbacks.editing import MISSING, EditError, lookup, remove_value, rename_key, set_value
from fallbacks.formats import ParseError, decode_text
from healthd.chains.file_chain import FileChain
from healthd.key_tables.readings import folded
from healthd.model import Complaint, FileState, Key, Resource, key_name
from healthd.workspace.scope import Scope
from healthd.workspace.validity import value_in

_MOST_KEYS = 50
_UNKNOWN: Any = object()


class Edit(NamedTuple):
    key: Key
    value: Any
    """MISSING to take the key out."""
    how: str
    lost: str = ""
    is_founded: bool = True
    """False if neither the value nor the history says what is right, so that all that is left is to take it out."""
    renamed_to: str = ""
    is_slight: bool = True
    """All that is lost is one value that the agent did not take."""


class Corrected(NamedTuple):
    data: bytes
    edits: list[Edit]


class Corrections:
    def __init__(self, scope: Scope, resource: Resource, state: FileState, complaints: Sequence[Complaint]) -> None:
        self._scope, self._resource, self._state, self._data = scope, resource, state, state.data
        self._complaints = complaints[:_MOST_KEYS]
        self._present = value_in(resource, state.data)

    def founded(self) -> Corrected | None:
        """Each key that has one plain reading, or had another value."""
        if any(one.line for one in self._complaints):
            corrected = self._without_statements()
            return corrected if corrected and corrected.edits[0].is_founded else None
        return self._applied([edit for edit in self._edits() if edit.is_founded])

    def complete(self) -> Corrected | None:
        """The same, and the other keys taken out."""
        if any(one.line for one in self._complaints):
            return self._without_statements()
        return self._applied(list(self._edits()))

    @functools.cached_property
    def _earlier(self) -> Any:
        """The value of the newest version that has none of these faults. A plain reading has no need of it."""
        scope, resource, state = self._scope, self._resource, self._state
        keys = {one.key for one in self._complaints}
        if self._complaints[0].refuses_file:
            copy = FileChain(scope, resource, state).earlier_version()
            return value_in(resource, copy.data) if copy else MISSING
        # A busy file has many large versions, and each would be parsed.
        versions = [one for one in scope.store.versions.of(resource.path) if one.good and one.sha != state.sha]
        for version in versions[: 1 if resource.traits.busy else None]:
            value = value_in(resource, scope.store.versions.read(version.sha) or b"")
            if value is not MISSING and all(lookup(value, key) != lookup(self._present, key) for key in keys):
                return value
        return MISSING

    def _edits(self) -> Iterator[Edit]:
        for one in self._complaints:
            if edit := self._edit(one) if one.key else None:
                yield edit

    def _edit(self, complaint: Complaint) -> Edit | None:
        key, name, now = complaint.key, key_name(complaint.key), lookup(self._present, complaint.key)
        if complaint.readings:
            return Edit(key, complaint.readings[0], _as_meant(name, now, complaint.readings[0]))
        holder = _same_place(self._earlier, self._present, key[:-1])
        was = _same_place(self._earlier, self._present, key)
        if was is not _UNKNOWN and was is not MISSING and was != now:
            lost = "" if now is MISSING else f"the new value of {name}"
            return Edit(key, was, f"give {name} its earlier value", lost, is_slight=not isinstance(now, dict | list))
        if was is MISSING and (old_name := _earlier_name(holder, lookup(self._present, key[:-1]), key[-1])):
            return Edit(key, now, f"give {name} its earlier name, `{old_name}`", renamed_to=old_name)
        acceptance = self._resource.traits.acceptance
        if acceptance and isinstance(needed := lookup(json.loads(acceptance.least), key), str):
            return Edit(key, needed, _as_meant(name, needed, needed), "" if now is MISSING else name, False)
        if now is MISSING:
            # What lacks a key that it needs is of no use as a whole.
            key, was = key[:-1], holder
        # Taking out what the agent ignores anyway gains nothing.
        is_founded = was is MISSING and complaint.refuses_file
        is_slight = is_founded and not isinstance(lookup(self._present, key), dict | list)
        return (
            Edit(key, MISSING, f"take out {key_name(key)}", key_name(key), is_founded, "", is_slight) if key else None
        )

    def _applied(self, edits: list[Edit]) -> Corrected | None:
        format, data = self._resource.format, self._data.removeprefix(BOM_UTF8)
        bom, made = self._data[: len(self._data) - len(data)], list[Edit]()
        by_key = {edit.key: edit for edit in edits}
        outermost = [key for key in by_key if not any(key[:depth] in by_key for depth in range(len(key)))]
        # From the end, so that taking out an item moves none that is still to come.
        for key in sorted(outermost, key=lambda key: [(isinstance(part, str), part) for part in key], reverse=True):
            edit = by_key[key]
            try:
                if edit.renamed_to:
                    data = rename_key(data, format, key, edit.renamed_to)
                elif edit.value is MISSING:
                    data = remove_value(data, format, key)
                else:
                    data = set_value(data, format, key, edit.value)
            except (EditError, ParseError):
                continue
            made.insert(0, edit)
        return Corrected(bom + data, made) if bom + data != self._data else None

    def _without_statements(self) -> Corrected | None:
        """In a file with no keys, the statement at fault becomes a comment."""
        lines, line = decode_text(self._data).split("\n"), self._complaints[0].line or 1
        starts = [at for at, text in enumerate(lines) if re.match(r"\w", text)]
        before = [at for at in starts if at < line]
        judge = self._resource.traits.acceptance and self._resource.traits.acceptance.judge
        if not before or not judge:
            return None
        # A bracket that was left open shows only in the next statement.
        start = before[-2] if before[1:] and judge("\n".join(lines[: before[-1]])) else before[-1]
        end = next((at for at in starts if at > start), len(lines))
        aside = [f"# {text}" if start <= at < end and text.strip() else text for at, text in enumerate(lines)]
        kept, what = set("\n".join(aside).splitlines()), f"the statement on line {start + 1}"
        is_new = isinstance(self._earlier, str) and kept.issuperset(self._earlier.splitlines())
        edit = Edit((), MISSING, f"make a comment of {what}", what, is_new, "", is_new)
        return Corrected("\n".join(aside).encode(), [edit])


def _as_meant(name: str, now: Any, meant: Any) -> str:
    """Text is shown only if it is one of the agent's own words."""
    if isinstance(meant, list | dict):
        return f"make {name} a {'list' if isinstance(meant, list) else 'table'}"
    is_quoted = isinstance(meant, str) and not isinstance(now, str)
    return f"make {name} text" if is_quoted else f"set {name} to {json.dumps(meant)}"


def _same_place(earlier: Any, present: Any, key: Key) -> Any:
    """What the earlier version had there. Items of a list may have moved, so they are told by what else is there."""
    if earlier is MISSING:
        return _UNKNOWN
    for part in key:
        if isinstance(part, int) and isinstance(earlier, list) and isinstance(present, list):
            gone, new = [one for one in earlier if one not in present], [one for one in present if one not in earlier]
            if (item := lookup(present, (part,))) in earlier:
                earlier = item
            elif len(gone) == len(new) == 1 and earlier.index(gone[0]) == part:
                earlier = gone[0]
            elif gone:
                return _UNKNOWN
            else:
                earlier = MISSING
        else:
            earlier = lookup(earlier, (part,))
        present = lookup(present, (part,))
    return earlier


def _earlier_name(earlier: Any, present: Any, name: str | int) -> str:
    """A key that went when this one came, and had its value or is one typo from it. Two could reverse the meaning."""
    from rapidfuzz.distance import OSA

    if not (isinstance(earlier, dict) and isinstance(present, dict) and isinstance(name, str) and name in present):
        return ""
    gone = [old for old in earlier if old not in present and isinstance(old, str)]
    has_its_value = [old for old in gone if earlier[old] == present[name] and isinstance(earlier[old], dict | list)]
    found = has_its_value or [old for old in gone if OSA.distance(folded(old), folded(name)) <= 1]
    return found[0] if len(found) == 1 else ""

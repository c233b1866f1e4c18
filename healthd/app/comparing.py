"""Two versions of one file: what differs, in a few words or as a diff. Neither gives a secret away."""

import fnmatch
import functools
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import JSON_FAMILY, MARKDOWN, decode_text, format_for, parse_or_none
from healthd.app.key_changes import ABSENT, KeyChange, in_words, listed, same
from healthd.model import Resource, Traits
from healthd.recovery.line_diff import gaps, lines_in, unified
from healthd.redact import mask, mask_about, mask_alike, printable
from healthd.workspace.losses import STRUCTURED, Keys, headings

_LONGEST_DIFFED = 2**20
_LONG_FOR_A_CONFIG = 2**17
_LONGEST_JSON_LINE = 1000
# What a program notes of its last run.
_BOOKKEEPING = "last[A-Z_]*"
_REST = "(other keys)"


class Comparing:
    def __init__(self, path: Path, resource: Resource | None, old: bytes | None, new: bytes | None) -> None:
        """None is a file that is not there."""
        self._name = str(path)
        self._format = resource.format if resource else format_for(path.name)
        self._traits = resource.traits if resource else Traits()
        self._old, self._new = old or b"", new or b""
        self._was_there, self._is_there = old is not None, new is not None

    def summary(self) -> str:
        """Of a file that has changed. It has names of keys and headings, and no value."""
        if self._is_binary:
            return self._sizes("binary")
        if not self._new.strip():
            return "emptied"
        if form := self._form_only():
            return form
        if self._documents:
            changes, noise = self._key_changes
            said = in_words(changes) or ("only caches and counters changed" if noise else "")
            return self._masked(said) or "only its layout or comments changed"
        if self._is_large:
            return self._sizes("too large to compare")
        old, new = map(lines_in, self._texts)
        found = gaps(old, new)
        went, came = [old[at] for gap in found for at in gap.old], [new[at] for gap in found for at in gap.new]
        words = [f"+{len(came):,} -{len(went):,} lines"]
        if self._format in MARKDOWN or self._name.lower().endswith((".md", ".mdc")):
            had, has = map(_headings_in, (old, new))
            for verb, titles in (("added", has - had), ("removed", had - has)):
                if titles:
                    words.append(f"{verb} the heading{'s' * (len(titles) > 1)} {listed(list(titles))}")
        return self._masked("; ".join(words)) if words[1:] else words[0]

    def diff(self) -> str:
        """A unified diff, or a sentence where that would not help. A changed secret shows as a change."""
        if self._is_binary:
            return _sentence(self._sizes("binary"))
        if not self._old and not self._new:
            return "The file is empty.\n" if self._is_there else "The file was empty.\n"
        if form := self._form_only():
            return _sentence(form)
        if self._is_better_by_key():
            return self._diff_by_key()
        return _sentence(self._sizes("too large to show")) if self._is_large else self._unified(*self._texts)

    @functools.cached_property
    def _texts(self) -> tuple[str, str]:
        return decode_text(self._old), decode_text(self._new)

    @property
    def _is_binary(self) -> bool:
        return any("\0" in text or text.count("\ufffd") > 8 + len(text) // 10 for text in self._texts)

    @property
    def _is_large(self) -> bool:
        return max(len(self._old), len(self._new)) > _LONGEST_DIFFED

    def _sizes(self, why: str) -> str:
        if self._new and not self._new.strip(b"\0"):
            return f"filled with {len(self._new):,} NUL bytes"
        if self._was_there and self._is_there:
            return f"{why}, {len(self._old):,} -> {len(self._new):,} bytes"
        return f"{why}, {len(self._old or self._new):,} bytes"

    def _form_only(self) -> str:
        old, new = self._texts
        if not (self._was_there and self._is_there):
            return ""
        if old == new:
            return "only bytes that are not UTF-8 changed" if "\ufffd" in old else "only its encoding or BOM changed"
        if old.replace("\r\n", "\n") == new.replace("\r\n", "\n"):
            return "only its line ends changed"
        return ""

    def _unified(self, old: str, new: str) -> str:
        masked_old, masked_new = mask_alike(old, new, self._name)
        hunks = unified(lines_in(old), lines_in(new), (lines_in(masked_old), lines_in(masked_new)))
        names = [printable(self._name) if there else "/dev/null" for there in (self._was_there, self._is_there)]
        return f"--- {names[0]}\n+++ {names[1]}\n{hunks}"

    def _masked(self, words: str) -> str:
        """A name may repeat a secret that only the file shows to be one."""
        for text in self._texts if words else ():
            [words] = mask_about([words], text, self._name)
        return words

    @functools.cached_property
    def _documents(self) -> tuple[Any, Any] | None:
        """None unless both are tables."""
        if self._format not in STRUCTURED or not (self._was_there and self._is_there):
            return None
        # The other formats are read too slowly.
        if self._format not in JSON_FAMILY and max(len(self._old), len(self._new)) > _LONG_FOR_A_CONFIG:
            return None
        old, new = (parse_or_none(text.encode(), self._format) for text in self._texts)
        return (old, new) if isinstance(old, dict) and isinstance(new, dict) else None

    @functools.cached_property
    def _key_changes(self) -> tuple[list[KeyChange], list[KeyChange]]:
        """Those that matter, and those of caches and counters."""
        patterns = [*self._traits.disposable_keys, *[_BOOKKEEPING] * self._traits.busy]
        disposable = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")
        changes: list[KeyChange] = []
        noise: list[KeyChange] = []

        def walk(old: dict[Any, Any], new: dict[Any, Any], keys: Keys, is_setting: bool) -> None:
            for key in {**old, **new}:
                change = KeyChange((*keys, key), old.get(key, ABSENT), new.get(key, ABSENT))
                if same(change.old, change.new):
                    continue
                is_counter = self._traits.busy and {type(change.old), type(change.new)} <= {int, float}
                if not is_setting and (is_counter or disposable.match(str(key))):
                    noise.append(change)
                elif isinstance(change.old, dict) and isinstance(change.new, dict):
                    walk(change.old, change.new, change.keys, is_setting or change.is_of_servers)
                else:
                    changes.append(change)

        assert self._documents
        walk(*self._documents, (), False)
        return sorted(changes, key=lambda change: change.rank), noise

    def _is_better_by_key(self) -> bool:
        if self._format not in JSON_FAMILY:
            return False
        is_unwieldy = any(
            len(text) > _LONG_FOR_A_CONFIG or max(map(len, text.split("\n"))) > _LONGEST_JSON_LINE
            for text in self._texts
        )
        return (is_unwieldy or self._traits.busy) and self._documents is not None

    def _diff_by_key(self) -> str:
        """Only the keys that changed, each in its place, since a secret is known by that."""
        changes, noise = self._key_changes
        accounts = [one for one in changes if one.keys[0] in self._traits.account_keys]
        changes = [one for one in changes if one.keys[0] not in self._traits.account_keys]
        notes = []
        if accounts:
            notes.append(f"The account changed, and is not shown: {listed([str(one.keys[0]) for one in accounts])}.")
        if noise:
            notes.append(
                f"Caches and counters changed, and are not shown: {listed([str(one.keys[-1]) for one in noise])}."
            )
        said = "".join(f"{printable(mask(note))}\n" for note in notes)
        if not changes:
            return said or "Only its layout or comments changed.\n"
        assert self._documents
        old, new = (json.dumps(_excerpt(one, changes), indent=2, ensure_ascii=False) + "\n" for one in self._documents)
        if max(len(old), len(new)) > _LONGEST_DIFFED:
            return said + _sentence(f"too large to show: {self.summary()}")
        said += "Only the keys that changed are shown, so the line numbers are not the file's.\n"
        return said + self._unified(old, new).replace(f'"{_REST}": null', "...")


def _excerpt(document: dict[Any, Any], changes: list[KeyChange]) -> dict[Any, Any]:
    excerpt: dict[Any, Any] = {}
    tables: dict[Keys, tuple[dict[Any, Any], dict[Any, Any]]] = {(): (document, excerpt)}
    for change in changes:
        *above, last = change.entry
        source, target = document, excerpt
        for depth, key in enumerate(above, 1):
            source, target = tables[change.entry[:depth]] = source[key], target.setdefault(key, {})
        if last in source:
            target[last] = source[last]
    for source, target in tables.values():
        if len(target) < len(source):
            target[_REST] = None
    return excerpt


def _headings_in(lines: list[str]) -> Counter[str]:
    return Counter(f'"{title}"' for title in headings(list(_outside_fences(lines))))


def _outside_fences(lines: list[str]) -> Iterator[str]:
    """In a block of code, `#` begins a comment."""
    is_code = False
    for line in map(str.strip, lines):
        is_code ^= line.startswith(("```", "~~~"))
        if not is_code:
            yield line


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}.\n"

"""What a file has lost since an earlier version: the keys of a structured one, or the lines of a text."""

import contextlib
import fnmatch
import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from fallbacks.formats import Format, LimitError, ParseError, decode_text, parse_or_none
from fallbacks.text import HEADING
from fallbacks.values import identity, is_hollow
from healthd.model import BlankTemplate, Resource

Keys = tuple[Any, ...]
STRUCTURED = (Format.JSON, Format.JSONC, Format.JSON5, Format.TOML, Format.YAML)
_NAMED = 6
_PLACEHOLDER = re.compile(
    r"(?i)(?:[-*+>]\s*)?(?:\*\*[^*]{1,40}:\*\*\s*)?"
    r"(?:|[-*_=]{3,}|\.\.\.|\[ \]|<!--.*-->|_[^_].*_|\*[^*].*\*|\(.*\)|\[[^]]*\]|\{\{.*\}\}|(?:todo|tbd)\W*"
    r"|(?:add|describe|write|put) .{0,80} here\W*|fill (?:this|me|it) in\b.*|(?:nothing|no \w+) (?:here )?yet\W*)"
)


class Redaction(NamedTuple):
    """A file that has placeholders in the place of real values. The lists hold the names of those keys."""

    restored: bytes
    known: list[str]
    accounts: list[str]
    """Account tokens never come back, so `restored` has nothing there."""
    unknown: list[str]
    """No copy has their values."""


class Suspicion(NamedTuple):
    """What the check of a suspected wipe hands to its remedies."""

    redaction: Redaction | None = None
    is_wipe: bool = True
    """False where the placeholders are all that is wrong."""
    stale_sha: str = ""
    """The older version that a stale rewrite went back to."""


@dataclass
class Comparison:
    resource: Resource
    earlier: Any
    present: Any

    @classmethod
    def of(cls, resource: Resource, earlier: bytes, present: bytes) -> "Comparison | None":
        """None unless both are tables, or both lists."""
        if resource.format not in STRUCTURED:
            return None
        one, other = _document(resource, earlier), _document(resource, present)
        return cls(resource, one, other) if isinstance(one, dict | list) and type(one) is type(other) else None

    def lost_sections(self, *, even_if_refilled: bool = False) -> list[str]:
        """Each key section that went, with what it held. Taking out its only entry is an ordinary edit."""
        lost = []
        for keys, was, now in self._sections():
            had, has = _entries(was), _entries(now)
            # In TOML a table goes with its last entry.
            vanished = not isinstance(now, type(was)) and (self.resource.format is not Format.TOML or len(had) > 1)
            emptied = len(had) > 1 and not has
            if had and (vanished or emptied or (even_if_refilled and had.isdisjoint(has))):
                lost.append(f"{dotted(keys)} ({some(list(map(str, was)))})" if isinstance(was, dict) else dotted(keys))
        return lost

    def lost_an_entry(self) -> bool:
        return any(_entries(was) - _entries(now) for _, was, now in self._sections())

    def is_one_entry_removed(self) -> bool:
        """One server, or one rule, however large."""
        if len(self.missing) != 1:
            return False
        keys, value = self.missing[0]
        if isinstance(value, list) and len(value) > 1:
            return False
        return any(
            keys[: len(section)] == section and (len(keys) > len(section) or len(_entries(was)) == 1)
            for section, was, _ in self._sections()
        )

    def is_only_pruned(self) -> bool:
        """All that went are items of allow lists, however many, and some rule is left."""
        lists = [keys[-2:] for keys, _ in self.missing]
        if not lists or not all(keys[1:] == (None,) and is_allow_list(keys[0], []) for keys in lists):
            return False
        above = {keys[:-2] for keys, _ in self.missing}
        return all(
            any(_items(was) & _items(now) for _, was, now in _matches(keys, self.earlier, self.present, ()))
            for keys in above
        )

    def share_left(self) -> float:
        """The present size as a share of the earlier one, whatever the indentation and the caches."""
        return self._weight(self.present) / self._weight(self.earlier)

    def share_missing(self) -> float:
        """How much of the earlier content is gone, however much has been added since."""
        return sum(len(str(keys[-1])) + self._weight(value) for keys, value in self.missing) / self._weight(
            self.earlier
        )

    def missing_names(self) -> list[str]:
        largest_first = sorted(self.missing, key=lambda one: -self._weight(one[1]))
        return list(dict.fromkeys(dotted(keys) for keys, _ in largest_first))

    @functools.cached_property
    def missing(self) -> list[tuple[Keys, Any]]:
        """The largest parts of the earlier version that are gone. None stands for a place in a list."""
        return list(self._missing(self.earlier, self.present, ()))

    def _missing(self, was: Any, now: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
        if isinstance(was, dict) and isinstance(now, dict):
            for key, value in was.items():
                if self._is_disposable(key):
                    continue
                if key in now:
                    yield from self._missing(value, now[key], (*keys, key))
                else:
                    yield (*keys, key), value
        elif isinstance(was, list) and isinstance(now, list):
            kept = set(map(identity, now))
            yield from (((*keys, None), item) for item in was if identity(item) not in kept)
        elif is_hollow(now) and not is_hollow(was):
            yield keys, was

    def _sections(self) -> Iterator[tuple[Keys, Any, Any]]:
        for pattern in self.resource.traits.key_sections:
            yield from _matches(pattern, self.earlier, self.present, ())

    def _weight(self, value: Any) -> int:
        if isinstance(value, dict):
            return 2 + sum(len(str(k)) + 2 + self._weight(v) for k, v in value.items() if not self._is_disposable(k))
        return 2 + (sum(map(self._weight, value)) if isinstance(value, list) else len(str(value)))

    def _is_disposable(self, key: Any) -> bool:
        return is_disposable(self.resource, key)


def is_disposable(resource: Resource, key: Any) -> bool:
    patterns = resource.traits.disposable_keys
    return bool(patterns) and _any_of(patterns).match(str(key)) is not None


def is_allow_list(key: Any, value: Any) -> bool:
    return isinstance(value, list) and str(key).lower().startswith(("allow", "alwaysallow", "autoapprove"))


def dotted(keys: Keys) -> str:
    name = ".".join(str(key) for key in keys if key is not None)
    return f"items of {name or 'its list'}" if keys[-1:] == (None,) else name


def some(names: list[str]) -> str:
    shown = ", ".join(name if len(name) <= 200 else "a long name" for name in names[:_NAMED])
    return shown + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _matches(pattern: Keys, was: Any, now: Any, keys: Keys) -> Iterator[tuple[Keys, Any, Any]]:
    if not pattern:
        if isinstance(was, dict | list):
            yield keys, was, now
    elif isinstance(was, dict):
        now = now if isinstance(now, dict) else {}
        # Where a whole project was removed, its sections did not vanish from it.
        for key in [key for key in was if key in now] if pattern[0] == "*" else pattern[:1]:
            yield from _matches(pattern[1:], was.get(key), now.get(key), (*keys, key))


def _entries(section: Any) -> set[tuple[Any, str]]:
    """Its servers, or the rules in its lists."""
    members = section if isinstance(section, dict) else {None: section} if isinstance(section, list) else {}
    return {
        (key, name)
        for key, value in members.items()
        for name in (map(identity, value) if isinstance(value, list) else [""])
    }


def _items(section: Any) -> set[tuple[Any, str]]:
    return {entry for entry in _entries(section) if entry[1]}


@functools.cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def has_sentinel(data: bytes) -> bool:
    """An agent's own placeholder for a secret, which is never a valid value."""
    return b"_REDACTED__" in data


def lines_of(data: bytes) -> list[str]:
    """The lines that say something, whatever their ends and indentation."""
    return [line for line in map(str.strip, decode_text(data).split("\n")) if line]


def missing_lines(earlier: bytes, present: bytes) -> list[str]:
    kept = set(lines_of(present))
    return [line for line in lines_of(earlier) if line not in kept]


def share_missing(earlier: bytes, present: bytes) -> float:
    return sum(map(len, missing_lines(earlier, present))) / max(1, sum(map(len, lines_of(earlier))))


def headings(lines: list[str]) -> list[str]:
    return [line[found.end() :] for line in lines if (found := HEADING.match(line)) and line[found.end() :]]


def is_filler(line: str) -> bool:
    return bool(HEADING.match(line) or _PLACEHOLDER.fullmatch(line))


def template_lines(template: BlankTemplate, data: bytes) -> list[str]:
    """The blank template that the text starts with: one that its agent ships, or mere headings and placeholders."""
    lines, running = lines_of(data), hashlib.sha256()
    for count, line in enumerate(lines if template.digests else (), 1):
        running.update(f"{line}\n".encode())
        if running.hexdigest().startswith(template.digests):
            return lines[:count]
    return lines if all(map(is_filler, lines)) else []


def has_gone_blank(template: BlankTemplate, earlier: bytes, present: bytes) -> bool:
    written = [line for line in missing_lines(earlier, present) if not is_filler(line)]
    if not written:
        return False
    was, now = decode_text(earlier), decode_text(present)
    if (
        any(phrase in now and phrase not in was for phrase in template.phrases)
        and share_missing(earlier, present) > 0.5
    ):
        return True
    # Taking out the only rule that was ever added is an ordinary edit.
    is_more_than_a_rule = len(written) > 1 or bool(set(lines_of(present)) - set(lines_of(earlier)))
    return is_more_than_a_rule and template_lines(template, present) == lines_of(present)


def _document(resource: Resource, data: bytes) -> Any:
    """Its owner may read more than the format allows."""
    document = parse_or_none(data, resource.format)
    if document is None and resource.traits.reader:
        with contextlib.suppress(ParseError, LimitError):
            return resource.traits.reader(data)
    return document

"""A large file that is rewritten often is judged, and copied, by what changed since its last good copy.

For that, the last good copy stays in memory for a while.
"""

import functools
import time
from typing import TYPE_CHECKING, NamedTuple

from fallbacks.formats import Format
from healthd.mcp_entries.config import note_rewrite
from healthd.model import FileState, Resource
from healthd.store import Version
from healthd.store.blobs import LARGE
from healthd.system import clock
from healthd.workspace.scope import Memo, Scope
from healthd.workspace.verdicts import Judged, noted

if TYPE_CHECKING:
    from fallbacks.formats.edits import Edit
    from fallbacks.formats.json_sections import Changes, Sections

_OFTEN_SECONDS = 600
# Then the copy is read from the store again, which shows that all that it rests on is sound.
_HELD_SECONDS = 300
_MOST_HELD = 8
_CONTEXT = 32


class Held(NamedTuple):
    sha: str
    data: bytes
    since: float
    sections: "Sections | None" = None
    judged: Judged | None = None


HELD = Memo[dict[str, Held]](dict)


class Rewrite:
    def __init__(self, resource: Resource, base: Held, state: FileState) -> None:
        self.base = base
        self.judged: Judged | None = None
        self._resource = resource
        self._state = state

    @classmethod
    def of(cls, scope: Scope, resource: Resource, state: FileState, good: Version | None) -> "Rewrite | None":
        if good is None or min(good.size, len(state.data)) < LARGE or resource.traits.secret:
            return None
        base = _held_copy(scope, good)
        is_often = resource.traits.busy or abs(time.time() - good.seen_at) < _OFTEN_SECONDS
        is_new = (good.sha, good.mtime_ns) != (state.sha, state.mtime_ns)
        if base is None and is_often and is_new and (data := scope.store.versions.read(good.sha)) is not None:
            base = Held(good.sha, data, clock.now(), judged=noted(scope, resource, good.sha))
        return base and cls(resource, base, state)

    @functools.cached_property
    def edits(self) -> "list[Edit]":
        from fallbacks.formats.edits import edits_between

        return edits_between(self.base.data, self._state.data)

    @functools.cached_property
    def changes(self) -> "Changes | None":
        """Where there are any, the file is strict JSON and has no key twice. Without them, all of it must be read."""
        old, new = self.base.data, self._state.data
        if self._resource.format is not Format.JSON:
            return None
        if sum(one.end - one.start + one.new_end - one.new_start for one in self.edits) > len(new) / 2:
            return None
        from fallbacks.formats.json_sections import Sections

        sections = self.base.sections or Sections.of(old)
        return sections and sections.changes(old, new, self.edits)

    def edited_texts(self) -> tuple[bytes, bytes]:
        """What the edits put in, and what they took out, each with the text around it."""
        old, new = self.base.data, self._state.data
        return (
            b"\0".join(new[max(0, one.new_start - _CONTEXT) : one.new_end + _CONTEXT] for one in self.edits),
            b"\0".join(old[max(0, one.start - _CONTEXT) : one.end + _CONTEXT] for one in self.edits),
        )

    def keep(self, scope: Scope) -> None:
        """Put the new bytes into the store."""
        from healthd.store.differences import difference_of

        difference = difference_of(self.edits, len(self.base.data), self._state.data)
        scope.store.versions.keep_as_difference(self._state, self.base.sha, difference)

    def hold(self, scope: Scope) -> None:
        """It has become the last good copy."""
        path, state, held, changes = self._resource.path, self._state, HELD[scope], self.changes
        if str(path) in held or len(held) < _MOST_HELD:
            sections = changes and changes.sections
            held[str(path)] = Held(state.sha, state.data, self.base.since, sections, self.judged)
        if changes:
            note_rewrite(path, self.base.sha, state, changes.before, changes.after)


def _held_copy(scope: Scope, version: Version) -> Held | None:
    held = HELD[scope].get(version.path)
    return held if held and held.sha == version.sha and clock.now() - held.since < _HELD_SECONDS else None


def let_go_of_old(scope: Scope) -> None:
    for path, held in HELD[scope].copy().items():
        if clock.now() - held.since >= _HELD_SECONDS:
            HELD[scope].pop(path, None)

"""Memory as a list of texts, which the server knows by ids."""

import contextlib
import json
import re

from fallbacks.values import strings_in
from healthd.documents import time_in
from healthd.mcp_client.messages import Call, Json
from healthd.memory.client import Client
from healthd.memory.dialect import Hit
from healthd.memory.models.note_list import Note, NoteList, can_meet, lines_in
from healthd.memory.profiles import Kind


class Notes(NoteList[str]):
    """A note's key is the text with which it began."""

    def apply(self, call: Call, facts: Json) -> None:
        kind, tool = self._dialect.kind(call), self._dialect.tool(call.tool)
        text, targets = self._text_in(call), self._targets(call)
        if kind is Kind.WIPE:
            self._notes, self._by_name = {}, {}
            return
        if kind in (Kind.READ, Kind.DIRECT) or (kind is Kind.OVERWRITE and tool.target and not tool.text):
            return
        ids = frozenset([*facts.get("ids", ()), *targets])
        keys = self._keys(targets) if tool.target or kind is not Kind.ADD else []
        if tool.adds_if and keys:
            old = self._notes[keys[0]]
            self._notes[keys[0]] = Note(f"{old.text}\n{text}", (*old.calls, call) if old.calls else (), old.ids)
        elif kind is not Kind.ADD or not keys:
            for key in [*keys, *facts.get("replaced", ())]:
                self._notes.pop(key, None)
            if kind is not Kind.DELETE:
                # After a loss there is nothing to update, so the new text has to be added.
                is_update = tool.kind is Kind.OVERWRITE and bool(tool.target)
                remake = self._dialect.call_to("add", text) if is_update else call
                self._put(Note(text, (remake,) if remake else (), ids))

    def observe(self, call: Call, reply: Json) -> None:
        for hit in self._dialect.hits(reply):
            if hit.id:
                for key in self._keys([hit.id]):
                    del self._notes[key]
                self._put(Note(hit.text, (), frozenset([hit.id])))

    def known_of(self, call: Call) -> list[str] | None:
        keys = self._meant(call)
        return [line for key in keys for line in lines_in(self._notes[key].text)] if keys else None

    def objection(self, client: Client, call: Call, known: list[str] | None, since: float) -> str:
        for hit in self._present(client, call):
            if (changed := _time_of(hit.changed_at)) is not None and changed > since:
                return "its target has changed since"
            if known is not None and changed is None and set(lines_in(hit.text)) - set(known):
                return f"its target has changed since, and now reads: {hit.text[:200]}"
        return ""

    def facts_before(self, client: Client, call: Call) -> Json:
        """A note whose id never came by is known by its text alone, and a rebuild must not bring it back."""
        targets = self._targets(call)
        if len(self._keys(targets)) == len(targets) or all(note.ids for note in self._notes.values()):
            return {}
        return {"replaced": [hit.text for hit in self._present(client, call)]}

    def has_landed(self, client: Client, call: Call) -> bool:
        text = self._text_in(call)
        looks = (client.look_up(purpose, text, call) or () for purpose in ("find", "list", "search"))
        return any(_is_in(text, hit) for hits in looks for hit in hits)

    def missing(self, client: Client, most: int | None = None) -> list[Call] | None:
        can_find = "find" in self._dialect.profile.calls
        listing = None if can_find else client.look_up("list")
        ids, texts = {hit.id for hit in listing or ()}, {hit.text.strip() for hit in listing or ()}
        lost: list[Call] = []
        for note in self._latest_written(most):
            write = note.calls[0]
            if note.text.strip() in texts or note.ids & ids:
                continue
            if can_find and not self._dialect.tool(write.tool).text:
                # The server made its text, so only an empty store shows that it is gone.
                lost += note.calls if client.look_up("probe", "", write) == [] else ()
                continue
            # A listing may be only a first page, and is of the default store.
            is_empty = listing == [] and not self._dialect.scope(write)
            hits = [] if is_empty else client.look_up("find" if can_find else "search", note.text, write)
            if hits is None and listing is None:
                return None
            if not any(_is_in(note.text, hit) or hit.id in note.ids for hit in hits or ()):
                lost += note.calls
        return lost

    def _meant(self, call: Call) -> list[str]:
        return self._keys(self._targets(call))

    def _searched(self, key: str, scope: dict[str, str]) -> list[str]:
        text, calls, *_ = self._notes[key]
        is_elsewhere = scope and calls and not can_meet(scope, self._dialect.scope(calls[0]))
        return [] if is_elsewhere else [text, *strings_in([call.arguments for call in calls])]

    def _id_of(self, key: str) -> str | None:
        return min(self._notes[key].ids, default=None)

    def _present(self, client: Client, call: Call) -> list[Hit]:
        targets, calls = self._targets(call), self._dialect.profile.calls
        if self._dialect.call_to("get"):
            return [hit for target in targets for hit in client.look_up("get", target) or ()]
        hits = None if "find" in calls else client.look_up("list", "", call)
        return [hit for hit in hits or () if hit.id in targets]

    def _targets(self, call: Call) -> list[str]:
        """The ids that the call names. With no profile to name the argument, they are guessed."""
        tool = self._dialect.tool(call.tool)
        if tool.target:
            named = self._dialect.arguments(call).get(tool.target)
        else:
            is_all_text = tool.kind is Kind.ADD and len(call.arguments) == 1
            named = [v for key, v in call.arguments.items() if re.search(r"(?i)(ids?|key|name|title)$", key)]
            named = [] if is_all_text else named or (list(call.arguments.values()) if tool.kind is Kind.DELETE else [])
        return list(filter(None, strings_in(json.loads(json.dumps(named), parse_int=str))))

    def _keys(self, names: list[str]) -> list[str]:
        keys = (self._by_name.get(name, name) for name in names)
        return list(dict.fromkeys(key for key in keys if key in self._notes))

    def _put(self, note: Note) -> None:
        known = self._notes.get(note.text)
        self._notes[note.text] = note._replace(ids=note.ids | known.ids) if known else note
        self._by_name.update(dict.fromkeys(note.ids, note.text))


def _is_in(text: str, hit: Hit) -> bool:
    return hit.text.strip() == text.strip() or ("\n" not in text and text.strip() in hit.text.splitlines())


def _time_of(stamp: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(stamp)
    return time_in(stamp)

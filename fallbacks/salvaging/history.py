"""Fill the gaps of a damaged tree from the last good copy's.

An old member comes back only if its place lies in a gap. If the new text shows its neighbours side by side, it was
removed on purpose.
"""

import difflib
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from fallbacks.salvaging.tree import Box, Document, Gap, Node, Section, child_path, has_content, render, value_of

_TOKEN = re.compile(r"(?i)(?:oauth[_-]?)?(?:access|refresh|id)[_-]?token|.*oauth[_-]?token")
MAY_HOLD_TOKEN = re.compile(r"(?i)(?:access|refresh|id|oauth)[_-]?token")
_TOKEN_KEY = re.compile(r"""(?i)["'](?:access|refresh|id|oauth)[_-]?token["']\s*:""")


def is_token(key: object) -> bool:
    return isinstance(key, str) and bool(_TOKEN.fullmatch(key))


class HistoryFill:
    def __init__(self, new: Document, old: Document, never_restore: Collection[str], *, is_flat: bool) -> None:
        """`is_flat` is for a list of lines, whose root holds the members and not one document."""
        self._old = old
        self._never = never_restore
        self._is_flat = is_flat
        self._newline = new.source.newline if "\n" in new.source.text else old.source.newline
        self._own_comments = set(re.findall(r"(?m)^[ \t]*+#[^\n]{4,}+\n", new.source.text))
        self.taken: list[str] = []
        self._fill(new.root, old.root, "", 0)

    def _fill(self, new: Box, old: Box, path: str, depth: int) -> None:
        if new.is_list is None:
            new.is_list, new.rank = old.is_list, old.rank
        if bool(new.is_list) != bool(old.is_list):
            return
        olds = [one for one in old.entries if one.head or one.body or (one.box and one.box.items)]
        is_value = depth == 0 and not self._is_flat and bool(new.is_list)
        _place_known_tables(new, olds)
        places = dict.fromkeys(new.entries, 0) if is_value and olds else _align(new, olds)
        self._name_strays(new, olds, places)
        for entry, index in places.items():
            if entry.box and _is_damaged(entry.box) and (theirs := self._old.open(olds[index])):
                inner = path if is_value else child_path(path, entry.key, index)
                if entry.box.has_brackets == theirs.has_brackets or not has_content(entry):
                    entry.box.has_brackets = theirs.has_brackets
                    entry.head = entry.head if has_content(entry) or is_value else olds[index].head
                    self._fill(entry.box, theirs, inner, depth + 1)
                    entry.trail = entry.trail or olds[index].trail
        for entry in [one for one in places if not has_content(one)]:
            if self._may_restore(olds[places[entry]], depth, path):
                new.items[new.items.index(entry)] = copy = self._copy(olds[places[entry]], new, old)
                places[copy] = places.pop(entry)
                self.taken.append(child_path(path, copy.key, places[copy]) if not is_value else "everything")
        self._fill_gaps(new, old, olds, places, path, depth)

    def _fill_gaps(self, new: Box, old: Box, olds: list[Node], places: dict[Node, int], path: str, depth: int) -> None:
        used, order = set(places.values()), [places[one] for one in new.entries if one in places]
        is_reordered = not new.is_list and 4 * sum(a > b for a, b in itertools.pairwise(order)) > len(order)
        if self._is_flat and new.entries and not places:
            return
        has_strays = _has_strays(new)
        following, after = [], len(olds)
        for item in reversed(new.items):
            after = places.get(item, after)  # type: ignore[arg-type]
            following.append(after)
        items: list[Node | Gap] = []
        before, edited = -1, 0
        for item, after in zip(new.items, reversed(following), strict=True):
            items.append(item)
            if isinstance(item, Node):
                is_edit = item.is_placed and item not in places and bool(item.body)
                before, edited = places.get(item, before), edited + is_edit if item not in places else 0
                continue
            hidden = _unused(range(before + 1 + (edited if new.is_list else 0), len(olds)), used)
            if not new.is_list:
                hidden += _unused(range(after - 1, -1, -1), used)[::-1]
                touched = [at for at in range(len(olds)) if olds[at].key == item.key] if item.key is not None else []
                first = touched[0] if touched and not is_reordered else -1
                near = [at for at in (range(len(olds)) if is_reordered else hidden) if at > first]
                hidden = touched + [at for at in near if _fits(olds[at], at, item.room, has_strays)]
            free = [at for at in dict.fromkeys(hidden) if at not in used]
            restored = [at for at in free if self._may_restore(olds[at], depth, path)]
            if restored and not item.is_ambiguous:
                used.update(restored)
                copies = [self._copy(olds[at], new, old) for at in restored]
                self._settle_comments(item, copies[0], new)
                items += copies
                self._note(path, olds, restored, new)
                if restored[-1] == len(olds) - 1:
                    new.tail, new.last_comma = self._respelt(old.tail), old.last_comma
        new.items = items

    def _settle_comments(self, gap: Gap, restored: Node, box: Box) -> None:
        """The comments that survived before a gap are the newer, and must not come a second time from history."""
        if (gap.key is not None and gap.key == restored.key and gap.lead.strip()) or restored.lead == gap.lead:
            restored.lead, gap.lead = gap.lead, ""
        elif restored.lead.startswith(gap.lead.rstrip()) and gap.lead.strip():
            gap.lead = ""
        elif not box.has_brackets:
            lines = restored.lead.removeprefix(gap.lead).splitlines(keepends=True)
            restored.lead = "".join(line for line in lines if line not in self._own_comments)

    def _note(self, path: str, olds: list[Node], restored: list[int], new: Box) -> None:
        if self._is_flat:
            self.taken.append(f"the earlier version's lines {restored[0] + 1} to {restored[-1] + 1}")
        elif new.is_list:
            indices = f"{restored[0]} to {restored[-1]}" if len(restored) > 1 else restored[0]
            self.taken.append(f"{path}[{indices}]" if path or new.has_brackets or new.rank else "everything")
        else:
            self.taken += [child_path(path, olds[at].key, at) or "the top level" for at in restored]

    def _name_strays(self, new: Box, olds: list[Node], places: dict[Node, int]) -> None:
        """A container whose start is hidden is the old one just before the next known member, if it has its keys."""
        after, partners = len(olds), {index: entry for entry, index in places.items()}
        for item in reversed(list(new.items)):
            if isinstance(item, Node) and not item.is_placed and item.key is None and item.box:
                free = _unused(range(after - 1, max(-1, after - 50), -1), partners)
                index = self._name_stray(item, olds, [*free, after - 1 - len(free)])
                ours = partners.get(-1 if index is None else index)
                if index is not None and ours is None:
                    item.key, item.is_placed = olds[index].key, True
                    item.lead, item.head = self._respelt(olds[index].lead), self._respelt(olds[index].head)
                    places[item], partners[index] = index, item
                elif index is not None and free and not self._agreed(_identities(item.box), olds[index]):
                    pass  # It may as well be one of the old members after that one, edited.
                elif ours and ours.box and not ours.box.is_whole and not _keys_met(ours.box) & _keys(item.box):
                    first = item.box.items[1]
                    if isinstance(first, Node) and first.box and not first.end and _starts_in_gap(first.box):
                        first.is_placed = False  # It may be the rest of the member before the gap.
                    ours.box.items += item.box.items[1:]
                    ours.box.tail, ours.box.is_list = item.box.tail, item.box.is_list
                    new.items.remove(item)
            after = places.get(item, after)  # type: ignore[arg-type]

    def _name_stray(self, stray: Node, olds: list[Node], candidates: list[int]) -> int | None:
        """Levels that YAML's indentation only allowed for are dropped, if history shows that they were not there."""
        box = stray.box
        while box is not None:
            if (index := self._likest_old(box, olds, candidates)) is not None:
                stray.box = box
                return index
            box = _only_stray(box)
        return None

    def _likest_old(self, stray: Box, olds: list[Node], candidates: list[int]) -> int | None:
        """The first of those that share most values with it."""
        like = (at for at in candidates if at >= 0 and self._is_like(stray, olds[at]))
        own = _identities(stray)
        return max(like, key=lambda at: self._agreed(own, olds[at]), default=None)

    def _agreed(self, own: set[str], old: Node) -> int:
        theirs = self._old.open(old)
        return sum(_identity(one) in own for one in theirs.entries) if theirs else 0

    def _is_like(self, stray: Box, old: Node) -> bool:
        theirs = self._old.open(old)
        if theirs is None or bool(theirs.is_list) != bool(stray.is_list):
            return False
        if not stray.has_brackets and stray.rank != theirs.rank:
            return False
        if not stray.entries:
            inner = next((one.box for one in stray.items if isinstance(one, Node)), None)
            while inner is not None and not any(self._is_like(inner, one) for one in theirs.entries[-2:]):
                inner = _only_stray(inner)
            return inner is not None
        if stray.is_list:
            ours = stray.entries
            if _identities(stray) & _identities(theirs):
                return True
            is_record = ours[0].box is not None and ours[0].box.is_list is False and bool(ours[0].box.entries)
            return is_record and _likest(ours[0], theirs.entries, range(len(theirs.entries))) is not None
        return 2 * len(_keys(stray) & _keys(theirs)) >= len(_keys(stray))

    def _may_restore(self, entry: Node, depth: int, path: str) -> bool:
        key = entry.key
        names = key.path if isinstance(key, Section) else key if isinstance(key, tuple) else (key,)
        is_top = depth <= 1 and not path and not self._is_flat
        top = names[0] if is_top and names else re.split(r"[.\[]", path)[0]
        if top in self._never or any(map(is_token, names)):
            return False
        return not (self._is_flat and _TOKEN_KEY.search(entry.body))

    def _copy(self, entry: Node, new: Box, old: Box) -> Node:
        shift = 0 if new.has_brackets or None in (new.rank, old.rank) else ((new.rank or 0) - (old.rank or 0)) // 2
        return self._copied(entry, shift, is_document=entry.key == Section(()) or not (new.has_brackets or entry.head))

    def _copied(self, entry: Node, shift: int, *, is_document: bool = False) -> Node:
        box = self._old.open(entry) if entry.box or is_document or MAY_HOLD_TOKEN.search(entry.body) else None
        box = None if self._is_flat else box
        if box is not None:
            kept = [one for one in box.entries if self._may_restore(one, 1 if is_document else 2, "")]
            items: list[Node | Gap] = [self._copied(one, 0 if box.has_brackets else shift) for one in kept]
            rank = box.rank if box.rank is None else box.rank + 2 * shift
            is_whole = bool(kept or not box.items)
            box = replace(box, items=items, rank=rank, tail=self._respelt(box.tail), is_whole=is_whole)
        head = " " * shift + entry.head[max(0, -shift) :] if shift else entry.head
        body = re.sub(rf"\n {{{max(0, -shift)}}}(?=[^\r\n])", "\n" + " " * shift, entry.body) if shift else entry.body
        lead, head, body, trail = map(self._respelt, (entry.lead, head, body, entry.trail))
        return replace(entry, lead=lead, head=head, body=body, trail=trail, box=box, is_old=True, at=max(1, entry.at))

    def _respelt(self, text: str) -> str:
        return text if self._newline == self._old.source.newline else re.sub(r"\r?\n", self._newline, text)


def _place_known_tables(new: Box, olds: list[Node]) -> None:
    """A TOML table was doubted in case the gap before it hid an `[[array]]`. History shows where there is none."""
    tables = [one.key for one in olds if isinstance(one.key, Section)]
    known, arrays = {key.path for key in tables}, {key.path for key in tables if key.is_repeatable}
    for item in new.items:
        if isinstance(item, Node) and not item.is_placed and isinstance(item.key, Section):
            item.is_placed = item.key.path in known and arrays.isdisjoint(item.key.parents)


def _is_damaged(box: Box) -> bool:
    return any(isinstance(one, Gap) or not one.is_placed or (one.box and _is_damaged(one.box)) for one in box.items)


def _has_strays(box: Box) -> bool:
    return any(isinstance(one, Node) and (not one.is_placed or (one.box and _has_strays(one.box))) for one in box.items)


def _only_stray(box: Box) -> Box | None:
    """What a level of YAML holds, if it has no line of its own."""
    members = [one for one in box.items if isinstance(one, Node)]
    is_bare = len(members) == 1 and not members[0].is_placed and members[0].key is None and not box.has_brackets
    return members[0].box if is_bare else None


def _unused(indices: range, used: Collection[int]) -> list[int]:
    """Up to the first that is used."""
    return list(itertools.takewhile(lambda at: at not in used, indices))


def _fits(old: Node, index: int, room: float, has_strays: bool) -> bool:
    """Whether this member may have been in the gap, even with some edits. One that is far too large was removed."""
    if len(child_path("", old.key, index)) >= room:
        return False
    return has_strays or room == math.inf or len(old.body or render(old.box or Box(), "\n")) <= 2 * room + 32


def _starts_in_gap(box: Box) -> bool:
    return bool(box.items) and isinstance(box.items[0], Gap) and box.items[0].is_echo


def _keys(box: Box) -> set[object]:
    return {entry.key for entry in box.entries} - {None}


def _keys_met(box: Box) -> set[object]:
    """With those whose value the damage took."""
    return {item.key for item in box.items} - {None}


def _identities(box: Box) -> set[str]:
    return {_identity(one) for one in box.entries}


def _identity(entry: Node) -> str:
    return repr((entry.key, value_of(entry)))


def _align(new: Box, olds: list[Node]) -> dict[Node, int]:
    """Which old member each new one is."""
    entries = [one for one in new.entries if one.head or one.body or (one.box and one.box.items)]
    counts = Counter(one.key for one in olds)

    def is_named(entry: Node) -> bool:
        return entry.key is not None and counts[entry.key] < 2 and not getattr(entry.key, "is_repeatable", False)

    ours, theirs = ([repr(one.key) if is_named(one) else _identity(one) for one in side] for side in (entries, olds))
    by_key = {one.key: index for index, one in enumerate(olds) if is_named(one)}
    places = {one: by_key[one.key] for one in entries if one.key in by_key}
    if all(map(is_named, entries)):
        return places
    same = len([*itertools.takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))])
    places.update(zip(entries[:same], range(same), strict=True))
    for kind, start, end, old_start, old_end in difflib.SequenceMatcher(None, ours[same:], theirs[same:]).get_opcodes():
        free = range(same + old_start, same + old_end)
        for offset, entry in enumerate(entries[same + start : same + end]):
            index = free[offset] if kind == "equal" else _likest(entry, olds, free)
            if index is not None and not is_named(entry):
                places[entry] = index
                free = free if kind == "equal" else range(index + 1, free.stop)
    return places


def _likest(entry: Node, olds: list[Node], free: range) -> int | None:
    """The old record that shares most fields with an edited or partial one. Sharing none, it is another record."""
    ours = value_of(entry)
    if not isinstance(ours, dict | list):
        return None

    def shared(index: int) -> float:
        theirs = value_of(olds[index])
        if olds[index].key != entry.key:
            return 0
        if not ours or (isinstance(ours, list) and not isinstance(theirs, dict)):
            return 0.5 if not ours or str(ours[0]) in str(theirs) else 0
        if not isinstance(ours, dict) or not isinstance(theirs, dict):
            return 0
        whole = [key for key in ours if not isinstance(ours[key], dict | list)]
        agreed = sum(theirs.get(key) == ours[key] for key in whole)
        return agreed + 0.5 if 2 * agreed >= len(whole) and ours.keys() & theirs.keys() else 0

    best = max(dict.fromkeys([*free[:50], *free[-50:]]), key=shared, default=None)
    return best if best is not None and shared(best) else None

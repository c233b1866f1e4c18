"""Where does the text after a gap belong?

Before the gap some containers are open, and after it some are. Two at the same depth are the same container only if
the gap cannot have closed the one and opened the other. What is left over stays in the tree, unplaced, for history
to name.

NULs and garbage are taken to have overwritten as many bytes as they fill, and a broken line to have replaced one line.
This has limits:

- A gap with room for a header costs the rest of its collection, unless history or the neighbouring records rule a
  header out. In YAML, TOML and minified JSON, 10 to 30 bytes can be enough.
- Records are taken to be like their neighbours. If a gap hides the end of one that is not, it can join the next.
- Text that was spliced out has no known length, so it can take a boundary with it unseen.
- If the damage hides the only sign of a list, such as its one dash or `[[a]]`, its members come back as a mapping's.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from fallbacks.formats import MAX_DEPTH, too_deep
from fallbacks.salvaging.peers import PeerRecords, numbering_continues
from fallbacks.salvaging.tree import Box, Gap, Node, Section


@dataclass
class Seam:
    """One gap between two stretches of readable text. Both chains run from the root inwards."""

    gap: Gap
    left: list[Box]
    right: list[Box]
    fits: Callable[[int], bool]
    """Whether the gap has room for the bare syntax that ends the container at a depth and starts another."""
    span: float
    """The characters between the last whole member before the gap and the first after it."""
    boundary: Callable[[int], int]
    """How many of those that bare syntax would take."""
    is_one_line: bool
    """One line was broken, so `span` says nothing."""
    parted_at: int | None = None
    """The depth at which the two sides cannot be joined, however alike they are."""
    ends_member: bool = False
    """The gap is seen to end with a value, which is no part of the first member after it."""


def close(chain: list[Box], gap: Gap, shared: int = 0) -> None:
    """Put the gap at the end of each container from the depth `shared` on."""
    for box in chain:
        box.is_whole = False
    for box in chain[shared:-1]:
        box.items.append(Gap(gap.at, gap.why, room=gap.room, is_echo=True))
    chain[-1].items.append(gap)


def stitch(seam: Seam) -> list[Box]:
    """Join the right to the left. Returns the right's chain as it now stands in the tree."""
    left, right = seam.left, seam.right
    if len(right) > MAX_DEPTH + 2:
        raise too_deep()
    shared, differs = _shared_depth(seam)
    # A list may sit in its key's column or deeper, so a level that only its indentation implies may have ended.
    is_implied = 1 < shared < len(right) - 1 and not right[shared].items and not right[shared].has_brackets
    close(left, seam.gap, shared - 1 if is_implied and right[shared + 1].is_list else shared)
    for depth in range(len(right) - 1, shared, -1):
        inner, outer = right[depth], right[depth - 1]
        inner.is_whole = False
        inner.items.insert(0, replace(seam.gap, key=None, lead="", is_echo=True))
        parent = left[depth - 1] if depth == shared + 1 else outer
        is_placed = bool(parent.is_list) and (differs or depth > shared + 1) and _is_item_of(inner, parent, outer)
        outer.items.insert(0, _holder(inner, parent, seam.gap, is_placed))
    for ours, theirs in zip(left[: shared + 1], right, strict=False):
        ours.items += theirs.items
        ours.tail, ours.last_comma = theirs.tail or ours.tail, theirs.last_comma
        ours.is_list = theirs.is_list if ours.is_list is None else ours.is_list
        ours.rank = theirs.rank if ours.rank is None else ours.rank
    return left[: shared + 1] + right[shared + 1 :]


def _shared_depth(seam: Seam) -> tuple[int, bool]:
    """The depth of the innermost container on both sides, and whether the next ones are known to differ."""
    records = PeerRecords(seam.left, seam.right, seam.gap.key)
    for depth in range(1, min(len(seam.left), len(seam.right))):
        ours, theirs = seam.left[depth], seam.right[depth]
        if seam.fits(0) and depth == 1 and ours.is_list is None and not ours.items and (theirs.rank or 0) > 1:
            return 0, False
        if _clash(ours, theirs, seam.gap.key if depth == len(seam.left) - 1 else None):
            return depth - 1, True
        if depth == seam.parted_at:
            return depth - 1, False
        if seam.fits(depth) and not _is_ruled_out(seam, records, depth):
            return depth - 1, records.differ(depth)
    return min(len(seam.left), len(seam.right)) - 1, True


def _is_ruled_out(seam: Seam, records: PeerRecords, depth: int) -> bool:
    """Whether the rest of the document shows that no boundary at this depth is in the gap."""
    missing = records.missing(depth) + (records.least_record() if seam.ends_member else [])
    if seam.is_one_line:
        is_ruled_out = len(missing) > (1 if seam.left[depth - 1].is_list else 0)
    else:
        is_ruled_out = bool(missing) and sum(missing) + seam.boundary(depth) > seam.span
        is_ruled_out = is_ruled_out and not records.is_too_wide(depth, seam.span)
    return is_ruled_out or numbering_continues(seam.left, seam.right, depth, seam.is_one_line)


def _clash(ours: Box, theirs: Box, touched: Hashable) -> bool:
    """`touched` is the key of `ours` whose value is in the gap."""
    if None not in (ours.is_list, theirs.is_list) and ours.is_list != theirs.is_list:
        return True
    if None not in (ours.rank, theirs.rank) and ours.rank != theirs.rank:
        return True
    if ours.is_list or (theirs.indent is not None and ours.is_list is not None):
        return theirs.indent is not None
    # Records are short, so their ends are enough. A whole collection's would be read again at every gap.
    near = [*ours.items[:500], *ours.items[-500:]]
    keys = {item.key for item in near if isinstance(item, Node) and not isinstance(item.key, Section)}
    keys = (keys | {touched}) - {None}
    return any(item.key in keys for item in theirs.items if isinstance(item, Node))


def _is_item_of(inner: Box, *lists: Box) -> bool:
    """Without brackets, only its likeness to the other items shows that no level between them is hidden."""
    if inner.has_brackets:
        return inner.is_list is not None
    keys = {entry.key for entry in inner.entries}
    near = [item for box in lists for item in (*box.items[-8:], *box.items[:8]) if isinstance(item, Node)]
    like = (item.box for item in near if item.box and item.box.rank == inner.rank and item.box.is_list is False)
    return inner.is_list is False and any(keys & {entry.key for entry in box.entries} for box in like)


def _holder(inner: Box, parent: Box, gap: Gap, is_placed: bool) -> Node:
    at = next((item.at for item in inner.items if isinstance(item, Node)), gap.at)
    like = next((item for item in parent.items[::-1][:8] if isinstance(item, Node) and item.box), None)
    if inner.has_brackets:
        lead = like.lead[len(like.lead.rstrip()) :] if like else ""
        return Node(None, lead, box=inner, at=at, is_placed=is_placed)
    dash = (" " * ((parent.rank or 0) // 2) + "-").ljust((inner.rank or 0) // 2)
    return Node(None, head=dash if is_placed else "", box=inner, at=at, is_placed=is_placed)

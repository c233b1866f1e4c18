"""Join versions of a text file line by line: bring back what went from it, and keep what is new in it."""

import codecs
import collections
import difflib
import re
from collections.abc import Collection

from fallbacks.text import HEADING

_FRONT_MATTER = re.compile(rb"(?s)(?:\xef\xbb\xbf)?---[ \t]*\r?\n.*?\n---[ \t]*(?:\r?\n|\Z)")
# Fences, rules and brackets: they stand in many places, so they mark none.
_PUNCTUATION = re.compile(r"\W*|(?:```|~~~)\w*")
_MOST_LINES_COMPARED = 2000
_Hunk = tuple[int, int, list[bytes]]


def merge_markdown(earlier: bytes, present: bytes, template: Collection[str] = ()) -> bytes:
    """A file has one front matter, so the present one wins."""
    was, now = _FRONT_MATTER.match(earlier), _FRONT_MATTER.match(present)
    if now is None or template:
        return merge_lines(earlier, present, template)
    head = now[0] if now[0].endswith(b"\n") else now[0] + b"\n"
    return head + merge_lines(earlier[was.end() if was else 0 :], present[now.end() :])


def merge_lines(earlier: bytes, present: bytes, template: Collection[str] = ()) -> bytes:
    """All earlier lines, with each run of new ones after the line that it follows now. The last run goes last.

    The lines in `template` are not new, though a heading stays with whatever was written under it.
    """
    old, boilerplate = _split(earlier), set(template)
    places: dict[str, int] = {}
    for index, line in enumerate(old):
        places.setdefault(_said(line), index)
    runs: dict[int, list[bytes]] = collections.defaultdict(list)
    anchor, heading = -1, None
    run: list[bytes] = []
    for line in _split(present.removeprefix(codecs.BOM_UTF8)):
        said = _said(line)
        if said in places and not _PUNCTUATION.fullmatch(said):
            runs[anchor] += _trimmed(run)
            anchor, run, heading = places[said], [], None
        elif said in boilerplate:
            heading = line if HEADING.match(said) else heading
        else:
            if heading is not None and said:
                run, heading = [*_trimmed(run), b"", heading, b""], None
            run.append(line)
    runs[len(old) - 1] += _trimmed(run)
    if not any(runs.values()):
        return earlier
    end = b"\r\n" if b"\r\n" in earlier else b"\n"
    mark = codecs.BOM_UTF8 if earlier.startswith(codecs.BOM_UTF8) else b""
    lines = list(runs[-1])
    for index, line in enumerate(old):
        lines += [line.removeprefix(mark), *runs.get(index, ())]
    return mark + end.join(lines) + end


def _split(data: bytes) -> list[bytes]:
    return [line.removesuffix(b"\r") for line in data.removesuffix(b"\n").split(b"\n")] if data else []


def _said(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").strip()


def _trimmed(run: list[bytes]) -> list[bytes]:
    """Without blank lines at its end or several at its start, and nothing if it says nothing."""
    if all(_PUNCTUATION.fullmatch(_said(line)) for line in run):
        return []
    filled = [index for index, line in enumerate(run) if line.strip()]
    return run[max(0, filled[0] - 1) : filled[-1] + 1]


def merge_entries(earlier: bytes, present: bytes, separator: bytes) -> bytes:
    """All earlier entries, and then the new ones. A line that holds only `separator` parts them."""
    line = rb"(?m)^%s\r?$" % re.escape(separator)
    versions = (data.removeprefix(codecs.BOM_UTF8) for data in (earlier, present))
    old, now = ([one.strip() for one in re.split(line, data)] for data in versions)
    known, end = {b"", *old}, b"\r\n" if b"\r\n" in earlier else b"\n"
    new = [one for one in now if one not in known]
    return (end + separator + end).join([earlier.rstrip(), *new]) if new else earlier


def merge_three_way(base: bytes, ours: bytes, theirs: bytes, *, is_log: bool = False) -> bytes | None:
    """Two texts that grew from `base`. None if both changed lines that overlap or touch. In a log, both may append."""
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if is_log and ours.startswith(base) and theirs.startswith(base) and ours.endswith(b"\n"):
        return ours + theirs[len(base) :] if base.endswith(b"\n") or not base else None
    lines = base.splitlines(keepends=True)
    sides = [_hunks(lines, side.splitlines(keepends=True)) for side in (ours, theirs)]
    merged: list[bytes] = []
    done = -1
    for start, end, new in sorted([*sides[0], *(edit for edit in sides[1] if edit not in sides[0])]):
        if start <= done:
            return None
        merged += [*lines[max(done, 0) : start], *new]
        done = end
    return b"".join([*merged, *lines[max(done, 0) :]])


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [(0, len(old), new)]
    codes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[first:last]) for tag, start, end, first, last in codes if tag != "equal"]

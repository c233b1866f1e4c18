"""What is known of each transcript, so that one that has not changed costs a `stat`.

The index has an entry for each transcript. It is read only when its summary no longer fits what is on disk.
"""

import contextlib
import functools
import os
import time
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from healthd.layouts.runtime_files import Transcripts
from healthd.probes.files import or_none, signature_from
from healthd.store import StatusFiles
from healthd.system.child import call_in_child
from healthd.transcripts.scanning import Scan, scan
from healthd.workspace.scope import Scope

_INDEX, _SUMMARY = "transcripts", "transcripts-summary"
_FORMAT = 3
HUGE_BYTES = 2**30
MOST_NAMED = 50
_CATCH_UP_EVERY_SECONDS, _DAEMON_CATCHES_UP_EVERY_SECONDS = 120, 3600


class Limits(NamedTuple):
    read_bytes: float
    largest_bytes: float


class Seen(NamedTuple):
    path: str
    kind: Transcripts
    signature: int
    size: int
    written_at: float


class Summary(NamedTuple):
    faulty: list[tuple[Seen, Scan]]
    skimmed: int
    """How many were judged by their ends alone."""
    unread: list[str]
    """Some of those that could not be opened."""
    huge: list[Seen]


def survey_transcripts(scope: Scope) -> Summary:
    """The daemon updates the index in a child: it would keep the memory, and the parsing would hold up its repairs."""
    settings = scope.settings.transcripts
    limits = Limits(settings.read_mib * 2**20, settings.max_mib * 2**20)
    request = scope.store.status_files, scope.inventory.declared(Transcripts), limits
    summary = _summary_if_current(*request)
    if summary is None and _is_daemon(scope):
        with contextlib.suppress(OSError):
            summary = call_in_child(functools.partial(_update_politely, *request))
    return summary or _update_index(*request)


def _summary_if_current(status_files: StatusFiles, kinds: list[Transcripts], limits: Limits) -> Summary | None:
    posted = status_files.read(_SUMMARY)
    if not _is_usable(posted, limits) or (posted["has_backlog"] and _may_catch_up(status_files, posted)):
        return None
    digest, faulty, huge = 0, [], []
    for seen in _look(kinds):
        digest += _digest(seen)
        if seen.size > HUGE_BYTES:
            huge.append(seen)
        if seen.path in posted["faulty"]:
            faulty.append((seen, Scan(*posted["faulty"][seen.path])))
    return Summary(faulty, posted["skimmed"], posted["unread"], huge) if digest == posted["digest"] else None


def _update_index(status_files: StatusFiles, kinds: list[Transcripts], limits: Limits) -> Summary:
    """Reads what has changed, and now and then some of what earlier runs only skimmed."""
    index, posted = status_files.read(_INDEX), status_files.read(_SUMMARY)
    known = index.get("scans", {}) if index.get("index") == _FORMAT else {}
    catches_up = not _is_usable(posted, limits) or _may_catch_up(status_files, posted)
    everything = list(_look(kinds))
    # Of one that is too large to resume or to mend, its size says all.
    present = [seen for seen in everything if seen.size <= max(HUGE_BYTES, limits.largest_bytes)]
    scans = {seen.path: Scan(*known[seen.path]) for seen in present if seen.path in known}

    def backlog() -> list[Seen]:
        readable = (seen for seen in present if seen.size <= limits.largest_bytes and limits.read_bytes)
        return [seen for seen in readable if seen.path in scans and not scans[seen.path].is_whole]

    changed = [seen for seen in present if seen.path not in scans or scans[seen.path].signature != seen.signature]
    waiting = backlog() if catches_up else []
    left = _read_changed(changed, scans, limits)
    _catch_up([seen for seen in waiting if seen.path in scans and not scans[seen.path].is_whole], scans, limits, left)

    faulty = [(seen, scans[seen.path]) for seen in present if seen.path in scans and scans[seen.path].faults]
    skimmed = sum(not one.is_whole for one in scans.values())
    unread = [seen.path for seen in present if seen.path not in scans][:MOST_NAMED]
    status_files.post(_INDEX, {"index": _FORMAT, "scans": scans})
    facts = {
        "index": _FORMAT,
        "limits": limits,
        "digest": sum(map(_digest, everything)),
        "faulty": {seen.path: found for seen, found in faulty},
        "skimmed": skimmed,
        "unread": unread,
        "has_backlog": bool(unread or backlog()),
        "caught_up_at": time.time() if catches_up else posted["caught_up_at"],
    }
    status_files.post(_SUMMARY, facts)
    return Summary(faulty, skimmed, unread, [seen for seen in everything if seen.size > HUGE_BYTES])


def _is_usable(posted: dict[str, Any], limits: Limits) -> bool:
    return posted.get("index") == _FORMAT and posted["limits"] == list(limits)


def _may_catch_up(status_files: StatusFiles, posted: dict[str, Any]) -> bool:
    """Not on every run, so that a command that is repeated stays quick, and the daemon idle."""
    every = _DAEMON_CATCHES_UP_EVERY_SECONDS if status_files.is_daemons else _CATCH_UP_EVERY_SECONDS
    return bool(abs(time.time() - posted["caught_up_at"]) > every)


def _look(kinds: list[Transcripts]) -> Iterator[Seen]:
    for kind in kinds:
        for path in kind.find():
            if status := or_none(os.stat, path):
                yield Seen(path, kind, signature_from(status), status.st_size, status.st_mtime)


def _digest(seen: Seen) -> int:
    return hash((zlib.crc32(os.fsencode(seen.path)), seen.signature))


def _read_changed(due: list[Seen], scans: dict[str, Scan], limits: Limits) -> float:
    """Half of the reading goes to the newest, which people resume, and half to the smallest, which are the most.

    Returns how many bytes the run may still read.
    """
    budget, largest = limits
    newest = sorted(due, key=lambda seen: -seen.written_at)
    smallest = sorted(due, key=lambda seen: seen.size)
    spent, done = 0, set()
    # A bad end earns a file a whole reading, from an allowance of its own.
    spare = budget
    for order, until in ((newest, budget / 2), (smallest, budget), (newest, float("inf"))):
        for path, kind, signature, *_ in order:
            if spent >= until:
                break
            if path not in done:
                done.add(path)
                earlier, allowance = scans.pop(path, None), largest if spent < budget else 0
                with contextlib.suppress(OSError):
                    scans[path], cost = scan(path, signature, kind.dialect, earlier, allowance)
                    spent += cost
                    if scans[path].faults and not scans[path].is_whole and spare > 0:
                        scans[path], cost = scan(path, signature, kind.dialect, None, largest)
                        spare -= cost
    return budget - spent


def _catch_up(skimmed: list[Seen], scans: dict[str, Scan], limits: Limits, budget: float) -> None:
    """Those with a bad end first, since they cannot be mended until they are read; then the newest."""
    for path, kind, signature, *_ in sorted(skimmed, key=lambda seen: (not scans[seen.path].faults, -seen.written_at)):
        if budget <= 0:
            return
        del scans[path]
        with contextlib.suppress(OSError):
            scans[path], cost = scan(path, signature, kind.dialect, None, limits.largest_bytes)
            budget -= cost


def _is_daemon(scope: Scope) -> bool:
    facts = scope.store.status_files.daemon()
    # A daemon that is just starting has not posted its pid yet.
    return facts is not None and facts.get("pid") in (None, os.getpid())


def _update_politely(status_files: StatusFiles, kinds: list[Transcripts], limits: Limits) -> Summary:
    os.nice(10)
    return _update_index(status_files, kinds, limits)

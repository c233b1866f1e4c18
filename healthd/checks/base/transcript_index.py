"""What is known of each transcript, so that one that has not changed costs a `stat`."""

import contextlib
import os
from typing import NamedTuple

from healthd.layouts.base.upkeep import Transcripts
from healthd.probes.transcripts.scanning import Scan, scan
from healthd.settings.sections.transcripts import TranscriptSettings
from healthd.workspace.scope import Scope

_POSTED_AS = "transcripts"
_FORMAT = 1


class Seen(NamedTuple):
    path: str
    kind: Transcripts
    signature: int
    size: int
    written_at: float


def signature_in(status: os.stat_result) -> int:
    """What `probes.files.signature` gives for a file with this status."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def survey_transcripts(scope: Scope) -> tuple[list[tuple[Seen, Scan]], int]:
    """Those with faults, newest first, and how many were judged by their ends alone."""
    limits, posted = scope.settings[TranscriptSettings], scope.store.board.read(_POSTED_AS)
    known = posted.get("scans", {}) if posted.get("index") == _FORMAT else {}
    may_read_more = [limits.read_mib, limits.max_mib] != posted.get("limits")
    scans: dict[str, Scan] = {}
    due, faulty = [], []
    for kind in scope.inventory.declared(Transcripts):
        for path in kind.find():
            try:
                status = os.stat(path)
            except OSError:
                continue
            seen = Seen(path, kind, signature_in(status), status.st_size, status.st_mtime)
            earlier = Scan(*known.pop(path)) if path in known else None
            if earlier and (earlier.is_whole or not may_read_more):
                scans[path] = earlier
            if path not in scans or scans[path].signature != seen.signature:
                due.append(seen)
            elif scans[path].faults:
                faulty.append(seen)
    _scan_all(due, scans, limits)
    if due or known:
        facts = {"index": _FORMAT, "limits": [limits.read_mib, limits.max_mib], "scans": scans}
        scope.store.board.post(_POSTED_AS, facts)
    faulty += [seen for seen in due if seen.path in scans and scans[seen.path].faults]
    faulty.sort(key=lambda seen: -seen.written_at)
    return [(seen, scans[seen.path]) for seen in faulty], sum(not one.is_whole for one in scans.values())


def _scan_all(due: list[Seen], scans: dict[str, Scan], limits: TranscriptSettings) -> None:
    """Half of the reading goes to the newest, which people resume, and half to the smallest, which are the most."""
    budget, largest = limits.read_mib * 2**20, limits.max_mib * 2**20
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

"""What is likely to go wrong in a scope, each with its evidence and a way to prevent it."""

import math
import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from healthd.learning.episodes import precursors
from healthd.learning.lessons import has_learned
from healthd.learning.samples import DISK_FREE, QUEUE_ROOM, QUEUED, add_sample, forecast, series
from healthd.model import Code, Finding, Severity
from healthd.model.codes import all_codes, risks
from healthd.probes.disks import in_words, usage
from healthd.store import JournalEntry, Label, State, Store
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Scope

_BREAKS_THAT_MAKE_A_HABIT = 3
_HABIT_SECONDS = 7 * DAY
_LASTING_HABIT_SECONDS = 3600
_ENTRIES_READ = 500
_UNITS = ((2 * DAY, DAY, "days"), (7200, 3600, "hours"), (120, 60, "minutes"), (0, 1, "seconds"))


@dataclass(frozen=True)
class Prediction:
    code: Code
    message: str
    probability: float
    evidence: str
    prevention: str
    path: Path | None = None
    seconds_left: float | None = None
    level: Severity | None = None

    def as_finding(self) -> Finding:
        return Finding(self.code, f"{self.message} {self.evidence}", self.path, self.level, advice=self.prevention)


def full_disk(store: Store, folder: Path) -> Prediction | None:
    """Takes a sample, too."""
    disk = usage(folder)
    end = forecast(add_sample(store, folder, DISK_FREE, disk.free_bytes))
    if end is None:
        return None
    return Prediction(
        risks.DISK_FORECAST,
        f"The disk at {disk.mount} will be full in about {_span(end.seconds_left)}.",
        end.probability,
        f"Its free space fell steadily by {in_words(end.used)} in {_span(end.over_seconds)}.",
        "Stop what is writing there, or free some space.",
        Path(disk.mount),
        end.seconds_left,
    )


def full_queue(scope: Scope, queued: int, fullness: float) -> Prediction | None:
    """Takes a sample, too."""
    if not queued and not series(scope.store, scope.key, QUEUED):
        return None
    add_sample(scope.store, scope.key, QUEUED, queued)
    end = forecast(add_sample(scope.store, scope.key, QUEUE_ROOM, 1 - fullness))
    if end is None:
        return None
    return Prediction(
        risks.QUEUE_FORECAST,
        f"The memory queue will be full in about {_span(end.seconds_left)}.",
        end.probability,
        f"It filled steadily by {end.used:.0%} in {_span(end.over_seconds)}, and holds {queued:,} writes.",
        "Bring the memory server back, then run `healthd memory sync`.",
        seconds_left=end.seconds_left,
    )


def files_that_keep_breaking(scope: Scope) -> Iterator[Prediction]:
    now = time.time()
    repairs: dict[Path, list[JournalEntry]] = {}
    for entry in scope.store.journal.in_scope(scope.key, _ENTRIES_READ):
        if entry.code and entry.state is State.APPLIED and now - entry.at < _HABIT_SECONDS:
            repairs.setdefault(entry.path, []).append(entry)
    for path, entries in repairs.items():
        if len(entries) < _BREAKS_THAT_MAKE_A_HABIT or not path.exists():
            continue
        # Breaks in quick succession are the breaker's business, and a person may have looked into them since.
        looked_into = scope.store.marks.of(path).get(Label.RESET)
        is_lasting = entries[0].at - entries[-1].at > _LASTING_HABIT_SECONDS and now - entries[0].at < DAY
        is_warning = is_lasting and not (looked_into and looked_into.at > entries[0].at)
        yield Prediction(
            risks.KEEPS_BREAKING,
            f"{scope.show(path)} is likely to break again.",
            1 - math.exp(-(len(entries) - 1) * DAY / max(DAY, now - entries[-1].at)),
            f"It was repaired {len(entries)} times in {_span(now - entries[-1].at)}, last for {entries[0].code}.",
            f"Find what writes it: `healthd history {shlex.quote(str(path))}` gives the times and the broken copies.",
            path,
            level=None if is_warning else Severity.INFO,
        )


def failures_foreshadowed(scope: Scope) -> Iterator[Prediction]:
    for precursor in precursors(scope.store, scope.key) if has_learned(scope.store) else ():
        meaning = next((code.meaning for code in all_codes() if code.name == precursor.sign), "")
        yield Prediction(
            risks.FORESHADOWED,
            f"{precursor.failure} is likely to follow.",
            precursor.probability,
            f"It came within an hour of {precursor.sign} on {precursor.followed} of {precursor.seen} occasions.",
            f"Deal with {precursor.sign} now. {meaning}".strip(),
        )


def _span(seconds: float) -> str:
    return next(f"{max(0, seconds) / size:,.0f} {unit}" for least, size, unit in _UNITS if max(0, seconds) >= least)

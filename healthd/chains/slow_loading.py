"""The chain for a file that is there but does not load in time: a hung mount, a FIFO, a huge file."""

import contextlib
import os
import select
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fallbacks.chain import SLOW, Candidate, Outcome, run_chain, sources_in_order
from fallbacks.formats import Format
from fallbacks.stand_ins import is_stand_in
from healthd.chains.copies import Copies
from healthd.chains.stand_ins import stand_in_for
from healthd.model import MAX_FILE_BYTES, Finding, Kind, Resource, Role
from healthd.probes.files import TOO_SLOW, or_none, read_state
from healthd.system.deadline import Attempt, status_of
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in

_CHUNK = 4096
_STEP_SECONDS = 1.0
_CUT_NOTICE = b"\n<!-- healthd: only the start of this file could be loaded. Tell the user so. -->\n"


def is_slow(finding: Finding) -> bool:
    state = finding.state
    if state is None or finding.path is None or state.kind not in (Kind.UNREAD, Kind.OTHER):
        return False
    status = or_none(status_of, finding.path)
    if status is None:
        return state.problem == TOO_SLOW
    return state.problem == TOO_SLOW or stat.S_ISFIFO(status.st_mode) or status.st_size > MAX_FILE_BYTES


def load_slowly(scope: Scope, resource: Resource, finding: Finding) -> Outcome:
    """A candidate with an origin is the file itself, and can be used as it is."""
    limits, path = scope.settings.loading, resource.path
    is_stalled = finding.state is not None and finding.state.problem == TOO_SLOW
    is_prose = resource.role not in (Role.CONFIG, Role.STATE)
    if not is_prose and not is_stalled and finding.state and finding.state.kind is Kind.UNREAD:
        # A program reads it, and a program has no use for a part of it or an older copy.
        return Outcome(Candidate(b"", "retry", path), ())

    def retry() -> Iterator[Candidate]:
        deadline = time.monotonic() + limits.retry_seconds
        while (state := read_state(path, seconds=deadline - time.monotonic())).problem == TOO_SLOW:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"no answer within {limits.retry_seconds:g} s")
            time.sleep(0.05)
        if state.kind is not Kind.FILE:
            raise OSError(state.problem or "it is gone")
        yield Candidate(state.data, "retry", path, note="the file, with a longer limit")

    def cached() -> Iterator[Candidate]:
        versions = scope.store.versions
        for version in versions.of(path):
            if version.good and (data := versions.read(version.sha)) is not None:
                yield Candidate(data, "last_good", note="the last good copy")

    def chunks() -> Iterator[Candidate]:
        data, is_whole = _read_in_chunks(path, limits.chunks_kib * 1024) if is_prose else (b"", False)
        if is_whole and data:
            yield Candidate(data, "chunks", note="all of it, read in chunks")
        elif lines := data[: data.rfind(b"\n") + 1]:
            note = f"its first {len(lines):,} bytes"
            yield Candidate(lines + _CUT_NOTICE, "chunks", lost=("all that follows",), note=note)

    def objection(candidate: Candidate) -> str | None:
        if candidate.source == "generic":
            return None
        fault = fault_in(resource, candidate.data, Format.TEXT if is_prose else None)
        return f"{candidate.note} is a stand-in" if is_stand_in(candidate.data) else fault and f"it {fault.reason}"

    sources: dict[str, Callable[[], Iterable[Candidate]]] = {
        "retry": retry,
        "last_good": cached,
        "git": lambda: Attempt(lambda: list(Copies(scope, resource).git())).result(_STEP_SECONDS),
        "chunks": chunks,
        "generic": lambda: stand_in_for(scope, resource),
    }
    return run_chain(sources_in_order(SLOW, sources), objection)


def _read_in_chunks(path: Path, most: int) -> tuple[bytes, bool]:
    """Whatever arrives in time, and whether that is all."""
    arrived: list[bytes] = []

    def read() -> bool:
        mode = os.stat(path).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            return False
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            size, waiting = 0, select.poll()
            waiting.register(file, select.POLLIN)
            while size < most and waiting.poll(_STEP_SECONDS * 1000):
                if not (chunk := file.read(_CHUNK)):
                    return True
                arrived.append(chunk)
                size += len(chunk)
        return False

    is_whole = False
    with contextlib.suppress(TimeoutError):
        is_whole = Attempt(read).result(_STEP_SECONDS)
    return b"".join(arrived.copy()), is_whole

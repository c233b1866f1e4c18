"""Say what is wrong with each transcript, and whether it may be mended."""

import contextlib
import functools
import itertools
import json
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from healthd.errors import HealthdError
from healthd.layouts.runtime_files import TranscriptFormat, Transcripts
from healthd.model import Change, Finding, FindingWith, Intent, Kind, Severity
from healthd.model.codes import guard, system, transcripts
from healthd.probes import access
from healthd.probes.disks import in_words
from healthd.probes.files import is_within, read_state, signature, signature_of
from healthd.probes.processes import Life, owner_of
from healthd.store import Label, PathMarks
from healthd.system.platform import PLATFORM
from healthd.transcripts.index import HUGE_BYTES, MOST_NAMED, Seen, survey_transcripts
from healthd.transcripts.lines import OF_CONTENT, Fault
from healthd.transcripts.mending import Mending, SettingAside, mended
from healthd.transcripts.reading import Harm
from healthd.transcripts.scanning import Scan
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Scope

_APPEND_SECONDS = 0.3
_SHORTEST_ID = 16
_LARGEST_ENTRY = 2**16
_MISSED = (Fault.CUT, Fault.ORPHAN)
_UNSENDABLE = {*OF_CONTENT, Fault.REFUSED}
_FAILING = {Fault.EMPTY, Fault.REFUSED}
"""What no release of an agent is known to get over by itself."""
_LOST = {Fault.EMPTY: "the empty text of tool results, and the error mark of any that holds nothing else"}


def transcript_findings(scope: Scope) -> Iterator[Finding]:
    faulty, skimmed, unread, huge = survey_transcripts(scope)
    yield from (_too_large(scope, seen) for seen in huge[:MOST_NAMED])
    # Those whose damage harms a resume come first, then the newest.
    faulty.sort(key=lambda one: (not _harms_a_resume(*one), -one[0].written_at))
    faulty = [one for one in faulty if not scope.inventory.ignores(one[0].path)][:MOST_NAMED]
    marks, sessions = scope.store.marks.in_scope(scope.key), functools.cache(_Sessions)
    # A record may be halfway into the file. If so, the file changes again at once.
    if faulty and 0 <= (age := time.time() - max(seen.written_at for seen, _ in faulty)) < _APPEND_SECONDS:
        time.sleep(_APPEND_SECONDS - age)
    for seen, scan in faulty:
        if signature(seen.path) == scan.signature:
            owner = sessions(seen.kind).owner_of(Path(seen.path), scan.cwd, seen.written_at)
            yield _finding(scope, seen, scan, owner, marks.get(seen.path, {}))
    for path in map(Path, unread):
        if not scope.inventory.ignores(str(path)):
            with contextlib.suppress(OSError):
                yield _unreadable(scope, path)
    yield from _losses(scope, marks)
    if skimmed:
        yield Finding(transcripts.TRANSCRIPTS_SKIMMED, f"Transcripts checked only at their ends: {skimmed:,}.")


def _harms_a_resume(seen: Seen, scan: Scan) -> bool:
    return bool(scan.harms or _FAILING & _faults_in(scan) or seen.kind.dialect.document)


def _faults_in(scan: Scan) -> set[Fault]:
    return {Fault[name] for name in scan.faults or ()}


def _too_large(scope: Scope, seen: Seen) -> Finding:
    path, agent = Path(seen.path), seen.kind.dialect.agent
    message = f"The transcript {scope.show(path)} is over {HUGE_BYTES >> 30} GiB: it takes {in_words(seen.size)}."
    impact = f"{agent} can hang or run out of memory when it opens this session."
    return Finding(transcripts.TRANSCRIPT_TOO_LARGE, message, path, impact=impact)


def _finding(scope: Scope, seen: Seen, scan: Scan, owner: str, marks: PathMarks) -> Finding:
    path, limits = Path(seen.path), scope.settings.transcripts
    faults = {Fault[name]: _in_words(Fault[name], *where) for name, where in (scan.faults or {}).items()}
    message = f"The transcript {scope.show(path)} has {', and '.join(faults.values())}."
    is_unsendable = not _UNSENDABLE.isdisjoint(faults)
    if owner:
        # A line may be half written, but a whole record stays as it is.
        level = Severity.WARNING if is_unsendable else None
        return Finding(transcripts.TRANSCRIPT_LIVE, f"{message} It is left alone: {owner}.", path, level)
    line = min(line for _, line in (scan.faults or {}).values())
    dialect, harms = seen.kind.dialect, {Harm[name]: line for name, line in (scan.harms or {}).items()}
    # Where no byte may move, no mend could end a warning about damage that the agent skips.
    level = Severity.INFO if dialect.keeps_offsets and scan.has_records and not (harms or is_unsendable) else None
    impact = _impact(dialect, scan, harms)
    if_set_aside = dialect.document.if_set_aside if dialect.document else ""
    finding = FindingWith[Mending | SettingAside | None](
        transcripts.TRANSCRIPT_DAMAGED, message, path, level, line=line or None, impact=impact, evidence=None
    )
    if Fault.REFUSED in faults and faults.keys().isdisjoint(OF_CONTENT) and (len(faults) == 1 or not harms):
        finding.advice = f"{dialect.if_refused} If you will not resume it, run `gzip {shlex.quote(seen.path)}`."
    elif dialect.keeps_offsets and scan.is_whole and Harm.HIDDEN not in harms and not is_unsendable:
        finding.advice = "" if harms else f"Leave it as it is: {dialect.agent} keeps byte offsets into the file."
    elif seen.size > limits.max_mib * 2**20:
        finding.advice = f"It is over {limits.max_mib:g} MiB. To have it mended, raise `max_mib` under [transcripts]."
    elif not scan.is_whole:
        finding.advice = f"Only its end was read so far. {transcripts.TRANSCRIPTS_SKIMMED.advice}"
    elif not (scan.has_records or if_set_aside):
        finding.advice = "No whole record is left in it, so there is nothing to mend. Delete it."
    elif abs(time.time() - seen.written_at) < limits.quiet_seconds:
        finding.advice = (
            f"Its session may still run. Run `healthd recover` after {limits.quiet_seconds:g} quiet seconds."
        )
    elif not scan.has_records:
        aside = _free_name(path)
        finding.evidence = SettingAside(functools.partial(_set_aside, seen, scan, aside), aside, if_set_aside)
    elif dialect.document:
        finding.evidence = _document_mending(seen, scan)
    else:
        finding.evidence = _mending(seen, scan, faults, harms)
    if Label.UNDONE in marks and path.stat().st_ctime <= marks[Label.UNDONE].at:
        finding.intent = Intent.UNDONE
    return finding


def _mending(seen: Seen, scan: Scan, faults: dict[Fault, str], harms: dict[Harm, int]) -> Mending:
    is_of_content = not faults.keys().isdisjoint(OF_CONTENT)
    # Where no byte may move, a cut record stays where it is.
    going = {*OF_CONTENT} if seen.kind.dialect.keeps_offsets else {*OF_CONTENT, Fault.CUT}
    lost = [_LOST.get(fault, words) for fault, words in faults.items() if fault in going]
    lost += ["the notices of refused requests at its end"] * (is_of_content and Fault.REFUSED in faults)
    missed = tuple(words for fault, words in faults.items() if fault in going and fault in _MISSED)
    expected = "The session will resume as it does now."
    if Harm.NO_START in harms and seen.kind.dialect.needs_every_line:
        expected = "The session will resume."
    elif gain := _unread(harms):
        expected = f"The session will resume with {gain}."
    elif is_of_content:
        expected = "The session will resume, and will send none of this."
    return Mending(functools.partial(_mend, seen, scan), tuple(lost), missed, expected)


def _document_mending(seen: Seen, scan: Scan) -> Mending:
    faults = _faults_in(scan)
    missed = ("all that follows its last whole message before the damage",) * (Fault.CUT in faults)
    lost = missed + ("the stray text after its end",) * (Fault.TAIL in faults)
    return Mending(functools.partial(_mend, seen, scan), lost, missed, f"{seen.kind.dialect.agent} can read it again.")


def _impact(dialect: TranscriptFormat, scan: Scan, harms: dict[Harm, int]) -> str:
    """Only what the real agents show: see benchmarks/resume.py."""
    agent = dialect.agent
    if dialect.document:
        return dialect.document.if_damaged
    if not (scan.is_whole or dialect.needs_every_line):
        return f"{agent} skips a damaged end when it resumes the session."
    if Harm.NO_START in harms or not (scan.has_records and scan.is_whole):
        return f"{agent} does not resume the session."
    if _FAILING & _faults_in(scan):
        return f"{agent} sends the same conversation with every request of this session, so every request fails."
    if harms:
        return f"{agent} resumes the session without {_unread(harms)}."
    if not _faults_in(scan).isdisjoint(OF_CONTENT):
        return f"Every request of this session fails if that is sent. Recent releases of {agent} leave it out."
    return f"{agent} resumes the session, and skips only what is damaged."


def _unread(harms: dict[Harm, int]) -> str:
    """What the agent leaves out although it is whole."""
    if Harm.BREAK in harms:
        return f"the turns before line {harms[Harm.BREAK]:,}"
    return f"a whole record on line {harms[Harm.HIDDEN]:,}" if Harm.HIDDEN in harms else ""


def _unreadable(scope: Scope, path: Path) -> Finding:
    status = path.stat()
    if os.access(path, os.R_OK):
        message = f"The transcript {scope.show(path)} could not be read."
        return Finding(guard.CHECK_FAILED, message, path, area="transcripts")
    found = access.obstacle(path, status, scope.root, "rw")
    message = f"The transcript {scope.show(path)} cannot be read, so its session will not resume: it {found.reason}."
    advice = f"Run `{found.command}`."
    return FindingWith(system.UNREADABLE, message, path, Severity.WARNING, advice=advice, evidence=found.wanted)


def _in_words(fault: Fault, count: int, line: int) -> str:
    if fault in (Fault.BLANK, Fault.BOM):
        return fault
    return f"{fault} at {f'line {line:,}' if line else 'its end'}" + f" ({count:,} in all)" * (count > 1)


def _mend(seen: Seen, scan: Scan) -> Change:
    path = Path(seen.path)
    state = read_state(path, limit=seen.size)
    if state.kind is not Kind.FILE or signature_of(state) != seen.signature:
        raise HealthdError("changed", f"{path} has changed since it was diagnosed, so it was left alone.")
    data = mended(state.data, seen.kind.dialect)
    _refuse_if_live(seen, scan)
    return Change.write(path, state, data)


def _set_aside(seen: Seen, scan: Scan, aside: Path) -> Change:
    if signature(seen.path) != seen.signature:
        raise HealthdError("changed", f"{seen.path} has changed since it was diagnosed, so it was left alone.")
    _refuse_if_live(seen, scan)
    return Change.rename(Path(seen.path), aside)


def _free_name(path: Path) -> Path:
    names = (Path(f"{path}.damaged{number or ''}") for number in itertools.count())
    return next(name for name in names if not os.path.lexists(name))


def _refuse_if_live(seen: Seen, scan: Scan) -> None:
    """The person may have taken a while to consent."""
    if owner := _Sessions(seen.kind).owner_of(Path(seen.path), scan.cwd, seen.written_at):
        raise HealthdError("in_use", f"{seen.path} was left alone: {owner}.")


def _losses(scope: Scope, marks: dict[str, PathMarks]) -> Iterator[Finding]:
    folders = [kind.folder for kind in scope.inventory.declared(Transcripts)]
    for name, of_path in marks.items():
        caveat = of_path.get(Label.CAVEAT)
        is_recent = caveat and abs(time.time() - caveat.at) < DAY and name not in scope.inventory.resources
        if caveat and is_recent and any(is_within(name, folder) for folder in folders) and os.path.exists(name):
            message = f"The transcript {scope.show(Path(name))} was mended, but {caveat.value}."
            yield Finding(transcripts.TRANSCRIPT_DATA_LOST, message, Path(name))


class _Sessions:
    """One agent's running sessions, now. It opens a transcript only to append, so an open file is not the only sign."""

    def __init__(self, kind: Transcripts) -> None:
        self._kind = kind
        self._registered: dict[str, object] = {}
        for name in kind.registry.find() if kind.registry else ():
            state = read_state(Path(name), limit=_LARGEST_ENTRY)
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                entry = json.loads(state.data)
                session = str(entry["sessionId"])
                if owner_of({"starttime": entry.get("procStart"), **entry}, state.mtime_ns / 1e9).life is not Life.GONE:
                    self._registered[session] = entry.get("pid")

    def owner_of(self, path: Path, cwd: str, written_at: float) -> str:
        """Who, in words, or nothing."""
        session = self._kind.session_of(path)
        if session in self._registered:
            return f"process {self._registered[session]} runs this session"
        for pid, since in self._kind.holders(path) if self._kind.holders else ():
            if owner_of({"pid": pid}, since).life is not Life.GONE:
                return f"process {pid} runs this session"
        if PLATFORM.is_in_use(path):
            return "a process has it open for writing"
        for process in self._unregistered:
            words = [word.rpartition("=")[2] for word in process["cmdline"] or ()]
            if any(len(word) >= _SHORTEST_ID and session.endswith(word) for word in words):
                return f"process {process['pid']} has resumed this session"
            if cwd and process["cwd"] == cwd and (process["create_time"] or 0) <= written_at:
                return f"process {process['pid']} runs in its project, and may be this session"
        return ""

    @functools.cached_property
    def _unregistered(self) -> list[dict[str, Any]]:
        """The agent's processes that do not say which session they run."""
        found = []
        for pid in set(psutil.pids()).difference(pid for pid in self._registered.values() if isinstance(pid, int)):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                # Under an interpreter, the program is the second word.
                if self._kind.program in map(os.path.basename, process.cmdline()[:2]):
                    found.append(process.as_dict(["pid", "cmdline", "cwd", "create_time"]))
        return found

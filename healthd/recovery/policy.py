"""The one place that decides whether a proposal is carried out. It reads, and changes nothing."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from pathlib import Path

from healthd.model import Finding, Intent, Kind, Proposal, Tag
from healthd.model.codes.files import FILE_CODES
from healthd.store import Label, State
from healthd.system.platform import PLATFORM
from healthd.workspace.other_writers import who_is_at_work
from healthd.workspace.scope import Scope

BREAKER_SECONDS = 600
BREAKER_REPAIRS = 2
_OF_AN_IDENTITY = (Tag.OPTIONAL, "restore-wipe")


class Consent(IntEnum):
    """How much has been agreed to. Each level covers those below it."""

    NONE = 0
    SOURCE = 1
    """A person chose the copy to restore from, with `--remedy`."""
    DEFAULTS = 2
    """What healthd asks of its own accord, but not what the user told it to ask. Safe mode, entered by a model."""
    RECOMMENDED = 3
    """`--yes`."""
    EXPLICIT = 4
    """A person chose this very file: by naming it, by an answer, or by a command whose job it is."""
    BY_NAME = 5
    """A person chose this very remedy: with `--remedy`, or by an answer. Ending a process needs this."""


@dataclass(frozen=True)
class Actor:
    consent: Consent = Consent.NONE
    is_unattended: bool = False
    """Nobody asked for the change, so pause and safe mode hold it back."""
    is_daemon: bool = False
    rehearses: bool = False
    """It only wants to know what would be allowed, so a pause, the breaker and other writers do not count."""
    asks_again: bool = False
    """It will ask again under the file's lock, so the costly search for other writers can wait until then."""


DAEMON = Actor(is_unattended=True, is_daemon=True)
TRIAGE = Actor(is_unattended=True)
PERSON = Actor(Consent.EXPLICIT)
REPORT = Actor(rehearses=True)


class Verdict(StrEnum):
    APPLY = "apply"
    ASK = "ask"
    WAIT = "wait"
    REFUSE = "refuse"


class Cause(StrEnum):
    """Each is also the code of the error that a command ends with."""

    NONE = ""
    FORBIDDEN = "forbidden"
    OUTSIDE = "outside_workspace"
    CONSENT = "needs_consent"
    BAD_SETTINGS = "bad_settings"
    PAUSE = "paused"
    SAFE_MODE = "safe_mode"
    BREAKER = "breaker_open"
    IN_USE = "in_use"


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    why: str = ""
    """A sentence. Where it asks, the end of one that begins "healthd asks because"."""
    cause: Cause = Cause.NONE
    needs: Consent = Consent.NONE
    until: float = 0.0
    """The Unix time at which a wait ends, if that is known."""


def decide(scope: Scope, proposal: Proposal, actor: Actor, finding: Finding | None = None) -> Decision:
    """The first objection wins: what is never allowed, then what needs consent, then what has to wait."""
    return next(_objections(scope, proposal, actor, finding), Decision(Verdict.APPLY))


def _objections(scope: Scope, proposal: Proposal, actor: Actor, finding: Finding | None) -> Iterator[Decision]:
    yield from _refusals(scope, proposal)
    yield from (question for question in _questions(scope, proposal, finding) if question.needs > actor.consent)
    if actor.rehearses:
        return
    if actor.is_unattended:
        yield from _switches(scope, finding)
        if proposal.awaits_a_command and scope.settings.remedies.get(proposal.name) != "auto":
            yield Decision(Verdict.WAIT, "It waits for `healthd recover`.", Cause.CONSENT)
    if actor.is_daemon and finding and finding.path:
        yield from _breaker(scope, proposal, finding.path)
    if not actor.asks_again:
        yield from _writers(scope, proposal, finding)


def _refusals(scope: Scope, proposal: Proposal) -> Iterator[Decision]:
    for name in proposal.names:
        if scope.settings.remedies.get(name) == "never":
            yield Decision(Verdict.REFUSE, f'The settings have remedies.{name} = "never".', Cause.FORBIDDEN)
    for change in proposal.changes:
        if not scope.holds(change.target):
            why = f"{scope.show(change.path)} leads to {change.target}, and healthd writes only inside the workspace."
            yield Decision(Verdict.REFUSE, why, Cause.OUTSIDE)


def _questions(scope: Scope, proposal: Proposal, finding: Finding | None) -> Iterator[Decision]:
    """The gravest first. `auto` answers only the question that goes with its name, so the strictest setting wins."""

    def ask(why: str, needs: Consent) -> Decision:
        return Decision(Verdict.ASK, why, Cause.CONSENT, needs)

    if proposal.why_by_name:
        yield ask(f"{proposal.why_by_name}, which takes an answer or `--remedy {proposal.name}`", Consent.BY_NAME)
    # No setting overrides what a person did.
    if intent := finding and (Intent.UNDONE if _was_undone(scope, proposal, finding) else finding.intent):
        yield ask(intent.value, Consent.EXPLICIT if intent in (Intent.GIT, Intent.UNDONE) else Consent.RECOMMENDED)
    chosen = scope.settings.remedies
    if proposal.why_untrusted:
        yield ask(proposal.why_untrusted, Consent.RECOMMENDED)
    reasons = {proposal.name: proposal.why_ask} if proposal.why_ask else {}
    reasons |= {tag.value: why for tag, why in proposal.tags}
    for name in proposal.names:
        if chosen.get(name) == "ask":
            yield ask(reasons.get(name) or "the settings say to ask", Consent.RECOMMENDED)
    answered = _OF_AN_IDENTITY if finding and finding.resource and scope.comes_back_unasked(finding.resource) else ()
    for name in reversed(reasons):
        if name not in chosen and name not in answered:
            yield ask(reasons[name], Consent.DEFAULTS)
    for better in proposal.passes_over:
        if chosen.get(better.name) != "never":
            yield ask(f"it passes over {better.note}", Consent.DEFAULTS if proposal.is_generic else Consent.SOURCE)


def _was_undone(scope: Scope, proposal: Proposal, finding: Finding) -> bool:
    """For damage to a file its check says so instead, which also knows whether the file was healthy in between."""
    journal, is_damage = scope.store.journal, finding.code in FILE_CODES.values()
    for change in () if proposal.is_batch else proposal.changes:
        latest = journal.of(change.path)[:1] if not (is_damage and change.path == finding.path) else []
        for undo in latest:
            undone = journal.get(undo.undoes) if undo.remedy == "undo" and undo.undoes else None
            is_as_left = (undo.after.fingerprint, undo.after.mode) == (change.before.fingerprint, change.before.mode)
            if undone and undone.code and is_as_left and undo.state is State.APPLIED:
                return True
    return False


def _switches(scope: Scope, finding: Finding | None) -> Iterator[Decision]:
    if not scope.has_settings:
        yield Decision(Verdict.WAIT, scope.settings_problem, Cause.BAD_SETTINGS)
    switches = scope.switches
    if switches.paused:
        yield Decision(Verdict.WAIT, f"healthd is paused in {scope.root}.", Cause.PAUSE, until=switches.paused_until)
    if switches.safe_mode and not (finding and finding.resource and finding.resource.is_used_in_safe_mode):
        yield Decision(Verdict.WAIT, f"Safe mode is on in {scope.root}.", Cause.SAFE_MODE)


def _breaker(scope: Scope, proposal: Proposal, path: Path) -> Iterator[Decision]:
    marks = scope.store.marks.of(path)
    since = max(time.time() - BREAKER_SECONDS, marks[Label.RESET].at if Label.RESET in marks else 0)
    entries = scope.store.journal.of(path, since) if proposal.change or proposal.prepare else []
    made = sum(entry.by_daemon and entry.state is not State.FAILED for entry in entries)
    if Label.BREAKER in marks or made >= BREAKER_REPAIRS:
        yield Decision(Verdict.REFUSE, f"{scope.show(path)} keeps breaking.", Cause.BREAKER)


def _writers(scope: Scope, proposal: Proposal, finding: Finding | None) -> Iterator[Decision]:
    path = proposal.change.path if proposal.change else finding and proposal.prepare and finding.path
    # One file stands for its folder.
    of_batch = {os.path.dirname(change.path): change.path for change in proposal.also} if proposal.is_batch else {}
    paths = [path] if path else [*of_batch.values()]
    if paths and (program := who_is_at_work(scope, *paths)):
        yield Decision(Verdict.WAIT, f"{program} Try again when it has finished.", Cause.IN_USE)
    files = (change for change in proposal.changes if change.before.kind is Kind.FILE)
    with PLATFORM.open_files_listed_once() if proposal.is_batch else contextlib.nullcontext():
        in_use = next((change for change in files if PLATFORM.is_in_use(change.target)), None)
    if in_use:
        yield Decision(Verdict.WAIT, f"Another program has {in_use.path} open for writing, or locked.", Cause.IN_USE)

"""The one way to a user's files: past the policy, and through the journal."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

from fallbacks.stand_ins import is_stand_in
from healthd.errors import HealthdError, describe
from healthd.model import Change, FileState, Finding, Kind, Proposal, Result
from healthd.recovery.apply import apply, entry_for, look_again
from healthd.recovery.policy import PERSON, Actor, Cause, Decision, Verdict, decide
from healthd.recovery.swap import Overtaken
from healthd.redact import mask
from healthd.store import JournalEntry, Side, State, StoreError
from healthd.workspace.scope import Scope


class Denied(HealthdError):
    """The policy said something other than "apply"."""

    def __init__(self, decision: Decision) -> None:
        is_question = decision.verdict is Verdict.ASK
        super().__init__(
            decision.cause.value, f"It needs consent, because {decision.why}." if is_question else decision.why
        )
        self.decision = decision


class Deferred(Denied):
    """Another program is at work on the file, so a new try may succeed at any moment."""


def new_change_set() -> str:
    return os.urandom(8).hex()


def require(scope: Scope, proposal: Proposal, actor: Actor, finding: Finding | None = None) -> None:
    """Raises Denied."""
    if (decision := decide(scope, proposal, actor, finding)).verdict is not Verdict.APPLY:
        raise (Deferred if decision.cause is Cause.IN_USE else Denied)(decision)


def write(
    scope: Scope,
    proposal: Proposal,
    actor: Actor = PERSON,
    *,
    finding: Finding | None = None,
    change_set: str = "",
    still_wanted: Callable[[], bool] = lambda: True,
    undoes: int | None = None,
) -> JournalEntry:
    """As `write_each`, for a proposal with one change."""
    [entry] = write_each(
        scope, proposal, actor, finding=finding, change_set=change_set, still_wanted=still_wanted, undoes=undoes
    )
    return entry


def write_each(
    scope: Scope,
    proposal: Proposal,
    actor: Actor,
    *,
    finding: Finding | None = None,
    change_set: str = "",
    still_wanted: Callable[[], bool] = lambda: True,
    undoes: int | None = None,
    set_aside_for: str = "",
) -> Iterator[JournalEntry]:
    """Yields each change once it is made. Raises Denied, Overtaken, or HealthdError for one that was not.

    `still_wanted` is asked once, under the first file's lock.
    """
    if proposal.is_batch:
        if not still_wanted():
            raise Overtaken("It is no longer needed.")
        yield from write_batch(scope, proposal, actor, finding=finding, change_set=change_set)
        return
    # A change set and a stand-in have steps of their own before the lock, which must not race a writer either.
    is_plain = proposal.change is not None and not proposal.also and not is_stand_in(proposal.change.after.data)
    require(scope, proposal, replace(actor, asks_again=is_plain), finding)
    if proposal.also:
        change_set = change_set or new_change_set()
        for change in proposal.changes:
            look_again(scope, change)

    def confirm(change: Change) -> bool:
        # Waiting for the lock takes time, in which git may have begun, or a person may have paused healthd.
        if change is proposal.changes[0]:
            require(scope, proposal, actor, finding)
            return still_wanted()
        return True

    for change in proposal.changes:
        is_main = change is proposal.change
        summary = proposal.summary if is_main else f"{scope.show(change.path)}, as part of: {proposal.summary}"
        entry = _described(entry_for(scope, change, proposal.label, summary), actor, finding)
        entry.change_set, entry.undoes, entry.set_aside_for = change_set, undoes, set_aside_for
        if is_main:
            entry.lost, entry.caveat = list(proposal.lost), proposal.caveat
            entry.steps = [{name: mask(text) for name, text in asdict(step).items()} for step in proposal.steps]
        apply(scope, change, entry, functools.partial(confirm, change))
        yield entry


def write_batch(
    scope: Scope,
    proposal: Proposal,
    actor: Actor,
    *,
    finding: Finding | None = None,
    change_set: str = "",
    undoes: Sequence[int] = (),
) -> Iterator[JournalEntry]:
    """Yields the changes that were made, and then raises HealthdError if any was not. `undoes` has an id for each."""
    from healthd.recovery.batch import Job, apply_all

    require(scope, proposal, actor, finding)
    jobs, change_set, failure = [], change_set or new_change_set(), None
    for change, undone in itertools.zip_longest(proposal.changes, undoes):
        entry = _described(entry_for(scope, change, proposal.label, proposal.summary), actor, finding)
        entry.change_set, entry.undoes = change_set, undone
        jobs.append(Job(change, entry))
    for job in jobs[-1:]:
        job.entry.lost = list(proposal.lost)
    try:
        apply_all(scope, jobs)
    except HealthdError as error:
        failure = error
    yield from (job.entry for job in jobs if job.entry.state is State.APPLIED)
    if left := [job.entry for job in jobs if job.entry.state is not State.APPLIED]:
        why = str(failure or left[0].reason).rstrip(".")
        code = failure.code if failure else "write_failed"
        raise HealthdError(code, f"{len(left):,} of {len(jobs):,} files were left as they are: {why}.")


def run_proposal(scope: Scope, proposal: Proposal, actor: Actor, finding: Finding | None = None) -> Result:
    """For a proposal that has something to `run` instead of changes. Raises Denied, or whatever that raises."""
    assert proposal.run
    require(scope, proposal, actor, finding)
    if proposal.alters is None:
        return proposal.run()
    side, path = Side.of(FileState(Kind.OTHER)), proposal.alters
    entry = _described(
        JournalEntry(scope.key, path, str(path), proposal.name, proposal.summary, side, side), actor, finding
    )
    # Failed until it is known to be done, since nothing on disk could settle that after a crash.
    entry.has_undo, entry.state, entry.reason = False, State.FAILED, "healthd may have been stopped in the middle of it"
    _save(scope, entry)
    try:
        result = proposal.run()
    except (HealthdError, OSError) as error:
        entry.reason = mask(describe(error))
        _save(scope, entry)
        raise
    entry.state, entry.reason, entry.summary, entry.lost = State.APPLIED, "", mask(result.text), list(proposal.lost)
    _save(scope, entry)
    return result


def _described(entry: JournalEntry, actor: Actor, finding: Finding | None) -> JournalEntry:
    entry.by_daemon = actor.is_daemon
    if finding:
        entry.code, entry.fault = finding.code.name, finding.message
    return entry


def _save(scope: Scope, entry: JournalEntry) -> None:
    # Freeing room must not depend on a journal that has none.
    journal = scope.store.journal
    with contextlib.suppress(StoreError), scope.store.db.transaction():
        journal.save(entry)
        if (earlier := journal.repeated_failure(entry.path)) and not earlier.has_undo:
            journal.drop(earlier)

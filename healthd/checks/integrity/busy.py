"""A file that its agent rewrites all the time."""

from healthd.checks.integrity.case import Case
from healthd.model import Role
from healthd.store import Version
from healthd.store.thinning import must_stay
from healthd.workspace.losses import Comparison
from healthd.workspace.scope import Memo

ROUTINE = Memo[set[str]](set)
"""Large files whose new version has changed nothing that any check goes by. Whoever asks takes them out first."""
MOST_VERSIONS = 12
_KEEPS_ONE_EVERY_SECONDS = 3600
_LEFT_WITHOUT_A_STEP = 0.9


def is_clearly_no_wipe(case: Case) -> bool:
    """Whether the parts that changed show that `judge_wipe`, which reads both versions whole, would find nothing."""
    resource, good, rewrite = case.resource, case.good, case.rewrite
    # In any other config, a setting that went may be a loss too.
    is_known = resource.traits.busy or resource.role is not Role.CONFIG
    if not (rewrite and rewrite.changes and good and is_known) or resource.traits.blank_template:
        return False
    # A wipe may be open, or the file may have been as healthd left it in between.
    if good != case.newest or case.scope.store.journal.of(resource.path, good.seen_at):
        return False
    from healthd.workspace.placeholders import may_have_placeholder

    # Each loss that `judge_wipe` knows needs a test here. A stale rewrite loses an entry.
    return not (
        len(case.state.data) < good.size * _LEFT_WITHOUT_A_STEP
        or _has_lost_an_entry(case, good)
        or (resource.role is Role.CONFIG and may_have_placeholder(*rewrite.edited_texts()))
    )


def is_routine(case: Case) -> bool:
    """For a good version: whether all that other checks read in it is as it was."""
    good, state, rewrite = case.good, case.state, case.rewrite
    if good is None or rewrite is None or (good.link, good.mode, good.owner) != (state.link, state.mode, state.owner):
        return False
    is_judged_alike = rewrite.judged is not None and rewrite.judged is rewrite.base.judged
    return rewrite.changes is not None and (is_judged_alike or case.resource.role is not Role.CONFIG)


def drop_superseded(case: Case, peak: int | None) -> None:
    """A busy file's version replaces the one before it, unless that was the last to hold some server or project.

    Nor does it replace one that ended a day, or stood for long.
    """
    versions = case.scope.store.versions
    history = versions.of(case.resource.path)
    if len(history) < 3:
        return
    newest, previous, older = history[:3]
    if previous.good:
        if not newest.good or previous.id == peak or previous.at - older.at > _KEEPS_ONE_EVERY_SECONDS:
            return
        if must_stay(previous.at, newest.at) or _has_lost_an_entry(case, previous):
            return
    elif older.good:
        # The wipe as it was first seen.
        return
    versions.drop(previous.id, previous.sha)


def _has_lost_an_entry(case: Case, previous: Version) -> bool:
    if case.rewrite and case.changes and case.rewrite.base.sha == previous.sha:
        # An item that is gone from one part of a list may still be in another, but that only keeps one version more.
        return Comparison(case.resource, case.changes.before, case.changes.after).lost_an_entry()
    comparison = Comparison.of(case.resource, case.scope.store.versions.read(previous.sha) or b"", case.state.data)
    return comparison is not None and comparison.lost_an_entry()

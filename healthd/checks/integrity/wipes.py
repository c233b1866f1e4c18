"""A file is valid, but may have lost much of itself. That is never more than a suspicion."""

from fallbacks.shapes import is_cut_mid_line
from healthd.checks.integrity.case import Case
from healthd.model.codes.files import Damage
from healthd.model.finding import Finding
from healthd.store.journal import State

SMALLEST_WIPE = 512


def judge_wipe(case: Case) -> Finding | None:
    good, size = case.good, len(case.state.data)
    if good is None or size >= good.size or case.is_gits_doing:
        return None
    if good.size >= SMALLEST_WIPE and size * 2 < good.size:
        predicate = f"has shrunk from {good.size:,} bytes to {size:,}"
    elif is_cut_mid_line(case.state.data, case.good_bytes() or b""):
        predicate = f"stops in the middle of a line, at byte {size:,} of {good.size:,}"
    else:
        return None
    return None if _is_our_doing(case) else case.finding(Damage.WIPED, predicate)


def _is_our_doing(case: Case) -> bool:
    entries = case.scope.store.journal.of(case.resource.path, case.good.seen_at if case.good else 0)
    return any(
        entry.state is not State.FAILED and entry.undoes is None and entry.after.fingerprint == case.state.sha
        for entry in entries[:1]
    )

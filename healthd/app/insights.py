"""What healthd has learned, and what it expects."""

from collections.abc import Iterator
from typing import Any

from healthd.app.history import timestamp
from healthd.app.session import Session
from healthd.learning import predictions
from healthd.learning.lessons import Lessons, has_learned
from healthd.learning.ranking import Standing, standings
from healthd.memory.backlog import fullness, queued_in
from healthd.workspace.scope import Scope

_MOST_FAULTS = 100


def insights(session: Session) -> dict[str, Any]:
    store = session.store
    faults = Lessons(store).faults()[:_MOST_FAULTS] if has_learned(store) else []
    expected = [one for guard in session.guards for one in _predict(guard.scope)]
    # The workspace and the home may share a disk.
    unique = {(one.code, one.path or one.message): one for one in expected}
    return {
        "workspace": str(session.root),
        "remedies": [_describe(fault, standing) for fault in faults for standing in standings(store, fault)],
        "predictions": [
            {
                "code": one.code.name,
                "path": str(one.path) if one.path else None,
                "message": one.message,
                "probability": round(one.probability, 2),
                "seconds_left": one.seconds_left and round(one.seconds_left, 1),
                "evidence": one.evidence,
                "prevention": one.prevention,
            }
            for one in sorted(unique.values(), key=lambda one: -one.probability)
        ],
    }


def _predict(scope: Scope) -> Iterator[predictions.Prediction]:
    if disk := predictions.full_disk(scope.store, scope.root):
        yield disk
    if queue := predictions.full_queue(scope, queued_in(scope), fullness(scope)):
        yield queue
    yield from predictions.files_that_keep_breaking(scope)
    yield from predictions.failures_foreshadowed(scope)


def _describe(fault: str, standing: Standing) -> dict[str, Any]:
    return {
        "fault": fault,
        "remedy": standing.action,
        "kind": standing.kind,
        "standing": standing.verdict,
        "score": round(standing.score, 2),
        "attempts": standing.tries,
        "successes": standing.successes,
        "failures": standing.tries - standing.successes,
        "mean_seconds": round(standing.seconds, 3),
        "rating": standing.rating,
        "last_used": timestamp(standing.last_at),
    }

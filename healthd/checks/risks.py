"""Predictions, as findings."""

from collections.abc import Iterator

from healthd.checks.base import Check
from healthd.learning.database import has_learned
from healthd.model.finding import Finding
from healthd.workspace.scope import Scope


def _disk(scope: Scope) -> Iterator[Finding]:
    from healthd.learning.predictions import full_disk

    if prediction := full_disk(scope.store, scope.root):
        yield prediction.as_finding()


def _queue(scope: Scope) -> Iterator[Finding]:
    from healthd.learning.predictions import full_queue
    from healthd.memory.backlog import fullness, queued_in

    if prediction := full_queue(scope, queued_in(scope), fullness(scope)):
        yield prediction.as_finding()


def _habits(scope: Scope) -> Iterator[Finding]:
    from healthd.learning.predictions import failures_foreshadowed, files_that_keep_breaking

    for prediction in (*files_that_keep_breaking(scope), *failures_foreshadowed(scope)):
        yield prediction.as_finding()


DISK_FORECAST = Check(
    "forecast",
    "disk",
    "The disk is not filling steadily.",
    _disk,
    applies=lambda scope: bool(scope.inventory.resources),
    interval=300,
    slow=True,
)
QUEUE_FORECAST = Check(
    "queue_forecast",
    "workspace",
    "The memory queue is not filling steadily.",
    _queue,
    applies=lambda scope: (scope.store.home / "memory").is_dir(),
    slow=True,
)
HABITS = Check(
    "risks",
    "workspace",
    "No file keeps breaking, and no warning has a record of failures after it.",
    _habits,
    applies=lambda scope: has_learned(scope.store),
    interval=300,
    slow=True,
)

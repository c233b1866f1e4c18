"""Let a check skip the files that it passed and that have not changed since. A `chmod` counts as a change."""

import contextlib
from collections.abc import Callable, Iterable

from healthd.model import Finding, Resource
from healthd.workspace.scope import Memo, Scope

Passed = Memo[dict[str, tuple[int, str | None] | None]]
"""The files in which a check found nothing, each as `Scope.healthy` had it then."""


def of_changed(
    scope: Scope,
    passed_before: Passed,
    resources: Iterable[tuple[str, Resource]],
    look: Callable[[Resource], Iterable[Finding]],
) -> list[Finding]:
    """`look` at each file, unless it found nothing there when the file last had its present signature."""
    before = passed_before[scope]
    healthy, passed, findings = scope.healthy.copy(), {}, list[Finding]()
    for name, resource in resources:
        now = healthy.get(name)
        if now is None or now != before.get(name):
            with contextlib.suppress(OSError):
                if found := list(look(resource)):
                    findings += found
                    continue
        passed[name] = now
    passed_before[scope] = passed
    return findings

"""Spare a check the files that it has passed. A signature covers mode and owner, so a `chmod` changes it."""

import contextlib
from collections.abc import Callable, Iterable
from typing import cast

from healthd.model.finding import Finding
from healthd.model.resource import Resource
from healthd.workspace.scope import Scope


def of_changed(
    scope: Scope, topic: str, resources: Iterable[tuple[str, Resource]], look: Callable[[Resource], Iterable[Finding]]
) -> list[Finding]:
    """`look` at each file, unless it found nothing there when the file last had its present signature."""
    before = cast(dict[str, object], scope.memo.get(topic, {}))
    healthy, passed, findings = scope.healthy.copy(), {}, list[Finding]()
    for name, resource in resources:
        now = healthy.get(name)
        if now is None or now != before.get(name):
            with contextlib.suppress(OSError):
                if found := list(look(resource)):
                    findings += found
                    continue
        passed[name] = now
    scope.memo[topic] = passed
    return findings

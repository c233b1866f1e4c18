"""The files of a restored folder that are there, but lack what they held. What is new in them stays."""

import os
from collections.abc import Iterator
from dataclasses import replace

from fallbacks.formats import Format
from healthd.app.guard import Guard
from healthd.model import Change, Damage, Kind, Resource
from healthd.probes.files import read_state
from healthd.remedies.wipes import merged_with_earlier
from healthd.store import State, Version
from healthd.store.timeline import Tree
from healthd.workspace.losses import some
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in

_LOSSES = (Damage.WIPED, Damage.EMPTY, Damage.ZEROED, Damage.TRUNCATED, Damage.GARBLED, Damage.STAND_IN)


class Refills:
    def __init__(self, guard: Guard, tree: Tree) -> None:
        self.lost: list[str] = []
        self._guard, scope = guard, guard.scope
        resources = scope.inventory.resources
        known = (tree.files.keys() & resources.keys()) - scope.outline.gone
        there = {path: resources[path] for path in sorted(known) if os.path.isfile(path)}
        guard.runner.run_on(there)
        changes = [*self._of_imported(there), *self._of_damaged(there)] if there else []
        self.changes = list({change.target: change for change in reversed(changes)}.values())

    def _of_damaged(self, there: dict[str, Resource]) -> Iterator[Change]:
        findings = self._guard.runner.findings(slow=False)
        for plan in self._guard.plans([one for one in findings if one.code.kind in _LOSSES and str(one.path) in there]):
            for proposal in plan.recommended[:1]:
                if proposal.change and not proposal.is_generic:
                    self.lost += proposal.lost
                    yield replace(proposal.change, backup=None)

    def _of_imported(self, there: dict[str, Resource]) -> Iterator[Change]:
        """An agent that was installed on this machine before the import has written its own configs."""
        scope, differing = self._guard.scope, []
        for path in scope.store.versions.paths_imported(scope.key) & there.keys():
            resource = there[path]
            version, state = _still_to_come(scope, resource), read_state(resource.path)
            data = version and scope.store.versions.read(version.sha)
            if not data or state.kind is not Kind.FILE:
                continue
            # A skill's two versions are not one skill.
            can_merge = resource.format not in (Format.BINARY, Format.FRONT_MATTER)
            merged = merged_with_earlier(scope, resource, data, state.data) if can_merge else None
            if merged is None or fault_in(resource, merged.data):
                differing.append(scope.show(resource.path))
            elif merged.data != state.data:
                self.lost += merged.lost
                yield Change.write(resource.path, state, merged.data)
        if differing:
            self.lost.append(f"{some(sorted(differing))}, since another version is here; `healthd history` has both")


def _still_to_come(scope: Scope, resource: Resource) -> Version | None:
    """The other machine's last good copy, unless the file has been that here, or has been restored."""
    versions = scope.store.versions.of(resource.path)
    theirs = next((one for one in versions if one.is_imported and one.good), None)
    if theirs is None or any(one.sha == theirs.sha and not one.is_imported for one in versions):
        return None
    entries = scope.store.journal.of(resource.path, theirs.seen_at)
    return None if any((one.remedy, one.state) == ("restore", State.APPLIED) for one in entries) else theirs

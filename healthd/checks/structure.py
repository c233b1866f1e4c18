"""What else a partial install lacks. Only its release can tell, so this reports only after a download."""

import os
from collections.abc import Iterator

from healthd.checks import Check
from healthd.download.cache import ReleaseCache
from healthd.model import MISSING, Finding, FindingWith
from healthd.model.codes.structure import INCOMPLETE
from healthd.workspace.scope import Scope

_PARTIAL_FROM = 5
"""After fewer downloads, other absent files are more likely pruned than lost."""


@Check("structure", "resources", applies=lambda scope: ReleaseCache.if_any(scope) is not None, interval=300)
def check_structure(scope: Scope) -> Iterator[Finding]:
    """After a partial install is downloaded again, nothing else of it is missing."""
    cache = ReleaseCache.if_any(scope)
    for fetched in list(cache.fetched.values()) if cache else ():
        for path in fetched.files if len(fetched.used) >= _PARTIAL_FROM else ():
            is_known = str(path) in scope.inventory.resources or os.path.lexists(path)
            # A file with a history was seen to go, and is judged as such.
            if not is_known and scope.store.versions.last_good(path) is None and not scope.store.journal.of(path):
                message = f"{scope.show(path)} is part of {fetched.title}, but is not there."
                yield FindingWith(INCOMPLETE, message, path, state=MISSING, evidence=fetched.release)

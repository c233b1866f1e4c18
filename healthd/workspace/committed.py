"""A repository may name a file that it never had. That is worth a warning, but nothing was lost."""

import contextlib

from healthd.model.resource import Resource
from healthd.probes.files import read_state
from healthd.probes.git import GitError, blob_id
from healthd.settings import FILE_NAME
from healthd.workspace.scope import Scope


def was_committed_without(scope: Scope, resource: Resource) -> bool:
    """Whether the file that names it is as git has it, and neither git nor healthd has seen the file itself."""
    source = resource.named_by
    if source is None or source.name == FILE_NAME or scope.store.versions.last_good(resource.path):
        return False
    repository = scope.repository_of(source)
    with contextlib.suppress(GitError):
        entry = repository.entry(source, scope.root) if repository else None
        if repository and entry and not repository.entry(resource.path, scope.root):
            data = read_state(source).data
            return entry.oid in (blob_id(data, entry.oid), blob_id(data.replace(b"\r\n", b"\n"), entry.oid))
    return False

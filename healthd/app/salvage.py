"""Salvage a guarded file, with the help of its history."""

from pathlib import Path

from fallbacks.formats import Format
from fallbacks.salvaging import Salvage, merge_cut, salvage
from healthd.app.session import Session
from healthd.chains.file_chain import FileChain
from healthd.errors import HealthdError
from healthd.model import Kind
from healthd.probes.files import read_state


def salvage_with_history(session: Session, path: Path, format: Format | None, *, is_cut: bool) -> Salvage:
    """The file is read in the format that its layout declares, unless one is given."""
    guard, known = session.locate(str(path))
    resource, state = guard.scope.inventory.resources.get(str(known)), read_state(known)
    if state.kind is not Kind.FILE:
        raise HealthdError("unreadable", f"Cannot read {path}: {state.problem or 'it is missing'}.")
    good = resource and not resource.traits.secret and FileChain(guard.scope, resource, state).earlier_version()
    if not resource or not good:
        raise HealthdError("no_copy", f"healthd has no earlier good copy of {path}.")
    merge = merge_cut if is_cut else salvage
    return merge(state.data, format or resource.format, good.data, never_restore=resource.traits.account_keys)

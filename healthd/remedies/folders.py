"""A folder that was lost comes back whole, on consent."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.errors import HealthdError
from healthd.model import Finding, Proposal
from healthd.model.codes.folders import FOLDER_LOST
from healthd.remedies import given, remedy
from healthd.workspace.lost_folders import LostFolder
from healthd.workspace.scope import Scope

NAME = "restore-folder"


@remedy({NAME: "Bring back all that a deleted folder held, links as links."}, FOLDER_LOST)
@given(LostFolder)
def restore_folder(scope: Scope, _finding: Finding, lost: LostFolder) -> Iterator[Proposal]:
    def with_changes() -> Proposal:
        from healthd.chains.trees import Restoration

        restoration = Restoration(scope, lost.path, lost.tree)
        if restoration.lost and not restoration.changes:
            raise HealthdError("no_copy", f"Nothing could be brought back: {'; '.join(restoration.lost)}.")
        return replace(proposal, also=tuple(restoration.changes), is_batch=True, lost=restoration.lost, prepare=None)

    known = map(scope.inventory.resources.get, lost.tree.files)
    is_identity = bool(lost.tree.files) and all(one and scope.comes_back_unasked(one) for one in known)
    proposal = Proposal(
        NAME,
        f"Bring back {lost.size} in {scope.show(lost.path)}.",
        "Each file will be as healthd last saw it, and newer files will stay.",
        prepare=with_changes,
        why_ask="" if is_identity else "you may have meant it to go",
        acts_on=(*((path, one.sha) for path, one in lost.tree.files.items()), *lost.tree.links.items()),
    )
    yield proposal

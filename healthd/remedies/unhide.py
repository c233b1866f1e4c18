"""A real file that took a stand-in's place is git's to see."""

from collections.abc import Iterator

from healthd.model.codes.git import FILE_HIDDEN
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal, Result
from healthd.remedies.base import Remedy
from healthd.workspace.excludes import ExcludeBlock
from healthd.workspace.scope import Scope

UNHIDE = "unhide-from-git"


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    path = finding.path
    repository = scope.repository_of(path) if path else None
    if path is None or repository is None:
        return
    block, shown = ExcludeBlock(scope, repository), scope.show(path)

    def unhide() -> Result:
        block.remove(path)
        return Result(f"Took {shown} out of git's excludes.")

    yield Proposal(UNHIDE, f"Take {shown} out of git's excludes.", "git sees the file.", action=unhide)


REMEDY = Remedy({UNHIDE: "Let git see a real file that took a stand-in's place."}, (FILE_HIDDEN.name,), _propose)

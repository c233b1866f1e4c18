"""A stand-in gives way to the real file, goes when nothing needs it, and leaves nothing hidden from git."""

import itertools
from collections.abc import Iterator

from healthd.chains.file_chain import FileChain
from healthd.model.change import Change
from healthd.model.codes.files import Damage
from healthd.model.codes.git import FILE_HIDDEN
from healthd.model.file_state import MISSING
from healthd.model.finding import Finding
from healthd.model.proposal import Chain, Proposal, Result
from healthd.remedies import remedy
from healthd.workspace.excludes import UNHIDE, ExcludeBlock
from healthd.workspace.scope import Scope

_WITHDRAW = "withdraw-stand-in"


@remedy({_WITHDRAW: "Remove a stand-in that nothing needs."}, Damage.STAND_IN)
def replace_stand_in(scope: Scope, finding: Finding) -> Iterator[Proposal | Chain]:
    resource, state = finding.resource, finding.state
    if resource is None or state is None:
        return
    real = FileChain(scope, resource, state).proposals(real_only=True)
    if best := next(real, None):
        yield itertools.chain([best], real)
    elif not resource.required:
        summary = f"Remove the stand-in {scope.show(resource.path)}, which nothing needs."
        yield Proposal(_WITHDRAW, summary, "The file is gone.", Change.replace_entry(resource.path, state, MISSING))


@remedy({UNHIDE: "Let git see a real file that took a stand-in's place."}, FILE_HIDDEN)
def unhide(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    path = finding.path
    repository = scope.repository_of(path) if path else None
    if path is None or repository is None:
        return
    block, shown = ExcludeBlock(scope, repository), scope.show(path)

    def remove() -> Result:
        block.remove(path)
        return Result(f"Took {shown} out of git's excludes.")

    yield Proposal(UNHIDE, f"Take {shown} out of git's excludes.", "git sees the file.", run=remove)

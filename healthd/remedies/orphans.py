"""End MCP servers that outlived their agent."""

import functools
from collections.abc import Iterator

from healthd.model import Finding, Proposal, evidence_in
from healthd.model.codes.servers import ORPHANED
from healthd.remedies import remedy
from healthd.workspace.scope import Scope


@remedy({"end-orphans": "End MCP servers that outlived their agent. It is never automatic."}, ORPHANED)
def end_orphans(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.servers.orphans import Orphans, end

    if left := evidence_in(finding, Orphans):
        yield Proposal(
            "end-orphans",
            f"End {', '.join(map(str, left.all))}.",
            "That will free their memory. There is no undo, and whatever they have not saved will be lost.",
            run=functools.partial(end, left),
            why_by_name="it ends processes",
            acts_on=tuple(process for one in left.all for process in one.processes),
            recommended=False,
        )

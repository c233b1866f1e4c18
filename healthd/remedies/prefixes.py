"""References that miss the install's folder by a dot."""

import re
from collections.abc import Iterator

from healthd.layouts.declarations import WrongPrefix
from healthd.model.change import Change
from healthd.model.codes import guard
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal
from healthd.remedies.base import Remedy, given
from healthd.workspace.scope import Scope

_NAME = "correct-reference"


def _propose(scope: Scope, finding: Finding, wrong: WrongPrefix) -> Iterator[Proposal]:
    if finding.state:
        data = re.sub(wrong.pattern.encode(), wrong.right.encode(), finding.state.data)
        yield Proposal(
            _NAME,
            f"Point the references in {scope.show(wrong.source)} at {wrong.right}.",
            "The agent finds the files.",
            Change.write(wrong.source, finding.state, data),
            consent=True,
            why_ask="it changes what a person wrote",
        )


REMEDY = Remedy(
    {_NAME: "Point references at the install's real folder."},
    (guard.REFERENCE_DANGLING.name,),
    given(WrongPrefix, _propose),
)

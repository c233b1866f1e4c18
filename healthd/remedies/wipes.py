"""A suspected wipe is taken back only on consent."""

from collections.abc import Iterator

from healthd.model.change import Change, Proposal
from healthd.model.codes.files import Damage
from healthd.model.finding import Finding
from healthd.remedies.base.remedy import Remedy
from healthd.workspace.scope import Scope


def _propose(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    if finding.path is None or finding.state is None:
        return
    if (good := scope.store.versions.last_good_bytes(finding.path)) is not None:
        yield Proposal(
            "restore-wipe",
            f"Bring back what went from {scope.show(finding.path)}.",
            "The file is as it was before it shrank.",
            Change.write(finding.path, finding.state, good),
            consent=True,
            why_ask="it may be an edit",
        )


REMEDY = Remedy({"restore-wipe": "Bring back what a suspected wipe took."}, (Damage.WIPED,), _propose)

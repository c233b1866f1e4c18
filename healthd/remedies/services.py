"""Restart a service."""

from collections.abc import Iterator

from healthd.layouts.services import Service
from healthd.model import Finding, Proposal
from healthd.model.codes import services as codes
from healthd.remedies import given, remedy
from healthd.workspace.scope import Scope


@remedy(
    {codes.REMEDY: "Restarts a service through its manager or its `restart` command, with growing pauses and a cap."},
    codes.DEAD,
    codes.HUNG,
    codes.CRASH_LOOP,
    codes.LEFT_DOWN,
)
@given(Service)
def restart_service(scope: Scope, finding: Finding, service: Service) -> Iterator[Proposal]:
    from healthd.services.restart import proposal_for

    yield proposal_for(scope, service, is_after_repair=finding.code is codes.LEFT_DOWN)

"""Reconnect to a memory server with backoff, and replay its queue."""

from collections.abc import Iterator

from healthd.errors import HealthdError
from healthd.model import Finding, Proposal, Result, evidence_in
from healthd.model.codes import memory as codes
from healthd.remedies import remedy
from healthd.workspace.scope import Scope

REPLAY = "memory-replay"


@remedy(
    {
        "memory-reconnect": "Reconnects to a memory server with exponential backoff, and replays its queue.",
        REPLAY: "Delivers queued memory writes, one at a time and in order.",
    },
    codes.UNREACHABLE,
    codes.BACKLOG,
)
def reconnect(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.memory.delivery import deliver
    from healthd.memory.findings import Evidence

    evidence = evidence_in(finding, Evidence)
    if evidence is None or evidence.server.obstacle:
        return
    server = evidence.server

    def act() -> Result:
        if evidence.is_backing_off:
            raise HealthdError("memory_down", "It is still down. healthd tries again, less and less often.")
        delivery = deliver(scope, server, even_if_empty=True)
        steps = tuple(delivery.steps)
        if delivery.problem:
            return Result(f"{delivery.problem[0].upper()}{delivery.problem[1:]}.", steps, failed=True)
        text = f"Reached the memory server `{server.name}`. Queued writes delivered: {delivery.delivered:,}."
        return Result(text, steps)

    if finding.code is codes.BACKLOG:
        summary = f"Deliver the queued writes to `{server.name}`, in order."
        yield Proposal(REPLAY, summary, "The server will catch up.", run=act)
    else:
        summary = f"Reconnect to `{server.name}`, with growing pauses."
        expected = "If it answers, it will get the queued writes. If not, they will go on waiting."
        yield Proposal("memory-reconnect", summary, expected, run=act)

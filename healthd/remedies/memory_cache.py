"""Take a memory graph out of npx's cache."""

from collections.abc import Iterator
from dataclasses import replace

from healthd.errors import HealthdError
from healthd.model import Finding, Proposal, evidence_in
from healthd.model.codes.quiet_losses import GRAPH_IN_CACHE
from healthd.remedies import remedy
from healthd.workspace.scope import Scope

_NAME = "memory-move"


@remedy({_NAME: "Copy a memory graph out of npx's cache, and point each entry that shares it there."}, GRAPH_IN_CACHE)
def move_graph(scope: Scope, finding: Finding) -> Iterator[Proposal]:
    from healthd.memory import relocation
    from healthd.memory.npx_cache import VARIABLE, CachedGraph

    graph = evidence_in(finding, CachedGraph)
    if graph is None:
        return
    *first, last = changes = relocation.changes_for(scope, graph)
    place = relocation.lasting_place(graph)
    configs = ", ".join(scope.show(one.path) for one in changes if one.path != place)
    proposal = Proposal(
        _NAME,
        f"Copy the memory graph to {scope.show(place)}, and set {VARIABLE} in {configs}.",
        "From their next start, the agents will use the copy. The file in the cache will stay.",
        last,
        tuple(first),
        why_ask="it changes your MCP entries",
    )

    def prepare() -> Proposal:
        relocation.require_quiet(scope, graph)
        if [one.after.data for one in relocation.changes_for(scope, graph)] != [one.after.data for one in changes]:
            raise HealthdError("changed", "The graph or an entry has changed meanwhile. Try again.")
        return proposal

    yield replace(proposal, prepare=prepare)

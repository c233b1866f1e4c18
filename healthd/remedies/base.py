"""The contract of a remedy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from healthd.model.finding import E, Finding, evidence_in
from healthd.model.proposal import Chain, Proposal
from healthd.workspace.scope import Scope

Proposals = Iterable[Proposal | Chain]
Propose = Callable[[Scope, Finding], Proposals]


@dataclass(frozen=True, eq=False)
class Remedy:
    names: Mapping[str, str]
    """The name of each proposal that it can make, with a sentence for the docs."""
    treats: tuple[str, ...]
    """Finding codes, or kinds of damage such as `missing`."""
    propose: Propose

    def is_for(self, finding: Finding) -> bool:
        is_damage = finding.resource is not None and finding.code.kind in self.treats
        return is_damage or finding.code.name in self.treats


def given(kind: type[E], propose: Callable[[Scope, Finding, E], Proposals]) -> Propose:
    """For a remedy that needs its check's evidence. A finding without evidence of that kind gets no proposal."""

    def with_evidence(scope: Scope, finding: Finding) -> Proposals:
        evidence = evidence_in(finding, kind)
        return () if evidence is None else propose(scope, finding, evidence)

    return with_evidence

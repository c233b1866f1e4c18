"""A remedy makes proposals for a finding; only `recovery` decides and writes. Any module here may declare some."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from healthd.model import Chain, Code, Damage, E, Finding, Proposal, evidence_in
from healthd.modules import instances_in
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
    in_home: bool = False
    """It changes the home's files, also for a workspace's finding."""

    def is_for(self, finding: Finding) -> bool:
        is_damage = finding.resource is not None and finding.code.kind in self.treats
        return is_damage or finding.code.name in self.treats


def remedy(names: Mapping[str, str], *treats: Code | Damage, in_home: bool = False) -> Callable[[Propose], Remedy]:
    """Declare a function as the remedy for these codes and kinds of damage."""
    kinds = tuple(one.name if isinstance(one, Code) else one for one in treats)
    return functools.partial(Remedy, names, kinds, in_home=in_home)


def given(kind: type[E]) -> Callable[[Callable[[Scope, Finding, E], Proposals]], Propose]:
    """Pass a remedy its check's evidence. A finding without evidence of that kind gets no proposal."""

    def with_evidence(propose: Callable[[Scope, Finding, E], Proposals], scope: Scope, finding: Finding) -> Proposals:
        evidence = evidence_in(finding, kind)
        return () if evidence is None else propose(scope, finding, evidence)

    return lambda propose: functools.partial(with_evidence, propose)


def all_remedies() -> list[Remedy]:
    return instances_in(__name__, Remedy)


def remedy_names() -> dict[str, str]:
    """Each name, with what it does."""
    return dict(sorted(item for remedy in all_remedies() for item in remedy.names.items()))

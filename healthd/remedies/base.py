"""The contract of a remedy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from healthd.model.finding import Finding
from healthd.model.proposal import Chain, Proposal
from healthd.workspace.scope import Scope


@dataclass(frozen=True, eq=False)
class Remedy:
    names: Mapping[str, str]
    """The name of each proposal that it can make, with a sentence for the docs."""
    treats: tuple[str, ...]
    """Finding codes, or kinds of damage such as `missing`."""
    propose: Callable[[Scope, Finding], Iterable[Proposal | Chain]]

    def is_for(self, finding: Finding) -> bool:
        is_damage = finding.resource is not None and finding.code.kind in self.treats
        return is_damage or finding.code.name in self.treats

"""One file, with all that is known of it."""

from dataclasses import dataclass, field
from typing import Any

from healthd.model.codes.files import FILE_CODES, Damage
from healthd.model.file_state import FileState
from healthd.model.finding import Finding
from healthd.model.resource import Resource, Role
from healthd.probes.git import blob_id
from healthd.store.marks import Label, PathMarks
from healthd.store.versions import Version
from healthd.workspace.scope import Scope


@dataclass
class Case:
    scope: Scope
    resource: Resource
    state: FileState
    good: Version | None
    marks: PathMarks
    git_oid: str | None
    _copies: dict[str, bytes | None] = field(default_factory=dict, init=False, repr=False)

    def good_bytes(self) -> bytes | None:
        """Read once, since another process may drop the copy at any moment."""
        if self.good is None:
            return None
        if self.good.sha not in self._copies:
            self._copies[self.good.sha] = self.scope.store.versions.read(self.good.sha)
        return self._copies[self.good.sha]

    def is_marked(self, label: Label) -> bool:
        """Whether the mark is about the very state that the file is in."""
        return label in self.marks and self.marks[label].value == self.state.fingerprint

    @property
    def is_gits_doing(self) -> bool:
        """The index has moved on since the last good copy, to exactly these bytes."""
        oid, data = self.git_oid, self.state.data
        if not oid or not self.good or oid == self.good.git_oid:
            return False
        # A checkout may convert the line ends.
        return oid in (blob_id(data, oid), blob_id(data.replace(b"\r\n", b"\n"), oid))

    def finding(self, damage: Damage, predicate: str, **facts: Any) -> Finding:
        """`predicate` continues the sentence "The persona pm.md ..."."""
        resource = self.resource
        noun = {Role.RESOURCE: "file", Role.STATE: "state file"}.get(resource.role, resource.role)
        message = f"The {noun} {self.scope.show(resource.path)} {predicate}."
        # Without its state, no remedy can act on a finding.
        state = None if resource.traits.secret else self.state
        code = FILE_CODES[resource.role, damage]
        return Finding(code, message, resource.path, resource=resource, state=state, **facts)

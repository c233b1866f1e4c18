"""One file, with all that is known of it."""

import functools
import time
from dataclasses import dataclass, field

from healthd.model import Damage, FileState, Finding, Resource, Role, Severity
from healthd.model.codes.files import FILE_CODES
from healthd.probes.git import GitError
from healthd.store import Label, PathMarks, Version
from healthd.workspace import verdicts
from healthd.workspace.losses import has_gone_blank
from healthd.workspace.scope import Scope
from healthd.workspace.validity import Fault, read, value_in


@dataclass
class Case:
    scope: Scope
    resource: Resource
    state: FileState
    good: Version | None
    marks: PathMarks
    git_oid: str | None
    newest: Version | None = None
    """Its newest version, good or not."""
    read_at_ns: int = field(default_factory=time.time_ns)
    _copies: dict[str, bytes | None] = field(default_factory=dict, init=False, repr=False)
    _verdict: verdicts.Verdict | None = field(default=None, init=False, repr=False)

    def fault(self) -> Fault | None:
        """What keeps its owner from reading it. Raises LimitError."""
        fault, value = read(self.resource, self.state.data)
        if fault is None and self.resource.traits.acceptance:
            # Now, so that a large file is not parsed again.
            self._verdict = self._verdict or verdicts.on_file(self.scope, self.resource, self.state.sha, lambda: value)
        return fault

    @property
    def verdict(self) -> verdicts.Verdict:
        if self._verdict is None:
            parsed = functools.partial(value_in, self.resource, self.state.data)
            self._verdict = verdicts.on_file(self.scope, self.resource, self.state.sha, parsed)
        return self._verdict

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

    @functools.cached_property
    def is_gits_doing(self) -> bool:
        try:
            return self.scope.git.wrote(self.resource.path, self.state, self.good, is_doubted=self._is_doubted)
        except GitError:
            return False

    def _is_doubted(self) -> bool:
        """An agent may have written bytes that were once committed, which git's index cannot tell from a checkout."""
        template, state = self.resource.traits.blank_template, self.state
        is_shipped = template is not None and bool(template.phrases or template.digests)
        if template and is_shipped and has_gone_blank(template, self.good_bytes() or b"", state.data):
            return True
        newest = self.scope.store.versions.of(self.resource.path)[:1]
        return any(not one.good and (one.sha, one.mtime_ns) == (state.sha, state.mtime_ns) for one in newest)

    def finding(self, damage: Damage, predicate: str, level: Severity | None = None) -> Finding:
        """`predicate` continues the sentence "The persona pm.md ..."."""
        resource = self.resource
        noun = {Role.RESOURCE: "file", Role.STATE: "state file"}.get(resource.role, resource.role)
        message = f"The {noun} {self.scope.show(resource.path)} {predicate}."
        # Without its state, no remedy can act on a finding.
        state = None if resource.traits.secret else self.state
        code = FILE_CODES[resource.role, damage]
        return Finding(code, message, resource.path, level, resource, state)

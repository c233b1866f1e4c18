"""One file, with all that is known of it."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from healthd.checks.integrity.rewritten import Rewrite
from healthd.model import Damage, FileState, Finding, Resource, Role, Severity, Subject
from healthd.model.codes.files import BROKEN, FATES, FILE_CODES, NEED_A_COPY
from healthd.probes.git import GitError
from healthd.store import Label, PathMarks, Version
from healthd.workspace import verdicts
from healthd.workspace.losses import has_gone_blank
from healthd.workspace.scope import Scope
from healthd.workspace.validity import Fault, read, takes_any_like, value_in

if TYPE_CHECKING:
    from fallbacks.formats.json_sections import Changes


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
    rewrite: Rewrite | None = None
    """Set for a large file that is rewritten often."""
    read_at_ns: int = field(default_factory=time.time_ns)
    _copies: dict[str, bytes | None] = field(default_factory=dict, init=False, repr=False)
    _verdict: verdicts.Verdict | None = field(default=None, init=False, repr=False)

    def fault(self) -> Fault | None:
        """What keeps its owner from reading it. Raises LimitError."""
        if self.changes and takes_any_like(self.resource, self.changes.after):
            return None
        fault, value = read(self.resource, self.state.data)
        if fault is None and self.resource.traits.acceptance:
            # Now, so that a large file is not parsed again.
            self._verdict = self._verdict or self._judge(lambda: value)
        return fault

    @property
    def changes(self) -> "Changes | None":
        return self.rewrite.changes if self.rewrite else None

    @property
    def verdict(self) -> verdicts.Verdict:
        if self._verdict is None:
            self._verdict = self._judge(functools.partial(value_in, self.resource, self.state.data))
        return self._verdict

    def _judge(self, parsed: Callable[[], Any]) -> verdicts.Verdict:
        rewrite, acceptance = self.rewrite, self.resource.traits.acceptance
        if rewrite is None or acceptance is None:
            return verdicts.on_file(self.scope, self.resource, self.state.sha, parsed)
        if rewrite.judged is None:
            earlier, basis = rewrite.base.judged, verdicts.basis_of(self.scope, acceptance)
            # Only of a busy file is it known that its agent picks some keys, whatever the others hold.
            parts = self.changes if self.resource.traits.busy else None
            if earlier and parts and earlier.holds_for(acceptance, basis, parts.before, parts.after):
                rewrite.judged = earlier
            else:
                verdict = verdicts.on_file(self.scope, self.resource, self.state.sha, parsed)
                rewrite.judged = verdicts.Judged(verdict, basis)
        return rewrite.judged.verdict

    def good_bytes(self) -> bytes | None:
        """Read once, since another process may drop the copy at any moment."""
        if self.good is None:
            return None
        if self.good.sha not in self._copies:
            base = self.rewrite.base if self.rewrite else None
            held = base.data if base and base.sha == self.good.sha else None
            self._copies[self.good.sha] = held or self.scope.store.versions.read(self.good.sha)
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
        """`predicate` continues the sentence "The config .mcp.json ..."."""
        from healthd.checks.integrity._impacts import impact_of
        from healthd.workspace.own_words import words_for

        resource, shown = self.resource, self.scope.show(self.resource.path)
        words = words_for(self.scope, resource)
        message, impact = f"The {words.title(shown)} {predicate}.", impact_of(self, damage, words)
        is_lost = damage in (*NEED_A_COPY, Damage.DELETED) or (resource.role is Role.CONFIG and damage in BROKEN)
        subject = Subject(words.noun, words.name, shown, FATES[damage], words.agent, is_lost)
        # Without its state, no remedy can act on a finding.
        state = None if resource.traits.secret else self.state
        code = FILE_CODES[resource.role, damage]
        return Finding(code, message, resource.path, level, resource, state, impact=impact, subject=subject)

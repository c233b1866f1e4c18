"""Tell one lost file from many, which a person or an installer may have removed on purpose."""

import collections
import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from healthd.model import Damage, Finding, Proposal, Tag
from healthd.probes.files import nearest_folder
from healthd.store import Label
from healthd.workspace.scope import Memo, Scope

_MASS_LOSS = 8
_MASS_LOSS_IN_A_FOLDER = 4
_TOGETHER_SECONDS = 10
_WENT_ALONG = Memo[set[Path]](set)


class MassLoss:
    def __init__(self, scope: Scope, findings: Sequence[Finding]) -> None:
        self._scope = scope
        about_files = [
            (finding.code.kind, finding.resource) for finding in findings if finding.resource and not finding.intent
        ]
        missing = [resource for kind, resource in about_files if kind == Damage.MISSING]
        self._missing = len(missing)
        self._in_folder = collections.Counter(resource.path.parent for resource in missing)
        self._deleted = [resource.path for kind, resource in about_files if kind == Damage.DELETED]
        self._why_many: dict[Path, str] = {}
        for folder in self._in_folder:
            # A folder that cannot be listed, or has just gone, is judged when a remedy is proposed for it.
            with contextlib.suppress(OSError):
                if why := self._why_ask_in(folder):
                    self._why_many[folder] = why
        self._went_along = self._optional_among_many()
        """Optional files that went in a mass loss. They should come back with the required ones."""

    def tagged(self, finding: Finding, proposal: Proposal) -> Proposal:
        path = finding.path
        if proposal.has(Tag.OPTIONAL) and path in self._went_along:
            together = proposal.tagged(Tag.MASS_LOSS, "many other files disappeared with it", instead_of=Tag.OPTIONAL)
            return replace(together, recommended=True)
        if path is None or finding.code.kind != Damage.MISSING:
            return proposal
        why = self._why_many.get(path.parent) or self._why_ask_in(path.parent)
        return proposal.tagged(Tag.MASS_LOSS, why) if why else proposal

    def _why_ask_in(self, folder: Path) -> str:
        if not folder.is_dir():
            return "its folder is gone"
        if self._missing >= _MASS_LOSS:
            return f"{self._missing} files are missing"
        gone = self._in_folder[folder] + sum(self._went_lately(path) for path in self._deleted if path.parent == folder)
        if gone >= _MASS_LOSS_IN_A_FOLDER and gone >= len(os.listdir(folder)):
            return "half of its folder is gone"
        return ""

    def _optional_among_many(self) -> set[Path]:
        # Remembered, since it is no mass loss any more once the first files are back.
        went = _WENT_ALONG[self._scope].intersection(self._deleted)
        for path in self._deleted if self._why_many else ():
            if (path.parent in self._why_many or not path.parent.is_dir()) and self._went_lately(path):
                went.add(path)
        _WENT_ALONG[self._scope] = went
        return went

    def _went_lately(self, path: Path) -> bool:
        """Optional files count only if they went at about the time that their folder last changed."""
        mark = self._scope.store.marks.of(path).get(Label.SPARE)
        try:
            return mark is None or mark.at > os.stat(nearest_folder(path)).st_mtime - _TOGETHER_SECONDS
        except OSError:
            return True

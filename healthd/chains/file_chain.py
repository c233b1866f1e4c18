"""Run a file's fallback chain, and turn what it finds into a proposal."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fallbacks.chain import CONFIG, RESOURCE, STATE, Candidate, Outcome, Step, run_chain, sources_in_order
from fallbacks.formats import Format, LimitError
from fallbacks.fresh_state import fresh_state, lost_with
from fallbacks.shapes import is_blank
from fallbacks.stand_ins import is_stand_in
from healthd.chains.copies import VERSION_FROM, Copies
from healthd.chains.newer_work import OWN_SOURCES
from healthd.chains.stand_ins import stand_in_for
from healthd.learning.ranking import rank
from healthd.model import Chain, Change, Damage, FileState, Kind, PassedOver, Proposal, Resource, Role, sha_of
from healthd.model.codes.files import FILE_CODES
from healthd.probes.files import or_none
from healthd.workspace import trust
from healthd.workspace.scope import Scope
from healthd.workspace.validity import copy_fault, fault_in

_ORDERS = {Role.CONFIG: CONFIG, Role.STATE: STATE}
UNTRUSTED = "it links to a file of yours outside the workspace, which `healthd trust` has not allowed"
_MERE_NOTE = (
    "It will have none of the keys that the agent saved. If it needs some, delete the file or give it a `template`."
)
_NO_ROOM_FOR_A_NOTE = (Format.BINARY, Format.CSV)
_WHOLE = "The file will be exactly as it was then."


@dataclass(frozen=True)
class SourceRemedy:
    """What a proposal is called, and promises, when its copy comes from one source."""

    name: str
    meaning: str
    fidelity: int
    expected: str = _WHOLE


SOURCES = {
    "last_good": SourceRemedy("restore-last-good", "Restore the last good copy.", 10),
    "git": SourceRemedy("restore-git", "Restore the copy in git.", 20, "The file will be as git has it."),
    "sibling": SourceRemedy(
        "restore-sibling", "Restore from a backup beside it.", 30, "The file will match that backup."
    ),
    "alias": SourceRemedy("copy-alias", "Copy the config from its other name.", 40, "The agent will find its config."),
    "parent": SourceRemedy(
        "link-parent", "Link to the config in a parent folder.", 50, "The agent will use that config."
    ),
    "worktree": SourceRemedy("copy-worktree", "Copy the main worktree's file.", 50, "The agent will find the file."),
    "similar": SourceRemedy(
        "copy-similar", "Copy the one file whose name is a spelling variant.", 70, "The agent will use that copy."
    ),
    "generic": SourceRemedy(
        "generic-stand-in", "Place a marked, generic stand-in.", 90, "The agent will run, but on generic instructions."
    ),
    "minimal": SourceRemedy(
        "minimal-config", "Place a marked, minimal config.", 90, "The agent will start, but without your settings."
    ),
    "fresh": SourceRemedy(
        "fresh-state", "Start an empty state that names the backup.", 90, "The session will start anew."
    ),
}
Objection = Callable[[Candidate], str | None]


class FileChain:
    """For one file in one state."""

    def __init__(self, scope: Scope, resource: Resource, state: FileState, *, for_safe_mode: bool = False) -> None:
        self._for_safe_mode = for_safe_mode
        self._scope = scope
        self._resource = resource
        self._state = state
        self._copies = Copies(scope, resource)
        self._backup = scope.store.backups.name_for(resource.path)

    def run(self, *, real_only: bool = False, fresh: bool = True, also: Objection = lambda _: None) -> Outcome:
        """`also` is a further objection to candidates."""
        copies, resource = self._copies, self._resource
        sources_by_name: dict[str, Callable[[], Iterable[Candidate]]] = {
            "last_good": self._ours_unless_git_is_newer,
            "git": copies.git,
            "sibling": copies.sibling,
            "alias": copies.alias,
            "parent": copies.parent,
            "worktree": copies.worktree,
        }
        if resource.required:
            sources_by_name["similar"] = copies.similar
        if not real_only:
            sources_by_name["generic"] = self._stand_in
            if fresh:
                sources_by_name["fresh"] = self._fresh
        sources = sources_in_order(self._order(), sources_by_name)
        outcome = run_chain(sources, lambda candidate: self._objection(candidate) or also(candidate))
        is_real = outcome.candidate and outcome.candidate.source not in ("generic", "fresh")
        present = self._state.data
        if is_real or not resource.traits.acceptance or is_stand_in(present) or self._is_refused(present):
            return outcome
        # A copy with a bad key is still all of the user's work, and the key can be corrected next.
        sources = sources_in_order(
            self._order(), {"last_good": copies.newest, "git": copies.git, "sibling": copies.sibling}
        )
        refused = run_chain(sources, lambda one: also(one) if self._is_refused(one.data) else "it is damaged")
        return refused if refused.candidate else outcome

    def earlier_version(self) -> Candidate | None:
        """A good copy of this very file, rather than of one that could serve in its place."""
        return self.run(
            real_only=True, also=lambda one: None if one.source in OWN_SOURCES else "another file"
        ).candidate

    def proposals(self, *, real_only: bool = False, also: Objection = lambda _: None) -> Chain:
        passed: dict[str, Candidate] = {}

        def objection(one: Candidate) -> str | None:
            return f"{one.note} was passed over" if one.source in passed else also(one)

        while candidate := (outcome := self.run(real_only=real_only, also=objection)).candidate:
            proposal, best = self._proposal(candidate, outcome.steps), next(iter(passed.values()), candidate)
            if best.data == candidate.data:
                yield self._telling_of_newer_work(candidate, proposal)
            else:
                yield self._instead_of([one for one in passed.values() if one.data != candidate.data], proposal)
            passed[candidate.source] = candidate

    def why_untrusted(self, candidate: Candidate) -> str | None:
        """A cloned repository's settings could name one of the user's private files."""
        scope, resource = self._scope, self._resource
        if candidate.source != "parent" or not resource.traits.is_listed:
            return None
        is_trusted = trust.is_trusted(scope.store, scope.root, trust.of_link(scope.show(resource.path)))
        return None if is_trusted or scope.settings.remedies.get(SOURCES["parent"].name) == "auto" else UNTRUSTED

    def _telling_of_newer_work(self, candidate: Candidate, proposal: Proposal) -> Proposal:
        newer = self._copies.newer_work(candidate)
        sure = ", or ".join(one.text for one in newer if one.is_surely_newer)
        caveat = ", and ".join(filter(None, [proposal.caveat, sure and f"without {sure}"]))
        return replace(proposal, lost=(*proposal.lost, *(one.text for one in newer)), caveat=caveat)

    def _instead_of(self, better: list[Candidate], proposal: Proposal) -> Proposal:
        note = better[0].note
        proposal = replace(
            proposal,
            passes_over=tuple(PassedOver(SOURCES[one.source].name, one.note) for one in better),
            lost=(*proposal.lost, f"what only {note} holds"),
            caveat=proposal.caveat or f"not from {note}, which differs",
        )
        if proposal.is_generic and not is_blank(self._state.data):
            return replace(proposal, why_ask=f"it passes over {note}")
        return proposal

    def _proposal(self, candidate: Candidate, steps: tuple[Step, ...]) -> Proposal:
        resource = self._resource
        is_minimal = candidate.source == "generic" and resource.role is Role.CONFIG
        remedy = SOURCES["minimal" if is_minimal else candidate.source]
        shown = self._scope.show(resource.path)
        summary = {
            "parent": f"Link {shown} to {candidate.note}.",
            "generic": f"Put {candidate.note} at {shown}.",
            "fresh": f"Back up {shown}, and start it anew.",
        }.get(
            candidate.source,
            f"Restore {shown} {'to' if candidate.note.startswith(VERSION_FROM) else 'from'} {candidate.note}.",
        )
        caveat = {
            "similar": f"only with a copy of {candidate.note}, whose name is similar",
            "fresh": "all that it held was lost",
        }.get(candidate.source, "")
        change = self._change(candidate)
        # An unknown reader may cope with a broken file, and yet not with one that lacks its keys.
        is_a_mere_note = candidate.source == "fresh" and resource.traits.is_listed and not resource.traits.template
        return Proposal(
            remedy.name,
            summary,
            _MERE_NOTE if is_a_mere_note else remedy.expected,
            change,
            why_ask="it replaces a symlink" if change.before.kind is Kind.LINK else "",
            why_untrusted=self.why_untrusted(candidate) or "",
            awaits_a_command=is_a_mere_note,
            is_generic=candidate.source in ("generic", "fresh"),
            fidelity=remedy.fidelity,
            lost=candidate.lost,
            caveat=caveat,
            steps=steps,
        )

    def _order(self) -> list[str]:
        """Among sources that are equally true to the original, the one that has served best comes first."""
        role, order = self._resource.role, []
        for _, group in itertools.groupby(_ORDERS.get(role, RESOURCE), lambda one: SOURCES[one].fidelity):
            sources = {SOURCES[source].name: source for source in group}
            is_tie = len(sources) > 1 and role is Role.CONFIG and self._state.kind is Kind.MISSING
            ranked = rank(self._scope.store, FILE_CODES[role, Damage.MISSING].name, [*sources]) if is_tie else sources
            order += [sources[name] for name in ranked]
        return order

    def _change(self, candidate: Candidate) -> Change:
        path, state, good = self._resource.path, self._state, self._copies.good
        if candidate.origin and candidate.source == "last_good" and (removed := self._copies.removed_link):
            return Change.replace_entry(removed.path, state, FileState(Kind.LINK, link=removed.text))
        if candidate.origin and candidate.source == "parent":
            link = os.path.relpath(candidate.origin, os.path.realpath(path.parent))
            return Change.replace_entry(path, state, FileState(Kind.LINK, link=link))
        like = good.as_state() if good else _mode_of(candidate.origin) or self._mode_in_git()
        change = Change.write(path, state, candidate.data, like)
        if state.link is not None and not self._scope.holds(change.target):
            return Change.replace_entry(path, state, FileState(Kind.FILE, candidate.data))
        return replace(change, backup=self._backup)

    def _mode_in_git(self) -> FileState | None:
        entry = or_none(self._scope.index_entry, self._resource.path)
        return FileState(Kind.FILE, mode=0o755) if entry and entry.mode & 0o100 else None

    def _ours_unless_git_is_newer(self) -> Iterator[Candidate]:
        try:
            newer = list(self._copies.newer_in_git())
        except OSError:
            newer = []
        ours = list(self._copies.last_good())
        yield from (one for one in newer if all(one.data != own.data for own in ours))
        yield from ours

    def _fresh(self) -> Iterator[Candidate]:
        resource, state = self._resource, self._state
        lost = (lost_with(state.data),)
        if resource.traits.template:
            yield from (replace(one, source="fresh", lost=lost) for one in stand_in_for(self._scope, resource))
        elif state.kind is Kind.FILE and resource.format not in _NO_ROOM_FOR_A_NOTE:
            # An empty file is in nobody's way, and an unknown reader would take a note for a line of its own.
            if resource.traits.is_listed and (is_blank(state.data) or resource.format in (Format.JSONL, Format.TEXT)):
                return
            data = fresh_state(resource.format, str(self._backup), state.data)
            if not (resource.rules and fault_in(resource, data)):
                yield Candidate(data, "fresh", lost=lost, note="a fresh state")

    def _stand_in(self) -> Iterator[Candidate]:
        resource, scope = self._resource, self._scope
        is_wanted = resource.required or resource.traits.blocks_start
        if not is_wanted and resource.is_used_in_safe_mode:
            is_wanted = self._for_safe_mode or scope.switches.safe_mode
        if is_wanted and not (resource.role is Role.STATE and resource.traits.template):
            yield from stand_in_for(scope, resource)

    def _objection(self, candidate: Candidate) -> str | None:
        if candidate.source in ("generic", "fresh"):
            return None
        if is_stand_in(candidate.data):
            return f"{candidate.note} is a stand-in"
        if self._state.kind is Kind.FILE and candidate.data == self._state.data:
            return f"{candidate.note} is the same"
        good = self._copies.good
        sha = sha_of(candidate.data)
        may_have_aged = self._resource.rules or self._resource.traits.acceptance
        if self._resource.is_as_installed(sha) or (good and sha == good.sha and not may_have_aged):
            return None
        try:
            fault = copy_fault(self._scope, self._resource, candidate.data)
        except LimitError as error:
            return f"{candidate.note} is {error}"
        return None if fault is None or fault.is_read_past else f"{candidate.note} {fault.reason}"

    def _is_refused(self, data: bytes) -> bool:
        with contextlib.suppress(LimitError):
            fault = copy_fault(self._scope, self._resource, data)
            return fault is not None and fault.is_refusal and not is_stand_in(data)
        return False


def _mode_of(origin: Path | None) -> FileState | None:
    return FileState(Kind.FILE, mode=os.stat(origin).st_mode & 0o777) if origin else None
